// All that depends on the processor. Registers go by their DWARF numbers.
#pragma once

#include <ucontext.h>

#include <array>

#include "vm_shim/lua/vm/layout.hpp"

namespace vmprof::lua {

#if defined(__x86_64__)

inline constexpr std::array callee_saved_registers{3, 6, 12, 13, 14, 15};

inline Address register_value(const ucontext_t& context, int number) {
  constexpr std::array slots{REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                             REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                             REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  return static_cast<Address>(context.uc_mcontext.gregs[slots[static_cast<std::size_t>(number)]]);
}
inline Address stack_pointer(const ucontext_t& context) { return register_value(context, 7); }
inline Address instruction_pointer(const ucontext_t& context) {
  return register_value(context, 16);
}
inline void spin_pause() { __builtin_ia32_pause(); }

#elif defined(__aarch64__)

inline constexpr std::array callee_saved_registers{19, 20, 21, 22, 23, 24, 25, 26, 27, 28};

inline Address register_value(const ucontext_t& context, int number) {
  return context.uc_mcontext.regs[number];
}
inline Address stack_pointer(const ucontext_t& context) { return context.uc_mcontext.sp; }
inline Address instruction_pointer(const ucontext_t& context) { return context.uc_mcontext.pc; }
inline void spin_pause() { asm volatile("yield"); }

#else
#error "the Lua shim needs x86-64 or AArch64"
#endif

}  // namespace vmprof::lua
