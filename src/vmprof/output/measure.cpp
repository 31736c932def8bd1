#include "vmprof/output/measure.hpp"

#include <algorithm>

#include "vmprof/output/terminal_text.hpp"
#include "vmprof/profile/error.hpp"

namespace vmprof {

Measure Measure::primary(const Profile& profile) {
  if (profile.sample_types().empty()) throw Error("the profile has no sample type");
  return {profile, profile.find_sample_type("cpu").value_or(profile.sample_types().size() - 1)};
}

std::string Measure::format(std::int64_t amount) const {
  const std::string& unit = type().unit;
  if (unit == "nanoseconds") return format_duration(amount);
  if (unit == "bytes") return format_bytes(amount);
  if (unit == "count" || unit.empty()) return format_count(amount);
  return format_count(amount) + " " + printable(unit);
}

std::string Measure::percent(std::int64_t amount) const { return format_percent(amount, total_); }

std::string_view label_value(const Profile& profile, LabelSetId set, std::string_view key) {
  std::string_view value;
  for (const Label& label : profile.labels(set)) {
    // Of several values, not the first: their order is that of their ids.
    if (profile.text(label.key) == key) value = std::max(value, profile.text(label.value));
  }
  return value;
}

}  // namespace vmprof
