#pragma once

#include <string>
#include <vector>

#include "vmprof/options/options.hpp"

namespace vmprof {

struct ReportRequest {
  std::vector<std::string> inputs;
  std::string output;  // empty: the report goes to stdout
};

// `vmprof report`. Of the options, only the report's size may be set.
void report_command(const Options& options, const ReportRequest& request);

}  // namespace vmprof
