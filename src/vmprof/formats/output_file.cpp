#include "vmprof/formats/output_file.hpp"

namespace vmprof {

void save(const Profile& profile, const std::string& path, const ReportOptions& options) {
  save_bytes(render(profile, format_of(path), options), path);
}

}  // namespace vmprof
