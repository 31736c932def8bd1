#include "diff/run_set.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>

#include "input/pprof/pprof_decoder.hpp"
#include "input/pprof/pprof_reader.hpp"
#include "input/profile_files.hpp"
#include "input/profile_reader.hpp"
#include "selection/sample_types.hpp"
#include "vmprof/formats/negative_amounts.hpp"
#include "vmprof/io/terminal_text.hpp"
#include "vmprof/profile/error.hpp"
#include "vmprof/profile/translator.hpp"
#include "vmprof/report/function_costs.hpp"
#include "vmprof/report/own_code.hpp"

namespace vmprof {
namespace {

// Where a profile does not count its samples: our default rate, and Go's interval for memory.
double assumed_sample_weight(const Measure& measure) {
  constexpr double ns_per_sample = 1e6;
  constexpr double bytes_per_sample = 512 << 10;
  if (measure.type().unit == "bytes") return bytes_per_sample;
  const bool is_time =
      measure.type().unit == "nanoseconds" || measure.total() >= implausible_samples;
  return is_time ? ns_per_sample : 1;
}

// A sampler that is kept waiting gives one sample the time of several, so the mean weight
// understates the noise. Sites that were hit once show single weights.
class WeightEstimate {
 public:
  void add(double amount, double samples) {
    amount_ += amount;
    samples_ += samples;
    if (samples != 1) return;
    ++singles_;
    single_amount_ += amount;
    single_squares_ += amount * amount;
  }

  [[nodiscard]] double weight(double otherwise) const {
    constexpr int enough_singles = 20;
    if (samples_ <= 0) return otherwise;
    return std::max(amount_ / samples_,
                    singles_ < enough_singles ? 0 : single_squares_ / single_amount_);
  }

 private:
  double amount_ = 0;
  double samples_ = 0;
  std::int64_t singles_ = 0;
  double single_amount_ = 0;
  double single_squares_ = 0;
};

RunCosts tally_run(const Measure& measure, Profile& merged) {
  const Profile& profile = measure.profile();
  const std::size_t column = profile.find_sample_type(measure.type().name).value_or(0);
  const std::optional<Measure> counted = samples_behind(measure);
  const bool has_counts = counted && counted->type() != measure.type();
  const std::size_t count_column =
      has_counts ? profile.find_sample_type(counted->type().name).value_or(0) : 0;

  const OwnCode own(profile);
  RunCosts run;
  run.is_mostly_libraries = own.split(measure).is_mostly_libraries;
  WeightEstimate weights;
  std::vector<SelfAndTotal> costs(profile.functions().size());
  std::vector<std::uint32_t> last_site(costs.size(), UINT32_MAX);
  for (std::uint32_t id = 0; id < profile.samples().site_count(); ++id) {
    const std::span<const std::int64_t> values = profile.samples().values(SiteId{id});
    if (values[column] <= 0) continue;
    const auto amount = static_cast<double>(values[column]);
    const double samples =
        has_counts ? std::max(0.0, static_cast<double>(values[count_column])) : 0;
    const auto add = [&](Cost& cost) {
      cost.amount += amount;
      if (samples > 0) cost.squares += amount * amount / samples;
    };
    bool has_owner = false;
    const auto add_total = [&](FunctionId function) {
      if (own.is_own(function) && !std::exchange(has_owner, true))
        add(costs[index_of(function)].own);
      if (std::exchange(last_site[index_of(function)], id) != id)
        add(costs[index_of(function)].total);
    };
    const Callstack stack = profile.samples().stack_of(SiteId{id});
    add(costs[index_of(stack.leaf)].self);
    add_total(stack.leaf);
    // A collection is everybody's doing, and chance decides who sets it off.
    FunctionId callee = stack.leaf;
    for (const LocationId frame : stack.callers) {
      if (profile.function(callee).kind == FunctionKind::collector) break;
      callee = profile.location(frame).function;
      add_total(callee);
    }
    weights.add(amount, samples);
    run.total += amount;
  }
  run.sample_weight = weights.weight(assumed_sample_weight(measure));
  Translator translate(profile, merged);
  for (std::uint32_t id = 0; id < costs.size(); ++id) {
    costs[id].is_own = own.is_own(FunctionId{id});
    if (costs[id].total.amount > 0) run.functions[translate(FunctionId{id})] = costs[id];
  }
  return run;
}

// A machine's speed drifts from one second to the next, so a function that ran in few of them is
// less certain than its samples suggest. A streamed file's flushes show when each ran.
void measure_burstiness(const std::string& path, const std::string& sample_type, Profile& merged,
                        RunCosts& run) {
  constexpr std::size_t most_slices = 32;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return;
  const std::string bytes = read_inflated(path).bytes;
  if (!bytes.starts_with(opening_checkpoint)) return;

  PprofFlushDecoder decoder;
  std::vector<std::vector<FunctionCost>> costs_so_far;
  std::vector<std::int64_t> totals_so_far;
  WholeFlushes slice;
  for (std::string_view rest = bytes;; rest.remove_prefix(slice.bytes)) {
    slice = find_whole_flushes(rest, slice.checksum,
                               bytes.size() / most_slices + opening_checkpoint.size() + 1);
    if (slice.bytes == 0 || slice.bytes == bytes.size()) break;
    decoder.add(rest.substr(0, slice.bytes));
    const Measure measure = choose_measure(decoder.profile(), sample_type);
    costs_so_far.push_back(function_costs(measure));
    totals_so_far.push_back(measure.total());
  }
  if (costs_so_far.empty() || totals_so_far.back() <= 0) return;

  Translator translate(decoder.profile(), merged);
  for (const FunctionCost& whole : costs_so_far.back()) {
    const auto burstiness = [&](std::int64_t FunctionCost::* part) {
      const auto share = [](std::int64_t amount, std::int64_t of) {
        return static_cast<double>(amount) / static_cast<double>(of);
      };
      double sum = 0;
      double last_lead = 0;
      for (std::size_t i = 0; i < costs_so_far.size() && whole.*part > 0; ++i) {
        const std::size_t id = index_of(whole.function);
        const double lead =
            share(id < costs_so_far[i].size() ? costs_so_far[i][id].*part : 0, whole.*part) -
            share(totals_so_far[i], totals_so_far.back());
        sum += std::pow(lead - std::exchange(last_lead, lead), 2);
      }
      return sum;
    };
    const auto costs = run.functions.find(translate(whole.function));
    if (costs == run.functions.end()) continue;
    costs->second.self.burstiness = burstiness(&FunctionCost::self);
    costs->second.total.burstiness = burstiness(&FunctionCost::total);
    costs->second.own.burstiness = costs->second.total.burstiness;
  }
}

}  // namespace

RunSet::RunSet(const std::string& path, const ProfileRequest& request) {
  std::vector<std::pair<std::string, ProfileSum>> sums;
  const auto take = [&](const std::string& file, Profile profile) {
    const std::int64_t id = profile.run().rotation_id;
    const auto same = std::ranges::find(
        sums, id, [](const auto& entry) { return entry.second.profile().run().rotation_id; });
    if (id == 0 || same == sums.end()) {
      sums.emplace_back(file, std::move(profile));
    } else {
      same->first.clear();
      same->second.add(profile);
    }
  };
  read_each(expand_folders({&path, 1}), folded_unit(request.folded_unit), take);
  std::optional<ProfileSum> merged;
  for (auto& [file, sum] : sums) {
    Run& run = runs_.emplace_back(Run{file, file.empty() ? path : file, std::move(sum).take()});
    request.mark_own_code(run.profile);
    if (request.selection != Selection()) {
      Profile selected = select(run.profile, request.selection);
      if (selected.samples().site_count() == 0)
        why_empty_ = explain_empty(run.profile, request.selection);
      run.profile = std::move(selected);
    }
    merge_into(merged, run.name, run.profile);
  }
  merged_ = std::move(merged).value().take();
  if (merged_.samples().site_count() > 0) why_empty_.clear();
}

bool RunSet::has_in_every_run(const SampleType& type) const {
  return std::ranges::all_of(runs_, [&](const Run& run) {
    return std::ranges::count(run.profile.sample_types(), type) > 0;
  });
}

std::vector<RunCosts> RunSet::costs(const std::string& sample_type) {
  std::vector<RunCosts> costs;
  for (const Run& run : runs_) {
    const std::optional<Measure> measure = Measure::find(run.profile, sample_type);
    if (!measure)
      throw Error(printable(run.name + " has no " + sample_type) + ", unlike the other runs");
    if (const std::string amounts = describe_negative_amounts(*measure); !amounts.empty()) {
      merged_.run().notes.insert("Amounts below zero are not compared: " + amounts + ".");
    }
    costs.push_back(tally_run(*measure, merged_));
    if (!is_snapshot(measure->type()))
      measure_burstiness(run.path, sample_type, merged_, costs.back());
  }
  return costs;
}

}  // namespace vmprof
