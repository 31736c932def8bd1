// Keeps the sampler off the processor that runs Ruby. Linux tends to wake a thread where it last
// ran, even beside an idle processor, and each round would then stop the program twice.
#pragma once

namespace vmprof::ruby {

// On the thread that holds the VM lock.
void note_processor_in_use();

// On the sampler thread. It binds the sampler to nothing.
void leave_processor_in_use();

}  // namespace vmprof::ruby
