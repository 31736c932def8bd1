// Finds what the samples miss, so that the report can say so. All of it runs on the sampler.
#pragma once

#include "vm_shim/luajit/states/records.hpp"

namespace vmprof::luajit {

void warn(const char* message);
// The thread's next allocation goes the long way, and undoes this.
void send_to_slow_path(Thread& thread);

void warn_of_blind_spots(Thread& thread);
// The `each_round` callback of vmprof_vm.
void look_for_unknown_threads(void* context);

}  // namespace vmprof::luajit
