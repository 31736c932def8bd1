// A VM that uses every class of vmprof.hpp, and a declared probe's scope.
#include <vmprof/vmprof.hpp>

#include "check.h"
#include "probes.h"

int main(int argc, char** argv) {
  vmprof_vm vm{};
  vm.struct_size = sizeof vm;
  vm.describe_function = [](void*, const vmprof_frame*, const vmprof_frame*,
                            vmprof_function_info* out) { out->name = "spin"; };
  const vmprof::ScopedProfiler profiler(vm);
  CHECK(vmprof_take_flags(profiler, &argc, argv, nullptr) == VMPROF_OK);
  CHECK(vmprof_start(profiler) == VMPROF_OK);
  const vmprof::ScopedMutator mutator(profiler, "game", nullptr);
  const vmprof::ScopedLabels labels(mutator, vmprof_labels_with(profiler, 0, "level", "cave"));
  const vmprof::ScopedProgress progress(profiler, "request");
  const vmprof::ScopedZone zone("physics"), sized_zone("physics, and more", 7);
  {
    vmprof::ScopedWait wait(profiler, VMPROF_WAIT_QUEUE);
    wait.set_woken(false);
  }
  {
    MYVM_GC_SWEEP_SCOPE(0);
    const vmprof::ScopedCollection collection(profiler);
  }
  for (;;) {
    vmprof::ScopedSample sample(mutator);
    if (!sample) continue;
    CHECK(sample.depth() == 256);
    sample.push({&vm, VMPROF_NO_OFFSET, VMPROF_FRAME_SCRIPT, 0});
    sample.commit(nullptr);
    return 0;
  }
}
