// What the `causal` channel measures. It holds no ids, so runs merge by joining their lists.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace vmprof {

// What happened at one progress point.
struct PointCounts {
  std::string name;
  std::int64_t visits = 0;  // ends included
  std::int64_t begins = 0;
  std::int64_t ends = 0;     // of something that was seen to begin
  std::int64_t open_ns = 0;  // virtual time, summed over all that had begun and not ended

  bool operator==(const PointCounts&) const = default;
};

// The measured part of one experiment. Its names are printable, and so hold no tab.
struct CausalRound {
  std::string target;  // "FILE:LINE", or a kind of wait in brackets
  std::int64_t speedup_percent = 0;
  std::int64_t start_unix_ns = 0;
  std::int64_t real_ns = 0;
  std::int64_t delay_ns = 0;
  std::int64_t samples = 0;           // in the target
  std::vector<PointCounts> points{};  // those at which anything happened

  [[nodiscard]] std::int64_t virtual_ns() const {
    return delay_ns >= 0 && real_ns > delay_ns ? real_ns - delay_ns : 0;
  }
  bool operator==(const CausalRound&) const = default;
};

// In the order of vmprof_wait_kind.
inline constexpr std::array<std::string_view, 5> wait_kind_names{"lock", "queue", "condition",
                                                                 "sleep", "io"};

// Present whenever the channel was on: the rounds that saw too little progress to keep.
inline constexpr std::string_view thin_rounds_counter = "causal_thin_rounds";
inline constexpr std::string_view causal_refused_counter = "causal_refused";
// Followed by a kind of wait, or by a point's name. These cover the time between rounds too.
inline constexpr std::string_view blocked_counter_prefix = "causal_blocked_ns.";
inline constexpr std::string_view visits_counter_prefix = "causal_visits.";
inline constexpr std::string_view begins_counter_prefix = "causal_begins.";

}  // namespace vmprof
