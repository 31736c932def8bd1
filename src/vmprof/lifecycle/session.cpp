#include "vmprof/lifecycle/session.hpp"

#include <algorithm>
#include <chrono>

#include "vmprof/native/native_channel.hpp"

namespace vmprof {
namespace {

constexpr std::int64_t flush_interval_ns = ns_per_second;

// Where time and allocations are both sampled, allocations get what time leaves, and at least this.
constexpr double least_memory_share = 0.25;

double time_budget_percent(const Options& options) {
  const bool is_shared = options.channels.alloc || options.channels.heap;
  return options.budget_percent * (is_shared ? 1 - least_memory_share : 1);
}

}  // namespace

Session::Session(Options options, const vmprof_vm& vm, const Clock& clock, Recorder& recorder,
                 MemoryChannels& memory, Messages& messages)
    : options_(std::move(options)),
      clock_(clock),
      recorder_(recorder),
      memory_(memory),
      messages_(messages),
      files_(options_, recorder, messages),
      sampler_(vm, clock, recorder, options_.channels.wall,
               Pacer(options_.rate_hz, time_budget_percent(options_),
                     static_cast<std::uint64_t>(clock.now_ns()))),
      next_flush_ns_(clock.now_ns() + flush_interval_ns) {
  const RecordingRules rules{
      .cpu = options_.channels.cpu,
      .wall = options_.channels.wall,
      .alloc = options_.channels.alloc,
      .heap = options_.channels.heap,
      .depth = static_cast<std::uint32_t>(options_.depth),
      .names = {options_.redact, options_.fold},
      .make_native = options_.channels.native ? make_native_channel : nullptr};
  recorder_.begin(rules);
  memory_.begin(rules);
  share_budget();
  recorder_.with_profile([&](Profile& profile) {
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    profile.run().start_unix_ns = now.count();
    profile.run().rate_asked_hz = samples_time() ? options_.rate_hz : 0;
  });
}

std::int64_t Session::active_ns() const {
  return earlier_active_ns_ + (resumed_at_ns_ ? clock_.now_ns() - *resumed_at_ns_ : 0);
}

void Session::share_budget() {
  const double budget = options_.budget_percent / 100;
  memory_.set_budget(std::max(budget - sampler_.share(), budget * least_memory_share));
}

bool Session::is_out_of_time() const {
  return options_.duration_ns > 0 && active_ns() >= options_.duration_ns;
}

void Session::resume() {
  if (!is_paused()) return;
  resumed_at_ns_ = clock_.now_ns();
  is_flushed_ = false;
  sampler_.resume();
  memory_.set_running(true);
}

void Session::pause() {
  if (is_paused()) return;
  memory_.set_running(false);
  sampler_.pause();
  earlier_active_ns_ = active_ns();
  resumed_at_ns_.reset();
}

std::optional<std::int64_t> Session::step() {
  if (is_paused()) {
    recorder_.collect();  // or the last samples would hold their cells for the whole pause
    if (is_flushed_ || !files_.has_streams()) return std::nullopt;
  } else if (samples_time() && clock_.now_ns() >= sampler_.next_round_ns()) {
    sampler_.run_round();
    share_budget();
  }
  if (clock_.now_ns() >= next_flush_ns_) {
    flush();
    is_flushed_ = is_paused();
    next_flush_ns_ = clock_.now_ns() + flush_interval_ns;
  }
  std::int64_t wait_ns = next_flush_ns_ - clock_.now_ns();
  if (!is_paused()) {
    if (samples_time()) wait_ns = std::min(wait_ns, sampler_.next_round_ns() - clock_.now_ns());
    if (options_.duration_ns > 0) wait_ns = std::min(wait_ns, options_.duration_ns - active_ns());
  }
  return std::max<std::int64_t>(0, wait_ns);
}

void Session::flush() {
  if (!files_.has_streams()) return;
  recorder_.collect();
  update_run_info();
  files_.flush();
}

void Session::update_run_info() {
  memory_.take_snapshot();
  const Sampler::Statistics& statistics = sampler_.statistics();
  recorder_.with_profile([&](Profile& profile) {
    profile.run().duration_ns = active_ns();
    profile.run().counters["sampling_cost_ns"] = statistics.cost_ns + memory_.cost_ns();
    if (const std::int64_t clamped = memory_.absurd_costs(); clamped > 0) {
      profile.run().counters["allocation_costs_clamped"] = clamped;
    }
    if (statistics.thinned_rounds > statistics.rounds / 20) {
      profile.run().notes.insert("sampling was thinned to stay within --trace-budget");
    }
  });
}

bool Session::finish() {
  pause();
  recorder_.collect();
  recorder_.give_up_unnamed();
  update_run_info();
  memory_.end();
  const bool is_complete = files_.finish();
  if (options_.report.enabled) messages_.print_report(options_);
  return is_complete;
}

}  // namespace vmprof
