// The signal handler. It may interrupt Lua, or the shim, between any two stores.
#include <algorithm>
#include <cerrno>

#include "vm_shim/lua/sampling/arming.hpp"
#include "vm_shim/lua/sampling/collector.hpp"
#include "vm_shim/lua/sampling/scratch.hpp"
#include "vm_shim/lua/sampling/signals.hpp"
#include "vm_shim/lua/sampling/stack_walk.hpp"
#include "vm_shim/lua/vm/processor.hpp"
#include "vm_shim/lua/vm/running_instruction.hpp"

namespace vmprof::lua {
namespace {

template <typename Memory>
class Interruption {
 public:
  Interruption(Thread& thread, const ucontext_t& context, Memory& memory)
      : thread_(thread), scratch_(*thread.scratch), context_(context), memory_(memory) {}

  void answer_request() {
    if (thread_.is_wanted.exchange(false)) {
      commit(vmprof_sample_begin(thread_.mutator), thread_.gc_phase);
    }
  }

  void tick() {
    Coroutine* innermost = scratch_.chain.innermost();
    if (innermost != nullptr && !can_guard(innermost)) {
      commit_deferred(unguarded_lane);
      return;
    }
    if (wants_machine_frames()) {
      if (is_in_c(scratch_.chain, memory_) &&
          find_gc_phase(thread_, scratch_.chain) == VMPROF_GC_UNKNOWN) {
        commit_deferred(native_lane);
      } else {
        answer_request();  // which the sampler leaves open until the C stack is known
      }
    }
    if (innermost != nullptr) teach(innermost);
  }

 private:
  bool find(Top& top) {
    CopiedMemory objects;
    return find_top(scratch_.chain.links(), false, memory_, objects, top);
  }

  // The interpreter's registers are out of reach beneath a hook or the collector, but Lua saves the
  // pc before either.
  std::uint32_t offset_of(const Top& top, bool is_collecting) {
    if (is_collecting ||
        (top.call.status & (CallInfo::runs_hook | CallInfo::runs_finalizer)) != 0) {
      return without_extra_argument(top.frame);
    }
    const Address position = stack_pointer(context_);
    return running_offset(top.frame, context_,
                          thread_.is_on_stack(position) ? thread_.stack_end : position);
  }

  void commit_deferred(std::uint32_t lane) {
    const vmprof_gc_phase gc_phase = find_gc_phase(thread_, scratch_.chain);
    commit(vmprof_sample_begin_deferred(thread_.mutator, lane, scratch_.tick_period_ns), gc_phase);
  }

  void commit(std::uint32_t depth, vmprof_gc_phase gc_phase) {
    if (depth == 0) return;
    Top top;
    if (!find(top)) {
      vmprof_sample_cancel(thread_.mutator);
      return;
    }
    if (top.is_script()) top.frame.offset = offset_of(top, gc_phase != VMPROF_GC_UNKNOWN);
    const Coroutine* innermost = scratch_.chain.innermost();
    if (innermost != nullptr && !has_foreign_hook(innermost))
      top.call.status &= ~CallInfo::runs_hook;
    vmprof_sample_machine(thread_.mutator, VMPROF_MACHINE_SIGNAL, &context_);
    const bool is_committed = commit_stack(thread_.mutator, depth, top, gc_phase, memory_);
    // Within a C function the stack changes without an event, but not beneath the collector.
    scratch_.is_machine_stack_known = is_committed && innermost != nullptr && is_armed(innermost) &&
                                      (top.is_script() || gc_phase != VMPROF_GC_UNKNOWN);
  }

  void teach(Coroutine* innermost) {
    const std::int64_t now = now_ns();
    Top top;
    if (is_in_long_stretch(thread_, now) || peek(innermost->allows_hooks) == 0 || !find(top) ||
        !top.is_script()) {
      return;
    }
    const bool is_collecting = find_gc_phase(thread_, scratch_.chain) != VMPROF_GC_UNKNOWN;
    vmprof_frame running = top.frame;
    running.offset = offset_of(top, is_collecting);
    if (!is_collecting) {
      scratch_.memo.learn(StretchMemo::Landmark::last_saved_pc, top.frame, running.offset);
    }
    scratch_.lesson = {running, generation_of(running.cell), is_collecting};
    start_watching_for_events(thread_, now);
    arm(innermost);
  }

  Thread& thread_;
  Scratch& scratch_;
  const ucontext_t& context_;
  Memory& memory_;
};

template <typename Memory>
void handle_with(Memory& memory, Thread& thread, const ucontext_t& context, bool is_tick) {
  Interruption interruption(thread, context, memory);
  if (is_tick) {
    interruption.tick();
  } else {
    interruption.answer_request();
  }
}

void measure_tick_period(Scratch& scratch) {
  const std::int64_t cpu_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
  // The first tick after a pause says nothing.
  const std::int64_t period_ns =
      std::clamp<std::int64_t>(cpu_ns - scratch.last_tick_cpu_ns, 0, 3 * scratch.tick_period_ns);
  scratch.last_tick_cpu_ns = cpu_ns;
  scratch.tick_period_ns += (period_ns - scratch.tick_period_ns) / 16;
}

void handle(Thread& thread, const ucontext_t& context, bool is_tick) {
  const Reading reading(thread);
  if (!reading) return;
  const Address position = stack_pointer(context);
  thread.last_stack_pointer.store(position, std::memory_order_relaxed);
  bool is_any_edited = false;
  for_each_state(thread, [&](const State& state) { is_any_edited |= state.is_being_edited; });
  Scratch& scratch = *thread.scratch;
  if (is_tick) measure_tick_period(scratch);
  scratch.chain.find_here(thread, position, scratch.pages);
  if (is_any_edited) return;

  // Only a protected call on this very stack proves that no other thread is running the state.
  const auto is_proven = [&](const Chain::Link& link) {
    return thread.is_on_stack(link.position) && link.position > position;
  };
  if (std::ranges::all_of(scratch.chain.links(), is_proven)) {
    DirectMemory memory;
    handle_with(memory, thread, context, is_tick);
  } else {
    scratch.pages.clear();
    handle_with(scratch.pages, thread, context, is_tick);
  }
}

}  // namespace

void on_signal(int /*signal*/, siginfo_t* info, void* context) {
  Thread* thread = current_thread;
  if (thread == nullptr) return;
  const int saved_errno = errno;
  const bool is_tick = info->si_code == SI_TIMER;
  if (is_tick || info->si_code == SI_TKILL) {
    handle(*thread, *static_cast<const ucontext_t*>(context), is_tick);
  }
  if (is_tick) thread->tick_set_ns = 0;
  errno = saved_errno;
}

}  // namespace vmprof::lua
