// Ruby 3.3 and 3.4, through their public API. The head of a method entry is all that is private.
//
// The VM lock's hooks keep `holder`, and pass through the gate. So the sampler freezes the VM just
// by holding the gate while there is no holder. Ruby may report a thread as suspended and then
// not suspend it; such a thread is stopped at its next safepoint instead, by the job.
#include <ruby.h>
#include <ruby/debug.h>
#include <ruby/thread.h>

#include <cstdlib>
#include <vector>

#include "vm_shim/ruby/capture.hpp"
#include "vm_shim/ruby/guarded.hpp"
#include "vm_shim/ruby/threads.hpp"
#include "vm_shim/ruby/vm/vm.h"

using namespace vmprof::ruby;

namespace {

// rb_profile_frame_classpath would say the same, but it allocates.
struct MethodEntry {
  VALUE flags;
  VALUE defined_class;
  const void* definition;
  ID called_id;
  VALUE owner;
};
constexpr VALUE internal_type_mask = 0x0f;
constexpr VALUE method_entry_type = 6;

rb_postponed_job_handle_t job;
std::atomic<VALUE> holder;  // written under the gate

// Runs under the scheduler's lock. Only RESUMED comes with the VM lock.
void on_vm_lock_event(rb_event_flag_t event, const rb_internal_thread_event_data_t* data, void*) {
  guarded([&] {
    std::unique_lock gate(threads().gate());
    const bool is_resumed = event == RUBY_INTERNAL_THREAD_EVENT_RESUMED;
    if (is_resumed) holder = data->thread;
    if (!is_resumed && holder == data->thread) holder = 0;
    Thread* thread = threads().find(data->thread);
    if (thread == nullptr || thread->reported_state == VMPROF_ENDED) return;
    thread->reported_state = event == RUBY_INTERNAL_THREAD_EVENT_READY    ? VMPROF_WAITING_VM
                             : event == RUBY_INTERNAL_THREAD_EVENT_EXITED ? VMPROF_ENDED
                                                                          : VMPROF_RUNNING;
    gate.unlock();
    // The job was left for whichever thread ran last, and this one is about to leave its call.
    if (is_resumed) answer(*thread);
  });
}

}  // namespace

const char* vmprof_rb_prepare(void (*function)(void*)) {
  const char* shares_threads = std::getenv("RUBY_MN_THREADS");
  if (shares_threads != nullptr && std::strtol(shares_threads, nullptr, 10) > 0) {
    return "with RUBY_MN_THREADS, Ruby's threads have no clocks of their own";
  }
  job = rb_postponed_job_preregister(0, function, nullptr);
  if (job == POSTPONED_JOB_HANDLE_INVALID) return "Ruby's table of postponed jobs is full";
  holder = rb_thread_current();
  rb_internal_thread_add_event_hook(
      on_vm_lock_event,
      RUBY_INTERNAL_THREAD_EVENT_READY | RUBY_INTERNAL_THREAD_EVENT_RESUMED |
          RUBY_INTERNAL_THREAD_EVENT_SUSPENDED | RUBY_INTERNAL_THREAD_EVENT_EXITED,
      nullptr);
  return nullptr;
}

void vmprof_rb_reset_after_fork() { holder = Qundef; }  // someone, until the job finds out who

void vmprof_rb_trigger(VALUE /*thread*/) { rb_postponed_job_trigger(job); }

void vmprof_rb_enter_job() {
  const VALUE current = rb_thread_current();
  if (holder == current) return;
  const std::scoped_lock gate(threads().gate());
  holder = current;
}

bool vmprof_rb_holds_vm_lock(VALUE thread) { return holder == thread; }

vmprof_rb_spot vmprof_rb_peek(VALUE /*thread*/) { return {}; }

bool vmprof_rb_freeze() {
  if (holder != 0) return false;
  rb_postponed_job_trigger(job);
  return true;
}

void vmprof_rb_thaw() {}  // leaving the gate does it

vmprof_thread_state vmprof_rb_thread_state(VALUE thread) {
  const Thread* known = threads().find(thread);
  return known == nullptr ? VMPROF_RUNNING : known->reported_state.load();
}

size_t vmprof_rb_walk(VALUE thread, vmprof_rb_spot /*spot*/, vmprof_frame* frames, size_t capacity,
                      void (* /*note_method*/)(VALUE, VALUE)) {
  // Never destroyed, like all that the sampler may use while the process exits.
  static auto& functions = *new std::vector<VALUE>;
  static auto& lines = *new std::vector<int>;
  functions.resize(capacity);
  lines.resize(capacity);
  const auto count = static_cast<size_t>(rb_profile_thread_frames(
      thread, 0, static_cast<int>(capacity), functions.data(), lines.data()));
  for (size_t i = 0; i < count; ++i) {
    auto* const cell = reinterpret_cast<vmprof_cell>(functions[i]);
    const bool is_native = lines[i] == 0 && NIL_P(rb_profile_frame_path(functions[i]));
    frames[i] = is_native
                    ? vmprof_frame{cell, VMPROF_NO_OFFSET, VMPROF_FRAME_NATIVE, 0}
                    : vmprof_frame{cell, static_cast<uint32_t>(lines[i]), VMPROF_FRAME_SCRIPT, 0};
  }
  return count;
}

VALUE vmprof_rb_owner(VALUE function) {
  const auto* entry = reinterpret_cast<const MethodEntry*>(function);
  const VALUE type = (entry->flags >> RUBY_FL_USHIFT) & internal_type_mask;
  return type == method_entry_type ? entry->owner : 0;
}

VALUE vmprof_rb_attached_object(VALUE singleton_class) {
  return rb_class_attached_object(singleton_class);
}

void vmprof_rb_describe_instruction(VALUE /*function*/, uint32_t position,
                                    vmprof_instruction_info* out) {
  out->line = static_cast<int32_t>(position);
  out->offset = VMPROF_NO_OFFSET;
}
