// A profile's sums, in a form that a test can spell out.
#pragma once

#include <doctest/doctest.h>

#include <map>
#include <ostream>
#include <string>

#include "vmprof/profile/profile.hpp"

namespace vmprof::test {

struct Totals : std::map<std::string, std::int64_t> {
  using map::map;

  [[nodiscard]] std::int64_t sum() const {
    std::int64_t all = 0;
    for (const auto& [key, amount] : *this) all += amount;
    return all;
  }
};

// For doctest's messages.
inline std::ostream& operator<<(std::ostream& out, const Totals& totals) {
  for (const auto& [key, amount] : totals) out << "{" << key << ": " << amount << "}";
  return out;
}

// "leaf < caller < ..."
inline std::string chain_of(const Profile& profile, const Callstack& stack) {
  std::string chain(profile.text(profile.function(stack.leaf).name));
  for (const LocationId caller : stack.callers) {
    chain.append(" < ").append(
        profile.text(profile.function(profile.location(caller).function).name));
  }
  return chain;
}

inline std::string label_of(const Profile& profile, const Callstack& stack, std::string_view key) {
  for (const Label label : profile.labels(stack.labels)) {
    if (profile.text(label.key) == key) return std::string(profile.text(label.value));
  }
  return "";
}

// By the value of `label`, or by callstack if none is named. Zeros are left out.
inline Totals totals(const Profile& profile, std::string_view type, std::string_view label = "") {
  const std::size_t column = profile.find_sample_type(type).value();
  Totals sums;
  for (std::uint32_t id = 0; id < profile.samples().stack_count(); ++id) {
    const Callstack stack = profile.samples().stack(StackId{id});
    const std::int64_t amount = profile.samples().values(StackId{id})[column];
    if (amount == 0) continue;
    sums[label.empty() ? chain_of(profile, stack) : label_of(profile, stack, label)] += amount;
  }
  return sums;
}

}  // namespace vmprof::test
