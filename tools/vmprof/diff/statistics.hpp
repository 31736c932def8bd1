#pragma once

#include <utility>
#include <vector>

namespace vmprof {

constexpr double square(double x) { return x * x; }

// The normal deviate that is passed, in either direction, with this chance.
[[nodiscard]] double deviate_for(double chance);

// Student's t for the same chance as a normal deviate. The degrees of freedom are 1 or more.
[[nodiscard]] double widen(double deviate, double degrees);

// Of values and their weights; there is at least one.
[[nodiscard]] double weighted_median(std::vector<std::pair<double, double>> votes);

}  // namespace vmprof
