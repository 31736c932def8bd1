/* Preloaded, it keeps the number of live blocks and the bytes asked for in the file that
 * COUNTING_ALLOCATOR_FILE names. glibc's own figures include its caches and its rounding.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming) */
void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* block);
/* NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming) */

typedef struct {
  int64_t blocks;
  int64_t bytes;
} Counts;

/* Just before each block. */
typedef struct {
  void* start;
  size_t size;
} Header;

static Counts early_counts;
static Counts* counts = &early_counts;

__attribute__((constructor)) static void share_counts(void) {
  const char* path = getenv("COUNTING_ALLOCATOR_FILE");
  const int file = path == NULL ? -1 : open(path, O_RDWR);
  Counts* shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (shared == MAP_FAILED) abort();
  close(file);
  *shared = early_counts;
  counts = shared;
}

static void count(int64_t sign, size_t size) {
  __atomic_fetch_add(&counts->blocks, sign, __ATOMIC_RELAXED);
  __atomic_fetch_add(&counts->bytes, sign * (int64_t)size, __ATOMIC_RELAXED);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
void* memalign(size_t alignment, size_t size) {
  const size_t offset = alignment > sizeof(Header) ? alignment : sizeof(Header);
  char* start = size > SIZE_MAX - offset ? NULL : __libc_memalign(offset, offset + size);
  if (start == NULL) return NULL;
  ((Header*)(start + offset))[-1] = (Header){start, size};
  count(+1, size);
  return start + offset;
}

size_t malloc_usable_size(void* block) { return block == NULL ? 0 : ((Header*)block)[-1].size; }

void free(void* block) {
  if (block == NULL) return;
  count(-1, malloc_usable_size(block));
  __libc_free(((Header*)block)[-1].start);
}

void* malloc(size_t size) { return memalign(1, size); }

void* aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }

int posix_memalign(void** block, size_t alignment, size_t size) {
  *block = memalign(alignment, size);
  return *block == NULL ? ENOMEM : 0;
}

void* calloc(size_t items, size_t item_size) {
  size_t size = 0;
  void* block = __builtin_mul_overflow(items, item_size, &size) ? NULL : memalign(1, size);
  return block == NULL ? NULL : memset(block, 0, size);
}

void* realloc(void* block, size_t size) {
  void* moved = memalign(1, size);
  if (moved == NULL || block == NULL) return moved;
  const size_t old_size = malloc_usable_size(block);
  memcpy(moved, block, size < old_size ? size : old_size);
  free(block);
  return moved;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
