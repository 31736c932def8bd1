// What `vmprof run` knows of Lua's standalone interpreter.
#pragma once

#include <string>
#include <vector>

#include "run/command.hpp"

namespace vmprof {

// The words to execute: a bare script gains its interpreter, and `lua -E` its way in. Any other
// command is left alone. Throws Error for a script that cannot be read.
[[nodiscard]] std::vector<std::string> prepare_lua_command(const Command& command);

}  // namespace vmprof
