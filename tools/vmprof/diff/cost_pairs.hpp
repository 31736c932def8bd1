// What the program, or one function, cost on both sides of a comparison.
#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "diff/run_set.hpp"

namespace vmprof {

// A function with less of the program is never flagged.
inline constexpr double least_share = 0.01;

// A cost over one side's runs. Variances are those of the mean.
struct Summary {
  double mean = 0;
  double weight = 0;   // sampling variance for each unit
  double squares = 0;  // a lower bound of the sampling variance
  double burstiness = 0;
  double scatter = 0;  // the measured variance
  double runs = 0;
};

struct Pair {
  std::optional<FunctionId> old_function;
  std::optional<FunctionId> new_function;
  Summary before;
  Summary after;
  double share = 1;  // of the side on which it is larger

  // These two need a cost on both sides.
  [[nodiscard]] double log_ratio() const { return std::log(after.mean / before.mean); }
  [[nodiscard]] double log_ratio_variance() const {
    return before.weight / before.mean + after.weight / after.mean;
  }
};

[[nodiscard]] Pair pair_totals(const std::vector<RunCosts>& old_runs,
                               const std::vector<RunCosts>& new_runs);

// Those with a tenth of `least_share` or more. `matches` gives the new id of each old function.
[[nodiscard]] std::vector<Pair> pair_up(const std::vector<RunCosts>& old_runs,
                                        const std::vector<RunCosts>& new_runs,
                                        const std::vector<std::optional<FunctionId>>& matches,
                                        Cost SelfAndTotal::* part);

}  // namespace vmprof
