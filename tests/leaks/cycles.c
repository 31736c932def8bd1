/* Starts and stops through the C API, as census.py asks: cycles restart|renew|leak FLAGS IDLE_FLAGS
 * `renew` makes and frees the profiler in each cycle. `leak` is `restart` with a planted leak.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <vmprof/vmprof.h>

static void require(int holds) {
  if (holds) return;
  fprintf(stderr, "cycles: %s\n", vmprof_error());
  _Exit(1);
}

static void describe(void* context, const vmprof_frame* frame, const vmprof_frame* caller,
                     vmprof_function_info* out) {
  (void)context;
  (void)caller;
  out->name = frame->cell;
}

static vmprof_profiler* new_profiler(void) {
  const vmprof_vm vm = {.struct_size = sizeof vm, .describe_function = describe};
  vmprof_profiler* profiler = vmprof_new(&vm);
  require(profiler != NULL);
  /* The libraries lie above the program. libc's debug information takes 50 ms to load. */
  extern char end;
  vmprof_hide_code(profiler, (uintptr_t)&end, UINTPTR_MAX);
  return profiler;
}

/* Gives every channel something to keep. */
static void* work(void* profiler) {
  static char name[] = "work";
  const vmprof_frame frame = {name, 0, VMPROF_FRAME_SCRIPT, 0};
  vmprof_mutator* mutator = vmprof_attach(profiler, NULL, NULL);
  require(mutator != NULL);
  vmprof_set_labels(mutator, vmprof_labels_with(profiler, 0, "key", "value"));
  vmprof_zone zone;
  vmprof_zone_begin(&zone, name, strlen(name));
  vmprof_tick(profiler);

  while (!vmprof_poll(mutator) || vmprof_sample_begin(mutator) == 0) continue;
  vmprof_sample_push(mutator, &frame, 1);
  vmprof_sample_machine(mutator, VMPROF_MACHINE_HERE, NULL);
  vmprof_sample_commit(mutator, NULL);

  const size_t size = 1 << 20;
  while (!vmprof_count_allocation(mutator, size) ||
         vmprof_allocation_begin(profiler, mutator, size) == 0) {
  }
  const vmprof_allocation allocation = {
      .struct_size = sizeof allocation, .address = name, .frames = &frame, .frame_count = 1};
  vmprof_allocation_commit(profiler, mutator, &allocation);

  vmprof_progress(profiler, name);
  vmprof_tick(profiler);
  vmprof_zone_end(&zone);
  vmprof_detach(profiler, mutator);
  return NULL;
}

static void start(vmprof_profiler* profiler, const char* flags) {
  vmprof_configure(profiler, NULL);
  require(vmprof_configure(profiler, flags) == VMPROF_OK && vmprof_start(profiler) == VMPROF_OK);
}

static void cycle(vmprof_profiler* profiler, const char* flags) {
  start(profiler, flags);
  pthread_t thread;
  require(pthread_create(&thread, NULL, work, profiler) == 0 && pthread_join(thread, NULL) == 0);
  require(vmprof_stop(profiler) == VMPROF_OK);
}

static void* wait_for_ever(void* unused) {
  pause();
  return unused;
}

/* One of each, so that a test can see the census count them. */
static void leak(void) {
  static void* volatile block;
  pthread_t thread;
  timer_t timer;
  block = malloc(1);
  require(block != NULL && dup(STDIN_FILENO) >= 0 &&
          pthread_create(&thread, NULL, wait_for_ever, NULL) == 0 &&
          timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0 &&
          mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  vmprof_profiler* profiler = new_profiler();
  for (char line[32]; fgets(line, sizeof line, stdin) != NULL;) {
    for (long left = strtol(line, NULL, 10); left > 0; --left) {
      cycle(profiler, argv[2]);
      if (strcmp(argv[1], "leak") == 0) leak();
      if (strcmp(argv[1], "renew") != 0) continue;
      vmprof_free(profiler);
      profiler = new_profiler();
    }
    start(profiler, argv[3]);
    require(vmprof_stop(profiler) == VMPROF_OK);
    puts("done");
    fflush(stdout);
  }
  vmprof_free(profiler);
  return 0;
}
