#pragma once

#include <string>

namespace vmprof {

struct ServeRequest {
  std::string file;
  std::string address = "127.0.0.1:6060";
  std::string folded_unit = "samples";
};

// `vmprof serve`. It runs until a signal ends the process.
void serve_command(const ServeRequest& request);

}  // namespace vmprof
