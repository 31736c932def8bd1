#include "vmprof/sampling/pacer.hpp"

#include <algorithm>

#include "vmprof/runtime/clock.hpp"

namespace vmprof {
namespace {

constexpr double smoothing_rounds = 32;
// The sampler usually has a processor to itself, so its own time weighs less.
constexpr double sampler_time_weight = 0.1;
// This lets a real rise through within a few dozen rounds.
constexpr double max_cost_growth = 8;
constexpr std::int64_t longest_period_ns = ns_per_second;

}  // namespace

Pacer::Pacer(int rate_hz, double budget_percent, std::uint64_t seed)
    : asked_period_ns_(ns_per_second / rate_hz), budget_(budget_percent / 100), random_(seed) {}

void Pacer::record_costs(std::int64_t mutator_ns, std::int64_t sampler_ns) {
  // Naming new functions makes a few rounds long, and thinning would not spare that work.
  const double usual_ns = std::min(static_cast<double>(sampler_ns), 2 * max_believable_cost_ns());
  const double cost_ns = std::max(static_cast<double>(mutator_ns), sampler_time_weight * usual_ns);
  mean_cost_ns_ +=
      (std::clamp(cost_ns, 0.0, max_believable_cost_ns()) - mean_cost_ns_) / smoothing_rounds;
}

double Pacer::max_believable_cost_ns() const {
  constexpr double cheap_ns = 5000;
  return max_cost_growth *
         std::max({mean_cost_ns_, budget_ * static_cast<double>(asked_period_ns_) / 4, cheap_ns});
}

std::int64_t Pacer::period_ns() const {
  if (budget_ == 0) return asked_period_ns_;
  const double affordable_ns = std::min(mean_cost_ns_ / budget_, double{longest_period_ns});
  return std::max(asked_period_ns_, static_cast<std::int64_t>(affordable_ns));
}

std::int64_t Pacer::next_interval_ns() {
  const std::int64_t period = period_ns();
  return std::uniform_int_distribution<std::int64_t>(period / 2, period + period / 2)(random_);
}

}  // namespace vmprof
