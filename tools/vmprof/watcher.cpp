#include "watcher.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <random>

#include "detach.hpp"
#include "vm_shim/launch/protocol.h"
#include "vm_shim/launch/watcher_client.h"
#include "vmprof/profile/error.hpp"

namespace vmprof {
namespace {

// Shorter than a claimant's patience, so that one silent peer cannot cost it the claim.
constexpr int request_timeout_ms = 1000;
constexpr int fallback_poll_ms = 50;

std::string random_text() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

int listen_at(const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (fd < 0 || bind(fd, reinterpret_cast<const sockaddr*>(&address), size) != 0 ||
      listen(fd, SOMAXCONN) != 0) {
    throw Error(fmt::format("cannot open a local socket: {}", std::strerror(errno)));
  }
  return fd;
}

// For kernels and sandboxes without pidfd_open. A zombie has ended: its parent may be waiting for
// stderr to close before it reaps.
bool has_ended(pid_t pid) {
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("State:")) return line.find("zombie") != std::string::npos;
  }
  return true;
}

std::string receive(int peer) {
  pollfd readable{.fd = peer, .events = POLLIN, .revents = 0};
  poll(&readable, 1, request_timeout_ms);
  std::array<char, VMPROF_LAUNCH_MAX_PACKET> packet{};
  const ssize_t size = recv(peer, packet.data(), packet.size(), MSG_DONTWAIT);
  return {packet.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
}

class Watcher {
 public:
  // Runs in the command's process, whose pidfd can therefore never name a stranger.
  Watcher(const WatcherAddress& address, std::string farewell)
      : key_(address.key),
        farewell_(std::move(farewell)),
        command_(getpid()),
        listener_(listen_at(address.name)),
        command_fd_(static_cast<int>(syscall(SYS_pidfd_open, command_, 0))) {}

  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  ~Watcher() {
    close(listener_);
    if (command_fd_ >= 0) close(command_fd_);
  }

  void start() {
    run_detached([this] { watch(); }, {STDERR_FILENO, listener_, command_fd_});
  }

 private:
  void watch() {
    for (;;) {
      std::array events{pollfd{.fd = listener_, .events = POLLIN, .revents = 0},
                        pollfd{.fd = command_fd_, .events = POLLIN, .revents = 0}};
      poll(events.data(), events.size(), command_fd_ < 0 ? fallback_poll_ms : -1);
      if (events[0].revents != 0) {
        if (grant_next_request()) return;
      } else if (command_fd_ < 0 ? has_ended(command_) : events[1].revents != 0) {
        explain_once(farewell_);
        return;
      }
    }
  }

  // True if it was a claim, and its sender was still there to be told.
  bool grant_next_request() {
    const int peer = accept(listener_, nullptr, nullptr);
    if (peer < 0) return false;
    const std::string request = receive(peer);
    bool answered = false;
    if (request.starts_with(key_)) {
      if (request != key_) explain_once(request.substr(key_.size()));
      answered = send(peer, "y", 1, MSG_NOSIGNAL) == 1;
    }
    close(peer);
    return answered && request == key_;
  }

  void explain_once(const std::string& sentence) {
    if (!explained_) std::fprintf(stderr, "vmprof: %s\n", sentence.c_str());
    explained_ = true;
  }

  std::string key_;
  std::string farewell_;
  pid_t command_;
  int listener_;
  int command_fd_;  // negative where there are no pidfds
  bool explained_ = false;
};

}  // namespace

WatcherAddress start_watcher(const std::string& farewell) {
  WatcherAddress address{.name = "vmprof-" + random_text(), .key = random_text()};
  Watcher(address, farewell).start();
  return address;
}

void dismiss_watcher(const WatcherAddress& address) {
  vmprof_ask_watcher(address.name.c_str(), address.key.c_str(), "");
}

}  // namespace vmprof
