#pragma once

#include "vmprof/profile/profile.hpp"

namespace vmprof {

// Throws an Error that names the first broken invariant, such as an id from another profile.
void validate(const Profile& profile);

}  // namespace vmprof
