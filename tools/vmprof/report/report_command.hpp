#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile_request.hpp"

namespace vmprof {

struct ReportRequest : ProfileRequest {
  std::vector<std::string> inputs;
  std::string output;                 // empty: the report goes to stdout
  std::optional<std::string> listed;  // the pattern of the functions whose source to show
  std::vector<std::string> source_folders;
};

// `vmprof report`.
void report_command(const ReportRequest& request);

}  // namespace vmprof
