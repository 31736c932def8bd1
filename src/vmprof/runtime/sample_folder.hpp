// Names raw samples and folds them into one profile.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "vmprof/profile/profile.hpp"
#include "vmprof/runtime/bounded_stack.hpp"
#include "vmprof/runtime/cell_names.hpp"
#include "vmprof/runtime/label_sets.hpp"
#include "vmprof/runtime/machine_frames.hpp"
#include "vmprof/runtime/raw_sample.hpp"

namespace vmprof {

struct RecordingRules {
  bool cpu = true;
  bool wall = false;
  bool alloc = false;
  bool heap = false;
  std::uint32_t depth = 256;
  NameRules names{};
  std::unique_ptr<MachineFrames> (*make_native)() = nullptr;  // null: the channel is off
};

// A sample once it holds no cell.
struct NamedStack {
  std::vector<LocationId> locations;  // innermost first
  std::vector<Label> labels;
  vmprof_thread_state waits_as{};
};

// What naming keeps of a mutator from one sample to the next.
struct NamingHistory {
  std::string thread;
  NamedStack last{};
  MachineStack last_machine{};
};

class SampleFolder {
 public:
  SampleFolder(const vmprof_vm& vm, Host& host, LabelSets& label_sets, const RecordingRules& rules);

  Profile& profile() { return profile_; }
  CellNames& names() { return names_; }
  SourceFiles& sources() { return sources_; }

  // Leaves the result in `history.last`.
  void name(const RawSample& sample, const HiddenCode& hidden, NamingHistory& history);
  void count_cache_use(bool is_hit);
  // Counts one sample.
  void fold(const NamedStack& stack, const Weight& weight) { add(stack, weight, 1); }
  void fold_memory(const NamedStack& stack, const MemoryWeight& allocated,
                   const MemoryWeight& in_use);
  // Keeps the time of samples that have no stack, so that totals stay right.
  void fold_lost(const std::string& reason, const std::string& thread, const Weight& weight);

 private:
  std::span<const vmprof_frame> walk_chains(std::span<const vmprof_frame> frames);
  void add_machine_frames(const RawSample& sample, const HiddenCode& hidden, MachineStack& last);
  void add_label_set(vmprof_labels set, std::vector<Label>& labels);
  void add_values(const NamedStack& stack, std::span<const Label> labels, std::int64_t samples,
                  std::int64_t cpu_ns, std::int64_t wall_ns, const MemoryWeight& allocated = {},
                  const MemoryWeight& in_use = {});
  void add(const NamedStack& stack, const Weight& weight, std::int64_t samples);

  const vmprof_vm& vm_;
  LabelSets& label_sets_;
  bool has_cpu_;
  bool has_wall_;
  bool has_alloc_;
  bool has_heap_;
  Profile profile_;
  SourceFiles sources_;
  CellNames names_;
  BoundedStack walked_;
  LocatedStack located_;
  std::unique_ptr<MachineFrames> native_;
  std::unordered_map<vmprof_labels, std::vector<Label>> known_label_sets_;
};

}  // namespace vmprof
