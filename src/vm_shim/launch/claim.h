// What a VM's launcher asks when that VM appears in this process. Safe from any thread.
#pragma once

#include <stdbool.h>

// Whether this process descends from `vmprof run`.
bool vmprof_is_launched(void);

// The flags to profile this process with, or null if another process is the one profiled. The first
// call decides, and restores the environment unless children are to be profiled too.
const char* vmprof_claim(void);

// Has the user told why this process's VM is not profiled, once for the whole command.
void vmprof_decline(const char* sentence);

// A copy of a variable's value that lasts until exit, or null.
const char* vmprof_copy_variable(const char* name);
