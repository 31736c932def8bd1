/* Linked into the host, this makes Lua's API disagree with its private layout. */
#include <lua.h>

int lua_gethookcount(lua_State* L) {
  (void)L;
  return -1;
}
