#include "embed.h"

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <stdio.h>

int run_script(const char* path) {
  lua_State* L = luaL_newstate();
  luaL_openlibs(L);
  const int failed = luaL_dofile(L, path);
  if (failed) fprintf(stderr, "%s\n", lua_tostring(L, -1));
  lua_close(L);
  return failed;
}
