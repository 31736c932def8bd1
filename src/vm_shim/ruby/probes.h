/* Written by `vmprof probes --emit=header`. Change the YAML file, not this.
 *
 * Each probe has the statements _START and _END, and in C++ the declaration _SCOPE, which starts it
 * and ends it with the block. Arguments are evaluated only while a tracer listens. */
/* clang-format off */
/* NOLINTBEGIN */
#ifndef CRUBY_GC_PAUSE_PROBES_H
#define CRUBY_GC_PAUSE_PROBES_H

#include <vmprof/vmprof_probes.h>

/* gc.pause() */
VMPROF_DEFINE_TIMER(cruby_gc_pause_timer, "cruby:gc.pause")
VMPROF_DEFINE_SEMAPHORE(cruby_gc_pause_start)
VMPROF_DEFINE_SEMAPHORE(cruby_gc_pause_end)
#define CRUBY_GC_PAUSE_START() do { \
  if (VMPROF_IS_TRACED(cruby_gc_pause_start)) { \
    VMPROF_USDT(STAP_PROBE(cruby, gc_pause_start)); \
  } \
  VMPROF_TIME(start, cruby_gc_pause_timer); \
} while (0)
#define CRUBY_GC_PAUSE_END() do { \
  VMPROF_TIME(end, cruby_gc_pause_timer); \
  if (VMPROF_IS_TRACED(cruby_gc_pause_end)) { \
    VMPROF_USDT(STAP_PROBE(cruby, gc_pause_end)); \
  } \
} while (0)
#define CRUBY_GC_PAUSE_SCOPE() \
  VMPROF_SCOPE(CRUBY_GC_PAUSE_START(), CRUBY_GC_PAUSE_END())

/* gc.mark(size_t: Collections so far) */
VMPROF_DEFINE_TIMER(cruby_gc_mark_timer, "cruby:gc.mark")
VMPROF_DEFINE_SEMAPHORE(cruby_gc_mark_start)
VMPROF_DEFINE_SEMAPHORE(cruby_gc_mark_end)
#define CRUBY_GC_MARK_START(ARG0) do { \
  if (VMPROF_IS_TRACED(cruby_gc_mark_start)) { \
    size_t vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(cruby, gc_mark_start, vmprof_arg0)); \
  } \
  VMPROF_TIME(start, cruby_gc_mark_timer); \
} while (0)
#define CRUBY_GC_MARK_END(ARG0) do { \
  VMPROF_TIME(end, cruby_gc_mark_timer); \
  if (VMPROF_IS_TRACED(cruby_gc_mark_end)) { \
    size_t vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(cruby, gc_mark_end, vmprof_arg0)); \
  } \
} while (0)
#define CRUBY_GC_MARK_SCOPE(ARG0) \
  VMPROF_SCOPE(CRUBY_GC_MARK_START(ARG0), CRUBY_GC_MARK_END(ARG0))

/* gc.sweep(size_t: Collections so far) */
VMPROF_DEFINE_TIMER(cruby_gc_sweep_timer, "cruby:gc.sweep")
VMPROF_DEFINE_SEMAPHORE(cruby_gc_sweep_start)
VMPROF_DEFINE_SEMAPHORE(cruby_gc_sweep_end)
#define CRUBY_GC_SWEEP_START(ARG0) do { \
  if (VMPROF_IS_TRACED(cruby_gc_sweep_start)) { \
    size_t vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(cruby, gc_sweep_start, vmprof_arg0)); \
  } \
  VMPROF_TIME(start, cruby_gc_sweep_timer); \
} while (0)
#define CRUBY_GC_SWEEP_END(ARG0) do { \
  VMPROF_TIME(end, cruby_gc_sweep_timer); \
  if (VMPROF_IS_TRACED(cruby_gc_sweep_end)) { \
    size_t vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(cruby, gc_sweep_end, vmprof_arg0)); \
  } \
} while (0)
#define CRUBY_GC_SWEEP_SCOPE(ARG0) \
  VMPROF_SCOPE(CRUBY_GC_SWEEP_START(ARG0), CRUBY_GC_SWEEP_END(ARG0))

/* loader.require(const char*: Feature) */
VMPROF_DEFINE_TIMER(cruby_loader_require_timer, "cruby:loader.require")
VMPROF_DEFINE_SEMAPHORE(cruby_loader_require_start)
VMPROF_DEFINE_SEMAPHORE(cruby_loader_require_end)
#define CRUBY_LOADER_REQUIRE_START(ARG0) do { \
  if (VMPROF_IS_TRACED(cruby_loader_require_start)) { \
    const char* vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(cruby, loader_require_start, vmprof_arg0)); \
  } \
  VMPROF_TIME(start, cruby_loader_require_timer); \
} while (0)
#define CRUBY_LOADER_REQUIRE_END(ARG0) do { \
  VMPROF_TIME(end, cruby_loader_require_timer); \
  if (VMPROF_IS_TRACED(cruby_loader_require_end)) { \
    const char* vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(cruby, loader_require_end, vmprof_arg0)); \
  } \
} while (0)
#define CRUBY_LOADER_REQUIRE_SCOPE(ARG0) \
  VMPROF_SCOPE(CRUBY_LOADER_REQUIRE_START(ARG0), CRUBY_LOADER_REQUIRE_END(ARG0))

#endif
/* NOLINTEND */
