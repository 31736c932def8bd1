// The methods in which a Ruby thread waits, and what for.
#pragma once

#include <string_view>

#include "vmprof/vmprof.h"

namespace vmprof::ruby {

struct Wait {
  vmprof_thread_state state;  // VMPROF_STATE_RUNNING if the name does not tell
  vmprof_wait_kind kind;      // for the `causal` channel, should the method release the VM lock
};

// `method` is such as "Thread::Queue#pop" or "Kernel.sleep", and is never an alias.
Wait wait_in(std::string_view method);

}  // namespace vmprof::ruby
