// What every C function does on the way in and out: no exception and no errno crosses it.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <exception>

#include "vmprof/lifecycle/profiler.hpp"
#include "vmprof/profile/error.hpp"

struct vmprof_profiler final : vmprof::Profiler {
  using Profiler::Profiler;
};

namespace vmprof {

void set_last_error(const char* text) noexcept;

// Runs `work`, and turns an exception into the thread's last error. False if it threw.
template <typename Work>
bool attempt(Work&& work) noexcept {
  const int saved_errno = errno;
  bool succeeded = false;
  try {
    work();
    succeeded = true;
  } catch (const std::exception& error) {
    set_last_error(error.what());
  }
  errno = saved_errno;
  return succeeded;
}

// For work that returns whether there was anything to do.
template <typename Work>
vmprof_status status_of(Work&& work) noexcept {
  bool did_something = false;
  if (!attempt([&] { did_something = work(); })) return VMPROF_ERROR;
  return did_something ? VMPROF_OK : VMPROF_OFF;
}

// The caller's struct may be from an older header, and so shorter.
template <typename Struct>
Struct widened(const Struct* given) {
  if (given == nullptr || given->struct_size < sizeof(given->struct_size)) {
    throw Error("a struct is missing, or its struct_size is not set");
  }
  Struct whole{};
  std::memcpy(&whole, given, std::min(given->struct_size, sizeof(Struct)));
  return whole;
}

inline Mutator& mutator_of(vmprof_mutator* handle) { return *static_cast<Mutator*>(handle); }

}  // namespace vmprof
