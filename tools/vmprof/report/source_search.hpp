#pragma once

#include <string>
#include <vector>

#include "vmprof/page/function_source.hpp"

namespace vmprof {

struct FoundSource {
  NumberedLines lines;
  std::string warning{};  // why they are only the sampled ones, if they are
};

// The function's lines from the first file that agrees with those `sampled`. Under each folder it
// tries the file's whole path, then ever shorter ends of it; last, its source_paths().
[[nodiscard]] FoundSource find_source(const Profile& profile, FunctionId function,
                                      const NumberedLines& sampled,
                                      const std::vector<std::string>& folders);

}  // namespace vmprof
