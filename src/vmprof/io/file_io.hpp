// System calls as a guest must make them: failures are Errors, and the host gets no signal.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <utility>

namespace vmprof {

// Throws "cannot ACTION PATH: CAUSE".
[[noreturn]] void throw_file_error(std::string_view action, std::string_view path, int error);

class FileDescriptor {
 public:
  explicit FileDescriptor(int fd = -1) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(other.release()) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();

  [[nodiscard]] int get() const { return fd_; }
  [[nodiscard]] bool is_open() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

// Adds `flags` to O_WRONLY. Waits two seconds at most for a named pipe to get a reader.
FileDescriptor open_for_writing(const std::string& path, int flags);

// Returns 0 or an errno value. It gives up on a non-blocking descriptor that takes nothing for ten
// seconds.
[[nodiscard]] int write_fully(int fd, std::string_view bytes);
// The same, but a failure is an Error.
void write_all(int fd, std::string_view bytes);

}  // namespace vmprof
