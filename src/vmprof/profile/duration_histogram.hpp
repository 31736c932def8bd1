#pragma once

#include <cstdint>
#include <map>

namespace vmprof {

// Counts durations in buckets less than 1% wide, so its size does not depend on their number.
struct DurationHistogram {
  std::map<std::int64_t, std::int64_t> counts;  // by the bucket's least duration
  std::int64_t longest_ns = 0;

  void add(std::int64_t duration_ns, std::int64_t times = 1);
  void merge(const DurationHistogram& other);

  [[nodiscard]] std::int64_t count() const;
  // The duration that this share of them do not exceed; 0 if there are none.
  [[nodiscard]] std::int64_t quantile_ns(double share) const;

  bool operator==(const DurationHistogram&) const = default;
};

}  // namespace vmprof
