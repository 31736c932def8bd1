#include "vm_shim/ruby/delays.hpp"

#include <ruby.h>
#include <ruby/thread.h>

#include "vm_shim/ruby/naming.hpp"
#include "vm_shim/ruby/profiler.hpp"
#include "vm_shim/ruby/vm/series.hpp"
#include "vm_shim/ruby/waits.hpp"

namespace vmprof::ruby {
namespace {

// Any other model allocates at a thread's first use, and aborts if it cannot.
constinit thread_local bool is_pausing __attribute__((tls_model("initial-exec"))) = false;

}  // namespace

bool is_causal() { return (vmprof_channels(profiler()) & VMPROF_CHANNEL_CAUSAL) != 0; }

void report_lock_released(const Thread* thread) {
  const bool is_in_call =
      thread != nullptr && !is_pausing && vmprof_rb_has_frames(thread->vm_thread);
  vmprof_vm_lock_released(profiler(),
                          is_in_call ? wait_in(current_method_name()).kind : VMPROF_WAIT_OTHER);
}

void report_lock_taken(const Thread& thread) {
  // Whoever unlocks, pushes, signals or ends interrupts the thread that waits. A timeout does not.
  const int was_woken = rb_thread_interrupted(thread.object);
  if (vmprof_vm_lock_taken(profiler(), was_woken) != 0) vmprof_rb_trigger(thread.vm_thread);
}

// This variant runs no interrupt, whose exception the job would swallow.
void without_vm_lock(void* /*context*/, void (*pause)(void*), void* argument) {
  struct Call {
    void (*function)(void*);
    void* argument;
  } call{pause, argument};
  const auto run = [](void* data) -> void* {
    const auto* called = static_cast<Call*>(data);
    called->function(called->argument);
    return nullptr;
  };
  is_pausing = true;
  rb_thread_call_without_gvl2(run, &call, nullptr, nullptr);
  is_pausing = false;
}

void refuse_unseen_waits() {
  if (VMPROF_RUBY_SINCE(3, 2) || rb_thread_alone() != 0) return;
  vmprof_refuse_causal(profiler(),
                       "causal profiling of a program with threads needs Ruby 3.2 or later");
}

}  // namespace vmprof::ruby
