// Names a function after where it is kept: `string.find`, `cjson.encode`, `file:write`.
#pragma once

#include <string>

#include "vm_shim/lua/vm/layout.hpp"

namespace vmprof::lua {

struct WantedFunction {
  std::uint8_t closure_tag;
  Address body;  // a Proto, or a C function
};

// Searches the loaded modules and the registry's metatables. The state may be running. Returns an
// empty name if the function is not there.
std::string library_name(Address registry, WantedFunction wanted);

}  // namespace vmprof::lua
