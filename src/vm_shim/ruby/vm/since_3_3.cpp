// Ruby 3.3, 3.4 and 4.0, through their public API and layout_since_3_3.hpp.
//
// The VM lock's hooks keep `holder`, and pass through the gate. So the sampler freezes the VM just
// by holding the gate while there is no holder. Ruby may report a thread as suspended and then
// not suspend it; such a thread is stopped at its next safepoint instead, by the job.
#include <ruby.h>
#include <ruby/debug.h>
#include <ruby/thread.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "vm_shim/ruby/delays.hpp"
#include "vm_shim/ruby/profiler.hpp"
#include "vm_shim/ruby/rest.hpp"
#include "vm_shim/ruby/retainers.hpp"
#include "vm_shim/ruby/threads.hpp"
#include "vm_shim/ruby/vm/layout_since_3_3.hpp"
#include "vm_shim/ruby/vm/series.hpp"
#include "vm_shim/ruby/vm/vm.h"
#include "vmprof/system/clocks.hpp"
#include "vmprof/system/guarded.hpp"

using namespace vmprof::ruby;
using vmprof::guarded;

namespace {

rb_postponed_job_handle_t job;
std::optional<size_t> name_index;

// Written under the gate.
std::atomic<VALUE> holder;
std::int64_t lock_events = 0;

// Timing every event would double their cost. A prime meets each kind of event in turn.
constexpr std::int64_t lock_events_per_timing = 61;

// Without the gate: a fork takes the core's locks first.
void report_wait(rb_event_flag_t event, const Thread& thread, pid_t tid, bool was_holder) {
  if (event == RUBY_INTERNAL_THREAD_EVENT_READY) {
    vmprof_vm_lock_wanted(profiler(), tid);
  } else if (event == RUBY_INTERNAL_THREAD_EVENT_RESUMED) {
    report_lock_taken(thread);
  } else if (event == RUBY_INTERNAL_THREAD_EVENT_SUSPENDED && was_holder) {
    report_lock_released(&thread);
  }
}

// Runs under the scheduler's lock. Only RESUMED comes with the VM lock.
void on_vm_lock_event(rb_event_flag_t event, const rb_internal_thread_event_data_t* data, void*) {
  guarded([&] {
    std::unique_lock gate(threads().gate());
    const bool is_timed = ++lock_events % lock_events_per_timing == 0;
    const std::int64_t start_ns = is_timed ? vmprof::monotonic_ns() : 0;
    const bool is_resumed = event == RUBY_INTERNAL_THREAD_EVENT_RESUMED;
    const bool was_holder = holder == data->thread;
    if (is_resumed) holder = data->thread;
    if (!is_resumed && was_holder) holder = 0;
    Thread* thread = threads().find(data->thread);
    if (thread == nullptr || thread->reported_state == VMPROF_STATE_ENDED) {
      gate.unlock();
      if (was_holder && !is_resumed) report_lock_released(nullptr);
      return;
    }
    thread->reported_state = event == RUBY_INTERNAL_THREAD_EVENT_READY    ? VMPROF_STATE_VM_LOCK
                             : event == RUBY_INTERNAL_THREAD_EVENT_EXITED ? VMPROF_STATE_ENDED
                                                                          : VMPROF_STATE_RUNNING;
    if (event == RUBY_INTERNAL_THREAD_EVENT_EXITED) threads().note_if_ended(*thread);
    // Its state has changed, though it has yet to run.
    if (event == RUBY_INTERNAL_THREAD_EVENT_READY && thread->mutator != nullptr && is_wall_on()) {
      vmprof_runs_again(thread->mutator);
    }
    if (is_timed && thread->mutator != nullptr && vmprof_is_started(profiler()) != 0) {
      // Something far longer is a preemption, which must not be multiplied.
      const std::int64_t spent_ns = std::min<std::int64_t>(vmprof::monotonic_ns() - start_ns, 1000);
      vmprof_add_cost(thread->mutator, lock_events_per_timing * spent_ns);
    }
    const pid_t tid = thread->tid;
    gate.unlock();
    if (is_causal()) report_wait(event, *thread, tid, was_holder);
    // The job was left for whichever thread ran last, and this one is about to leave its call.
    if (is_resumed) wake(*thread);
    if (is_resumed && are_retainers_due()) rb_postponed_job_trigger(job);
  });
}

}  // namespace

const char* vmprof_rb_prepare(void (*function)(void*)) {
  const char* shares_threads = std::getenv("RUBY_MN_THREADS");
  if (shares_threads != nullptr && std::strtol(shares_threads, nullptr, 10) > 0) {
    return "with RUBY_MN_THREADS, Ruby's threads have no clocks of their own";
  }
  // Reading a class then takes the current thread's box, and the sampler is no Ruby thread.
  if (VMPROF_RUBY_SINCE(4, 0) &&
      RTEST(rb_funcall(rb_path2class("Ruby::Box"), rb_intern("enabled?"), 0))) {
    return "with RUBY_BOX, only Ruby's own threads can read the names of classes";
  }
  job = rb_postponed_job_preregister(0, function, nullptr);
  if (job == POSTPONED_JOB_HANDLE_INVALID) return "Ruby's table of postponed jobs is full";
  if (!layout::is_as_expected(job)) {
    return "this build of Ruby lays out its stack in an unknown way";
  }
  if (!layout::are_methods_as_expected()) {
    return "this build of Ruby lays out its methods in an unknown way";
  }
  name_index = layout::find_name_in_thread();
  holder = rb_thread_current();
  rb_internal_thread_add_event_hook(
      on_vm_lock_event,
      RUBY_INTERNAL_THREAD_EVENT_READY | RUBY_INTERNAL_THREAD_EVENT_RESUMED |
          RUBY_INTERNAL_THREAD_EVENT_SUSPENDED | RUBY_INTERNAL_THREAD_EVENT_EXITED,
      nullptr);
  return nullptr;
}

void vmprof_rb_reset_after_fork() { holder = Qundef; }  // someone, until the job finds out who

void vmprof_rb_trigger(vmprof_rb_thread /*thread*/) { rb_postponed_job_trigger(job); }

void vmprof_rb_enter_job() { vmprof_rb_await_thaw(); }

void vmprof_rb_await_thaw() {
  const VALUE current = rb_thread_current();
  if (holder == current) return;
  const std::scoped_lock gate(threads().gate());
  holder = current;
}

VALUE vmprof_rb_holder() { return holder; }

// Ruby's answer alone is also yes for a thread that sleeps, begins or ends.
VALUE vmprof_rb_self_if_holder() {
  if (ruby_thread_has_gvl_p() == 0) return 0;
  const VALUE current = rb_thread_current();
  const VALUE known = holder.load(std::memory_order_relaxed);
  return known == current || known == 0 || known == Qundef ? current : 0;
}

void vmprof_rb_visit_lock_waiters(void* /*context*/, bool (* /*visit*/)(void*, VALUE)) {}

vmprof_rb_spot vmprof_rb_peek(vmprof_rb_thread thread) {
  layout::Context* context = __atomic_load_n(&layout::head_of(thread)->context, __ATOMIC_RELAXED);
  return vmprof_rb_take_spot(context, sizeof(layout::Frame));
}

size_t vmprof_rb_slot_size(VALUE object) { return rb_gc_obj_slot_size(object); }

vmprof_rb_spot vmprof_rb_allocating_spot(vmprof_rb_thread /*thread*/, bool /*is_in_hook*/) {
  return {};
}

bool vmprof_rb_can_skip_objects() { return false; }

void vmprof_rb_skip_objects(bool /*is_wanted*/) {}

uint64_t vmprof_rb_object_count() { return 0; }

vmprof_rb_spot vmprof_rb_interrupt_self(vmprof_rb_thread thread) {
  rb_postponed_job_trigger(job);
  return vmprof_rb_own_spot(layout::head_of(thread)->context, sizeof(layout::Frame));
}

bool vmprof_rb_freeze() {
  if (holder != 0) return false;
  rb_postponed_job_trigger(job);
  return true;
}

void vmprof_rb_thaw() {}  // leaving the gate does it

vmprof_thread_state vmprof_rb_thread_state(vmprof_rb_thread thread) {
  const Thread* known = threads().find(layout::head_of(thread)->self);
  return known == nullptr ? VMPROF_STATE_RUNNING : known->reported_state.load();
}

VALUE vmprof_rb_thread_name(vmprof_rb_thread thread) {
  return name_index ? static_cast<const VALUE*>(thread)[*name_index] : Qnil;
}

void* vmprof_rb_fiber(vmprof_rb_thread thread) {
  return const_cast<layout::Context*>(layout::head_of(thread)->context);
}

bool vmprof_rb_has_frames(vmprof_rb_thread thread) {
  const layout::Context& context = *layout::head_of(thread)->context;
  return context.top != nullptr && context.stack != nullptr && context.top < context.end();
}

size_t vmprof_rb_walk(vmprof_rb_thread thread, vmprof_rb_spot spot, vmprof_frame* frames,
                      size_t capacity, vmprof_rb_body_fn cell_for) {
  const layout::Context& context = *layout::head_of(thread)->context;
  if (!vmprof_rb_has_frames(thread)) return 0;
  spot = vmprof_rb_check_spot(&context, sizeof(layout::Frame), spot);
  const auto* first =
      spot.frame == nullptr ? context.top : static_cast<const layout::Frame*>(spot.frame);

  size_t count = 0;
  vmprof_cell returned = vmprof_rb_returned_cell(spot.c_method);
  if (returned != nullptr && capacity > 0) {
    frames[count++] = {returned, VMPROF_NO_OFFSET, VMPROF_FRAME_NATIVE, 0};
  }
  for (const layout::Frame* at = first; at < context.end() && count < capacity; ++at) {
    if (at->is_script()) {
      const uint32_t earlier = at == spot.frame ? at->code->line_at(spot.pc) : 0;
      frames[count++] = {vmprof_rb_script_cell(at->code, at->environment, cell_for),
                         earlier != 0 ? earlier : at->code->line_at(at->pc), VMPROF_FRAME_SCRIPT,
                         0};
    } else if (vmprof_cell method = vmprof_rb_native_cell(at->environment)) {
      frames[count++] = {method, VMPROF_NO_OFFSET, VMPROF_FRAME_NATIVE, 0};
    }
  }
  return count;
}

VALUE vmprof_rb_attached_object(VALUE singleton_class) {
  return rb_class_attached_object(singleton_class);
}

void vmprof_rb_describe_instruction(VALUE /*function*/, uint32_t position,
                                    vmprof_instruction_info* out) {
  out->line = static_cast<int32_t>(position);
  out->offset = VMPROF_NO_OFFSET;
}
