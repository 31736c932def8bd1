// The way into an interpreter that links Lua statically, where nothing can be interposed: lua.c
// runs LUA_INIT_5_4 before anything else.
//
// The variable is set here and not by `vmprof run`, so that it shows in no other process and a
// wrapper script may set its own.
#include <stdlib.h>
#include <string.h>

#include "vm_shim/launch/claim.h"
#include "vm_shim/lua/launch/attach.h"
#include "vm_shim/lua/launch/library.h"
#include "vm_shim/lua/launch/protocol.h"

#define INIT_VARIABLE "LUA_INIT_5_4"

// Boots, which restores the variable, and then does what lua.c would have done with it. lua.c adds
// no traceback to a chunk's failure to load, nor to an error that has __tostring.
static const char init_chunk[] = VMPROF_LUA_BOOT
    "if not boot then return end "
    "local name = os.getenv('" INIT_VARIABLE "') and '" INIT_VARIABLE
    "' or 'LUA_INIT' "
    "local init = os.getenv(name) "
    "if not init then return end "
    "local chunk, failure "
    "if init:sub(1, 1) == '@' then chunk, failure = loadfile(init:sub(2)) "
    "else chunk, failure = load(init, '=' .. name) end "
    "if chunk then return chunk() end "
    "error(setmetatable({}, {__tostring = function() return failure end}))";

static const char* users_init;

static bool is_init_ours(void) {
  const char* init = getenv(INIT_VARIABLE);
  return init != NULL && strcmp(init, init_chunk) == 0;
}

__attribute__((constructor)) static void prepare_boot(void) {
  void* lua = vmprof_builtin_lua();
  if (lua == NULL || !vmprof_is_launched() || !vmprof_check_lua(lua) || is_init_ours()) return;
  users_init = vmprof_copy_variable(INIT_VARIABLE);
  setenv(INIT_VARIABLE, init_chunk, 1);
}

// A lua_CFunction.
VMPROF_EXPORT int vmprof_lua_boot(lua_State* L) {
  if (is_init_ours() && users_init != NULL) {
    setenv(INIT_VARIABLE, users_init, 1);
  } else if (is_init_ours()) {
    unsetenv(INIT_VARIABLE);
  }
  void* lua = vmprof_builtin_lua();
  if (lua != NULL) vmprof_attach_state(lua, L);
  return 0;
}
