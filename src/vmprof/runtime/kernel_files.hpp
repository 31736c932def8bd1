// The small files of /proc and /sys, read without using one of the host's descriptors.
#pragma once

#include <sys/types.h>

#include <array>
#include <string>

namespace vmprof {

// Its first page; empty if it cannot be read. A thread that shares the host's descriptors has a
// helper read it.
std::string read_kernel_file(const std::string& path);
// The same for a file in the /proc folder of one of this process's threads. `name` is a literal.
std::string read_task_file(pid_t tid, const char* name);

// While it lives, its thread keeps the task files that it reads open, if it has a table of its own.
// Finding such a file costs several times what reading it does.
class OpenTaskFiles {
 public:
  OpenTaskFiles();
  ~OpenTaskFiles();
  OpenTaskFiles(const OpenTaskFiles&) = delete;
  OpenTaskFiles& operator=(const OpenTaskFiles&) = delete;

  std::string read(pid_t tid, const char* name);

 private:
  struct Entry {
    pid_t tid = 0;
    const char* name = nullptr;
    long fd = -1;
  };

  std::array<Entry, 48> entries_{};
  std::size_t next_to_replace_ = 0;
  bool has_seen_our_ids_ = false;  // in /proc; a process never changes its pid namespace
};

void rest_kernel_file_reader();
void forget_kernel_file_reader_after_fork();

}  // namespace vmprof
