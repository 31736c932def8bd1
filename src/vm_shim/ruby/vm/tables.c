#include "vm_shim/ruby/vm/tables.h"

#include <link.h>
#include <stdbool.h>

struct Search {
  size_t length;
  const vmprof_table_entry* known;
  const uintptr_t* found;
};

static bool holds(const struct dl_phdr_info* library, uintptr_t address) {
  for (size_t i = 0; i < library->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &library->dlpi_phdr[i];
    const uintptr_t begin = library->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_LOAD && address - begin < segment->p_memsz) return true;
  }
  return false;
}

static int search_library(struct dl_phdr_info* library, size_t size, void* context) {
  (void)size;
  struct Search* search = context;
  const vmprof_table_entry* known = search->known;
  if (!holds(library, known[0].address)) return 0;
  for (size_t i = 0; i < library->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &library->dlpi_phdr[i];
    if (segment->p_type != PT_GNU_RELRO) continue;
    const uintptr_t* words = (const uintptr_t*)(library->dlpi_addr + segment->p_vaddr);
    for (size_t at = 0; at + search->length <= segment->p_filesz / sizeof *words; ++at) {
      if (words[at + known[0].index] == known[0].address &&
          words[at + known[1].index] == known[1].address) {
        search->found = words + at;
      }
    }
  }
  return 1;
}

const uintptr_t* vmprof_find_table(size_t length, const vmprof_table_entry known[2]) {
  struct Search search = {length, known, NULL};
  dl_iterate_phdr(search_library, &search);
  return search.found;
}
