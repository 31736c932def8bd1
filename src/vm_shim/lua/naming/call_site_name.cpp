#include "vm_shim/lua/naming/call_site_name.hpp"

#include <algorithm>

#include "vm_shim/lua/vm/objects.hpp"

namespace vmprof::lua {
namespace {

constexpr std::uint32_t max_argument_instructions = 256;

// Live locals take the registers in order.
std::string local_name(const Prototype& function, std::uint32_t index, std::int64_t offset) {
  for (const auto& local : copy_array<LocalVariable>(function.locals, function.local_count)) {
    const bool is_live = local.first_offset <= offset && offset < local.end_offset;
    if (is_live && index-- == 0) return copy_string(local.name);
  }
  return {};
}

std::string constant_name(const Prototype& function, std::uint32_t index) {
  return copy_string(copy_item<Value>(function.constants, index).value_or(Value{}).payload);
}

std::string name_loaded_by(const Prototype& function, Instruction word, std::int64_t offset) {
  switch (opcode_of(word)) {
    case Opcode::move:
      return local_name(function, operand_b(word), offset);
    case Opcode::get_upvalue:
      return copy_string(
          copy_item<Upvalue>(function.upvalues, operand_b(word)).value_or(Upvalue{}).name);
    case Opcode::self:
      return has_constant_operand(word) ? constant_name(function, operand_c(word)) : "";
    case Opcode::get_global:
    case Opcode::get_field:
      return constant_name(function, operand_c(word));
    default:
      return {};
  }
}

}  // namespace

std::string call_site_name(const Prototype& caller, std::uint32_t offset) {
  const Instruction call = copy_instruction(caller, offset).value_or(0);
  if (opcode_of(call) == Opcode::iterator_call) return "for iterator";
  if (opcode_of(call) != Opcode::call && opcode_of(call) != Opcode::tail_call) return {};
  // The arguments go into higher registers, so the last instruction with this one loaded the
  // callee.
  const std::uint32_t first = offset - std::min(offset, max_argument_instructions);
  const auto code =
      copy_array<Instruction>(caller.code + first * sizeof(Instruction), offset - first);
  for (std::size_t i = code.size(); i-- > 0;) {
    const Opcode opcode = opcode_of(code[i]);
    const bool has_register =
        opcode != Opcode::jump && opcode != Opcode::extra_argument &&
        (opcode < Opcode::first_metamethod_fallback || opcode > Opcode::last_metamethod_fallback);
    if (has_register && operand_a(code[i]) == operand_a(call)) {
      return name_loaded_by(caller, code[i], static_cast<std::int64_t>(first + i));
    }
  }
  return {};
}

}  // namespace vmprof::lua
