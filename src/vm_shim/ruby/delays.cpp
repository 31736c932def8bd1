#include "vm_shim/ruby/delays.hpp"

#include <ruby.h>
#include <ruby/thread.h>
#include <ruby/version.h>

#include <array>

#include "vm_shim/ruby/profiler.hpp"

namespace vmprof::ruby {
namespace {

struct WaitingMethod {
  const char* owner;  // null: any
  const char* name;   // null: any
  vmprof_wait_kind kind;
  VALUE owner_class = 0;
  ID id = 0;
};

// The first match holds. A condition variable waits in Mutex#sleep. Monitor may be loaded later, so
// its methods go by their names.
std::array waiting_methods{
    WaitingMethod{"Thread::Mutex", "sleep", VMPROF_WAIT_CONDITION},
    WaitingMethod{"Thread::Mutex", nullptr, VMPROF_WAIT_LOCK},
    WaitingMethod{"Thread::Queue", nullptr, VMPROF_WAIT_QUEUE},
    WaitingMethod{"Thread::SizedQueue", nullptr, VMPROF_WAIT_QUEUE},
    WaitingMethod{"Thread", "join", VMPROF_WAIT_CONDITION},
    WaitingMethod{"Thread", "value", VMPROF_WAIT_CONDITION},
    WaitingMethod{nullptr, "stop", VMPROF_WAIT_CONDITION},
    WaitingMethod{nullptr, "pass", VMPROF_WAIT_OTHER},
    WaitingMethod{nullptr, "sleep", VMPROF_WAIT_SLEEP},
    WaitingMethod{nullptr, "enter", VMPROF_WAIT_LOCK},
    WaitingMethod{nullptr, "synchronize", VMPROF_WAIT_LOCK},
    WaitingMethod{nullptr, "mon_enter", VMPROF_WAIT_LOCK},
    WaitingMethod{nullptr, "mon_synchronize", VMPROF_WAIT_LOCK},
};

thread_local bool is_pausing = false;

}  // namespace

bool is_causal() { return (vmprof_channels(profiler()) & VMPROF_CHANNEL_CAUSAL) != 0; }

void prepare_waits() {
  for (WaitingMethod& method : waiting_methods) {
    if (method.name != nullptr) method.id = rb_intern(method.name);
    if (method.owner == nullptr) continue;
    method.owner_class = rb_path2class(method.owner);
    rb_gc_register_mark_object(method.owner_class);
  }
}

vmprof_wait_kind current_wait() {
  ID id = 0;
  VALUE owner = 0;
  if (is_pausing || rb_frame_method_id_and_class(&id, &owner) == 0) return VMPROF_WAIT_OTHER;
  for (const WaitingMethod& method : waiting_methods) {
    if ((method.owner == nullptr || method.owner_class == owner) &&
        (method.name == nullptr || method.id == id)) {
      return method.kind;
    }
  }
  // Files, sockets, child processes and database drivers. A thread whose time slice has run out
  // comes here too, but wants the lock again at once.
  return VMPROF_WAIT_IO;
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
  if (RUBY_API_VERSION_CODE >= 30300 || rb_thread_alone() != 0) return;
  vmprof_refuse_causal(profiler(),
                       "causal profiling of a program with threads needs Ruby 3.3 or later");
}

}  // namespace vmprof::ruby
