// The patterns that name output files.
#include <algorithm>

#include "vmprof/options/options.hpp"

namespace vmprof {

std::string expand_path(std::string_view pattern, int pid) {
  std::string path;
  while (!pattern.empty()) {
    if (pattern.starts_with("%p")) {
      path += std::to_string(pid);
      pattern.remove_prefix(2);
    } else {
      path += pattern.front();
      pattern.remove_prefix(pattern.starts_with("%%") ? 2 : 1);
    }
  }
  return path;
}

std::string escape_path(std::string_view path) {
  std::string pattern;
  for (const char c : path) pattern.append(c == '%' ? 2 : 1, c);
  return pattern;
}

bool is_per_process(const Options& options) {
  return std::ranges::any_of(options.outputs, [](const std::string& pattern) {
    return expand_path(pattern, 1) != expand_path(pattern, 2);
  });
}

}  // namespace vmprof
