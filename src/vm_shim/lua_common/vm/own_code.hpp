// Which native code is Lua's own.
#pragma once

#include <string_view>
#include <utility>

#include "vm_shim/lua_common/vm/api.hpp"
#include "vmprof/vmprof.h"

namespace vmprof::lua {

// `lua`, `lua5.4`, `luajit` or `liblua5.4-c++.so.0`, but not `luakit`.
bool is_nothing_but_lua(std::string_view file);

// Its first and last address, given those of the functions that are known to be Lua's.
std::pair<Address, Address> find_own_code(std::pair<Address, Address> known_functions);

// Leaves it out of native stacks.
void hide_own_code(vmprof_profiler* profiler, std::pair<Address, Address> known_functions);

// Where the code of the program itself begins and ends.
std::pair<Address, Address> find_executable_code();

}  // namespace vmprof::lua
