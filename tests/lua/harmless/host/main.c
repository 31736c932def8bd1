/* host [--trace flags] SCRIPT */
#include <stdio.h>

#include "host.h"
#include "vmprof/vmprof_lua.h"

int main(int argc, char** argv) {
  lua_State* L = open_state();
  if (vmprof_lua_attach(L, &argc, argv) == VMPROF_ERROR) {
    fprintf(stderr, "not attached: %s\n", vmprof_error());
  }
  if (argc != 2 || luaL_loadfile(L, argv[1]) != LUA_OK) return 2;
  call_or_exit(L, 0);
  close_state(L);
  return 0;
}
