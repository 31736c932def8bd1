// The least that a VM can be: its cells are functions that never move or die.
#pragma once

#include <initializer_list>
#include <string>

#include "vmprof/vmprof.h"

namespace vmprof::test {

struct ToyFunction {
  std::string name;
  std::string file = "toy.vm";

  vmprof_frame at(std::uint32_t offset = 0) { return {this, offset, VMPROF_FRAME_SCRIPT, 0}; }
};

// Each instruction has a line to itself.
inline vmprof_vm toy_vm() {
  vmprof_vm vm{};
  vm.struct_size = sizeof vm;
  vm.describe_function = [](void*, const vmprof_frame* frame, const vmprof_frame*,
                            vmprof_function_info* out) {
    const auto* function = static_cast<const ToyFunction*>(frame->cell);
    out->name = function->name.c_str();
    out->file = function->file.c_str();
    out->first_line = 1;
  };
  vm.describe_instruction = [](void*, vmprof_cell, std::uint32_t offset,
                               vmprof_instruction_info* out) {
    out->line = static_cast<std::int32_t>(offset) + 1;
    out->opcode = "STEP";
  };
  return vm;
}

// A VM's safepoint. Returns whether it took a sample.
inline bool safepoint(vmprof_mutator* mutator, std::initializer_list<vmprof_frame> frames,
                      vmprof_cell task = nullptr) {
  if (vmprof_poll(mutator) == 0 || vmprof_sample_begin(mutator) == 0) return false;
  vmprof_sample_push(mutator, frames.begin(), frames.size());
  vmprof_sample_commit(mutator, task);
  return true;
}

}  // namespace vmprof::test
