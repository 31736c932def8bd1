#include "vmprof/runtime/kernel_files.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "vmprof/profile/error.hpp"
#include "vmprof/profile/parse_number.hpp"
#include "vmprof/system/guarded.hpp"
#include "vmprof/threads/abandon.hpp"
#include "vmprof/threads/descriptor_table.hpp"
#include "vmprof/threads/worker.hpp"

namespace vmprof {
namespace {

// Never destroyed, since the sampler may use it while the process exits.
constinit std::atomic<Worker*> kernel_file_reader{nullptr};

Worker& reader_of_kernel_files() {
  Worker* known = kernel_file_reader;
  if (known != nullptr) return *known;
  auto made = std::make_unique<Worker>("vmprof-proc", Table::own);
  return kernel_file_reader.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

constinit thread_local OpenTaskFiles* open_task_files __attribute__((tls_model("initial-exec"))) =
    nullptr;

// These are raw system calls, because a sanitizer knows of only one table of descriptors.
long open_raw(const std::string& path) {
  return syscall(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY);
}

void close_raw(long fd) {
  if (fd >= 0) syscall(SYS_close, fd);
}

std::string read_raw(long fd) {
  std::array<char, 4096> text;
  const long size = fd < 0 ? 0 : syscall(SYS_pread64, fd, text.data(), text.size(), 0L);
  return size > 0 ? std::string(text.data(), static_cast<std::size_t>(size)) : std::string();
}

std::string read_here(const std::string& path) {
  const long fd = open_raw(path);
  std::string text;
  guarded([&] { text = read_raw(fd); });
  close_raw(fd);
  return text;
}

// It has not in a new pid namespace that kept the old /proc, where our ids would name strangers.
bool proc_has_our_ids() {
  std::array<char, 16> link{};
  return readlink("/proc/self", link.data(), link.size() - 1) > 0 &&
         parse_number<pid_t>(link.data()) == getpid();
}

std::string task_file_path(pid_t tid, const char* name) {
  return "/proc/self/task/" + std::to_string(tid) + "/" + name;
}

}  // namespace

OpenTaskFiles::OpenTaskFiles() {
  if (has_own_descriptor_table()) open_task_files = this;
}

OpenTaskFiles::~OpenTaskFiles() {
  open_task_files = nullptr;
  for (const Entry& entry : entries_) close_raw(entry.fd);
}

std::string OpenTaskFiles::read(pid_t tid, const char* name) {
  if (!has_seen_our_ids_ && !proc_has_our_ids()) return {};
  has_seen_our_ids_ = true;
  auto* entry = std::ranges::find_if(
      entries_, [&](const Entry& each) { return each.tid == tid && each.name == name; });
  if (entry == entries_.end()) {
    entry = &entries_[next_to_replace_++ % entries_.size()];
  } else if (std::string text = read_raw(entry->fd); !text.empty()) {
    return text;
  }
  // A file that no longer reads may be that of an earlier thread with this id.
  close_raw(std::exchange(*entry, {tid, name, open_raw(task_file_path(tid, name))}).fd);
  return read_raw(entry->fd);
}

std::string read_task_file(pid_t tid, const char* name) {
  if (open_task_files != nullptr) return open_task_files->read(tid, name);
  return proc_has_our_ids() ? read_kernel_file(task_file_path(tid, name)) : "";
}

std::string read_kernel_file(const std::string& path) {
  if (has_own_descriptor_table()) return read_here(path);
  if (!can_take_own_descriptor_table()) return {};
  const auto text = std::make_shared<std::string>();
  try {
    const Job job = reader_of_kernel_files().post([text, path] {
      if (has_own_descriptor_table()) *text = read_here(path);
    });
    return job.wait(ns_per_second) ? *text : "";
  } catch (const Error&) {
    return {};
  }
}

void rest_kernel_file_reader() {
  if (Worker* reader = kernel_file_reader) reader->rest();
}

void forget_kernel_file_reader_after_fork() { abandon(kernel_file_reader.exchange(nullptr)); }

}  // namespace vmprof
