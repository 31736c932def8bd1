// One profile, from start to stop: when to sample, when to flush, when to rotate and when to end.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "vmprof/delivery/delivery.hpp"
#include "vmprof/lifecycle/look.hpp"
#include "vmprof/runtime/channel.hpp"
#include "vmprof/sampling/sampler.hpp"

namespace vmprof {

// Not thread-safe. Only deliver() waits for an output.
class Session {
 public:
  // Replaces the store's profile, and begins paused.
  Session(Options options, std::unique_ptr<Delivery> delivery, const ChannelContext& context,
          std::span<Channel* const> channels, Messages& messages);

  [[nodiscard]] const Options& options() const { return options_; }
  Sampler& sampler() { return sampler_; }
  [[nodiscard]] const Delivery& delivery() const { return *delivery_; }
  [[nodiscard]] bool is_paused() const { return !resumed_at_ns_; }
  [[nodiscard]] bool is_out_of_time() const;
  [[nodiscard]] std::int64_t active_ns() const;

  void resume();
  void pause();
  // Does what is due. Returns how long until the next thing is, or nothing if it is paused and
  // nothing is pending.
  std::optional<std::int64_t> step();
  // An urgent one leaves nothing for the next.
  void flush(bool is_urgent = false);
  // Brings the profile's account of the run, and what the channels hold, up to date.
  void update_run_info(bool is_in_passing = false);
  // With --trace-keep, the parts before the store's.
  KeptParts kept_parts();

  // For clients of --trace-control. These are in session_clients.cpp.
  // From now on it is out of time as soon as none of them needs it, nor any capture.
  void serve_only_clients() { serves_only_clients_ = true; }
  [[nodiscard]] bool serves_only_clients() const { return serves_only_clients_; }
  [[nodiscard]] bool is_resumed_for_clients() const { return is_resumed_for_clients_; }
  void record_for(const LinkAddress& client, std::int64_t duration_ns);
  void look_for(const LinkAddress& client);

  // Once it is out of time: pauses, and reminds the VM of any samples that it has yet to name.
  bool waits_for_names();
  // The same for what the channels need of the VM.
  bool waits_for_channels();
  // Whether they have it, for a client. Ask again soon until they do.
  bool complete_channels();
  // The end comes in three steps, so that the caller can let go of its locks for the waits. After
  // the first, it has the store settle.
  void end_sampling();
  void end_channels();
  // Completes the files and prints the report. False if any is incomplete.
  bool deliver(const Farewell& farewell = {});

 private:
  // What has added up since the session began. A profile gets the part since it did.
  struct Totals {
    std::int64_t active_ns = 0;
    std::int64_t cost_ns = 0;
    Sampler::Statistics sampling{};
    std::uint64_t failed_allocations = 0;
    std::int64_t children_cpu_ns = 0;
  };

  [[nodiscard]] Totals totals() const;
  [[nodiscard]] std::int64_t sampling_cost_ns() const;
  [[nodiscard]] bool is_told_to_name() const {
    return vm_.naming_due != nullptr || vm_.walk != nullptr;
  }
  std::optional<std::int64_t> step_profile();
  [[nodiscard]] bool has_served_clients() const;
  std::int64_t step_clients();
  void end_look();
  void update_for_clients();
  void announce_mistakes();
  void look_for_lasting_losses();
  void share_budget();
  void finish_batch(std::int64_t now_ns);
  void do_chores();
  std::int64_t step_channels();
  std::int64_t step_delivery();
  void describe_run(Aggregator& aggregator, std::int64_t start_unix_ns, std::int64_t part) const;
  void rotate();
  void save_if_slow();

  Options options_;
  const vmprof_vm& vm_;
  const Clock& clock_;
  SampleStore& store_;
  std::span<Channel* const> channels_;
  Messages& messages_;
  std::unique_ptr<Delivery> delivery_;
  const ProfilePlan plan_;
  Sampler sampler_;
  std::optional<std::int64_t> resumed_at_ns_;
  std::int64_t earlier_active_ns_ = 0;
  std::int64_t next_batch_ns_ = 0;
  std::int64_t next_chores_ns_ = 0;
  std::int64_t next_flush_ns_;
  bool is_flushed_ = true;
  std::optional<std::int64_t> ran_out_at_ns_;
  bool has_said_why_it_waits_ = false;
  bool has_waited_for_channels_ = false;
  std::int64_t next_count_of_waits_ns_ = 0;
  std::int64_t next_slow_save_ns_ = 0;

  bool serves_only_clients_ = false;
  bool is_resumed_for_clients_ = false;
  std::optional<Look> look_;
  std::vector<LinkAddress> lookers_;

  Totals before_profile_;
  Totals accounted_;               // at the last update
  const std::int64_t part_ns_;     // 0: the run is one part
  std::int64_t next_rotation_ns_;  // in active time
  std::int64_t rotation_began_ns_ = 0;
  std::int64_t part_ = 1;
};

}  // namespace vmprof
