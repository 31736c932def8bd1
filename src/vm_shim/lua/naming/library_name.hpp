// Names a function after where it is kept: `string.find`, `cjson.encode`, `file:write`.
#pragma once

#include <functional>
#include <string>

#include "vm_shim/lua/vm/layout.hpp"

namespace vmprof::lua {

// Searches the loaded modules and the registry's metatables for a value that `is_it` accepts. The
// state may be running. Returns an empty name if there is none.
std::string library_name(Address registry, const std::function<bool(const Value&)>& is_it);

}  // namespace vmprof::lua
