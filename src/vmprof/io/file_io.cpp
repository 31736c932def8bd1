#include "vmprof/io/file_io.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <system_error>
#include <thread>

#include "vmprof/io/terminal_text.hpp"
#include "vmprof/profile/error.hpp"

namespace vmprof {
namespace {

using namespace std::chrono_literals;

constexpr auto pipe_reader_wait = 2s;
constexpr int stalled_reader_wait_ms = 10'000;

// A failed write sends SIGPIPE or SIGXFSZ to the writing thread alone, so it is enough to block
// them here and take back the one that we caused. The host's dispositions are never touched.
class WriteSignalGuard {
 public:
  WriteSignalGuard() {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous_mask_);
    sigpending(&already_pending_);
  }
  WriteSignalGuard(const WriteSignalGuard&) = delete;
  WriteSignalGuard& operator=(const WriteSignalGuard&) = delete;
  ~WriteSignalGuard() { pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr); }

  void discard_signal_of(int error) const {
    if (error != EPIPE && error != EFBIG) return;
    const int signal = error == EPIPE ? SIGPIPE : SIGXFSZ;
    if (sigismember(&already_pending_, signal) == 1) return;
    sigset_t caused;
    sigemptyset(&caused);
    sigaddset(&caused, signal);
    const timespec no_wait{};
    sigtimedwait(&caused, nullptr, &no_wait);
  }

 private:
  sigset_t previous_mask_{};
  sigset_t already_pending_{};
};

}  // namespace

void throw_file_error(std::string_view action, std::string_view path, int error) {
  throw Error("cannot " + std::string(action) + " " + printable(path) + ": " +
              std::generic_category().message(error));
}

FileDescriptor::~FileDescriptor() {
  if (is_open()) close(fd_);
}

FileDescriptor open_for_writing(const std::string& path, int flags) {
  const auto deadline = std::chrono::steady_clock::now() + pipe_reader_wait;
  while (true) {
    const int fd = open(path.c_str(), flags | O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (fd >= 0) return FileDescriptor(fd);
    const int error = errno;
    if (error == EINTR) continue;
    if (error != ENXIO) throw_file_error("write", path, error);
    if (std::chrono::steady_clock::now() >= deadline) {
      throw Error("cannot write " + printable(path) + ": nothing is reading it");
    }
    std::this_thread::sleep_for(10ms);
  }
}

int write_fully(int fd, std::string_view bytes) {
  const WriteSignalGuard guard;
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written > 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
      continue;
    }
    const int error = written == 0 ? EIO : errno;
    if (error == EAGAIN) {
      pollfd writable{.fd = fd, .events = POLLOUT, .revents = 0};
      if (poll(&writable, 1, stalled_reader_wait_ms) == 0) return ETIMEDOUT;
    } else if (error != EINTR) {
      guard.discard_signal_of(error);
      return error;
    }
  }
  return 0;
}

void write_all(int fd, std::string_view bytes) {
  if (const int error = write_fully(fd, bytes)) throw_file_error("write", "the output", error);
}

}  // namespace vmprof
