#include "report/source_search.hpp"

#include <utility>

namespace vmprof {
namespace {

std::vector<std::string> candidates(const Profile& profile, std::string_view file,
                                    const std::vector<std::string>& folders) {
  std::vector<std::string> paths;
  for (const std::string& folder : folders) {
    for (std::string_view end = file; !end.empty();) {
      paths.push_back(folder + "/" + std::string(end));
      const std::size_t slash = end.find('/');
      end.remove_prefix(slash == std::string_view::npos ? end.size() : slash + 1);
    }
  }
  for (std::string& path : source_paths(profile, file)) paths.push_back(std::move(path));
  return paths;
}

}  // namespace

FoundSource find_source(const Profile& profile, FunctionId function, const NumberedLines& sampled,
                        const std::vector<std::string>& folders) {
  // A redacted function may lie between the lines of one that is not.
  if (profile.find_string(redacted_name)) {
    return {sampled, "The profile is redacted, so only sampled lines show."};
  }
  const Function place = profile.function(function);
  bool was_found = false;
  for (const std::string& path : candidates(profile, profile.text(place.file), folders)) {
    const TextFile file = TextFile::read(path);
    if (file.line_count() == 0) continue;
    NumberedLines lines = complete_source(profile, sampled, file, place.first_line);
    if (!lines.empty()) return {std::move(lines)};
    was_found = true;
  }
  return {sampled, std::string("The file ") + (was_found ? "has changed" : "was not found") +
                       ", so only sampled lines show. --source-dir=FOLDER says where to look."};
}

}  // namespace vmprof
