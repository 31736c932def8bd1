#include "vmprof/profile/causal_targets.hpp"

#include "vmprof/profile/utf8.hpp"

namespace vmprof {

std::string line_target(const Profile& profile, LocationId id) {
  const Location location = profile.location(id);
  const Function function = profile.function(location.function);
  if (function.kind != FunctionKind::script || location.line <= 0) return {};
  return printable(profile.text(function.file)) + ":" + std::to_string(location.line);
}

std::string wait_target(std::string_view kind) { return std::string("[").append(kind) + "]"; }

}  // namespace vmprof
