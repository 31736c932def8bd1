/* Written by `vmprof probes --emit=header`. Change the YAML file, not this.
 *
 * Each probe has the statements _START and _END, and in C++ the declaration _SCOPE, which starts it
 * and ends it with the block. Arguments are evaluated only while a tracer listens. */
/* clang-format off */
/* NOLINTBEGIN */
#ifndef TINY_GC_COLLECT_PROBES_H
#define TINY_GC_COLLECT_PROBES_H

#include <vmprof/vmprof_probes.h>

/* gc.collect(long: Bytes in use) */
VMPROF_DEFINE_TIMER(tiny_gc_collect_timer, "tiny:gc.collect")
VMPROF_DEFINE_SEMAPHORE(tiny_gc_collect_start)
VMPROF_DEFINE_SEMAPHORE(tiny_gc_collect_end)
#define TINY_GC_COLLECT_START(ARG0) do { \
  if (VMPROF_IS_TRACED(tiny_gc_collect_start)) { \
    long vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(tiny, gc_collect_start, vmprof_arg0)); \
  } \
  VMPROF_TIME(start, tiny_gc_collect_timer); \
} while (0)
#define TINY_GC_COLLECT_END(ARG0) do { \
  VMPROF_TIME(end, tiny_gc_collect_timer); \
  if (VMPROF_IS_TRACED(tiny_gc_collect_end)) { \
    long vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(tiny, gc_collect_end, vmprof_arg0)); \
  } \
} while (0)
#define TINY_GC_COLLECT_SCOPE(ARG0) \
  VMPROF_SCOPE(TINY_GC_COLLECT_START(ARG0), TINY_GC_COLLECT_END(ARG0))

/* gc.roots() */
VMPROF_DEFINE_TIMER(tiny_gc_roots_timer, "tiny:gc.roots")
VMPROF_DEFINE_SEMAPHORE(tiny_gc_roots_start)
VMPROF_DEFINE_SEMAPHORE(tiny_gc_roots_end)
#define TINY_GC_ROOTS_START() do { \
  if (VMPROF_IS_TRACED(tiny_gc_roots_start)) { \
    VMPROF_USDT(STAP_PROBE(tiny, gc_roots_start)); \
  } \
  VMPROF_TIME(start, tiny_gc_roots_timer); \
} while (0)
#define TINY_GC_ROOTS_END() do { \
  VMPROF_TIME(end, tiny_gc_roots_timer); \
  if (VMPROF_IS_TRACED(tiny_gc_roots_end)) { \
    VMPROF_USDT(STAP_PROBE(tiny, gc_roots_end)); \
  } \
} while (0)
#define TINY_GC_ROOTS_SCOPE() \
  VMPROF_SCOPE(TINY_GC_ROOTS_START(), TINY_GC_ROOTS_END())

/* gc.scan() */
VMPROF_DEFINE_TIMER(tiny_gc_scan_timer, "tiny:gc.scan")
VMPROF_DEFINE_SEMAPHORE(tiny_gc_scan_start)
VMPROF_DEFINE_SEMAPHORE(tiny_gc_scan_end)
#define TINY_GC_SCAN_START() do { \
  if (VMPROF_IS_TRACED(tiny_gc_scan_start)) { \
    VMPROF_USDT(STAP_PROBE(tiny, gc_scan_start)); \
  } \
  VMPROF_TIME(start, tiny_gc_scan_timer); \
} while (0)
#define TINY_GC_SCAN_END() do { \
  VMPROF_TIME(end, tiny_gc_scan_timer); \
  if (VMPROF_IS_TRACED(tiny_gc_scan_end)) { \
    VMPROF_USDT(STAP_PROBE(tiny, gc_scan_end)); \
  } \
} while (0)
#define TINY_GC_SCAN_SCOPE() \
  VMPROF_SCOPE(TINY_GC_SCAN_START(), TINY_GC_SCAN_END())

/* loader.load(const char*: File) */
VMPROF_DEFINE_TIMER(tiny_loader_load_timer, "tiny:loader.load")
VMPROF_DEFINE_SEMAPHORE(tiny_loader_load_start)
VMPROF_DEFINE_SEMAPHORE(tiny_loader_load_end)
#define TINY_LOADER_LOAD_START(ARG0) do { \
  if (VMPROF_IS_TRACED(tiny_loader_load_start)) { \
    const char* vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(tiny, loader_load_start, vmprof_arg0)); \
  } \
  VMPROF_TIME(start, tiny_loader_load_timer); \
} while (0)
#define TINY_LOADER_LOAD_END(ARG0) do { \
  VMPROF_TIME(end, tiny_loader_load_timer); \
  if (VMPROF_IS_TRACED(tiny_loader_load_end)) { \
    const char* vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(tiny, loader_load_end, vmprof_arg0)); \
  } \
} while (0)
#define TINY_LOADER_LOAD_SCOPE(ARG0) \
  VMPROF_SCOPE(TINY_LOADER_LOAD_START(ARG0), TINY_LOADER_LOAD_END(ARG0))

/* loader.compile(const char*: Function, int: Line) */
VMPROF_DEFINE_TIMER(tiny_loader_compile_timer, "tiny:loader.compile")
VMPROF_DEFINE_SEMAPHORE(tiny_loader_compile_start)
VMPROF_DEFINE_SEMAPHORE(tiny_loader_compile_end)
#define TINY_LOADER_COMPILE_START(ARG0, ARG1) do { \
  if (VMPROF_IS_TRACED(tiny_loader_compile_start)) { \
    const char* vmprof_arg0 __attribute__((unused)) = (ARG0); \
    int vmprof_arg1 __attribute__((unused)) = (ARG1); \
    VMPROF_USDT(STAP_PROBE2(tiny, loader_compile_start, vmprof_arg0, vmprof_arg1)); \
  } \
  VMPROF_TIME(start, tiny_loader_compile_timer); \
} while (0)
#define TINY_LOADER_COMPILE_END(ARG0, ARG1) do { \
  VMPROF_TIME(end, tiny_loader_compile_timer); \
  if (VMPROF_IS_TRACED(tiny_loader_compile_end)) { \
    const char* vmprof_arg0 __attribute__((unused)) = (ARG0); \
    int vmprof_arg1 __attribute__((unused)) = (ARG1); \
    VMPROF_USDT(STAP_PROBE2(tiny, loader_compile_end, vmprof_arg0, vmprof_arg1)); \
  } \
} while (0)
#define TINY_LOADER_COMPILE_SCOPE(ARG0, ARG1) \
  VMPROF_SCOPE(TINY_LOADER_COMPILE_START(ARG0, ARG1), TINY_LOADER_COMPILE_END(ARG0, ARG1))

/* task.run(const char*: Entry function) */
VMPROF_DEFINE_TIMER(tiny_task_run_timer, "tiny:task.run")
VMPROF_DEFINE_SEMAPHORE(tiny_task_run_start)
VMPROF_DEFINE_SEMAPHORE(tiny_task_run_end)
#define TINY_TASK_RUN_START(ARG0) do { \
  if (VMPROF_IS_TRACED(tiny_task_run_start)) { \
    const char* vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(tiny, task_run_start, vmprof_arg0)); \
  } \
  VMPROF_TIME(start, tiny_task_run_timer); \
} while (0)
#define TINY_TASK_RUN_END(ARG0) do { \
  VMPROF_TIME(end, tiny_task_run_timer); \
  if (VMPROF_IS_TRACED(tiny_task_run_end)) { \
    const char* vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(tiny, task_run_end, vmprof_arg0)); \
  } \
} while (0)
#define TINY_TASK_RUN_SCOPE(ARG0) \
  VMPROF_SCOPE(TINY_TASK_RUN_START(ARG0), TINY_TASK_RUN_END(ARG0))

/* task.callback(int: Callbacks beneath this one) */
VMPROF_DEFINE_TIMER(tiny_task_callback_timer, "tiny:task.callback")
VMPROF_DEFINE_SEMAPHORE(tiny_task_callback_start)
VMPROF_DEFINE_SEMAPHORE(tiny_task_callback_end)
#define TINY_TASK_CALLBACK_START(ARG0) do { \
  if (VMPROF_IS_TRACED(tiny_task_callback_start)) { \
    int vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(tiny, task_callback_start, vmprof_arg0)); \
  } \
  VMPROF_TIME(start, tiny_task_callback_timer); \
} while (0)
#define TINY_TASK_CALLBACK_END(ARG0) do { \
  VMPROF_TIME(end, tiny_task_callback_timer); \
  if (VMPROF_IS_TRACED(tiny_task_callback_end)) { \
    int vmprof_arg0 __attribute__((unused)) = (ARG0); \
    VMPROF_USDT(STAP_PROBE1(tiny, task_callback_end, vmprof_arg0)); \
  } \
} while (0)
#define TINY_TASK_CALLBACK_SCOPE(ARG0) \
  VMPROF_SCOPE(TINY_TASK_CALLBACK_START(ARG0), TINY_TASK_CALLBACK_END(ARG0))

#endif
/* NOLINTEND */
