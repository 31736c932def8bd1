#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "vmprof/profile/profile.hpp"

namespace vmprof {

struct TimeRange {
  std::int64_t from_unix_ns = 0;
  std::int64_t to_unix_ns = 0;
};

// Which part of a profile to copy.
struct Extract {
  std::vector<SampleType> types;      // one that the profile lacks is all zeros
  std::function<bool(Site)> keeps{};  // empty: all
  std::vector<bool> hidden{};         // by FunctionId: frames whose callers take their cost
  // Values then come from the timeline's spans, so types other than time are left out.
  std::optional<TimeRange> range{};
  std::int64_t divisor = 1;  // of all amounts, for the mean of several runs
};

// With the spans and markers that belong to it, and only the names that it needs. Marked frames
// describe whole threads, and are left out. So are probes, unless all samples are kept as they are.
[[nodiscard]] Profile copy_part(const Profile& profile, const Extract& extract);

}  // namespace vmprof
