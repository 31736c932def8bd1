// Which machine code is Lua's own, and so is left out of native stacks.
#pragma once

#include "vmprof/vmprof.h"

namespace vmprof::lua {

void hide_own_code(vmprof_profiler* profiler);

}  // namespace vmprof::lua
