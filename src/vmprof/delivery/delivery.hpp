// Gets a session's profile to where it is wanted: chunks while it runs, and each part as it ends.
// Under `vmprof run` that is the recorder, for as long as it lives, and otherwise the files.
//
// A rotation takes three steps, so that the sampler never waits. The next part's writers check
// their files; the profile is swapped for an empty one; and the ended part, once its last source
// lines have come, goes to its writers. While any step is held up, the profile carries on in its
// part. With --trace-keep, the run is rotated likewise, and the latest parts stay in memory.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vmprof/delivery/messages.hpp"
#include "vmprof/writers/slow_saves.hpp"
#include "vmprof/writers/taps.hpp"

namespace vmprof {

// For one thread at a time. Only the constructor, the conclusions, end_parts() and await_writers()
// wait.
class Delivery {
 public:
  // Throws if an output cannot be written.
  Delivery(Options options, Messages& messages, std::shared_ptr<Link> recorder = nullptr,
           std::shared_ptr<Taps> taps = std::make_shared<Taps>());

  [[nodiscard]] std::int64_t start_unix_ns() const { return first_start_unix_ns_; }
  [[nodiscard]] const std::string& directory() const { return directory_; }
  [[nodiscard]] bool has_links() const { return recorder_ || taps_->is_recording(); }
  [[nodiscard]] bool has_streams() const { return has_links() || current_->has_streams(); }
  // What it is waiting for.
  [[nodiscard]] std::vector<Job> jobs() const;
  Taps& taps() { return *taps_; }
  [[nodiscard]] const KeptParts& kept() const { return kept_; }

  // Unless `is_urgent`, a sink or link that is busy is left out.
  void flush(const Profile& profile, bool is_urgent = false);
  // Passes on messages, and moves a rotation along.
  void advance();
  [[nodiscard]] bool is_rotating() const { return next_ || ended_; }
  // Hands an ended part over now, without the source lines that have not come.
  void catch_up();

  void prepare_rotation();
  // Whether the next part's files are ready for rotate().
  bool can_rotate();
  void rotate(std::shared_ptr<Aggregator> ended) noexcept;

  // For --trace-slow. The profile must be up to date.
  void save_slow(const std::string& cause, const Profile& profile);

  // The end comes in up to three steps. The second returns whether all was written and printed, or
  // nothing if there is no recorder to do so. The third then writes the files, and waits for them.
  void end_parts(const std::shared_ptr<const Profile>& last);
  std::optional<bool> conclude_through_recorder(const std::shared_ptr<const Profile>& last,
                                                Farewell farewell);
  bool conclude(const std::shared_ptr<const Profile>& whole);
  // For a profile that fails before conclude() has waited. A writer that was left at work would be
  // cut off by the program's exit, or would spoil the next profile's file.
  void await_writers() const;

 private:
  struct EndedPart {
    std::unique_ptr<Outputs> outputs;
    std::shared_ptr<Aggregator> aggregator;  // null once the writers have it
    std::int64_t ended_ns = 0;
  };

  // Empty unless the files are this process's to write as it goes.
  [[nodiscard]] std::unique_ptr<Outputs> open_part(std::int64_t start_unix_ns) const;
  void take_over_from_recorder(const Profile& profile);
  void skip_rotation(const std::string& reason);
  void hand_over(EndedPart& part);

  Options options_;
  Messages& messages_;
  const Warn warn_ = [this](const std::string& text) { messages_.warn(text); };
  std::shared_ptr<Link> recorder_;
  const std::shared_ptr<Taps> taps_;
  const std::int64_t first_start_unix_ns_;
  std::int64_t last_start_unix_ns_ = first_start_unix_ns_;
  std::string directory_;  // the program may leave it
  std::unique_ptr<Outputs> current_;
  std::unique_ptr<Outputs> next_;
  std::optional<EndedPart> ended_;
  KeptParts kept_{kept_window_ns(options_)};
  std::optional<SlowSaves> slow_saves_;
  Job slow_job_;  // which tells the recorder
  bool earlier_parts_are_complete_ = true;
  bool is_rotation_failing_ = false;
};

// For a process that writes beside others which have the same flags.
void give_outputs_the_pid(Options& options);

}  // namespace vmprof
