/* What `require "vmprof"` loads. The shim is a library of its own, so that a host that links it and
 * a script that requires it share one profiler. */
#include "vmprof/vmprof_lua.h"

VMPROF_API int luaopen_vmprof(struct lua_State* L) { return vmprof_lua_open(L); }
