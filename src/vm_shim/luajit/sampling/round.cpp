#include "vm_shim/luajit/sampling/round.hpp"

#include "vm_shim/luajit/sampling/blind_spots.hpp"
#include "vm_shim/luajit/sampling/lanes.hpp"
#include "vm_shim/luajit/sampling/stack_walk.hpp"
#include "vm_shim/luajit/states/world.hpp"
#include "vmprof/signals/kernel.hpp"
#include "vmprof/signals/signals.hpp"
#include "vmprof/system/clocks.hpp"
#include "vmprof/system/guarded.hpp"

namespace vmprof::luajit {
namespace {

// Each new timer has another period, so that no loop stays in step with the beats.
constexpr std::int64_t beats_before_renewal = 200;
constexpr std::int64_t rounds_between_checks = 16;
// A process cannot end while its first timer is being made, which a short script is spared.
constexpr std::int64_t rounds_before_beats = 4;

constexpr const char* no_pulses_warning =
    "a CPU timer could cut the program's blocking calls short here, so LuaJIT is not sampled while "
    "it runs, and that time is lost: it needs Linux 5.10 or later, and not gVisor or WSL 1";
constexpr const char* no_signal_warning =
    "a thread blocks or handles every signal that vmprof could use, so its running time is lost: "
    "have it leave SIGURG unblocked and unhandled";
constexpr const char* no_beats_warning =
    "running code, compiled or not, is sampled at no more than the kernel's own rate, commonly "
    "250 Hz. The full rate needs SIGURG and perf_event_open: set kernel.perf_event_paranoid to 2 "
    "or less, and allow that call in a container";

bool samples_waits() {
  return (vmprof_channels(World::get().profiler()) & VMPROF_CHANNEL_WALL) != 0;
}

bool keep_pulses_going(Thread& thread, std::int64_t now_ns) {
  if (!thread.is_pulse_set.exchange(true))
    thread.kernel_ns_at_pulse_setting = kernel_time_ns(thread.tid);
  const PulseTimer::Outlook outlook = thread.pulses.keep_going(now_ns, true);
  // The thread looks at its signal mask when it next allocates.
  if (outlook != PulseTimer::Outlook::on_time) send_to_slow_path(thread);
  return outlook != PulseTimer::Outlook::impossible;
}

void keep_beats_going(Thread& thread, std::int64_t now_ns) {
  const std::int64_t mean_ns = vmprof_period_ns(World::get().profiler());
  const bool is_due = thread.beats_renewed_ns == 0 ||
                      now_ns - thread.beats_renewed_ns > beats_before_renewal * mean_ns ||
                      std::abs(mean_ns - thread.beats_mean_period_ns) > mean_ns / 8;
  if (usable_signal() != SIGURG) {
    thread.beats.stop();
    if (is_due) warn(no_beats_warning);
  } else if (is_due) {
    if (!BeatTimer::can_start_at_once()) return;
    // The clock's last digits are as good as random.
    const std::int64_t spread_ns = mean_ns / 16;
    const std::int64_t period_ns = mean_ns - spread_ns / 2 + now_ns % spread_ns;
    if (!thread.beats.start(thread.tid, period_ns)) warn(no_beats_warning);
  }
  if (!is_due) return;
  thread.beats_renewed_ns = now_ns;
  thread.beats_mean_period_ns = mean_ns;
}

// True if it committed the claimed sample. The stack is whole if the thread's clock has stood
// still.
bool commit_from_afar(Thread& thread, std::int64_t cpu_ns) {
  static auto* const scratch = new Scratch;
  const Processor unknown;
  StackWalk walk(thread, *scratch, unknown, StackWalk::into_sample(thread.mutator));
  const bool is_whole = walk.run();
  if (is_whole) vmprof_sample_machine(thread.mutator, VMPROF_MACHINE_BLOCKED, nullptr);
  if (read_clock_ns(cpu_clock_of(thread.tid)) != cpu_ns) return false;
  if (!is_whole) {
    // It will be no more readable later, so its time must not go to another wait.
    vmprof_sample_cancel(thread.mutator);
    if (vmprof_sample_begin(thread.mutator) == 0) return true;
    const vmprof_frame unknown_frame{nullptr, 0, no_function, 0};
    vmprof_sample_push(thread.mutator, &unknown_frame, 1);
  }
  walk.tell_where_unwinding_resumes(thread.mutator);
  vmprof_sample_commit(thread.mutator, walk.task());
  return true;
}

void sample_wait(Thread& thread) {
  allow_reads_through_pipe();
  const std::scoped_lock lock(World::get().lock().without_spinning());
  const std::int64_t cpu_ns = read_clock_ns(cpu_clock_of(thread.tid));
  const auto is_committed = [&] {
    bool is_done = false;
    guarded([&] { is_done = commit_from_afar(thread, cpu_ns); });
    return is_done;
  };
  if (vmprof_sample_begin(thread.mutator) == 0) return;
  if (!is_committed()) return vmprof_sample_defer(thread.mutator, missed_wait_lane);
  if (vmprof_sample_begin_deferred(thread.mutator, missed_wait_lane, 0) != 0 && !is_committed()) {
    vmprof_sample_cancel(thread.mutator);
  }
}

}  // namespace

vmprof_thread_state keep_timers_going(void* /*context*/, void* record, vmprof_thread_state guess) {
  Thread& thread = *static_cast<Thread*>(record);
  if (thread.mutator == nullptr) return guess;  // still attaching
  const std::int64_t now_ns = monotonic_ns();
  if (!keep_pulses_going(thread, now_ns)) {
    thread.beats.stop();
    thread.beats_renewed_ns = 0;
    warn(safe_signals() == SafeSignals::requests_and_pulses ? no_signal_warning
                                                            : no_pulses_warning);
  } else if (guess == VMPROF_STATE_RUNNING) {
    if (++thread.rounds_running >= rounds_before_beats) keep_beats_going(thread, now_ns);
    if (thread.rounds_running % rounds_between_checks == 0)
      guarded([&] { warn_of_blind_spots(thread); });
  }
  vmprof_set_own_timer(thread.mutator, thread.beats.period_ns() != 0 ? 1 : 0);
  return guess;
}

void request_sample(void* /*context*/, void* record, vmprof_thread_state state) {
  Thread& thread = *static_cast<Thread*>(record);
  if (thread.mutator == nullptr) return;
  if (state > VMPROF_STATE_RUNNABLE && samples_waits()) {
    sample_wait(thread);
  } else {
    set_aside(thread.mutator, running_lane);
  }
}

void stop_timers(void* /*context*/, void* record) {
  Thread& thread = *static_cast<Thread*>(record);
  thread.pulses.stop();
  thread.is_pulse_set = false;
  thread.beats.stop();
  thread.beats_renewed_ns = 0;
  if (thread.mutator != nullptr) vmprof_set_own_timer(thread.mutator, 0);
}

// Timers notice only a thread that works. One that wakes briefly, to wait somewhere else, would
// have that wait counted in the wrong place.
int watch_resting_thread(void* /*context*/, void* record) {
  Thread& thread = *static_cast<Thread*>(record);
  if (samples_waits() || !thread.pulses.is_going()) return 0;
  thread.is_resting = true;
  return 1;
}

}  // namespace vmprof::luajit
