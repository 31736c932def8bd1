/* Times a program of the example VM once for each input line. "sampling" resumes the sampler, and
 * "waking" the extra thread. Paused, the VM runs the same instructions as with profiling off. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "extra_thread.h"
#include "tiny_vm/vm.h"

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char** argv) {
  static Vm vm;
  if (!start_profiling(&vm, &argc, argv) || argc != 2 || !load_program(&vm, argv[1])) return 2;
  Function* entry = find_function(&vm, "main");
  for (char way[16]; fgets(way, sizeof way, stdin);) {
    set_extra_thread_waking(strcmp(way, "waking\n") == 0);
    (strcmp(way, "sampling\n") == 0 ? vmprof_resume : vmprof_pause)(vm.profiler);
    if (!run_program(&vm, entry)) return 1; /* until the other threads have settled */
    const double start = now();
    run_program(&vm, entry);
    printf("%.9f\n", now() - start);
  }
  vmprof_free(vm.profiler);
  return 0;
}
