#include "diff/cost_pairs.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "diff/statistics.hpp"

namespace vmprof {
namespace {

// With `by_share`, a run that was slow throughout adds no scatter.
template <typename CostOf>
Summary summarize_runs(const std::vector<RunCosts>& runs, bool by_share, CostOf cost_of) {
  Summary sum{.runs = static_cast<double>(runs.size())};
  double mean_total = 0;
  for (const RunCosts& run : runs) {
    const Cost cost = cost_of(run);
    sum.mean += cost.amount / sum.runs;
    sum.weight += run.sample_weight / square(sum.runs);
    sum.squares += cost.squares / square(sum.runs);
    sum.burstiness += cost.burstiness / square(sum.runs);
    mean_total += run.total / sum.runs;
  }
  for (const RunCosts& run : runs) {
    const double scale = by_share && run.total > 0 ? mean_total / run.total : 1;
    sum.scatter +=
        square(cost_of(run).amount * scale - sum.mean) / (sum.runs * std::max(1.0, sum.runs - 1));
  }
  return sum;
}

}  // namespace

Pair pair_totals(const std::vector<RunCosts>& old_runs, const std::vector<RunCosts>& new_runs) {
  const auto total_of = [](const RunCosts& run) { return Cost{.amount = run.total}; };
  return {.old_function = {},
          .new_function = {},
          .before = summarize_runs(old_runs, false, total_of),
          .after = summarize_runs(new_runs, false, total_of)};
}

std::vector<Pair> pair_up(const std::vector<RunCosts>& old_runs,
                          const std::vector<RunCosts>& new_runs,
                          const std::vector<std::optional<FunctionId>>& matches,
                          Cost SelfAndTotal::* part) {
  using Ids = std::pair<std::optional<FunctionId>, std::optional<FunctionId>>;
  std::map<FunctionId, FunctionId> origins;
  for (std::uint32_t id = 0; id < matches.size(); ++id) {
    if (const auto match = matches[id]) origins[*match] = FunctionId{id};
  }
  std::set<Ids> functions;
  for (const RunCosts& run : old_runs) {
    for (const auto& [id, costs] : run.functions) functions.emplace(id, matches[index_of(id)]);
  }
  for (const RunCosts& run : new_runs) {
    for (const auto& [id, costs] : run.functions) {
      functions.emplace(origins.contains(id) ? std::optional(origins[id]) : std::nullopt, id);
    }
  }
  const auto summary = [&](const std::vector<RunCosts>& runs, std::optional<FunctionId> id) {
    return summarize_runs(runs, true, [&](const RunCosts& run) {
      const auto costs = id ? run.functions.find(*id) : run.functions.end();
      return costs == run.functions.end() ? Cost() : costs->second.*part;
    });
  };
  const Pair whole = pair_totals(old_runs, new_runs);
  std::vector<Pair> pairs;
  for (const auto& [old_id, new_id] : functions) {
    Pair pair{old_id, new_id, summary(old_runs, old_id), summary(new_runs, new_id)};
    pair.share = std::max(pair.before.mean / std::max(whole.before.mean, 1.0),
                          pair.after.mean / std::max(whole.after.mean, 1.0));
    if (pair.share >= least_share / 10) pairs.push_back(pair);
  }
  return pairs;
}

}  // namespace vmprof
