#pragma once

#include <cstdint>
#include <string>

#include "profile_request.hpp"

namespace vmprof {

struct TopRequest : ProfileRequest {
  std::string file;
  double window_seconds = 5;
  double interval_seconds = 1;
  std::int64_t frames = 0;  // 0: until interrupted
};

// `vmprof top`.
void top_command(const TopRequest& request);

}  // namespace vmprof
