#pragma once

#include <string_view>

#include "vmprof/profile/profile.hpp"

namespace vmprof {

// What the numbers of folded text are, which the text itself does not say.
struct FoldedUnit {
  SampleType type{"samples", "count"};
  std::int64_t scale = 1;  // of the type's unit, in each one counted
};

// One of samples, ns, us, ms, s and bytes. Throws an Error for any other.
[[nodiscard]] FoldedUnit folded_unit(std::string_view name);

// An Error's text completes "cannot read FILE: ".
[[nodiscard]] Profile decode_folded(std::string_view text, const FoldedUnit& unit);

}  // namespace vmprof
