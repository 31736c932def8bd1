/* For --walk-now: what a VM whose frames are on a stack would do instead of pushing a chain. */
#include "vm.h"

INTERPRETER void walk_now(Vm* vm) {
  for (Frame* at = vm->top; at; at = at->caller) {
    const uint16_t kind = at->function->native ? VMPROF_FRAME_NATIVE : VMPROF_FRAME_SCRIPT;
    vmprof_sample_push(vm->mutator, &(vmprof_frame){at->function, at->pc, kind, 0}, 1);
    if (at->function->native && vmprof_sample_push_cached(vm->mutator, &at->token)) return;
  }
}
