// The vocabulary of the VM-neutral profile model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "vmprof/profile/causal_round.hpp"

namespace vmprof {

// Ids are dense, start at 0 and mean something only to the Profile that gave them out.
enum class StringId : std::uint32_t { empty = 0 };
enum class FunctionId : std::uint32_t {};
enum class LocationId : std::uint32_t {};
enum class LabelSetId : std::uint32_t { none = 0 };

template <typename Id>
  requires std::is_enum_v<Id>
constexpr std::size_t index_of(Id id) {
  return static_cast<std::size_t>(id);
}

enum class FunctionKind : std::uint8_t {
  script,       // bytecode
  builtin,      // a C function that scripts call; it has no line of its own
  native,       // a frame of the processor's stack
  collector,    // [gc]
  placeholder,  // [host], [N frames omitted], [redacted] and the like
};

struct Function {
  StringId name{};
  StringId file{};
  std::int32_t first_line = 0;
  // Tells apart functions that agree in all else, such as two closures on one line.
  std::uint32_t variant = 0;
  FunctionKind kind = FunctionKind::script;

  bool operator==(const Function&) const = default;
};

struct Location {
  FunctionId function{};
  std::int32_t line = 0;
  std::uint64_t address = 0;  // the bytecode offset plus one; 0 if unknown
  StringId opcode{};

  bool operator==(const Location&) const = default;
};

struct Label {
  StringId key{};
  StringId value{};

  auto operator<=>(const Label&) const = default;
};

struct SampleType {
  std::string name;
  std::string unit;

  bool operator==(const SampleType&) const = default;
};

// What is known of the run as a whole. Amounts only grow while it lasts.
struct RunInfo {
  std::int64_t start_unix_ns = 0;
  std::int64_t duration_ns = 0;  // time spent profiling, pauses excluded
  std::int64_t rate_asked_hz = 0;
  std::map<std::string, std::int64_t> lost_samples;  // by reason
  std::map<std::string, std::int64_t> counters;      // the profiler's statistics, by name
  std::set<std::string> notes;                       // sentences that the report repeats
  // The files of one rotating run share an id that is not 0, and are numbered from 1.
  std::int64_t rotation_id = 0;
  std::int64_t rotation_part = 0;
  std::vector<CausalRound> causal_rounds{};
  std::int64_t pid = 0;  // 0 unless each process of the run has a profile of its own
  // The working folder when profiling was set up; empty if it is unknown, or if runs disagree.
  std::string start_folder{};
  std::vector<std::string> own_files{};  // the globs of --trace-own

  std::int64_t samples_lost_as(const std::string& reason) const {
    const auto found = lost_samples.find(reason);
    return found == lost_samples.end() ? 0 : found->second;
  }

  std::optional<std::int64_t> counter(std::string_view name) const {
    const auto found = counters.find(std::string(name));
    return found == counters.end() ? std::nullopt : std::optional(found->second);
  }

  bool operator==(const RunInfo&) const = default;
};

// The reasons for lost samples that lead to advice. A few are lost at the end of any profile.
inline constexpr const char* unanswered_loss = "unanswered";
inline constexpr const char* unnamed_loss = "never named";
inline constexpr const char* uncommitted_loss = "never committed";
inline constexpr std::int64_t few_lost_samples = 20;

// The placeholders to which outputs give a meaning. No source is read for a redacted profile.
inline constexpr const char* redacted_name = "[redacted]";
inline constexpr const char* host_placeholder = "[host]";

// The labels and counters to which outputs give a meaning.
inline constexpr std::string_view thread_label = "thread";
inline constexpr std::string_view process_label = "process";
inline constexpr std::string_view task_label = "task";
inline constexpr std::string_view state_label = "state";
inline constexpr std::string_view gc_phase_label = "gc_phase";
inline constexpr std::string_view tier_label = "tier";
inline constexpr std::string_view not_compiled_label = "not_compiled";
inline constexpr std::string_view cpu_samples_counter = "cpu_samples";
inline constexpr std::string_view sampling_cost_counter = "sampling_cost_ns";
// The rounds that were held at a lower rate, to stay within the budget, and the time that they
// span.
inline constexpr std::string_view thinned_rounds_counter = "thinned_rounds";
inline constexpr std::string_view thinned_time_counter = "thinned_ns";
// The threads' time that passed while the sampler was held up.
inline constexpr std::string_view late_time_counter = "late_ns";
// The CPU time of child processes that are not in the profile.
inline constexpr std::string_view children_time_counter = "children_cpu_ns";
inline constexpr std::string_view native_leaves_counter = "native_leaves";
inline constexpr std::string_view native_leaf_time_counter = "native_leaf_cpu_ns";
inline constexpr std::string_view native_cache_hits_counter = "native_cache_hits";
inline constexpr std::string_view native_cache_misses_counter = "native_cache_misses";

}  // namespace vmprof
