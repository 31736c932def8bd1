// YAML as people save it, with guards for the mistakes that yaml-cpp 0.7 passes or loops on.
#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

namespace vmprof {

// Throws an Error of the form "PATH:LINE: REASON". Lines count from 1.
[[noreturn]] void refuse_line(const std::string& path, int line, const std::string& reason);

// Those that are not empty.
[[nodiscard]] std::vector<YAML::Node> read_yaml_documents(const std::string& path);

}  // namespace vmprof
