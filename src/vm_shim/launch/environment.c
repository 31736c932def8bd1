#include "vm_shim/launch/environment.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "vm_shim/launch/protocol.h"

static bool starts_with(const char* text, const char* prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

// The loader splits LD_PRELOAD at spaces too, and wrappers use either.
static bool ends_entry(char c) { return c == '\0' || c == ':' || c == ' '; }

static char* find_last_entry(char* list, const char* entry) {
  char* last = NULL;
  for (char* at = strstr(list, entry); at != NULL; at = strstr(at + 1, entry)) {
    if ((at == list || ends_entry(at[-1])) && ends_entry(at[strlen(entry)])) last = at;
  }
  return last;
}

static void remove_entry(const char* variable, const char* entry) {
  const char* value = getenv(variable);
  if (value == NULL || entry == NULL || entry[0] == '\0') return;
  if (strcmp(value, entry) == 0) {
    unsetenv(variable);
    return;
  }
  char* list = strdup(value);
  char* found = list == NULL ? NULL : find_last_entry(list, entry);
  if (found != NULL) {
    char* with_separator = found == list ? found : found - 1;
    const char* rest = with_separator + strlen(entry) + 1;
    memmove(with_separator, rest, strlen(rest) + 1);
    setenv(variable, list, 1);
  }
  free(list);
}

// Returns the name of one of our variables, to be freed, or null.
static char* find_our_variable(void) {
  for (char** setting = environ; setting != NULL && *setting != NULL; ++setting) {
    const char* equals = strchr(*setting, '=');
    if (equals != NULL && starts_with(*setting, VMPROF_LAUNCH_PREFIX)) {
      return strndup(*setting, (size_t)(equals - *setting));
    }
  }
  return NULL;
}

void vmprof_restore_environment(void) {
  for (char* name = find_our_variable(); name != NULL; name = find_our_variable()) {
    if (starts_with(name, VMPROF_LAUNCH_ADDED_TO)) {
      remove_entry(name + strlen(VMPROF_LAUNCH_ADDED_TO), getenv(name));
    }
    unsetenv(name);
    free(name);
  }
}
