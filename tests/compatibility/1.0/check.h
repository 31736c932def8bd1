#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>

static inline void check(int holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s does not hold\n", line, text);
  exit(1);
}

#define CHECK(condition) check(!!(condition), #condition, __LINE__)

#endif
