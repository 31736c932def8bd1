#pragma once

#include <optional>
#include <string>

#include "profile_request.hpp"

namespace vmprof {

struct DiffRequest : ProfileRequest {
  std::string old_path;
  std::string new_path;
  std::string output;
  std::optional<double> fail_above_percent;
  std::optional<double> noise_percent;
  bool normalizes = false;
};

// `vmprof diff`. Returns the exit status.
[[nodiscard]] int diff_command(const DiffRequest& request);

}  // namespace vmprof
