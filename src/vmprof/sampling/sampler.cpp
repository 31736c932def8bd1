#include "vmprof/sampling/sampler.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "vmprof/runtime/lack_of_memory.hpp"
#include "vmprof/system/guarded.hpp"

namespace vmprof {

namespace {

constexpr std::int64_t thread_check_interval_ns = ns_per_second / 10;
// A round that is later than this was kept waiting by something other than its own interrupt.
constexpr std::int64_t longest_interruption_ns = 30'000;
// While rounds only count time, each stands for this many. A ring holds the samples of that long.
constexpr int periods_of_counting_round = 4;

}  // namespace

Sampler::Sampler(const vmprof_vm& vm, const Clock& clock, SampleStore& store, Rules rules,
                 Pacer pacer)
    : vm_(vm),
      clock_(clock),
      store_(store),
      news_(store.news()),
      usual_rules_(rules),
      pacer_(pacer),
      next_round_ns_(pacer_.next_interval_ns()) {}

void Sampler::move_to(Watched& watched, std::vector<Watched*>* list) noexcept {
  if (watched.list != nullptr) {
    Watched* last = watched.list->back();
    last->place = watched.place;
    (*watched.list)[watched.place] = last;
    watched.list->pop_back();
  }
  watched.list = list;
  if (list == nullptr) return;
  watched.place = list->size();
  list->push_back(&watched);
}

// On a pause, replaces each clock reading with the time elapsed since it. On a resume, does the
// reverse, so that the interval continues where it stopped. Windows far shorter than an interval
// are thus sampled too.
void Sampler::turn_clocks(Watched& watched) const {
  watched.wall_ns = clock_.now_ns() - watched.wall_ns;
  watched.cpu_ns = clock_.cpu_ns(watched.mutator->thread()) - watched.cpu_ns;
  watched.was_requested = false;
  watched.idle_rounds = 0;
}

// A new mutator carries on the interval that an earlier one left unfinished. Otherwise threads that
// last about as long as an interval would lose most of their time.
void Sampler::add(Mutator& mutator) {
  for (std::vector<Watched*>* list : {&active_, &resting_})
    list->reserve(std::bit_ceil(watched_.size() + 1));
  Watched& watched = watched_[&mutator];
  watched.mutator = &mutator;
  if (!departed_.empty()) {
    static_cast<Books&>(watched) = departed_.back();
    departed_.pop_back();
  }
  const bool ends_sleep = !is_paused_ && is_idle() && clock_.now_ns() > next_round_ns_;
  move_to(watched, &active_);
  if (is_paused_) return;
  turn_clocks(watched);
  if (ends_sleep) next_round_ns_ = clock_.now_ns() + pacer_.rest_of_an_interval_ns();
  news_.wake_sampler();
}

void Sampler::withdraw(Watched& watched) {
  Mutator& mutator = *watched.mutator;
  watched.builtins.stop_pulses();
  if (vm_.withdraw != nullptr) vm_.withdraw(vm_.context, mutator.context());
  if (!guarded([&] { watched.running.carry(store_.close(mutator)); })) note_lack_of_memory();
}

// A busy machine, or the one beneath a virtual one, can stop the sampler for a tenth of a second.
void Sampler::count_if_late(std::int64_t unseen_ns) {
  constexpr std::int64_t usual_periods = 4;
  constexpr std::int64_t usual_ns = 8'000'000;
  if (unseen_ns > std::max(usual_ns, usual_periods * pacer_.period_ns())) {
    statistics_.late_ns += unseen_ns;
  }
}

// A thread ends with a little time that no sample has borne. If the sampler was starved, it may be
// a lot, and is counted as lost. The clocks must have been turned.
void Sampler::write_off(Watched& watched) {
  constexpr std::int64_t little_periods = 16;
  constexpr std::int64_t little_ns = 20'000'000;
  if (!rules_.samples_running) return;
  if (watched.cpu_ns < 0 || watched.state == VMPROF_STATE_ENDED)
    watched.cpu_ns = watched.wall_ns = 0;
  const std::int64_t cpu_ns =
      std::max<std::int64_t>(0, watched.running.balance_ns() + watched.cpu_ns);
  const std::int64_t waited_ns =
      !rules_.samples_waiting ? 0
                              : std::max<std::int64_t>(0, watched.waiting.balance_ns() +
                                                              watched.wall_ns - watched.cpu_ns);
  count_if_late(watched.cpu_ns);
  if (cpu_ns + waited_ns <= std::max(little_ns, little_periods * pacer_.period_ns())) return;
  const bool is_blocked =
      watched.state > VMPROF_STATE_RUNNABLE && watched.state != VMPROF_STATE_ENDED;
  Weight weight{.cpu_ns = cpu_ns, .rounds = (cpu_ns + waited_ns) / pacer_.period_ns()};
  weight.wall_ns[VMPROF_STATE_RUNNING] = cpu_ns;
  weight.wall_ns[is_blocked ? watched.state : VMPROF_STATE_RUNNABLE] = waited_ns;
  store_.lose(*watched.mutator, "sampler late", weight);
  static_cast<Books&>(watched) = {};
}

void Sampler::remove(Mutator& mutator) {
  if (!watched_.contains(&mutator)) return;  // its thread was left behind by a fork
  mutator.settle_rest();
  take_woken();
  auto node = watched_.extract(&mutator);
  Watched& leaving = node.mapped();
  move_to(leaving, nullptr);
  if (!is_paused_) turn_clocks(leaving);
  withdraw(leaving);
  write_off(leaving);
  departed_.push_back(leaving);
}

void Sampler::resume() {
  if (!std::exchange(is_paused_, false)) return;
  for (auto& [mutator, watched] : watched_) {
    turn_clocks(watched);
    move_to(watched, &active_);
  }
  next_round_ns_ += clock_.now_ns();
}

void Sampler::pause() {
  if (std::exchange(is_paused_, true)) return;
  for (Watched* watched : resting_) watched->mutator->settle_rest();
  take_woken();
  next_round_ns_ = std::max<std::int64_t>(0, next_round_ns_ - clock_.now_ns());
  for (auto& [mutator, watched] : watched_) {
    turn_clocks(watched);
    withdraw(watched);
  }
}

void Sampler::finish() {
  for (auto& [mutator, watched] : watched_) write_off(watched);
}

// The CPU clock, not the count of samples, divides wall time into running and waiting: a sampler
// that shares a processor with the thread tends to run just after that blocks.
Weight Sampler::weigh(Watched& watched, std::int64_t interval_ns, std::int64_t used_ns,
                      bool was_blocked) const {
  const std::int64_t period_ns = pacer_.period_ns();
  const std::int64_t waited_ns = interval_ns - used_ns;
  // The sample stands for a whole interval, though the thread rested through a part of it.
  const std::int64_t drawn_ns =
      watched.has_just_woken ? std::max(interval_ns, period_ns) : interval_ns;
  Weight weight{.rounds = 1};
  if (watched.state == VMPROF_STATE_RUNNING) {
    weight.cpu_ns = watched.running.charge(used_ns, drawn_ns, period_ns);
    weight.wall_ns[VMPROF_STATE_RUNNING] = weight.cpu_ns;
    // Unless it has just woken, what is left of the interval was spent waiting for a processor.
    const std::int64_t displaced_ns =
        was_blocked
            ? 0
            : std::clamp<std::int64_t>(interval_ns - weight.cpu_ns, 0,
                                       std::clamp<std::int64_t>(waited_ns, 0, 8 * period_ns));
    watched.waiting.carry(waited_ns - displaced_ns);
    weight.wall_ns[VMPROF_STATE_RUNNABLE] = displaced_ns + std::exchange(watched.held_up_ns, 0) +
                                            watched.waiting.take_excess(period_ns);
  } else {
    watched.running.carry(used_ns);
    weight.wall_ns[watched.state] = watched.waiting.charge(waited_ns, drawn_ns, period_ns);
  }
  return weight;
}

void Sampler::sample(Watched& watched, std::int64_t sampler_ns) {
  Mutator& mutator = *watched.mutator;
  const ThreadHandle& thread = mutator.thread();
  const std::int64_t now_ns = clock_.now_ns();
  const std::int64_t cpu_ns = clock_.cpu_ns(thread);
  if (cpu_ns < 0) {  // the thread ended without detaching
    watched.builtins.stop_pulses();
    return move_to(watched, nullptr);
  }
  const std::int64_t interval_ns =
      std::max<std::int64_t>(0, now_ns - std::exchange(watched.wall_ns, now_ns));
  const std::int64_t used_ns = cpu_ns - std::exchange(watched.cpu_ns, cpu_ns);
  const bool was_blocked = watched.state > VMPROF_STATE_RUNNABLE;
  const bool was_displaced =
      watched.state == VMPROF_STATE_RUNNING && watched.observer.is_displaced();
  statistics_.program_cpu_ns += used_ns;
  watched.idle_rounds = used_ns == 0 ? watched.idle_rounds + 1 : 0;
  has_any_run_ |= used_ns != 0;
  if (mutator.has_own_timer() && !rules_.samples_waiting)
    return count_for_own_timer(watched, used_ns);
  needs_full_rate_ = true;
  if (used_ns != 0) {
    watch_claim(watched, used_ns);
    count_if_late(rules_.samples_waiting ? interval_ns : used_ns);
    watched.state =
        watched.observer.observe(clock_, thread, {interval_ns, used_ns, cpu_ns, sampler_ns});
    watched.was_seen_blocked = watched.state > VMPROF_STATE_RUNNABLE;
    is_in_the_way_ |= watched.state == VMPROF_STATE_RUNNING && watched.observer.is_displaced();
  } else if (!rules_.samples_waiting) {
    watched.state = VMPROF_STATE_SLEEPING;  // unused, so not worth finding out
  } else if (!was_blocked || !watched.was_requested) {
    watched.state = ThreadObserver::observe_idle(clock_, thread, cpu_ns);
  }
  if (vm_.thread_state != nullptr) {
    const auto told = vm_.thread_state(vm_.context, mutator.context(), watched.state);
    if (told <= VMPROF_STATE_UNKNOWN) watched.state = told;
    if (watched.state == VMPROF_STATE_ENDED) return;
  }

  statistics_.has_unknown_states |= watched.state == VMPROF_STATE_UNKNOWN;
  // Time for which running code was surely kept off its processor must not be spread over waits.
  const std::int64_t missed_ns = std::max<std::int64_t>(0, interval_ns - used_ns);
  const bool has_only_run =
      watched.state == VMPROF_STATE_RUNNING && used_ns != 0 && !watched.observer.may_have_slept();
  const std::int64_t held_up_ns = has_only_run    ? missed_ns
                                  : was_displaced ? std::min(sampler_ns, missed_ns)
                                                  : 0;
  watched.held_up_ns += held_up_ns;
  const Weight weight = weigh(watched, interval_ns - held_up_ns, used_ns, was_blocked);
  const bool has_just_woken = std::exchange(watched.has_just_woken, false);
  if (watched.state == VMPROF_STATE_RUNNING || rules_.samples_waiting) {
    // A thread that has not run since its last sample is still where that sample found it.
    const bool is_unmoved =
        used_ns == 0 ? watched.was_requested : watched.builtins.is_unmoved(mutator);
    if (mutator.take_is_outdated() || !is_unmoved || !mutator.is_sampled() ||
        !store_.repeat(mutator, weight, now_ns)) {
      ask(watched, weight);
    } else if (used_ns != 0) {
      nudge(watched);  // If the VM has forgotten to end that builtin, its next safepoint tells.
    }
  } else if (has_just_woken && vmprof_poll(&mutator) != 0) {
    prod(watched);  // the end of its rest has opened a request that the VM has not heard of
  }
}

// The VM's timer places the time, so where this round finds the thread makes no difference.
void Sampler::count_for_own_timer(Watched& watched, std::int64_t used_ns) {
  watched.has_just_woken = false;
  watched.was_seen_blocked = false;
  watched.state = used_ns != 0 ? VMPROF_STATE_RUNNING : VMPROF_STATE_SLEEPING;
  if (vm_.thread_state != nullptr)
    vm_.thread_state(vm_.context, watched.mutator->context(), watched.state);
  Weight weight{.cpu_ns = watched.running.take_all(used_ns), .rounds = 1};
  weight.wall_ns[VMPROF_STATE_RUNNING] = weight.cpu_ns;
  if (weight.cpu_ns > 0) ask(watched, weight);
}

void Sampler::ask(Watched& watched, const Weight& weight) {
  Mutator& mutator = *watched.mutator;
  watched.was_requested = true;
  if (vm_.walk == nullptr && vm_.issue_ticket == nullptr) {
    mutator.request(weight);
  } else {
    watched.builtins.request(vm_, mutator, weight, watched.state, rules_.wants_native_leaves);
    statistics_.lacks_pulses |= watched.builtins.lacks_pulses();
  }
  prod(watched);
}

void Sampler::prod(Watched& watched) {
  if (vm_.request == nullptr) return;
  Mutator& mutator = *watched.mutator;
  const std::uint32_t claims_before = mutator.own_claims();
  vm_.request(vm_.context, mutator.context(), watched.state);
  if (watched.state != VMPROF_STATE_RUNNING) return;
  ++news_.prods;
  if (mutator.own_claims() != claims_before) ++news_.prods_overtaken;
}

void Sampler::nudge(Watched& watched) {
  watched.mutator->nudge();
  if (vm_.request != nullptr) vm_.request(vm_.context, watched.mutator->context(), watched.state);
}

void Sampler::set_looks_at_all(bool looks_at_all) {
  rules_ = usual_rules_;
  if (!looks_at_all) return;
  rules_.samples_waiting = true;
  rules_.allows_rest = false;
  for (Watched* watched : resting_) watched->mutator->settle_rest();
  take_woken();
  for (Watched* watched : active_) watched->was_requested = false;
}

vmprof_thread_state Sampler::state_of(Mutator& mutator) const {
  const auto found = watched_.find(&mutator);
  const bool has_ended = found == watched_.end() || found->second.list == nullptr;
  return has_ended ? VMPROF_STATE_ENDED : found->second.state;
}

void Sampler::nudge_all() {
  for (auto& [mutator, watched] : watched_) nudge(watched);
}

// No walk takes this long, so the VM has left the claim behind.
void Sampler::watch_claim(Watched& watched, std::int64_t used_ns) {
  constexpr std::int64_t most_rounds = 10;
  constexpr std::int64_t most_cpu_ns = 50'000'000;
  auto& claim = watched.claim;
  const std::uint32_t number = watched.mutator->open_own_claim();
  if (number == 0 || number != claim.number) {
    claim = {.number = number};
    return;
  }
  claim.cpu_ns += used_ns;
  if (++claim.rounds < most_rounds || claim.cpu_ns < most_cpu_ns) return;
  store_.lose(*watched.mutator, uncommitted_loss, watched.mutator->forsake_claim());
}

void Sampler::step_aside(std::int64_t now_ns) {
  // On a full machine, the scheduler may put the sampler straight back.
  constexpr std::int64_t interval_ns = 10'000'000;
  if (now_ns < next_move_ns_) return;
  next_move_ns_ = now_ns + (clock_.leave_processor() ? interval_ns : ns_per_second / 2);
}

void Sampler::run_round(std::int64_t now_ns) {
  const std::int64_t own_cpu_ns = clock_.sampler_cpu_ns();
  const std::int64_t sampler_ns = own_cpu_ns - std::exchange(own_cpu_ns_, own_cpu_ns);
  if (vm_.each_round != nullptr) vm_.each_round(vm_.context);
  has_any_run_ = false;
  is_in_the_way_ = false;
  needs_full_rate_ = false;
  // Backwards, since one that leaves the list is replaced by the last.
  for (std::size_t i = active_.size(); i-- > 0;) sample(*active_[i], sampler_ns);
  for (std::size_t i = active_.size(); rules_.allows_rest && i-- > 0;) {
    consider_rest(*active_[i], !has_any_run_);
  }
  if (is_in_the_way_) {
    statistics_.interruption_ns += std::min(now_ns - next_round_ns_, longest_interruption_ns);
    step_aside(now_ns);
  }

  const int periods = needs_full_rate_ || is_idle() ? 1 : periods_of_counting_round;
  statistics_.rounds += periods;
  pacer_.count_rounds(periods);
  if (pacer_.is_thinning()) {
    statistics_.thinned_rounds += periods;
    statistics_.thinned_ns += periods * pacer_.period_ns();
  }
  // Counting from the last deadline keeps the rate. The floor stops a burst after a stall, and
  // leaves the mutators time to run however long a round takes.
  const std::int64_t interval_ns = periods * pacer_.next_interval_ns();
  next_round_ns_ = std::max(next_round_ns_ + interval_ns, clock_.now_ns() + interval_ns / 4);
}

std::int64_t Sampler::step(std::int64_t now_ns) {
  if (now_ns >= next_check_ns_) {
    next_check_ns_ = now_ns + thread_check_interval_ns;
    if (is_idle() && vm_.each_round != nullptr) vm_.each_round(vm_.context);
    check_some_rests();
  }
  if (!news_.woken.is_empty()) take_woken();
  if (!is_idle() && now_ns >= next_round_ns_) run_round(now_ns);
  if (!is_idle()) return next_round_ns_;
  news_.is_sampler_asleep = true;
  return news_.woken.is_empty() ? next_check_ns_ : now_ns;
}

}  // namespace vmprof
