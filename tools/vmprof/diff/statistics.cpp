#include "diff/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace vmprof {

double deviate_for(double chance) {
  double low = 0;
  double high = 10;
  for (int step = 0; step < 30; ++step) {
    const double middle = (low + high) / 2;
    (std::erfc(middle / std::numbers::sqrt2) > chance ? low : high) = middle;
  }
  return high;
}

// Wallace's approximation.
double widen(double deviate, double degrees) {
  return std::sqrt(degrees * std::expm1(square(deviate) / (degrees - 0.5)));
}

double weighted_median(std::vector<std::pair<double, double>> votes) {
  std::sort(votes.begin(), votes.end());
  double half = 0;
  for (const auto& [value, weight] : votes) half += weight / 2;
  for (const auto& [value, weight] : votes) {
    half -= weight;
    if (half <= 0) return value;
  }
  return votes.back().first;
}

}  // namespace vmprof
