#pragma once

#include <string>
#include <vector>

#include "vmprof/profile/profile.hpp"

namespace vmprof {

// Marks, by FunctionId, the functions in whose name or file the POSIX extended regular expression
// is found. Names such as [gc], Array#[] and f(int) also match as they are typed.
[[nodiscard]] std::vector<bool> matching_functions(const Profile& profile,
                                                   const std::string& pattern);

// "no function or file matches ...", with the likely reason.
[[nodiscard]] std::string explain_no_match(const Profile& profile, const std::string& pattern);

}  // namespace vmprof
