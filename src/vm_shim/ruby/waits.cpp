#include "vm_shim/ruby/waits.hpp"

#include <algorithm>
#include <array>

namespace vmprof::ruby {
namespace {

struct WaitingMethod {
  std::string_view name;
  Wait wait;
};

constexpr Wait for_lock{VMPROF_STATE_LOCK, VMPROF_WAIT_LOCK};
constexpr Wait for_queue{VMPROF_STATE_LOCK, VMPROF_WAIT_QUEUE};
constexpr Wait for_condition{VMPROF_STATE_LOCK, VMPROF_WAIT_CONDITION};
constexpr Wait for_time{VMPROF_STATE_SLEEPING, VMPROF_WAIT_SLEEP};
constexpr Wait for_outside{VMPROF_STATE_IO, VMPROF_WAIT_IO};

// Ruby blocks in these with whichever system call suits its signal handling at the time.
constexpr auto waiting_methods = std::to_array<WaitingMethod>({
    {"Thread::Mutex#lock", for_lock},
    {"Thread::Mutex#synchronize", for_lock},
    {"Monitor#enter", for_lock},
    {"Monitor#synchronize", for_lock},
    {"Thread::Queue#pop", for_queue},
    {"Thread::SizedQueue#pop", for_queue},
    {"Thread::SizedQueue#push", for_queue},
    {"Thread::ConditionVariable#wait", for_condition},
    {"Thread::Mutex#sleep", for_condition},  // which a condition variable calls
    {"Thread#join", for_condition},
    {"Thread#value", for_condition},
    {"Kernel#sleep", for_time},
    {"Kernel.sleep", for_time},
    {"Kernel#system", for_outside},
    {"Kernel#`", for_outside},
    {"Process.wait", for_outside},
    {"Process.wait2", for_outside},
    {"Process.waitall", for_outside},
    {"Process.waitpid", for_outside},
    {"Process.waitpid2", for_outside},
    {"Process::Status.wait", for_outside},
    {"File#flock", {VMPROF_STATE_LOCK, VMPROF_WAIT_IO}},
    {"Thread.stop", {VMPROF_STATE_SLEEPING, VMPROF_WAIT_CONDITION}},
    {"Thread.pass", {VMPROF_STATE_RUNNING, VMPROF_WAIT_OTHER}},
});

}  // namespace

Wait wait_in(std::string_view method) {
  const auto* const known = std::ranges::find(waiting_methods, method, &WaitingMethod::name);
  if (known != waiting_methods.end()) return known->wait;
  if (method.starts_with("IO#") || method.starts_with("IO.")) return for_outside;
  // Sockets and database drivers. A thread whose time slice has run out comes here too, but wants
  // the lock again at once.
  return {VMPROF_STATE_RUNNING, VMPROF_WAIT_IO};
}

}  // namespace vmprof::ruby
