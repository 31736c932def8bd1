#include "vm_shim/lua/sampling/round.hpp"

#include <algorithm>
#include <utility>

#include "vm_shim/lua/sampling/arming.hpp"
#include "vm_shim/lua/sampling/collector.hpp"
#include "vm_shim/lua/sampling/sampler_scratch.hpp"
#include "vm_shim/lua/sampling/scratch.hpp"
#include "vm_shim/lua/sampling/signals.hpp"
#include "vm_shim/lua/sampling/stack_walk.hpp"
#include "vm_shim/lua/states/allocator_events.hpp"
#include "vm_shim/lua/vm/calibration.hpp"
#include "vm_shim/lua/vm/running_instruction.hpp"
#include "vmprof/system/processor.hpp"

namespace vmprof::lua {
namespace {

constexpr std::int64_t guard_wait_ns = 2000;
constexpr std::int64_t settling_ns = 1500;
// After its message handler has returned, an error has left the function within this long.
constexpr std::int64_t error_jump_ns = 5000;
// The same in CPU time, after it has asked for its message's memory. That may fault pages in.
constexpr std::int64_t error_message_ns = 500'000;
constexpr int max_capture_waits = 10;
constexpr int max_looks = 3;

// Each look at the thread's records takes their cache lines from it, so waits do not poll them.
void stay_away(std::int64_t duration_ns = guard_wait_ns) {
  const std::int64_t deadline_ns = monotonic_ns() + duration_ns;
  while (monotonic_ns() < deadline_ns) pause_processor();
}

void wait_for_capture(const Thread& thread) {
  for (int waits = 0; thread.is_reading && waits < max_capture_waits; ++waits) stay_away();
}

// Everything that must be the same after a copy as before it, for the guard to vouch for it.
struct Position {
  std::uint64_t events = 0;
  const Coroutine* coroutine = nullptr;
  Address call = 0;
  Address stack = 0;
  bool is_guarded = true;

  bool operator==(const Position&) const = default;
};

class Round {
 public:
  Round(Thread& thread, vmprof_thread_state state, bool can_signal, SamplerScratch& scratch)
      : thread_(thread),
        is_running_(state == VMPROF_STATE_RUNNING),
        is_blocked_(state > VMPROF_STATE_RUNNABLE),
        can_signal_(can_signal),
        scratch_(scratch) {}

  void run() {
    if (vmprof_poll(thread_.mutator) == 0) return;

    // This instant is the one that the sample stands for.
    const vmprof_gc_phase gc_phase = find_gc_phase(thread_, scratch_.chain);
    if (adds_native_frames_) {
      scratch_.chain.find_from_afar(thread_, scratch_.pages);
    } else {
      scratch_.chain.find_quickly(thread_);
    }
    if (defer_if_unguardable()) return;
    thread_.gc_phase = gc_phase;
    // Only a pulse may interrupt C, and so reach its leaf. Whoever answers tells whether C was
    // running: a look from here would be of another instant, and give C two chances.
    thread_.defers_c = adds_native_frames_ && is_running_ && thread_.gc_phase == VMPROF_GC_UNKNOWN;
    const std::int64_t now = monotonic_ns();
    is_long_stretch_ = is_in_long_stretch(thread_, now);
    const bool is_overdue = thread_.is_wanted;
    thread_.is_displaced = is_displaced_;
    tell_chain();
    start_watching_for_events(thread_, now);
    arm_fairly(now);
    if (is_displaced_ && answer_without_looking(is_overdue, now)) return;

    for (int look = 0; look < max_looks && !wait_for_guard(); ++look) {
      if (take_a_look()) return;
    }
  }

 private:
  bool defer_if_unguardable() {
    if (!is_running_ || !scratch_.chain.is_unguardable(thread_)) return false;
    defer(unguarded_lane);
    return true;
  }

  void defer(std::uint32_t lane) {
    thread_.is_wanted = false;
    if (vmprof_sample_begin(thread_.mutator) != 0) vmprof_sample_defer(thread_.mutator, lane);
  }

  // The chain cannot change without an event, so the guard need not search for a simple one again.
  void tell_chain() {
    const std::span<const Chain::Link> links = scratch_.chain.links();
    const bool is_simple = is_displaced_ && !scratch_.chain.needs_scan() && !links.empty() &&
                           links.size() <= 2 && links.back().coroutine == links.front().state->main;
    thread_.runs_on_main.store(is_simple ? links.front().coroutine : nullptr,
                               std::memory_order_relaxed);
  }

  void arm_chain() {
    for (const Chain::Link& link : scratch_.chain.links()) arm(link.coroutine);
  }

  void place(Coroutine* coroutine) {
    if (std::ranges::count(scratch_.placed, coroutine) == 0 && !is_armed(coroutine) &&
        place_guard(coroutine)) {
      scratch_.placed.push_back(coroutine);
    }
  }

  // Each line that has been read or written here stalls a running thread where it next needs it, at
  // a call or a return. So the guard is enabled by one store, once the thread is well past those.
  void arm_fairly(std::int64_t now) {
    scratch_.placed.clear();
    for (const Chain::Link& link : scratch_.chain.links()) place(link.coroutine);
    // Suspended ones too: a quick coroutine may have been resumed since it was looked at.
    for (Coroutine* coroutine : scratch_.chain.likely()) place(coroutine);
    if (runs_meanwhile_ && !scratch_.placed.empty()) stay_away(settling_ns + now % guard_wait_ns);
    thread_.is_wanted = true;
    // Among many coroutines, only the last one resumed is likely, and that may be another by now.
    for_each_state(thread_, [&](State& state) {
      if (state.coroutines.is_small() || !runs_meanwhile_) return;
      for_each_likely_coroutine(thread_, state, [&](Coroutine* coroutine) { place(coroutine); });
    });
    for (Coroutine* coroutine : scratch_.placed) enable_guard(coroutine);
  }

  // The thread cannot answer until the sampler sleeps again. True if it is sure to do so soon: at
  // the guard, or at a signal, which it meets before it runs another instruction.
  bool answer_without_looking(bool is_overdue, std::int64_t now) {
    const Position before = position();
    if (before.coroutine == nullptr || !before.is_guarded ||
        thread_.gc_phase != VMPROF_GC_UNKNOWN) {
      return false;
    }
    GuardHints& hints = thread_.scratch->hints;
    // A C function may have resumed a coroutine that only a scan would find.
    const bool may_hide_coroutine = scratch_.chain.needs_scan();
    if (hints.expect_from_anywhere(now) && !is_overdue && !may_hide_coroutine) return true;
    CopiedMemory memory;
    Call call;
    if (!read_call(memory, before.coroutine, before.call, call)) return false;
    const bool is_script = !runs_c(memory, memory, before.coroutine, call);
    if (!is_script && may_hide_coroutine) return false;
    if (hints.expect_from(is_script ? call.saved_pc : 0) && !is_overdue) return true;
    return is_script && may_signal(scratch_.chain.links()[0]) && send_signal(before);
  }

  bool wait_for_guard() {
    if (runs_meanwhile_) {
      stay_away();
      wait_for_capture(thread_);
    }
    return !thread_.is_wanted;
  }

  // Only a claim tells how many frames are kept.
  bool find_depth() {
    depth_ = vmprof_sample_begin(thread_.mutator);
    if (depth_ != 0) vmprof_sample_cancel(thread_.mutator);
    return depth_ != 0;
  }

  Position position() {
    Position position{.events = thread_.events, .coroutine = scratch_.chain.innermost()};
    if (const Coroutine* coroutine = position.coroutine) {
      position.call = peek(coroutine->call);
      position.stack = peek(coroutine->stack);
      position.is_guarded = is_armed(coroutine) && peek(coroutine->allows_hooks) != 0 &&
                            peek(coroutine->status) == success;
    }
    return position;
  }

  std::int64_t cpu_ns() { return read_clock_ns(cpu_clock_of(thread_.tid)); }

  // True if the round is over.
  bool take_a_look() {
    const std::int64_t cpu_before_ns = is_running_ ? 0 : cpu_ns();
    scratch_.chain.find_from_afar(thread_, scratch_.pages);
    if (defer_if_unguardable()) return true;
    if (thread_.is_held_up) {
      thread_.is_wanted = false;  // the request stays open for the next round
      return true;
    }
    arm_chain();
    const Position before = position();
    scratch_.pages.clear();
    CopiedMemory memory;
    Top top;
    if (!find_top(scratch_.chain.links(), false, memory, memory, top)) return false;

    if (thread_.defers_c && !top.is_script()) {
      if (!before.is_guarded || position() != before) return false;
      defer(native_lane);
      return true;
    }

    if (should_signal(top) && before.is_guarded && send_signal(before)) return true;

    // Only the thread itself can find a running C stack: the guard will, or the next pulse.
    std::atomic<bool>& is_native_stack_known = thread_.scratch->is_native_stack_known;
    if (adds_native_frames_ && !is_blocked_ && !is_native_stack_known) return true;

    if (depth_ == 0 && !find_depth()) return false;
    vmprof_cell task = nullptr;
    if (!copy_stack(top, task)) return false;
    // Before the check, so that nothing in the copy can be freed unnamed after it.
    for (const Chain::Link& link : top.links) link.state->count_sample();
    const bool is_valid =
        (before.is_guarded && position() == before) || (!is_running_ && cpu_ns() == cpu_before_ns);
    if (!is_valid) return false;
    if (thread_.is_wanted.exchange(false) && vmprof_sample_begin(thread_.mutator) != 0) {
      vmprof_sample_push(thread_.mutator, scratch_.frames.data(), scratch_.frames.size());
      if (adds_native_frames_) {
        if (is_blocked_) is_native_stack_known = false;
        vmprof_sample_machine(thread_.mutator,
                              is_blocked_ ? VMPROF_MACHINE_BLOCKED : VMPROF_MACHINE_UNCHANGED,
                              nullptr);
      }
      vmprof_sample_commit(thread_.mutator, task);
    }
    return true;
  }

  // A collection that is due may run a finalizer, which no guard would stop.
  bool may_signal(const Chain::Link& innermost) {
    return can_signal_ && thread_.gc_phase == VMPROF_GC_UNKNOWN && innermost.state->is_tracked() &&
           debt_of(*innermost.state->global) <= 0 && is_error_an_event(innermost.coroutine) &&
           !may_be_raising_error(*innermost.state);
  }

  // An error that made its message just before the quiet began will meet no event on its way out.
  // Only the thread's own clock shows that it has had time to leave, since it may be preempted.
  bool may_be_raising_error(const State& state) {
    if (!made_string(state.slot->last_call)) return false;
    const std::int64_t quiet_since_ns = thread_.quiet_since_ns;
    if (quiet_since_ns == Thread::not_quiet) return true;
    if (std::exchange(thread_.timed_quiet_ns, quiet_since_ns) != quiet_since_ns) {
      thread_.cpu_ns_in_timed_quiet = cpu_ns();
      return true;
    }
    return cpu_ns() - thread_.cpu_ns_in_timed_quiet < error_message_ns;
  }

  // A signal to a running thread lands late, and so misses the start of a stretch. That matters
  // little in a long one, and less than having no lesson at all in any other.
  bool should_signal(const Top& top) {
    if (!top.is_script() || !may_signal(top.links[0])) return false;
    const std::int64_t quiet_ns = monotonic_ns() - thread_.quiet_since_ns;
    if (is_long_stretch_) return quiet_ns > long_stretch_ns;
    return quiet_ns > error_jump_ns &&
           !thread_.scratch->memo.knows(StretchMemo::Landmark::last_saved_pc, top.frame);
  }

  bool send_signal(const Position& before) {
    const std::int64_t start_ns = monotonic_ns();
    if (position() != before || !signal_unless_event(thread_, before.events)) return false;
    // The thread pays about as much to receive a signal as the sampler to send it.
    vmprof_add_cost(thread_.mutator, monotonic_ns() - start_ns);
    thread_.signals_in_a_row = signals_before_ + 1;
    return true;
  }

  bool copy_stack(Top& top, vmprof_cell& task) {
    vmprof_gc_phase gc_phase = thread_.gc_phase;
    // A call that lasts this long is a collection, whatever the flags showed at that instant.
    if (!top.links.empty() && address_of(top.frame.cell) == calibration().collectgarbage &&
        !top.call.runs_finalizer) {
      gc_phase = phase_of(*top.links[0].state->global);
    }
    const bool is_recalled = top.is_script() && gc_phase == VMPROF_GC_UNKNOWN &&
                             thread_.scratch->memo.recall(StretchMemo::Landmark::last_saved_pc,
                                                          top.frame, Access::copied);
    if (top.is_script() && !is_recalled)
      top.frame.offset = without_extra_argument(top.frame, Access::copied);
    scratch_.frames.clear();
    StackWalk walk(scratch_.pages, depth_, appending_to(scratch_.frames));
    if (!walk.run(top, gc_phase)) return false;
    task = walk.task();
    return true;
  }

  Thread& thread_;
  bool is_running_;
  bool is_blocked_;
  bool can_signal_;
  SamplerScratch& scratch_;
  // It is only a guess, but a good one, and either way of going on is safe.
  bool is_displaced_ = is_running_ && thread_.last_processor == sched_getcpu();
  bool runs_meanwhile_ = is_running_ && !is_displaced_;
  // A running thread that has no pulses might never answer, so it goes without.
  bool adds_native_frames_ = wants_native_frames() && (!is_running_ || thread_.pulses.is_going());
  unsigned signals_before_ = std::exchange(thread_.signals_in_a_row, 0);
  std::uint32_t depth_ = 0;
  bool is_long_stretch_ = false;
};

}  // namespace

void request_sample(void* /*context*/, void* thread_record, vmprof_thread_state state) {
  Thread& thread = *static_cast<Thread*>(thread_record);
  allow_reads_through_pipe();
  const bool can_signal =
      state == VMPROF_STATE_RUNNING && prepare_to_signal(thread, monotonic_ns());
  const StatesLock lock(thread);
  if (thread.mutator == nullptr) return;  // still attaching
  try {
    Round(thread, state, can_signal, SamplerScratch::get(lock)).run();
  } catch (const std::bad_alloc&) {
    thread.is_wanted = false;  // the request stays open for the next round
  }
  // Nothing tells the shim before such a state frees a function.
  for_each_state(thread, [](const State& each) {
    if (!each.is_tracked() || each.may_free_unseen()) name_samples_of(each);
  });
}

void withdraw_request(void* /*context*/, void* thread_record) {
  Thread& thread = *static_cast<Thread*>(thread_record);
  thread.is_wanted = thread.is_resting = false;
  thread.quiet_since_ns = Thread::not_quiet;
  thread.scratch->is_native_stack_known = false;
  thread.pulses.stop();
}

constexpr ThreadEvents thread_events{
    .on_begin =
        [](Thread& thread) {
          if (thread.scratch == nullptr) thread.scratch = new Scratch;
          thread.pulses.check_signal_mask(true);
        },
    .on_orphaned = [](State& state) { arm(state.main); },
};

}  // namespace vmprof::lua
