/* A host that calls every function of vmprof_lua.h. */
#include <lauxlib.h>
#include <lualib.h>
#include <vmprof/vmprof_lua.h>

#include "check.h"

static const char script[] =
    "local function spin() for _ = 1, 100000 do end end\n"
    "repeat spin() until profiler.report():find('spin +%[')";

int main(int argc, char** argv) {
  lua_State* L = luaL_newstate();
  luaL_openlibs(L);
  CHECK(vmprof_lua_label(L, "level", "cave") == VMPROF_OFF);
  CHECK(vmprof_lua_attach(L, &argc, argv) == VMPROF_OK && argc == 1);
  CHECK(vmprof_lua_label(L, "level", "cave") == VMPROF_OK);
  luaL_requiref(L, "profiler", vmprof_lua_open, 1);
  CHECK(luaL_dostring(L, script) == LUA_OK);
  CHECK(vmprof_stop(vmprof_lua_profiler()) == VMPROF_OK);
  lua_close(L);
  return 0;
}
