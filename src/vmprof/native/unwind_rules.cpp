#include "vmprof/native/unwind_rules.hpp"

#include <array>
#include <cstdlib>

#include "vmprof/runtime/processor.hpp"

namespace vmprof {
namespace {

struct SavedRegister {
  bool is_undefined = false;
  std::optional<std::intptr_t> offset;
};

SavedRegister saved_register(Dwarf_Frame* frame, int number) {
  std::array<Dwarf_Op, 3> storage{};
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (elfutils().dwarf_frame_register(frame, number, storage.data(), &operations, &count) != 0) {
    return {};
  }
  if (count == 0) return {operations != nullptr, {}};
  if (operations[0].atom != DW_OP_call_frame_cfa) return {};
  if (count == 1) return {false, 0};
  if (count != 2 || operations[1].atom != DW_OP_plus_uconst) return {};
  return {false, static_cast<std::intptr_t>(operations[1].number)};
}

}  // namespace

UnwindRules::UnwindRules(const ElfFile& file)
    : tables_(file.get() == nullptr ? nullptr : elfutils().dwarf_getcfi_elf(file.get())) {}

std::optional<UnwindRule> UnwindRules::at(std::uintptr_t address) const {
  const Elfutils& lib = elfutils();
  Dwarf_Frame* found = nullptr;
  if (!tables_ || lib.dwarf_cfi_addrframe(tables_.get(), address, &found) != 0) return {};
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(found, std::free);

  Dwarf_Op* base = nullptr;
  std::size_t count = 0;
  if (lib.dwarf_frame_cfa(found, &base, &count) != 0 || count != 1 || base->atom != DW_OP_bregx ||
      (base->number != dwarf_stack_register && base->number != dwarf_frame_register)) {
    return {};
  }
  const SavedRegister return_address =
      saved_register(found, lib.dwarf_frame_info(found, nullptr, nullptr, nullptr));
  return UnwindRule{.is_from_frame_pointer = base->number == dwarf_frame_register,
                    .offset = static_cast<std::intptr_t>(base->number2),
                    .return_address = return_address.offset,
                    .frame_pointer = saved_register(found, dwarf_frame_register).offset,
                    .is_outermost = return_address.is_undefined};
}

}  // namespace vmprof
