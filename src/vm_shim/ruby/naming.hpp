// Names methods and blocks. It runs under a lock that marking takes too, and at times on the
// sampler thread, so it allocates no Ruby object.
#pragma once

#include <ruby.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "vmprof/vmprof.h"

namespace vmprof::ruby {

// Empty for anything but a String.
inline std::string_view text_of(VALUE string) {
  if (!RB_TYPE_P(string, T_STRING)) return {};
  return {RSTRING_PTR(string), static_cast<std::size_t>(RSTRING_LEN(string))};
}

void describe_function(void* context, const vmprof_frame* frame, const vmprof_frame* caller,
                       vmprof_function_info* out);
void describe_instruction(void* context, vmprof_cell function, std::uint32_t position,
                          vmprof_instruction_info* out);
const char* describe_class(void* context, vmprof_cell class_cell);

// Such as "Thread#join"; empty outside any method.
std::string current_method_name();

// A block's code does not know its class, so the method that it ran in is kept until it is named.
void note_method_of(VALUE code, VALUE method);
void visit_noted_methods(vmprof_visit_fn visit);

// Names every sample, and lets go of all their cells. Needs the VM lock, or a frozen VM.
void name_samples();

}  // namespace vmprof::ruby
