#include "vmprof/runtime/name_rules.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cstring>

namespace vmprof {

bool matches_path(const std::string& pattern, const char* name) {
  if (*name == '\0') return false;
  for (const char* tail = name;; ++tail) {
    if (fnmatch(pattern.c_str(), tail, 0) == 0) return true;
    tail = std::strchr(tail, '/');
    if (tail == nullptr) return false;
  }
}

bool NameRules::redacts(const char* name) const {
  return std::ranges::any_of(redact,
                             [&](const auto& pattern) { return matches_path(pattern, name); });
}

const char* NameRules::folded(const char* name) const {
  const auto found =
      std::ranges::find_if(fold, [&](const auto& pattern) { return matches_path(pattern, name); });
  return found == fold.end() ? name : found->c_str();
}

}  // namespace vmprof
