// The sampling callbacks of vmprof_vm. The sampler never interrupts a running thread: it keeps that
// thread's timers going, and sets its time aside for them.
#pragma once

#include "vmprof/vmprof.h"

namespace vmprof::luajit {

vmprof_thread_state keep_timers_going(void* context, void* record, vmprof_thread_state guess);
void request_sample(void* context, void* record, vmprof_thread_state state);
void stop_timers(void* context, void* record);
int watch_resting_thread(void* context, void* record);

}  // namespace vmprof::luajit
