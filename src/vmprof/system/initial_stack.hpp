// The C stack of a process's first thread. For that thread alone, libc finds it by opening
// /proc/self/maps, which would take a descriptor from the host.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "vmprof/system/thread_stack.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the loader names it.
extern "C" void* __libc_stack_end;

namespace vmprof {

// Nothing if the caller runs on another stack.
inline std::optional<ThreadStack> initial_stack_if_current() {
  // The limit may have been raised since the kernel left room for the stack, which is about this.
  constexpr rlim_t most_bytes = 128 << 20;
  rlimit limit{};
  if (gettid() != getpid() || getrlimit(RLIMIT_STACK, &limit) != 0) return std::nullopt;
  const auto page_bytes = static_cast<std::uintptr_t>(getpagesize());
  const std::uintptr_t end =
      (reinterpret_cast<std::uintptr_t>(__libc_stack_end) | (page_bytes - 1)) + 1;
  const ThreadStack stack{end - std::min(limit.rlim_cur, most_bytes), end};
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  return stack.contains(here) ? std::optional(stack) : std::nullopt;
}

// Of any thread.
inline ThreadStack stack_of_this_thread() {
  const std::optional<ThreadStack> initial = initial_stack_if_current();
  return initial ? *initial : ThreadStack::current();
}

}  // namespace vmprof
