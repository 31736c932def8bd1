/* The least that a sampler could cost: a second thread that does nothing, or only wakes up. It
 * starts out waking if the environment has EXTRA_THREAD_WAKES. */
#include "extra_thread.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

static sem_t go;
static bool is_waking;

static void* sleep_for_ever(void* unused) {
  while (true) {
    sem_wait(&go);
    while (__atomic_load_n(&is_waking, __ATOMIC_RELAXED)) usleep(1000);
  }
  return unused;
}

void set_extra_thread_waking(bool wakes) {
  __atomic_store_n(&is_waking, wakes, __ATOMIC_RELAXED);
  if (wakes) sem_post(&go);
}

__attribute__((constructor)) static void start(void) {
  sem_init(&go, 0, 0);
  set_extra_thread_waking(getenv("EXTRA_THREAD_WAKES") != NULL);
  pthread_t thread;
  pthread_create(&thread, NULL, sleep_for_ever, NULL);
}
