// How the host has linked Lua.
#pragma once

#include "vm_shim/lua_common/vm/api.hpp"

namespace vmprof::lua {

// luaL_newstate's allocator, if that is certain to be only the process's realloc and free; or null.
lua_Alloc find_plain_allocator();

// Whether `vmprof run` sees the host open the debug library, and attaches the state again.
bool is_debug_library_interposed();

}  // namespace vmprof::lua
