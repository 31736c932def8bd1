// The naming callbacks of vmprof_vm. A cell is a Prototype or a lua_CFunction.
#pragma once

#include "vmprof/vmprof.h"

namespace vmprof::lua {

void describe_function(void* context, const vmprof_frame* frame, const vmprof_frame* caller,
                       vmprof_function_info* out);
void describe_instruction(void* context, vmprof_cell function, uint32_t offset,
                          vmprof_instruction_info* out);

}  // namespace vmprof::lua
