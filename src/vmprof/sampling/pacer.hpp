// Chooses the sampler's intervals: random, and long enough to stay within the budget.
#pragma once

#include <cstdint>
#include <random>

namespace vmprof {

class Pacer {
 public:
  // A `budget_percent` of 0 never thins.
  Pacer(int rate_hz, double budget_percent, std::uint64_t seed);

  // What the last round took from the mutator that paid most, and from the sampler's own thread.
  void record_costs(std::int64_t mutator_ns, std::int64_t sampler_ns);

  // A round that seems to cost more was preempted or suspended.
  [[nodiscard]] double max_believable_cost_ns() const;

  [[nodiscard]] std::int64_t period_ns() const;
  [[nodiscard]] bool is_thinning() const { return period_ns() > asked_period_ns_; }
  // The fraction of a mutator's time that sampling takes.
  [[nodiscard]] double share() const { return mean_cost_ns_ / static_cast<double>(period_ns()); }
  // Uniform from half the period to one and a half, so that no loop stays in step with it.
  std::int64_t next_interval_ns();

 private:
  std::int64_t asked_period_ns_;
  double budget_;  // a fraction
  double mean_cost_ns_ = 0;
  std::minstd_rand random_;
};

}  // namespace vmprof
