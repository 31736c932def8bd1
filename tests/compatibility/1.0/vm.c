/* A VM that calls every function of vmprof.h and supplies every callback.
 *
 * usage: vm FLAGS TICKS
 *
 * It waits for each sample that it takes, so what it records does not depend on the machine's load.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>
#include <vmprof/vmprof.h>

#include "check.h"
#include "probes.h"

typedef struct {
  const char* name;
  int first_line;
} Function;

static Function main_chunk = {"main chunk", 1}, update = {"update", 2}, draw = {"draw", 4};
static Function blit = {"blit", 0}, take = {"take", 0};
static vmprof_heap_frame main_frame = {&main_chunk, NULL, 0, 0};
static vmprof_heap_frame draw_frame = {&draw, &main_frame, 5, 0};
static const char script[] = "-- a game\nfunction update()\n  x = x + 1\nfunction draw()\n  blit()";

static vmprof_profiler* profiler;
static vmprof_mutator *mutator, *worker;
static vmprof_native_token token;
static sem_t worker_began, worker_may_end;
static int32_t worker_tid;
static char blocks[2];
static int rounds, worker_samples, withdrawals, channel_changes, warnings, reports;

static void count(int* counter) { __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED); }
static int counted(int* counter) { return __atomic_load_n(counter, __ATOMIC_RELAXED); }

/* ---- Callbacks ---- */

static void blit_code(void) {}

static void describe_function(void* context, const vmprof_frame* frame, const vmprof_frame* caller,
                              vmprof_function_info* out) {
  const Function* function = frame->cell;
  CHECK(context == script && caller != frame);
  out->name = function->name;
  out->file = function->first_line ? "game.txt" : NULL;
  out->first_line = function->first_line;
  if (function == &update) out->variant = 1;
  if (function == &take) out->waits_as = VMPROF_STATE_LOCK;
  if (function == &blit) out->code = (uintptr_t)blit_code;
}

static void describe_instruction(void* context, vmprof_cell function, uint32_t offset,
                                 vmprof_instruction_info* out) {
  CHECK(context == script && out->offset == offset);
  out->line = ((const Function*)function)->first_line + (function != &main_chunk);
  out->opcode = function == &update ? "ADD" : "CALL";
  out->source_line = vmprof_source_line(profiler, "game.txt", out->line);
}

static const char* describe_name(void* context, vmprof_cell cell) {
  CHECK(context == script);
  return cell;
}

static void read_frame(void* context, vmprof_cell frame, vmprof_heap_frame* out) {
  CHECK(context == script);
  *out = *(const vmprof_heap_frame*)frame;
}

static void each_round(void* context) {
  CHECK(context == script);
  count(&rounds);
}

static vmprof_thread_state thread_state(void* context, void* mutator_context,
                                        vmprof_thread_state guess) {
  CHECK(context == script);
  return mutator_context == &worker ? VMPROF_STATE_LOCK : guess;
}

static void request(void* context, void* mutator_context, vmprof_thread_state state) {
  vmprof_mutator* asked = __atomic_load_n(&worker, __ATOMIC_ACQUIRE);
  if (mutator_context != &worker || !asked || !vmprof_sample_begin(asked)) return;
  CHECK(context == script && state == VMPROF_STATE_LOCK);
  vmprof_sample_push(asked, &(vmprof_frame){&take, VMPROF_NO_OFFSET, VMPROF_FRAME_NATIVE, 0}, 1);
  vmprof_sample_commit(asked, NULL);
  count(&worker_samples);
}

static void withdraw(void* context, void* mutator_context) {
  CHECK(context == script && (mutator_context == &worker || mutator_context == &mutator));
  count(&withdrawals);
}

static void channels_changed(void* context, uint32_t channels) {
  CHECK(context == script && channels == vmprof_channels(profiler));
  count(&channel_changes);
}

static void without_vm_lock(void* context, void (*delay)(void*), void* argument) {
  CHECK(context == script);
  delay(argument);
}

static void on_message(void* context, const char* text, size_t size) {
  CHECK(context == blocks && strlen(text) == size);
  if (strstr(text, "from the VM")) count(&warnings);
}

static void on_report(void* context, const char* text, size_t size) {
  CHECK(context == blocks && strlen(text) == size && strstr(text, "x = x + 1"));
  count(&reports);
}

static const char* source(void* context, const char* file, size_t* size) {
  CHECK(context == blocks);
  *size = strlen(script);
  return strcmp(file, "game.txt") == 0 ? script : NULL;
}

static vmprof_cell keep(void* context, vmprof_cell cell) { return cell == context ? NULL : cell; }

/* ---- Samples ---- */

static void push(Function* function, uint32_t offset, vmprof_frame_kind kind) {
  vmprof_sample_push(mutator, &(vmprof_frame){function, offset, (uint16_t)kind, 0}, 1);
}

static void claim(void) {
  while (!vmprof_poll(mutator) || !vmprof_sample_begin(mutator)) continue;
}

static void commit(vmprof_cell task) {
  vmprof_sample_commit(mutator, task);
  vmprof_catch_up(profiler);
}

static void sample_script(vmprof_labels labels) {
  const vmprof_labels before = vmprof_set_labels(mutator, labels);
  claim();
  vmprof_sample_cancel(mutator);
  claim();
  const vmprof_frame frames[] = {{&update, 7, VMPROF_FRAME_SCRIPT, VMPROF_TAIL_CALLED},
                                 {&main_chunk, 3, VMPROF_FRAME_SCRIPT, 0}};
  vmprof_sample_push(mutator, frames, 2);
  commit("player");
  CHECK(vmprof_set_labels(mutator, before) == labels);
}

static void sample_placeholders(vmprof_labels labels) {
  claim();
  push(NULL, VMPROF_GC_SWEEP, VMPROF_FRAME_GC);
  push(NULL, labels, VMPROF_FRAME_LABELS);
  push(NULL, 0, VMPROF_FRAME_HOOK);
  push(NULL, 9, VMPROF_FRAME_OMITTED);
  push(&main_chunk, 3, VMPROF_FRAME_SCRIPT);
  commit(NULL);
}

static void sample_native(void) {
  claim();
  push(&blit, VMPROF_NO_OFFSET, VMPROF_FRAME_NATIVE);
  if (!vmprof_sample_push_cached(mutator, &token)) push(&main_chunk, 4, VMPROF_FRAME_SCRIPT);
  vmprof_sample_machine(mutator, VMPROF_MACHINE_HERE, NULL);
  commit(NULL);
}

static void sample_deferred_chain(void) {
  do {
    claim();
    vmprof_sample_defer(mutator, VMPROF_LANES - 1);
  } while (!vmprof_sample_begin_deferred(mutator, VMPROF_LANES - 1, 0));
  vmprof_sample_push(mutator, &(vmprof_frame){&draw_frame, 2, VMPROF_FRAME_CHAIN, 0}, 1);
  commit(NULL);
  vmprof_add_cost(mutator, 100);
}

static void allocate(void* block, const char* class_name, vmprof_cell class_cell) {
  while (!vmprof_count_allocation(mutator, 64) || !vmprof_allocation_begin(profiler, mutator, 64)) {
  }
  const vmprof_frame frame = {&update, 7, VMPROF_FRAME_SCRIPT, 0};
  const vmprof_allocation allocation = {.struct_size = sizeof allocation,
                                        .address = block,
                                        .frames = &frame,
                                        .frame_count = 1,
                                        .task = "player",
                                        .class_name = class_name,
                                        .class_cell = class_cell};
  vmprof_allocation_commit(profiler, mutator, &allocation);
}

static void collect(void) {
  MYVM_GC_SWEEP_START(0);
  vmprof_collection_begin(profiler);
  vmprof_mark_referenced_cells(profiler, keep, NULL);
  vmprof_update_allocations(profiler, keep, &blocks[1]);
  vmprof_collection_end(profiler);
  MYVM_GC_SWEEP_END(1);
}

static void run_one_tick(void) {
  static vmprof_probe probe = {"by hand", NULL};
  const vmprof_labels labels = vmprof_labels_with(profiler, 0, "level", "cave");
  vmprof_zone zone;
  CHECK(vmprof_zone_begin(&zone, "physics, and more", 7));
  vmprof_progress_begin(profiler, "request");
  sample_script(labels);
  vmprof_progress_end(profiler, "request");
  vmprof_zone_end(&zone);
  vmprof_probe_start(&probe);
  sample_placeholders(labels);
  vmprof_probe_end(&probe);
  sample_native();
  sample_deferred_chain();
  vmprof_progress(profiler, "turn");
  vmprof_tick(profiler);
}

/* ---- A profile's life ---- */

static void* wait_for_main(void* unused) {
  worker_tid = gettid();
  vmprof_wait_begin(profiler, VMPROF_WAIT_QUEUE);
  sem_post(&worker_began);
  while (sem_wait(&worker_may_end) != 0) continue;
  vmprof_wait_end(profiler, 1);
  return unused;
}

static void create(void) {
  const vmprof_vm vm = {.struct_size = sizeof vm,
                        .context = (void*)script,
                        .describe_function = describe_function,
                        .describe_instruction = describe_instruction,
                        .describe_task = describe_name,
                        .describe_class = describe_name,
                        .read_frame = read_frame,
                        .names_on_request = 0,
                        .each_round = each_round,
                        .thread_state = thread_state,
                        .request = request,
                        .withdraw = withdraw,
                        .channels_changed = channels_changed,
                        .without_vm_lock = without_vm_lock};
  const vmprof_host host = {.struct_size = sizeof host,
                            .context = blocks,
                            .message = on_message,
                            .report = on_report,
                            .source = source};
  CHECK(vmprof_version_number() / 10000 == VMPROF_VERSION_NUMBER / 10000);
  CHECK(vmprof_set_error("mine") == VMPROF_ERROR && strcmp(vmprof_error(), "mine") == 0);
  CHECK((profiler = vmprof_new(&vm)) != NULL && vmprof_set_host(profiler, &host) == VMPROF_OK);
  CHECK((mutator = vmprof_attach(profiler, "game", &mutator)) != NULL);
  CHECK(vmprof_start(profiler) == VMPROF_OFF && vmprof_stop(profiler) == VMPROF_OFF);
  CHECK(vmprof_configure(profiler, "--trace=x") == VMPROF_ERROR && strstr(vmprof_error(), "'x'"));
  vmprof_hide_code(profiler, (uintptr_t)sample_native, (uintptr_t)sample_native);
  vmprof_stop_on_termination(profiler);
}

static void play(long ticks) {
  pthread_t thread;
  CHECK(sem_init(&worker_began, 0, 0) == 0 && sem_init(&worker_may_end, 0, 0) == 0);
  CHECK(pthread_create(&thread, NULL, wait_for_main, NULL) == 0);
  while (sem_wait(&worker_began) != 0) continue;
  __atomic_store_n(&worker, vmprof_attach_thread(profiler, worker_tid, "worker", &worker),
                   __ATOMIC_RELEASE);
  CHECK(worker != NULL);

  allocate(&blocks[0], "Freed", NULL);
  vmprof_allocation_freed(profiler, &blocks[0]);
  allocate(&blocks[0], NULL, "Kept");
  allocate(&blocks[1], "Collected", NULL);
  vmprof_tick(profiler);
  for (long tick = 0; tick < ticks; ++tick) run_one_tick();
  collect();
  vmprof_native_end(mutator, &token);
  CHECK(token == 0);
  vmprof_name_samples(profiler);
  vmprof_forget_cell(profiler, &draw);
  vmprof_heap_closing(profiler);

  while (counted(&worker_samples) == 0) usleep(1000);
  vmprof_detach(profiler, worker);
  vmprof_wake(profiler);
  sem_post(&worker_may_end);
  CHECK(pthread_join(thread, NULL) == 0);
}

/* A second profile, since a VM reports its waits in only one of the two ways. */
static void use_global_lock(void) {
  CHECK(vmprof_configure(profiler, NULL) == VMPROF_OFF);
  CHECK(vmprof_configure(profiler, "--trace=causal --trace-report=none") == VMPROF_OK);
  CHECK(vmprof_start(profiler) == VMPROF_OK);
  vmprof_vm_lock_released(profiler, VMPROF_WAIT_IO);
  vmprof_vm_lock_wanted(profiler, gettid());
  if (vmprof_vm_lock_taken(profiler, 0)) vmprof_catch_up(profiler);
  vmprof_refuse_causal(profiler, "a refusal from the VM");
  CHECK(vmprof_stop(profiler) == VMPROF_OK && counted(&warnings) == 2);
}

int main(int argc, char** argv) {
  create();
  CHECK(vmprof_take_flags(profiler, &argc, argv, NULL) == VMPROF_OK && argc == 2);
  CHECK(vmprof_start(profiler) == VMPROF_OK);
  CHECK(vmprof_start(profiler) == VMPROF_OFF);
  CHECK(vmprof_is_started(profiler) && vmprof_channels(profiler) == 255);
  CHECK(vmprof_pause(profiler) == VMPROF_OK && vmprof_resume(profiler) == VMPROF_OK);
  vmprof_warn(profiler, "a warning from the VM");
  play(strtol(argv[1], NULL, 10));
  CHECK(vmprof_stop(profiler) == VMPROF_OK && !vmprof_is_started(profiler));
  CHECK(vmprof_report(profiler, on_report, blocks) == VMPROF_OK);
  CHECK(vmprof_save(profiler, "saved.pb.gz") == VMPROF_OK);
  CHECK(counted(&rounds) > 0 && counted(&withdrawals) > 0 && counted(&channel_changes) == 2);
  CHECK(counted(&warnings) == 1 && counted(&reports) == 2);

  use_global_lock();
  vmprof_detach(profiler, mutator);
  vmprof_free(profiler);
  return 0;
}
