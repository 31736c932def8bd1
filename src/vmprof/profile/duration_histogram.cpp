#include "vmprof/profile/duration_histogram.hpp"

#include <algorithm>
#include <bit>

#include "vmprof/profile/arithmetic.hpp"

namespace vmprof {
namespace {

constexpr int significant_bits = 8;

std::int64_t bucket_width(std::int64_t ns) {
  const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(ns)));
  return std::int64_t{1} << std::max(0, bits - significant_bits);
}

}  // namespace

void DurationHistogram::add(std::int64_t duration_ns, std::int64_t times) {
  duration_ns = std::max<std::int64_t>(0, duration_ns);
  counts[duration_ns - duration_ns % bucket_width(duration_ns)] += times;
  longest_ns = std::max(longest_ns, duration_ns);
}

void DurationHistogram::merge(const DurationHistogram& other) {
  for (const auto& [least_ns, count] : other.counts) add_saturating(counts[least_ns], count);
  longest_ns = std::max(longest_ns, other.longest_ns);
}

std::int64_t DurationHistogram::count() const {
  std::int64_t sum = 0;
  for (const auto& [least_ns, count] : counts) add_saturating(sum, count);
  return sum;
}

std::int64_t DurationHistogram::quantile_ns(double share) const {
  const double rank = share * static_cast<double>(count());
  std::int64_t seen = 0;
  for (const auto& [least_ns, count] : counts) {
    add_saturating(seen, count);
    if (static_cast<double>(seen) < rank) continue;
    std::int64_t middle_ns = least_ns;
    add_saturating(middle_ns, bucket_width(least_ns) / 2);
    return std::min(middle_ns, longest_ns);
  }
  return longest_ns;
}

}  // namespace vmprof
