// The names by which causal rounds know their targets.
#pragma once

#include <string>
#include <string_view>

#include "vmprof/profile/profile.hpp"

namespace vmprof {

// Empty for a location that is no line of a script.
std::string line_target(const Profile& profile, LocationId id);
std::string wait_target(std::string_view kind);

}  // namespace vmprof
