// Writing a whole profile to a file. Every failure is an Error; none raises a signal in the host.
#pragma once

#include <string>

#include "vmprof/formats/format_table.hpp"
#include "vmprof/io/whole_file.hpp"

namespace vmprof {

// Renders the format that the path's ending names, and passes it to save_bytes.
void save(const Profile& profile, const std::string& path, const ReportOptions& options);

}  // namespace vmprof
