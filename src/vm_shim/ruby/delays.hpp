// Ruby's part in the `causal` channel.
//
// No method is wrapped. The VM lock's hooks see every wait, and the method that is running tells
// its kind. The hooks may not pause, so a thread that is behind has the job run: that comes before
// it leaves the call in which it waited.
#pragma once

#include "vmprof/vmprof.h"

namespace vmprof::ruby {

bool is_causal();

// The rest need the VM lock.

// What the current thread is about to wait for. It allocates no Ruby object.
vmprof_wait_kind current_wait();
void without_vm_lock(void* context, void (*pause)(void*), void* argument);
// Ruby 3.1 has no hooks on the VM lock, so its experiments end with the second thread.
void refuse_unseen_waits();

}  // namespace vmprof::ruby
