// What `vmprof serve` answers, apart from HTTP itself. The paths are those of Go's net/http/pprof.
#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <string>

#include "live/follower.hpp"

namespace vmprof {

struct Reply {
  int status = 200;
  std::string body;
  std::string file_name{};  // empty if the body is text, not a profile
};

// Safe to use from many threads.
class Endpoints {
 public:
  // Requests that may wait for their `seconds` at once.
  static constexpr std::size_t most_waiting = 24;

  Endpoints(const std::string& pattern, FoldedUnit unit) : follower_(pattern, std::move(unit)) {}

  // Keeps up with files that are rotated away between requests. Returns a line on the file's state.
  std::string poll();
  // With `seconds`, or for a profile of time, it takes that long.
  Reply answer(const std::string& path, const std::optional<std::string>& seconds);

 private:
  void poll_locked();
  std::optional<Profile> wait_for_changes(std::unique_lock<std::mutex>& lock, int seconds);
  [[nodiscard]] std::string status() const;

  std::mutex mutex_;  // guards the rest
  Follower follower_;
  std::list<std::optional<Profile>> windows_;  // what each waiting request has seen so far
};

}  // namespace vmprof
