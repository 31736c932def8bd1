// What is kept of one probe's or zone's spans.
#pragma once

#include <cstdint>
#include <string_view>

#include "vmprof/profile/arithmetic.hpp"
#include "vmprof/profile/duration_histogram.hpp"

namespace vmprof {

inline constexpr std::string_view probe_marker_category = "Probes";
// The first is 0 or more if the channel was on.
inline constexpr std::string_view lost_spans_counter = "probe_spans_lost";
inline constexpr std::string_view unmarked_spans_counter = "probe_spans_unmarked";

struct ProbeTimes {
  DurationHistogram durations;
  std::int64_t total_ns = 0;

  void add(std::int64_t duration_ns) {
    durations.add(duration_ns);
    add_saturating(total_ns, duration_ns);
  }
  void merge(const ProbeTimes& other) {
    durations.merge(other.durations);
    add_saturating(total_ns, other.total_ns);
  }

  bool operator==(const ProbeTimes&) const = default;
};

}  // namespace vmprof
