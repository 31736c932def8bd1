#include "vm_shim/lua/launch/library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "vm_shim/launch/claim.h"

// Every Lua has this function, and we do not interpose it. As a weak reference it tells a process
// that starts with no Lua at no cost.
#define LANDMARK "lua_gettop"
extern int lua_gettop(void* L) __attribute__((weak));

// A failed look-up must not linger, for the host's next dlerror() to find.
static void* find_symbol(void* handle, const char* name) {
  void* address = dlsym(handle, name);
  if (address == NULL) dlerror();
  return address;
}

static struct link_map* object_at(const void* address) {
  Dl_info info;
  void* object = NULL;
  return address != NULL && dladdr1(address, &info, &object, RTLD_DL_LINKMAP) ? object : NULL;
}

static bool is_executable(const struct link_map* object) { return object->l_prev == NULL; }

static void* open_loaded(const char* path) {
  void* handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == NULL) dlerror();
  return handle;
}

// Searches a library and its dependencies. The executable's handle would search ourselves.
static void* find_from(const char* path, const char* function) {
  void* handle = path[0] == '\0' ? NULL : open_loaded(path);
  if (handle == NULL) return NULL;
  void* address = find_symbol(handle, LANDMARK) == NULL ? NULL : find_symbol(handle, function);
  dlclose(handle);
  return address;
}

struct ObjectQuery {
  int to_skip;
  char path[4096];
};

static int copy_path(struct dl_phdr_info* info, size_t size, void* data) {
  (void)size;
  struct ObjectQuery* query = data;
  if (query->to_skip-- > 0) return 0;
  snprintf(query->path, sizeof query->path, "%s", info->dlpi_name);
  return 1;
}

// One object for each pass, because dlopen inside dl_iterate_phdr takes locks in the wrong order.
static void* find_anywhere(const char* function) {
  for (int index = 0;; ++index) {
    struct ObjectQuery query = {.to_skip = index};
    if (dl_iterate_phdr(copy_path, &query) == 0) return NULL;
    void* address = find_from(query.path, function);
    if (address != NULL) return address;
  }
}

static void* open_definer(const void* address) {
  const struct link_map* object = object_at(address);
  return object == NULL ? NULL : open_loaded(object->l_name);
}

// Debian's libraries give their symbols a version, so that several Luas can share a process.
static bool has_versioned_symbols(void* lua) {
  for (char version[] = "LUA_5.1"; version[6] <= '9'; ++version[6]) {
    if (dlvsym(lua, LANDMARK, version) != NULL) return true;
    dlerror();
  }
  return false;
}

void* vmprof_find_lua(const char* function, const void* caller) {
  const struct link_map* calling = object_at(caller);
  void* local = calling == NULL ? NULL : open_definer(find_from(calling->l_name, function));
  void* global = open_definer(find_symbol(RTLD_NEXT, function));
  // As the loader decides: the global scope wins, unless versions tell the two apart.
  if (local != NULL && global != NULL) {
    return has_versioned_symbols(local) && has_versioned_symbols(global) ? local : global;
  }
  if (global != NULL) return global;
  // A tail call out of a plug-in hides who the caller was.
  return local != NULL ? local : open_definer(find_anywhere(function));
}

void* vmprof_builtin_lua(void) {
  if (lua_gettop == NULL) return NULL;
  const struct link_map* object = object_at(find_symbol(RTLD_DEFAULT, LANDMARK));
  return object != NULL && is_executable(object) ? dlopen(NULL, RTLD_LAZY) : NULL;
}

// Writes a name such as "Lua 5.3.6".
static void identify(void* lua, char* name, size_t size) {
  const char* ident = find_symbol(lua, "lua_ident");
  const char* version = ident == NULL ? NULL : strstr(ident, "Lua 5.");
  if (find_symbol(lua, "luaJIT_setmode") != NULL) {
    snprintf(name, size, "LuaJIT");
  } else if (version != NULL) {
    snprintf(name, size, "%.*s", (int)strspn(version + 4, "0123456789.") + 4, version);
  } else {
    snprintf(name, size, "a Lua of unknown version");
  }
}

bool vmprof_check_lua(void* lua) {
  char name[32];
  identify(lua, name, sizeof name);
  if (strncmp(name, "Lua 5.4.", strlen("Lua 5.4.")) != 0) {
    // Many installed scripts name an older Lua in their first line, yet run on 5.4.
    const char* advice =
        lua == vmprof_builtin_lua() ? ". For a script, try: vmprof run -- lua5.4 SCRIPT" : "";
    char sentence[160];
    snprintf(sentence, sizeof sentence, "%s is not supported, only Lua 5.4; it runs unprofiled%s",
             name, advice);
    vmprof_decline(sentence);
    return false;
  }
  // The shim's calls go to the first Lua in the global scope.
  const void* first = find_symbol(RTLD_DEFAULT, LANDMARK);
  if (first != NULL && first != find_symbol(lua, LANDMARK)) {
    vmprof_decline(
        "a Lua 5.4 behind another Lua in one process is not supported; it runs unprofiled");
    return false;
  }
  return true;
}

void vmprof_share_lua(void* lua) {
  const struct link_map* object = object_at(find_symbol(lua, LANDMARK));
  if (object != NULL && !is_executable(object)) {
    dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  }
}
