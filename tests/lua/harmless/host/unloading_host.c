/* unloading-host SCRIPT: runs it in one state after another. Only the script loads vmprof, so each
 * lua_close unloads the module. */
#include <lauxlib.h>
#include <lualib.h>

int main(int argc, char** argv) {
  for (int round = 1; round <= 5 && argc == 2; ++round) {
    lua_State* L = luaL_newstate();
    luaL_openlibs(L);
    if (luaL_dofile(L, argv[1])) {
      fprintf(stderr, "host: %s\n", lua_tostring(L, -1));
      return 1;
    }
    lua_close(L);
  }
  return 0;
}
