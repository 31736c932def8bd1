/* Written by `vmprof probes --emit=header`. Change the YAML file, not this.
 *
 * Each probe has the statements _START and _END, and in C++ the declaration _SCOPE, which starts it
 * and ends it with the block. Arguments are evaluated only while a tracer listens. */
/* clang-format off */
/* NOLINTBEGIN */
#ifndef MYVM_GC_SWEEP_PROBES_H
#define MYVM_GC_SWEEP_PROBES_H

#include <vmprof/vmprof_probes.h>

/* gc.sweep(int: Cells freed) */
VMPROF_DEFINE_TIMER(myvm_gc_sweep_timer, "myvm:gc.sweep")
VMPROF_DEFINE_SEMAPHORE(myvm_gc_sweep_start)
VMPROF_DEFINE_SEMAPHORE(myvm_gc_sweep_end)
#define MYVM_GC_SWEEP_START(ARG0) do { \
  if (VMPROF_IS_TRACED(myvm_gc_sweep_start)) { \
    int vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(myvm, gc_sweep_start, vmprof_arg0)); \
  } \
  VMPROF_TIME(start, myvm_gc_sweep_timer); \
} while (0)
#define MYVM_GC_SWEEP_END(ARG0) do { \
  VMPROF_TIME(end, myvm_gc_sweep_timer); \
  if (VMPROF_IS_TRACED(myvm_gc_sweep_end)) { \
    int vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(myvm, gc_sweep_end, vmprof_arg0)); \
  } \
} while (0)
#define MYVM_GC_SWEEP_SCOPE(ARG0) \
  VMPROF_SCOPE(MYVM_GC_SWEEP_START(ARG0), MYVM_GC_SWEEP_END(ARG0))

#endif
/* NOLINTEND */
