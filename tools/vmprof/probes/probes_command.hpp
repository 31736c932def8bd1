// `vmprof probes`: turns a file of probes into a header, a provider or a tracer's script.
#pragma once

#include <string>
#include <vector>

namespace vmprof {

struct ProbesRequest {
  std::string file;
  std::string kind;
  std::vector<std::string> selection;
  std::string binary;
  std::string output;  // empty: stdout
};

void probes_command(const ProbesRequest& request);

}  // namespace vmprof
