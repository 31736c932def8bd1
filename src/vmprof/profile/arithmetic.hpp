#pragma once

#include <cstdint>

namespace vmprof {

// Amounts may come from any file, so sums stop at the ends of the range rather than overflow.
constexpr void add_saturating(std::int64_t& sum, std::int64_t amount) {
  if (__builtin_add_overflow(sum, amount, &sum)) sum = amount < 0 ? INT64_MIN : INT64_MAX;
}

constexpr std::int64_t subtract_saturating(std::int64_t from, std::int64_t amount) {
  std::int64_t difference = 0;
  if (__builtin_sub_overflow(from, amount, &difference)) return amount < 0 ? INT64_MAX : INT64_MIN;
  return difference;
}

}  // namespace vmprof
