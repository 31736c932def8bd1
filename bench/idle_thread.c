/* Preloaded, it gives a program a second thread that does nothing. That alone makes glibc's malloc
 * take locks, so it is the least that any profiler with a thread can cost. */
#include <pthread.h>
#include <unistd.h>

static void* idle(void* unused) {
  for (;;) pause();
  return unused;
}

__attribute__((constructor)) static void start(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, idle, NULL);
}
