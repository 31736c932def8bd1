// A process's side of its exchange with the watcher; see protocol.h.
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// Sends the sentence, or a claim if it is empty. True if the watcher answered. A watcher that is
// gone costs no time, and one that is stopped a few seconds.
bool vmprof_ask_watcher(const char* name, const char* key, const char* sentence);

#ifdef __cplusplus
}
#endif
