// One profile, from start to stop: when to sample, when to flush and when to end.
#pragma once

#include <optional>

#include "vmprof/lifecycle/output_files.hpp"
#include "vmprof/memory/memory_channels.hpp"
#include "vmprof/sampling/sampler.hpp"

namespace vmprof {

// Not thread-safe.
class Session {
 public:
  // Begins paused. Throws before it replaces the recorder's profile, if an output is unwritable.
  Session(Options options, const vmprof_vm& vm, const Clock& clock, Recorder& recorder,
          MemoryChannels& memory, Messages& messages);

  [[nodiscard]] const Options& options() const { return options_; }
  Sampler& sampler() { return sampler_; }
  [[nodiscard]] bool is_paused() const { return !resumed_at_ns_; }
  [[nodiscard]] bool is_out_of_time() const;

  void resume();
  void pause();
  // Does what is due. Returns how long until the next thing is, or nothing while paused.
  std::optional<std::int64_t> step();
  void flush();
  // Brings the profile's account of the run, and its live heap, up to date.
  void update_run_info();
  // Prints the report and completes the files. False if any is incomplete.
  bool finish();

 private:
  [[nodiscard]] std::int64_t active_ns() const;
  [[nodiscard]] bool samples_time() const {
    return options_.channels.cpu || options_.channels.wall;
  }
  void share_budget();

  Options options_;
  const Clock& clock_;
  Recorder& recorder_;
  MemoryChannels& memory_;
  Messages& messages_;
  OutputFiles files_;
  Sampler sampler_;
  std::optional<std::int64_t> resumed_at_ns_;
  std::int64_t earlier_active_ns_ = 0;
  std::int64_t next_flush_ns_;
  bool is_flushed_ = true;
};

}  // namespace vmprof
