#include "vmprof/sampling/builtin_sampler.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "vmprof/signals/pulse_timer.hpp"
#include "vmprof/signals/signals.hpp"

namespace vmprof {

// Where a pulse finds its mutator. A signal may land at any time, so seats are never freed.
struct PulseSeat {
  PulseTimer timer;
  const vmprof_vm* vm = nullptr;
  Mutator* mutator = nullptr;
  PulseSeat* next = nullptr;
  std::atomic<pid_t> tid{0};  // set last, and cleared first
  std::atomic<int> handlers{0};
  std::atomic<bool> is_taken{true};
};

namespace {

constinit std::atomic<PulseSeat*> first_seat{nullptr};

PulseSeat* take_seat() {
  for (PulseSeat* seat = first_seat; seat != nullptr; seat = seat->next) {
    if (!seat->is_taken.exchange(true)) return seat;
  }
  auto* seat = new PulseSeat;
  seat->next = first_seat;
  while (!first_seat.compare_exchange_weak(seat->next, seat)) continue;
  return seat;
}

void on_pulse(SignalCause cause, const ucontext_t& context) {
  if (cause != SignalCause::pulse) return;
  const pid_t tid = gettid();
  for (PulseSeat* seat = first_seat; seat != nullptr; seat = seat->next) {
    if (seat->tid != tid) continue;
    ++seat->handlers;
    if (seat->tid == tid) {
      const auto answer =
          seat->vm->walk != nullptr ? &Mutator::answer_pulse : &Mutator::ticket_pulse;
      (seat->mutator->*answer)(*seat->vm, seat->timer.period_ns(), registers_of(context));
      seat->timer.note_landed();
    }
    --seat->handlers;
  }
}

}  // namespace

// Registering is quick only while the process has one thread.
void BuiltinSampler::prepare_process(const vmprof_vm& vm, bool wants_pulses) {
  if (vm.walk != nullptr) syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
  if (wants_pulses && (vm.walk != nullptr || vm.issue_ticket != nullptr)) choose_signal(on_pulse);
}

bool BuiltinSampler::is_unmoved(const Mutator& mutator) const {
  return walked_call_ != 0 && mutator.builtin_call() == walked_call_ &&
         mutator.labels() == walked_labels_;
}

// They go on outside builtins too, or they would favour the long ones.
bool BuiltinSampler::keep_pulses_going(const vmprof_vm& vm, Mutator& mutator) {
  if (seat_ == nullptr) {
    seat_ = take_seat();
    seat_->vm = &vm;
    seat_->mutator = &mutator;
    seat_->timer.bind_to(mutator.thread().tid);
    seat_->tid = mutator.thread().tid;
  }
  const PulseTimer::Outlook outlook = seat_->timer.keep_going(monotonic_ns(), true);
  lacks_pulses_ = outlook == PulseTimer::Outlook::impossible;
  return outlook == PulseTimer::Outlook::on_time;
}

void BuiltinSampler::stop_pulses() noexcept {
  PulseSeat* seat = std::exchange(seat_, nullptr);
  if (seat == nullptr) return;
  seat->mutator->set_has_pulses(false);
  seat->timer.stop();
  seat->tid = 0;
  while (seat->handlers > 0) std::this_thread::yield();
  seat->is_taken = false;
}

void BuiltinSampler::request(const vmprof_vm& vm, Mutator& mutator, const Weight& weight,
                             vmprof_thread_state state, bool wants_leaves) {
  const bool is_running = state == VMPROF_STATE_RUNNING;
  const bool is_overdue = vmprof_poll(&mutator) != 0;
  const bool has_pulses = wants_leaves && is_running && keep_pulses_going(vm, mutator);
  mutator.set_has_pulses(has_pulses);
  mutator.request(weight);
  if (vm.walk == nullptr) return;
  walked_call_ = 0;
  const std::uint32_t call = mutator.builtin_call();
  if (call % 2 == 0 || (is_running && !is_overdue)) return;
  if (has_pulses) {
    mutator.leave_to_pulses();
    return;
  }
  const vmprof_labels labels = mutator.labels();
  // Within one call the native stack may change, so only a thread that has not run is unmoved.
  if (mutator.answer_from_afar(vm, call, state > VMPROF_STATE_RUNNABLE) && !wants_leaves) {
    walked_call_ = call;
    walked_labels_ = labels;
  }
}

}  // namespace vmprof
