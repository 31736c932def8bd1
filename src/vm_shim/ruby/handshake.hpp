// The sampler's callbacks, and the postponed job that answers them.
//
// 1. For each request the sampler notes where the thread is, lists it as asked, and triggers the
//    job. No signal is sent.
// 2. Whichever thread holds the VM lock runs the job at its next safepoint, and answers for all
//    the asked threads: no other's stack can change meanwhile. Ruby has a safepoint before each
//    frame ends, so a long C method is still on top, and its sample takes all the time since.
// 3. No job runs in the collector. The sampler sets that time aside by phase, and the job after
//    the collection turns it into samples.
// 4. When the core asks, the job also names the samples, so that they reach the files. It does so
//    after each major collection too, so that the next one can free dead code.
// 5. When no thread has run for a while there is nobody to run the job. The sampler then freezes
//    the VM, and answers and names by itself.
// 6. With the `causal` channel, each job names its samples and then pays its thread's delay.
//
// rest.hpp has what happens to a thread that waits for long, and tickets.hpp the `native` channel.
#pragma once

#include "vmprof/vmprof.h"

namespace vmprof::ruby {

void begin_round(void* context);
vmprof_thread_state thread_state(void* context, void* thread, vmprof_thread_state guess);
void request(void* context, void* thread, vmprof_thread_state state);
void naming_due(void* context);

void run_job(void* unused);

// The rest need the VM lock.
void ask_for_job();
bool is_naming_due();
// From the mark function.
void name_after_major_collection();

// Called once.
void prepare_handshake();

}  // namespace vmprof::ruby
