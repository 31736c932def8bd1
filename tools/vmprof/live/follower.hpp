#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "live/watched_file.hpp"
#include "vmprof/profile/profile.hpp"

namespace vmprof {

// Follows one program's profile through its files. `pattern` is a path as given to --trace-out, in
// which %p and %t stand for anything. It joins at the newest file, and moves to each new one.
class Follower {
 public:
  struct Change {
    // Amounts since the last poll. A snapshot's are its growth, and may be negative.
    std::optional<Profile> added;
    bool is_new_run = false;
  };

  Follower(const std::string& pattern, FoldedUnit unit);

  Change poll();

  // The run so far, from the start of the file that was joined. Empty until a file could be read.
  [[nodiscard]] const std::optional<Profile>& total() const { return total_; }
  [[nodiscard]] const std::string& path() const { return file_.path(); }
  // Why the file cannot be read now; empty if it can.
  [[nodiscard]] const std::string& fault() const { return file_.fault(); }

 private:
  enum class Withdrawn : std::uint8_t { everything, snapshots };

  std::vector<std::string> new_files();
  void read_file(Change& change);
  Profile take_growth();
  [[nodiscard]] Profile withdraw(Withdrawn what) const;
  void apply(const Profile& part, Change& change);

  std::string glob_;  // empty for a plain path
  FoldedUnit unit_;
  std::set<std::string> known_files_;
  bool has_joined_ = false;
  WatchedFile file_;
  std::optional<Profile> total_;

  // The file's profile, and how much of it is in the total.
  std::shared_ptr<const Profile> source_;
  std::vector<std::int64_t> taken_values_;  // by site
  std::uint64_t taken_revision_ = 0;
  RunInfo taken_run_;
};

// Throws an Error for a path that waiting will not make readable, such as a folder or a pipe.
void check_followable(const std::string& path);

// Merges, except that a part whose units differ from the sum's starts it again.
void accumulate(std::optional<Profile>& sum, const Profile& part);

}  // namespace vmprof
