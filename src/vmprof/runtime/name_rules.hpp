// --trace-redact and --trace-fold, applied before a name enters the profile.
#pragma once

#include <string>
#include <vector>

namespace vmprof {

// A pattern matches a whole name or any of its trailing path components, so `secret/*` works
// wherever the program is installed.
bool matches_path(const std::string& pattern, const char* name);

struct NameRules {
  std::vector<std::string> redact;
  std::vector<std::string> fold;

  [[nodiscard]] bool redacts(const char* name) const;
  // The first fold pattern that matches, or else the name.
  [[nodiscard]] const char* folded(const char* name) const;
};

}  // namespace vmprof
