/* A host of Lua that links vmprof. */
#include <lauxlib.h>
#include <lualib.h>
#include <vmprof/vmprof_lua.h>

int main(int argc, char** argv) {
  lua_State* L = luaL_newstate();
  luaL_openlibs(L);
  const int failed =
      vmprof_lua_attach(L, &argc, argv) == VMPROF_ERROR ||
      luaL_dostring(L, "local function spin() for _ = 1, 20000000 do end end spin()");
  lua_close(L);
  return failed;
}
