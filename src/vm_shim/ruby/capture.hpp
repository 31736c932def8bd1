// Turns a thread's stack into samples. All of it needs the VM lock or a frozen VM, and none of it
// allocates a Ruby object, so no collection can start meanwhile.
#pragma once

#include "vm_shim/ruby/threads.hpp"

namespace vmprof::ruby {

// Pushes the thread's frames and labels into the sample that the caller has claimed, and returns
// the task to commit it with. An empty spot means where the thread is now.
vmprof_cell push_stack(const Thread& thread, vmprof_rb_spot spot = {}) noexcept;

// Takes whatever samples are wanted of the thread.
void answer(Thread& thread);
void answer_all();

// The current fiber's labels. These two may raise.
vmprof_labels fiber_labels();
void set_fiber_labels(vmprof_labels labels);

}  // namespace vmprof::ruby
