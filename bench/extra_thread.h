#ifndef BENCH_EXTRA_THREAD_H
#define BENCH_EXTRA_THREAD_H

#include <stdbool.h>

/* Whether it wakes up each millisecond. */
void set_extra_thread_waking(bool wakes);

#endif
