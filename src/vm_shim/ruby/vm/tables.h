// Finds a table of code addresses that has no symbol.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct vmprof_table_entry {
  size_t index;
  uintptr_t address;
} vmprof_table_entry;

// Searches the data of the library that holds the known addresses. Null if there is no such table.
const uintptr_t* vmprof_find_table(size_t length, const vmprof_table_entry known[2]);
