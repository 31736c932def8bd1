/* vmprof: a sampling profiler for bytecode VMs. This header is the whole contract.
 *
 * Each function carries a tag: [which thread; what it may do].
 *   any      any thread
 *   holder   whoever holds the mutator's handshake: see vmprof_sample_begin
 *   safe     async-signal-safe; takes no lock and allocates nothing
 *   blocks   may take a lock and allocate; not for signal handlers or, unless it says so, callbacks
 *   pauses   with the `causal` channel on, may sleep for up to a round; otherwise one load
 * No function exits, aborts, throws or changes errno. Strings are copied, never kept.
 *
 * Structs that begin with `struct_size` may grow. Zero them and set it to their sizeof.
 */
#ifndef VMPROF_VMPROF_H
#define VMPROF_VMPROF_H

#include <stddef.h>
#include <stdint.h>

/* Define VMPROF_DISABLE to compile every call to nothing. No library is needed then. */
#ifdef VMPROF_DISABLE
#define VMPROF_API static inline __attribute__((always_inline))
#else
#define VMPROF_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct vmprof_profiler vmprof_profiler;

typedef enum vmprof_status {
  VMPROF_OK = 0,
  VMPROF_OFF = 1,   /* no flag asked for a profile, so nothing was done */
  VMPROF_ERROR = -1 /* see vmprof_error */
} vmprof_status;

/* Why this thread's last call failed, as one line. [any] */
VMPROF_API const char* vmprof_error(void);

/* For a shim that reports its own failures the same way. Returns VMPROF_ERROR. [any] */
VMPROF_API vmprof_status vmprof_fail(const char* text);

/* ---- What a VM tells the profiler ------------------------------------------------------------ */

/* Something of the VM's that a sample refers to. vmprof compares cells but never follows one. */
typedef void* vmprof_cell;

#define VMPROF_NO_OFFSET UINT32_MAX

typedef enum vmprof_frame_kind {
  VMPROF_FRAME_SCRIPT,  /* cell: a function; offset: the instruction that it is running */
  VMPROF_FRAME_NATIVE,  /* cell: a function that is not bytecode */
  VMPROF_FRAME_CHAIN,   /* cell: a heap frame, walked later through read_frame; offset as above */
  VMPROF_FRAME_GC,      /* the collector; offset: a vmprof_gc_phase */
  VMPROF_FRAME_HOOK,    /* a debugger's or tracer's hook */
  VMPROF_FRAME_OMITTED, /* offset: how many frames the VM skipped; see vmprof_sample_begin */
  VMPROF_FRAME_LABELS   /* offset: a vmprof_labels; takes no place in the stack; inner ones win */
} vmprof_frame_kind;

typedef enum vmprof_gc_phase {
  VMPROF_GC_UNKNOWN,
  VMPROF_GC_MARK,
  VMPROF_GC_ATOMIC,
  VMPROF_GC_SWEEP,
  VMPROF_GC_FINALIZE
} vmprof_gc_phase;

/* The frame beneath this one did not call it, but a function that has left the stack. */
#define VMPROF_TAIL_CALLED 1U

typedef struct vmprof_frame {
  vmprof_cell cell;
  uint32_t offset;
  uint16_t kind; /* a vmprof_frame_kind */
  uint16_t flags;
} vmprof_frame;

typedef enum vmprof_thread_state {
  VMPROF_RUNNING,
  VMPROF_RUNNABLE,
  VMPROF_SLEEPING,
  VMPROF_WAITING_IO,
  VMPROF_WAITING_LOCK,
  VMPROF_WAITING_VM, /* for the lock that lets one thread at a time run the VM */
  VMPROF_ENDED       /* but not yet detached: its time goes nowhere */
} vmprof_thread_state;

/* Filled in by the VM. Its strings need last only until the next callback. */
typedef struct vmprof_function_info {
  const char* name;
  const char* file;
  int32_t first_line;
  uint32_t variant; /* tells apart functions that agree in all of the above */
  uintptr_t code;   /* a native function's address, which places it among the machine frames */
  /* VMPROF_SLEEPING, _WAITING_IO or _WAITING_LOCK: what a thread that blocks with this function
   * innermost is doing, whichever system call it uses. 0: the system call decides. */
  vmprof_thread_state waits_as;
} vmprof_function_info;

typedef struct vmprof_instruction_info {
  int32_t line;
  const char* opcode;
  const char* source_line; /* NULL: read it from the function's file */
  /* Comes in as the frame's. A VM that recorded something cheaper, such as a line or a return
   * address, puts the instruction's offset here, or VMPROF_NO_OFFSET. */
  uint32_t offset;
} vmprof_instruction_info;

/* A heap frame's fixed part. None of it may change while the frame lives. */
typedef struct vmprof_heap_frame {
  vmprof_cell function;
  vmprof_cell caller;   /* the frame beneath, or NULL */
  uint32_t call_offset; /* the caller's instruction that made this call */
  int is_native;
} vmprof_heap_frame;

/* Only describe_function is required. Callbacks receive `context`, and must return normally. */
typedef struct vmprof_vm {
  size_t struct_size;
  void* context;

  /* Naming. These run one at a time and never during marking, on the sampler thread or in a call
   * tagged "names". `caller` is the frame beneath, or NULL. */
  void (*describe_function)(void* context, const vmprof_frame* frame, const vmprof_frame* caller,
                            vmprof_function_info* out);
  void (*describe_instruction)(void* context, vmprof_cell function, uint32_t offset,
                               vmprof_instruction_info* out);
  /* Without it, a sample's task is the cell of the task's entry function. */
  const char* (*describe_task)(void* context, vmprof_cell task);
  /* Required for VMPROF_FRAME_CHAIN. */
  void (*read_frame)(void* context, vmprof_cell frame, vmprof_heap_frame* out);
  /* Nonzero: name only in vmprof_name_samples, never on the sampler thread. */
  int names_on_request;

  /* For a VM that cannot poll. `request` runs on the sampler thread whenever a sample is wanted:
   * it prods the mutator, or takes the sample itself. `withdraw` undoes that at a pause, stop or
   * detach. `each_round` runs on the sampler thread before it looks at the mutators. */
  void (*request)(void* context, void* mutator_context, vmprof_thread_state state);
  void (*withdraw)(void* context, void* mutator_context);
  void (*each_round)(void* context);

  /* Runs after each start and stop, with what vmprof_channels now returns. It may call only the
   * functions that `request` may. */
  void (*channels_changed)(void* context, uint32_t channels);
  /* A naming callback, required for vmprof_allocation's class_cell. */
  const char* (*describe_class)(void* context, vmprof_cell class_cell);

  /* Runs on the sampler thread in each round, and returns `guess` unless the VM knows better. */
  vmprof_thread_state (*thread_state)(void* context, void* mutator_context,
                                      vmprof_thread_state guess);

  /* For a VM with a global lock: calls `pause(argument)` on this thread, without the lock. It may
   * decline. It runs inside the calls tagged "pauses". */
  void (*without_vm_lock)(void* context, void (*pause)(void*), void* argument);
} vmprof_vm;

/* ---- A profiler's life ----------------------------------------------------------------------- */

/* An idle profiler, or NULL on failure. [any; blocks] */
VMPROF_API vmprof_profiler* vmprof_new(const vmprof_vm* vm);

/* Stops it and frees it, with its mutators. NULL is ignored. [any; blocks, names] */
VMPROF_API void vmprof_free(vmprof_profiler* profiler);

/* Reads the VMPROF variable, then takes the --trace flags out of argv and leaves the rest.
 * `prefix` replaces "trace" unless it is NULL. With a NULL argc, reads only the variable.
 * Returns VMPROF_OFF if neither asks for a profile. [any; blocks] */
VMPROF_API vmprof_status vmprof_take_flags(vmprof_profiler* profiler, int* argc, char** argv,
                                           const char* prefix);

/* Applies flags given as text, such as "--trace=cpu,wall --trace-rate=100", over those before.
 * NULL restores the defaults. Flags take effect at the next start. [any; blocks] */
VMPROF_API vmprof_status vmprof_configure(vmprof_profiler* profiler, const char* flags);

/* Begins a new profile, or returns VMPROF_OFF if no flag asked for one. A profile that is still
 * running when the process exits is stopped then. [any; blocks] */
VMPROF_API vmprof_status vmprof_start(vmprof_profiler* profiler);

/* While paused, the profiler uses no CPU. Both return VMPROF_OFF unless started. [any; blocks] */
VMPROF_API vmprof_status vmprof_pause(vmprof_profiler* profiler);
VMPROF_API vmprof_status vmprof_resume(vmprof_profiler* profiler);

/* Ends the profile, prints the report and writes the files. The profile stays available to
 * vmprof_report and vmprof_save until the next start. [any; blocks, names] */
VMPROF_API vmprof_status vmprof_stop(vmprof_profiler* profiler);

/* Whether it has been started and not stopped. [any; safe] */
VMPROF_API int vmprof_is_started(const vmprof_profiler* profiler);

typedef enum vmprof_channel {
  VMPROF_CPU = 1,
  VMPROF_WALL = 2,
  VMPROF_NATIVE = 4,
  VMPROF_ALLOC = 8,
  VMPROF_HEAP = 16,
  VMPROF_TIMELINE = 32,
  VMPROF_PROBES = 64,
  VMPROF_CAUSAL = 128
} vmprof_channel;

/* The channels of the profile under way, as a sum; 0 unless started. [any; safe] */
VMPROF_API uint32_t vmprof_channels(const vmprof_profiler* profiler);

typedef void (*vmprof_text_fn)(void* context, const char* text, size_t size);

/* Hands the report so far to `receive`, or prints it if that is NULL. [any; blocks, names] */
VMPROF_API vmprof_status vmprof_report(vmprof_profiler* profiler, vmprof_text_fn receive,
                                       void* context);

/* Writes the profile so far, in the format that the path's ending names. [any; blocks, names] */
VMPROF_API vmprof_status vmprof_save(vmprof_profiler* profiler, const char* path);

/* For a program that profiles on someone's behalf: where SIGTERM or SIGINT would kill the process,
 * the profile is stopped first, and the process then dies of that signal. Call it before
 * vmprof_start. [any; blocks] */
VMPROF_API void vmprof_stop_on_termination(vmprof_profiler* profiler);

/* ---- What a host may take over --------------------------------------------------------------- */

/* Each may be NULL, runs on any thread, and must call neither vmprof nor the VM. */
typedef struct vmprof_host {
  size_t struct_size;
  void* context;
  vmprof_text_fn message; /* a warning, as one line; the default is stderr */
  vmprof_text_fn report;  /* the default is stderr */
  /* The text of a packed script, valid until the next callback, or NULL to look on disk. */
  const char* (*source)(void* context, const char* file, size_t* size);
} vmprof_host;

/* [any; blocks] */
VMPROF_API vmprof_status vmprof_set_host(vmprof_profiler* profiler, const vmprof_host* host);

/* Warns the user, once for each text, and repeats it in the report.
 * [any; blocks; allowed in `request`, `withdraw` and `each_round`] */
VMPROF_API void vmprof_warn(vmprof_profiler* profiler, const char* text);

/* A line of a script, from the host or the disk, or NULL. Valid until the next call.
 * [only in the naming callbacks] */
VMPROF_API const char* vmprof_source_line(vmprof_profiler* profiler, const char* file,
                                          int32_t line);

/* ---- Mutators and samples -------------------------------------------------------------------- */

/* A thread that runs the VM. The fields are public only for the inline functions. */
typedef struct vmprof_mutator {
  uint32_t handshake;
  int64_t bytes_until_check;
} vmprof_mutator;

/* Makes the calling thread a mutator, whether or not the profiler is started. `name` is its
 * `thread` label, or NULL for a default. Returns NULL on failure. [any; blocks] */
VMPROF_API vmprof_mutator* vmprof_attach(vmprof_profiler* profiler, const char* name,
                                         void* context);

/* The same for a thread that is already running, by its kernel id. Such a mutator has no machine
 * frames. [any; blocks] */
VMPROF_API vmprof_mutator* vmprof_attach_thread(vmprof_profiler* profiler, int32_t tid,
                                                const char* name, void* context);

/* Call it before the mutator's thread ends. [any; blocks, names] */
VMPROF_API void vmprof_detach(vmprof_profiler* profiler, vmprof_mutator* mutator);

/* Whether a sample is wanted: one relaxed load, for a VM's safepoints. [any; safe] */
#ifdef VMPROF_DISABLE
VMPROF_API int vmprof_poll(const vmprof_mutator* mutator);
#else
static inline int vmprof_poll(const vmprof_mutator* mutator) {
  return (int)__builtin_expect(__atomic_load_n(&mutator->handshake, __ATOMIC_RELAXED) & 1U, 0);
}
#endif

/* Claims the request, and makes the caller the holder until it commits, cancels or defers.
 * Returns 0 if no sample is wanted or another holds it. Otherwise returns how many frames are
 * kept: half from each end. A VM may push at least the inner half, then VMPROF_FRAME_OMITTED, then
 * at least the outer half. No collection may start while the claim is held. [any; safe] */
VMPROF_API uint32_t vmprof_sample_begin(vmprof_mutator* mutator);

/* Adds frames, innermost first. A sample with none is `[host]`. [holder; safe] */
VMPROF_API void vmprof_sample_push(vmprof_mutator* mutator, const vmprof_frame* frames,
                                   size_t count);

/* Records the sample, with all the time since the last one. `task` may be NULL. [holder; safe] */
VMPROF_API void vmprof_sample_commit(vmprof_mutator* mutator, vmprof_cell task);

/* Records nothing, and leaves the request open. [holder; safe] */
VMPROF_API void vmprof_sample_cancel(vmprof_mutator* mutator);

/* For time in a condition that only a slower timer can see into. vmprof_sample_defer closes the
 * request and sets its time aside in a lane, numbered by the VM. Samples begun with
 * vmprof_sample_begin_deferred share the lane's time; `period_ns` is that timer's mean period, or 0
 * to take it all. [holder, any; safe] */
#define VMPROF_LANES 4U
VMPROF_API void vmprof_sample_defer(vmprof_mutator* mutator, uint32_t lane);
VMPROF_API uint32_t vmprof_sample_begin_deferred(vmprof_mutator* mutator, uint32_t lane,
                                                 int64_t period_ns);

/* Counts time that sampling took from the mutator outside a claim against the budget. [any; safe]
 */
VMPROF_API void vmprof_add_cost(vmprof_mutator* mutator, int64_t nanoseconds);

/* ---- Native frames --------------------------------------------------------------------------- */

typedef enum vmprof_machine_source {
  VMPROF_MACHINE_HERE,     /* the caller, which is the mutator */
  VMPROF_MACHINE_SIGNAL,   /* the code that a signal interrupted, leaf and all */
  VMPROF_MACHINE_BLOCKED,  /* from `request`: the mutator, if it is in a system call */
  VMPROF_MACHINE_UNCHANGED /* the VM knows that it is as in the mutator's last such sample */
} vmprof_machine_source;

/* Adds the processor's stack to the sample, if the `native` channel is on. It is only copied here,
 * and unwound later. `ucontext` is a signal handler's third argument, or NULL. [holder; safe] */
VMPROF_API void vmprof_sample_machine(vmprof_mutator* mutator, vmprof_machine_source source,
                                      const void* ucontext);

/* Hides the machine frames of the functions that start from `first` to `last`, inclusive. They must
 * include the interpreter's: script frames take their place. [any; blocks] */
VMPROF_API void vmprof_hide_code(vmprof_profiler* profiler, uintptr_t first, uintptr_t last);

/* The script frames beneath a native frame cannot change while it lives, so one walk is enough.
 * Keep a token with each native frame, starting at 0. */
typedef uint32_t vmprof_native_token;

/* Call it after pushing a native frame. Nonzero: the frames beneath are cached, so push no more.
 * Otherwise push them, and they will be. Cached cells are marked like a sample's. [holder; safe] */
VMPROF_API int vmprof_sample_push_cached(vmprof_mutator* mutator, vmprof_native_token* token);

/* Drops the cached frames and zeroes the token. Call it when a frame whose token is not 0 ends, by
 * a return or an error, or when it yields. [any; safe] */
VMPROF_API void vmprof_native_end(vmprof_mutator* mutator, vmprof_native_token* token);

/* ---- Labels ---------------------------------------------------------------------------------- */

/* A set of labels, valid for the profiler's life. 0 is the empty set. */
typedef uint32_t vmprof_labels;

/* The set `base` with `key` set to `value`, or without it if that is NULL. [any; blocks] */
VMPROF_API vmprof_labels vmprof_labels_with(vmprof_profiler* profiler, vmprof_labels base,
                                            const char* key, const char* value);

/* Labels all the mutator's samples from now on. Returns the set before. [any; safe] */
VMPROF_API vmprof_labels vmprof_set_labels(vmprof_mutator* mutator, vmprof_labels labels);

/* ---- Frames ---------------------------------------------------------------------------------- */

/* Ends the calling thread's frame, or tick, and begins its next. The report then gives frame times,
 * and what ran in the slowest frames. It takes no lock, and does nothing unless a profile is
 * running; NULL is ignored. [any; may allocate] */
VMPROF_API void vmprof_mark_frame(vmprof_profiler* profiler);

/* ---- Probes and zones ------------------------------------------------------------------------ */

/* These belong to the process, and go to the first of its profilers to start the `probes` channel.
 * A span counts once it ends, unless the profile was paused or stopped at any time during it. */

/* What the macros from `vmprof probes` call. `state` starts as NULL. An end belongs to its thread's
 * latest open start of that probe, and is ignored without one. [any; may allocate] */
typedef struct vmprof_probe {
  const char* name;
  void* state;
} vmprof_probe;
VMPROF_API void vmprof_probe_start(vmprof_probe* probe);
VMPROF_API void vmprof_probe_end(vmprof_probe* probe);

/* A span that is named as it runs, such as by a script. It carries its own start, so it may end in
 * any order and on any thread. Its fields are private, but it may be moved. */
typedef struct vmprof_zone {
  void* state;
  int64_t start_ticks;
  int64_t start_ns;
  uint32_t epoch;
} vmprof_zone;

/* Returns 0 if neither the channel nor a tracer is listening; it then needs no end. Ending a zone
 * twice does nothing. [any; may allocate] */
VMPROF_API int vmprof_zone_begin(vmprof_zone* zone, const char* name, size_t size);
VMPROF_API void vmprof_zone_end(vmprof_zone* zone);

/* ---- Causal profiling ------------------------------------------------------------------------ */

/* These do nothing unless the `causal` channel is on, and ignore a NULL profiler. The calling
 * thread need not be a mutator. */

/* Says that a unit of work is done. [any; blocks, pauses] */
VMPROF_API void vmprof_progress(vmprof_profiler* profiler, const char* name);

/* The same for work whose latency matters too. It may end on another thread, and many of one name
 * may be under way. [any; blocks, pauses] */
VMPROF_API void vmprof_progress_begin(vmprof_profiler* profiler, const char* name);
VMPROF_API void vmprof_progress_end(vmprof_profiler* profiler, const char* name);

/* Pays the delay that this thread owes. A VM calls it at a safepoint, after it has answered a
 * request; never as the holder or in a signal handler. [any; blocks, pauses] */
VMPROF_API void vmprof_catch_up(vmprof_profiler* profiler);

typedef enum vmprof_wait_kind {
  VMPROF_WAIT_LOCK,
  VMPROF_WAIT_QUEUE,
  VMPROF_WAIT_CONDITION,
  VMPROF_WAIT_SLEEP,
  VMPROF_WAIT_IO,
  VMPROF_WAIT_OTHER /* neither recorded nor a target */
} vmprof_wait_kind;

/* Put these around a call that may block. `was_woken` says that another thread ended the wait, and
 * not a timeout or the outside world. That thread calls vmprof_wake just before it unlocks, signals
 * or pushes. [any; blocks, pauses] */
VMPROF_API void vmprof_wait_begin(vmprof_profiler* profiler, vmprof_wait_kind kind);
VMPROF_API void vmprof_wait_end(vmprof_profiler* profiler, int was_woken);
VMPROF_API void vmprof_wake(vmprof_profiler* profiler);

/* A VM with a global lock reports all its waits with these instead, which never pause. A thread
 * releases the lock for a wait; when that is over, it or its waker says that it wants the lock; and
 * it takes it. If that returns nonzero, it calls vmprof_catch_up as soon as it can. [any; blocks]
 */
VMPROF_API void vmprof_vm_lock_released(vmprof_profiler* profiler, vmprof_wait_kind kind);
VMPROF_API void vmprof_vm_lock_wanted(vmprof_profiler* profiler, int32_t tid);
VMPROF_API int vmprof_vm_lock_taken(vmprof_profiler* profiler, int was_woken);

/* Ends this profile's experiments with a warning, for a VM that cannot account for the program's
 * waits. The other channels go on. [any; blocks] */
VMPROF_API void vmprof_refuse_causal(vmprof_profiler* profiler, const char* reason);

/* ---- The collector's part -------------------------------------------------------------------- */

/* Returns the cell's address from now on: the same one, unless the collector moves it. */
typedef vmprof_cell (*vmprof_visit_fn)(void* context, vmprof_cell cell);

/* Visits every cell that an unnamed sample holds, and forgets the addresses of named ones. Call it
 * in every collection, at the point where roots are last scanned. [any; blocks] */
VMPROF_API void vmprof_mark_referenced_cells(vmprof_profiler* profiler, vmprof_visit_fn visit,
                                             void* context);

/* A moving collector brackets each collection with these: nothing is named in between, while
 * cells are half moved. [any; blocks] */
VMPROF_API void vmprof_collection_begin(vmprof_profiler* profiler);
VMPROF_API void vmprof_collection_end(vmprof_profiler* profiler);

/* Names every sample taken so far, after which none holds a cell.
 * [any; blocks, names; allowed in `each_round`] */
VMPROF_API void vmprof_name_samples(vmprof_profiler* profiler);

/* For a VM without a mark hook: after vmprof_name_samples and before freeing a function, so that
 * its address never inherits its name. NULL forgets them all. [any; blocks] */
VMPROF_API void vmprof_forget_cell(vmprof_profiler* profiler, vmprof_cell cell);

/* ---- Allocations ----------------------------------------------------------------------------- */

/* Call it before every allocation: a decrement and a branch. If it returns nonzero, call
 * vmprof_allocation_begin. A reallocation is a free and then an allocation. [the mutator; safe] */
#ifdef VMPROF_DISABLE
VMPROF_API int vmprof_count_allocation(vmprof_mutator* mutator, size_t size);
#else
static inline int vmprof_count_allocation(vmprof_mutator* mutator, size_t size) {
  return (int)__builtin_expect((mutator->bytes_until_check -= (int64_t)size) < 0, 0);
}
#endif

/* Returns 0, or else the allocation is sampled: walk the stack, keeping this many frames as for
 * vmprof_sample_begin, and commit. The time in between counts against the budget.
 * [the mutator; blocks] */
VMPROF_API uint32_t vmprof_allocation_begin(vmprof_profiler* profiler, vmprof_mutator* mutator,
                                            size_t size);

typedef struct vmprof_allocation {
  size_t struct_size;
  void* address;              /* NULL if it failed. Never followed, and never marked */
  const vmprof_frame* frames; /* innermost first */
  size_t frame_count;
  vmprof_cell task;
  const char* class_name; /* the `class` label */
  vmprof_cell class_cell; /* or a cell to name it from later */
} vmprof_allocation;

/* [the mutator; blocks, names unless the VM names on request] */
VMPROF_API void vmprof_allocation_commit(vmprof_profiler* profiler, vmprof_mutator* mutator,
                                         const vmprof_allocation* allocation);

/* For the `heap` channel, before any block is freed. It takes a lock only for the few that may have
 * been sampled. [any; blocks] */
VMPROF_API void vmprof_freed(vmprof_profiler* profiler, const void* address);

/* For a collector that moves blocks, or frees them without visiting each. Call it after marking.
 * `visit` returns a sampled block's address from now on, or NULL if it is dead. [any; blocks] */
VMPROF_API void vmprof_update_allocations(vmprof_profiler* profiler, vmprof_visit_fn visit,
                                          void* context);

/* Call it before the VM frees everything. The live heap is then reported as it was, unless another
 * allocation is sampled. [any; blocks, names] */
VMPROF_API void vmprof_heap_closing(vmprof_profiler* profiler);

#ifdef VMPROF_DISABLE
#include "vmprof/vmprof_disabled.h"
#endif

#ifdef __cplusplus
}
#endif

#endif
