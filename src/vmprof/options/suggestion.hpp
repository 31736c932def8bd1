// Forgiving comparisons of what a user typed.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace vmprof {

// Lowers ASCII letters only, so that the host's locale has no say.
[[nodiscard]] std::string lower_case(std::string_view text);

// "; did you mean NAME?" for the nearest of the names, or nothing if none is near.
[[nodiscard]] std::string did_you_mean(std::string_view typed, std::span<const std::string> names);

}  // namespace vmprof
