// Names a function after the variable or field that its caller found it in.
#pragma once

#include <string>

#include "vm_shim/lua/vm/layout.hpp"

namespace vmprof::lua {

// Empty if the instruction at `offset` is no call, or calls the result of an expression.
std::string call_site_name(const Prototype& caller, std::uint32_t offset);

}  // namespace vmprof::lua
