// The flags that choose part of a profile.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "vmprof/profile/profile.hpp"

namespace vmprof {

// A sample must pass each field, and one of a field's entries. Labels count as a field for each
// key.
struct Selection {
  std::vector<std::string> threads;
  std::vector<std::string> labels;  // KEY=VALUE
  std::vector<std::string> focus;   // patterns, like the next two
  std::vector<std::string> ignore;
  std::vector<std::string> hide;
  std::optional<double> from_seconds;  // since the profile's start
  std::optional<double> to_seconds;

  bool operator==(const Selection&) const = default;
};

// Throws an Error for a selection that could suit no profile.
void check(const Selection& selection);

// The selected samples, with a note that says what they are.
[[nodiscard]] Profile select(const Profile& profile, const Selection& selection);

// Why select() found no samples.
[[nodiscard]] std::string explain_empty(const Profile& profile, const Selection& selection);

}  // namespace vmprof
