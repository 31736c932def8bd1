// Finds and identifies the Lua that a process holds, with no link-time dependency on any.
//
// A Lua is named by a loader handle whose symbols include it. Such handles are never closed.
#pragma once

#include <stdbool.h>

// The object that would have served a call to `function` from the code at `caller`, had this
// library not been preloaded. Null if there is none.
void* vmprof_find_lua(const char* function, const void* caller);

// The Lua that is linked into the executable and exported by it, or null.
void* vmprof_builtin_lua(void);

// Whether the shim works with this Lua. If not, the user is told why.
bool vmprof_check_lua(void* lua);

// Lets libraries loaded from now on use this Lua, though it was loaded with RTLD_LOCAL.
void vmprof_share_lua(void* lua);
