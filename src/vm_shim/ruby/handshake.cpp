#include "vm_shim/ruby/handshake.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

#include "vm_shim/ruby/allocations.hpp"
#include "vm_shim/ruby/capture.hpp"
#include "vm_shim/ruby/cost.hpp"
#include "vm_shim/ruby/delays.hpp"
#include "vm_shim/ruby/naming.hpp"
#include "vm_shim/ruby/profiler.hpp"
#include "vm_shim/ruby/rest.hpp"
#include "vm_shim/ruby/retainers.hpp"
#include "vm_shim/ruby/tickets.hpp"
#include "vm_shim/ruby/vm_events.hpp"
#include "vmprof/system/clocks.hpp"
#include "vmprof/system/guarded.hpp"

namespace vmprof::ruby {
namespace {

constexpr std::int64_t quiet_ns = 20'000'000;

VALUE state_symbol;
VALUE sweeping_symbol;
VALUE major_by_symbol;

// Written by the sampler.
std::optional<Lane> collector_lane;  // in this round
std::int64_t last_activity_ns = 0;
bool has_requested_since_freeze = false;

// How often the core has asked for names since it last got them.
std::atomic<int> naming_reminders{0};

// Both calls only read flags: Ruby has interned the symbol at boot, so it is not in the heap.
// Ruby's hooks on the collector would do too, but before 3.3 any of them sends every allocation
// down a slow path.
std::optional<Lane> find_collector_lane() {
  if (rb_during_gc() == 0) return std::nullopt;
  return rb_gc_latest_gc_info(state_symbol) == sweeping_symbol ? Lane::sweeping : Lane::marking;
}

void set_aside(Thread& thread, Lane lane, vmprof_rb_spot spot) {
  if (vmprof_sample_begin(thread.mutator) == 0) return;
  const auto index = static_cast<std::uint32_t>(lane);
  thread.lane_spots[index].put(spot);
  thread.lane_rounds[index] += std::max(1, thread.busy_sightings.exchange(0));
  thread.sightings = 0;
  vmprof_sample_defer(thread.mutator, index);
  thread.has_lanes = true;
  threads().asked().add(thread);
}

// A C method that has run for long keeps the time that it is owed, when it then meets a collection
// or yields. A lane has one spot, so of several the longest stay is kept.
void set_aside_earlier_time(Thread& thread) {
  const auto index = static_cast<std::size_t>(Lane::earlier_spot);
  const int sightings = thread.sightings;
  const bool is_longest = thread.lane_rounds[index] == 0 || sightings >= thread.earlier_sightings;
  if (is_longest) thread.earlier_sightings = sightings;
  set_aside(thread, Lane::earlier_spot,
            (is_longest ? thread.spot : thread.lane_spots[index]).get());
}

vmprof_rb_spot find_spot(Thread& thread, bool is_holder, bool is_running) {
  const vmprof_rb_spot last = thread.spot.get();
  const bool has_stayed = thread.sightings > 1 && last.frame != nullptr;
  if (!has_stayed) thread.spot.put({});  // it is stale, and this makes the next store quick
  const vmprof_rb_spot spot = is_holder ? vmprof_rb_peek(thread.vm_thread) : vmprof_rb_spot{};
  const bool has_moved =
      spot.frame != last.frame || spot.pc != last.pc || spot.caller_pc != last.caller_pc;
  if (has_stayed && has_moved) set_aside_earlier_time(thread);
  thread.spot.put(spot);
  thread.sightings.store(has_moved ? 1 : thread.sightings + 1, std::memory_order_relaxed);
  if (has_moved) thread.busy_sightings.store(0, std::memory_order_relaxed);
  if (is_running) thread.busy_sightings.fetch_add(1, std::memory_order_relaxed);
  return spot;
}

// False if the VM is not idle after all.
bool answer_for_idle_vm() {
  if (!vmprof_rb_freeze()) return false;
  answer_asked();
  naming_reminders = 0;
  name_samples();
  vmprof_rb_thaw();
  has_requested_since_freeze = false;
  return true;
}

void begin_job() {
  const CountedAsCost cost;
  vmprof_rb_enter_job();
  update_allocation_hooks();
  remove_idle_event_probes();
}

}  // namespace

void prepare_handshake() {
  state_symbol = ID2SYM(rb_intern("state"));
  sweeping_symbol = ID2SYM(rb_intern("sweeping"));
  major_by_symbol = ID2SYM(rb_intern("major_by"));
  rb_gc_latest_gc_info(state_symbol);  // the first call allocates
}

void begin_round(void* /*context*/) {
  const std::scoped_lock gate(threads().gate());
  wake_moved_threads();
  collector_lane = find_collector_lane();
  if (collector_lane) {
    Thread* holder = threads().find(vmprof_rb_holder());
    if (holder != nullptr && holder->mutator != nullptr) set_aside_earlier_time(*holder);
    return;
  }
  const bool is_quiet = has_requested_since_freeze && monotonic_ns() - last_activity_ns > quiet_ns;
  if ((is_quiet && answer_for_idle_vm()) || naming_reminders <= 1) return;
  // No request is bringing the job, as when the profile has run out of time.
  if (const Thread* holder = threads().find(vmprof_rb_holder())) {
    vmprof_rb_trigger(holder->vm_thread);
  } else {
    answer_for_idle_vm();
  }
}

vmprof_thread_state thread_state(void* /*context*/, void* thread, vmprof_thread_state guess) {
  if (guess == VMPROF_STATE_RUNNING) return guess;
  const std::scoped_lock gate(threads().gate());
  Thread& asked = *static_cast<Thread*>(thread);
  if (asked.mutator == nullptr || threads().note_if_ended(asked)) return VMPROF_STATE_ENDED;
  const vmprof_thread_state known = vmprof_rb_thread_state(asked.vm_thread);
  return known == VMPROF_STATE_RUNNING ? guess : known;
}

void request(void* /*context*/, void* thread, vmprof_thread_state state) {
  const std::scoped_lock gate(threads().gate());
  Thread& asked = *static_cast<Thread*>(thread);
  if (asked.mutator == nullptr) return;
  has_requested_since_freeze = true;
  if (state == VMPROF_STATE_RUNNING) last_activity_ns = monotonic_ns();
  threads().asked().add(asked);
  const bool is_holder = vmprof_rb_holder() == asked.object;
  const vmprof_rb_spot spot = find_spot(asked, is_holder, state == VMPROF_STATE_RUNNING);
  if (is_holder && collector_lane) {
    set_aside(asked, *collector_lane, spot);
  } else if (state == VMPROF_STATE_RUNNING && leave_to_tickets(asked, is_holder, spot)) {
    asked.sightings = asked.busy_sightings = 0;
  }
  vmprof_rb_trigger(asked.vm_thread);
}

void ask_for_job() {
  const std::scoped_lock gate(threads().gate());
  vmprof_rb_trigger(RTYPEDDATA_DATA(rb_thread_current()));
}

void naming_due(void* /*context*/) { ++naming_reminders; }

bool is_naming_due() { return naming_reminders > 0; }

void name_after_major_collection() {
  if (vmprof_is_started(profiler()) == 0 || NIL_P(rb_gc_latest_gc_info(major_by_symbol))) return;
  ++naming_reminders;
  ask_for_job();
}

void run_job(void* /*unused*/) {
  guarded([] {
    begin_job();
    if (Thread* current = threads().current()) wake(*current);
    answer_asked();
    threads().detach_ended();
    if (vmprof_is_started(profiler()) == 0) return;
    find_retainers_if_due();
    // A sample earns its causal delay once it is named.
    if (naming_reminders.exchange(0) > 0 || is_causal()) name_samples();
  });
  vmprof_catch_up(profiler());
}

}  // namespace vmprof::ruby
