// What the kernel tells of processes that are no children of this one.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "vmprof/io/file_io.hpp"

namespace vmprof {

class Process {
 public:
  // It must be alive, or its pid may name a stranger.
  explicit Process(pid_t pid);

  [[nodiscard]] pid_t pid() const { return pid_; }
  // Readable once it has ended. Negative where the kernel has no such descriptors.
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  [[nodiscard]] bool has_ended() const;
  // Such as "was killed by signal 11, SIGSEGV", for one that has ended without a word.
  [[nodiscard]] std::string ending() const;
  [[nodiscard]] std::int64_t cpu_ns() const;

 private:
  [[nodiscard]] std::optional<int> wait_status() const;

  pid_t pid_;
  FileDescriptor descriptor_;
};

// Empty if it cannot be read.
std::string read_process_file(pid_t pid, const char* name);

// The value of the `process` label.
std::string process_label_of(std::string_view name, pid_t pid);

std::set<pid_t> descendants_of(pid_t ancestor);
// With that of the children that they have waited for.
std::int64_t cpu_ns_of(const std::set<pid_t>& processes);
// Those that began with this "NAME=value" in their environment.
std::set<pid_t> processes_with(const std::string& setting);

}  // namespace vmprof
