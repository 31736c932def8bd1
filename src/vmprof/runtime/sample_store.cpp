#include "vmprof/runtime/sample_store.hpp"

#include <unistd.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "vmprof/profile/error.hpp"
#include "vmprof/runtime/lack_of_memory.hpp"
#include "vmprof/system/guarded.hpp"
#include "vmprof/threads/abandon.hpp"

namespace vmprof {
namespace {

constexpr std::string_view dropped_c_stacks_note =
    "Samples waited long for the VM to name them, as in one long builtin, so some kept only their "
    "innermost native frame. A lower --trace-rate makes room for more time.";

ThreadName thread_name_of(const Mutator& mutator) { return {mutator.name(), mutator.thread().tid}; }

}  // namespace

SampleStore::Stall::~Stall() {
  constexpr std::int64_t suspended_ns = ns_per_second / 20;
  if (!is_own_thread()) news_.stall_ns += std::min(monotonic_ns() - began_ns_, suspended_ns);
}

SampleStore::SampleStore(const vmprof_vm& vm, std::shared_ptr<Host> host, LabelSets& label_sets)
    : vm_(vm), label_sets_(label_sets), sources_(std::move(host)) {}

void SampleStore::begin(const RecordingRules& rules) {
  const std::scoped_lock lock(mutex_.without_spinning());
  if (aggregator_) captures_.copy_out(aggregator_->profile());
  // Should this fail halfway, no profile is left that the new rules would not fit.
  aggregator_.reset();
  clear_pending();
  unwinding_.clear();
  lost_to_memory_ = {};
  owes_marking_ = false;
  ticketed_words_ = 0;
  with_cached_frames_.clear();
  for (auto& [mutator, track] : tracks_) {
    mutator->prepare(rules.depth, rules.native != nullptr);
    *track = {{thread_name_of(*mutator)}};
  }
  rules_ = rules;
  scratch_.emplace(rules.depth);
  sources_.restart();
  if (rules.native != nullptr) rules.native->forget_names();
  aggregator_ = std::make_shared<Aggregator>(vm_, sources_, label_sets_, captures_, rules);
}

std::shared_ptr<Aggregator> SampleStore::rotate(const CarryOver& carry_over) {
  const std::scoped_lock lock(mutex_.without_spinning());
  captures_.copy_out(aggregator_->profile());
  auto next = std::make_shared<Aggregator>(vm_, sources_, label_sets_, captures_, rules_);
  Translator translate(aggregator_->profile(), next->profile());

  // A track outlives its mutator while a sample of it waits.
  std::unordered_map<NamingHistory*, NamingHistory> histories;
  const auto copy = [&](NamingHistory& history) {
    if (!histories.contains(&history)) histories.emplace(&history, history.translated(translate));
  };
  for (const auto& [mutator, track] : tracks_) copy(*track);
  for (const Pending& pending : pending_) copy(*pending.track);
  std::vector<std::pair<NamedStack*, NamedStack>> stacks;
  for (UnwindingQueue::Entry& entry : unwinding_.entries()) {
    copy(*entry.history);
    stacks.emplace_back(&entry.stack, entry.stack.translated(translate));
  }

  for (const Commit& commit : carry_over(translate, *next)) commit();
  for (auto& [history, translated] : histories) *history = std::move(translated);
  for (auto& [stack, translated] : stacks) *stack = std::move(translated);
  if (rules_.native != nullptr) rules_.native->forget_names();
  next->take_observers(*aggregator_);
  return std::exchange(aggregator_, std::move(next));
}

std::shared_ptr<const Profile> SampleStore::snapshot() {
  std::shared_ptr<const Profile> copy;
  with_profile([&](const Profile& profile) { copy = std::make_shared<Profile>(profile); });
  return copy;
}

void SampleStore::add_observer(SampleObserver& observer) {
  with_aggregator([&](Aggregator& aggregator) { aggregator.add_observer(observer); });
}

void SampleStore::with_profile(const std::function<void(Profile&)>& use) {
  with_aggregator([&](Aggregator& aggregator) { use(aggregator.profile()); });
}

void SampleStore::with_aggregator(const std::function<void(Aggregator&)>& use) {
  const std::scoped_lock lock(mutex_.without_spinning());
  if (!aggregator_) throw Error("there is no profile yet: start one first");
  use(*aggregator_);
}

void SampleStore::with_captures(const std::function<void(Captures&, Aggregator*)>& use) {
  const std::scoped_lock lock(mutex_);
  use(captures_, aggregator_.get());
}

void SampleStore::note(const std::string& text) {
  const std::scoped_lock lock(mutex_.without_spinning());
  if (aggregator_) aggregator_->profile().run().notes.insert(text);
}

void SampleStore::add(Mutator& mutator) {
  const std::scoped_lock lock(mutex_.without_spinning());
  mutator.report_to(news_);
  if (aggregator_) mutator.prepare(rules_.depth, rules_.native != nullptr);
  tracks_.emplace(&mutator, std::make_shared<Track>(Track{{thread_name_of(mutator)}}));
}

std::int64_t SampleStore::close(Mutator& mutator) {
  Weight unanswered = mutator.close();
  std::int64_t unsettled_ns = 0;
  if (unanswered.rounds == 0 || unanswered.cpu_ns < 0) {
    unsettled_ns = std::exchange(unanswered.cpu_ns, 0);
    unanswered.wall_ns[VMPROF_STATE_RUNNING] = 0;
  }
  const std::scoped_lock lock(mutex_.without_spinning());
  if (!aggregator_) return 0;
  const std::shared_ptr<Track>& track = tracks_.at(&mutator);
  drain(mutator, track);
  unanswered += drop_ticketed(*track);
  aggregator_->add_lost(mutator.is_held() ? uncommitted_loss : unanswered_loss,
                        thread_name_of(mutator), unanswered, mutator.clock().now_ns());
  return unsettled_ns;
}

void SampleStore::lose(Mutator& mutator, const std::string& reason, const Weight& weight) {
  with_aggregator([&](Aggregator& aggregator) {
    aggregator.add_lost(reason, thread_name_of(mutator), weight, mutator.clock().now_ns());
  });
}

void SampleStore::remove(Mutator& mutator) {
  for (int open = mutator.open_collections(); open > 0; --open) end_collection(&mutator);
  const std::scoped_lock lock(mutex_.without_spinning());
  drain_all();  // which takes it off the list
  with_cached_frames_.erase(&mutator);
  tracks_.erase(&mutator);
}

void SampleStore::lose_to_memory(const Weight& weight) noexcept {
  if (weight.rounds == 0) return;
  lost_to_memory_ += weight;
  note_lack_of_memory();
}

// The ring must end up empty come what may, since a sample left there would not be marked.
void SampleStore::drain(Mutator& mutator, const std::shared_ptr<Track>& track) noexcept {
  if (const std::int64_t overflows = mutator.take_overflows(); overflows > 0) {
    guarded([&] { aggregator_->profile().run().lost_samples["ring full"] += overflows; });
  }
  for (RawSample sample; mutator.pop(sample); sample = {}) {
    if (const RestedWait& rested = sample.header.rested; rested.ns > 0) {
      const std::int64_t end_ns = sample.header.time_ns - sample.header.weight.cpu_ns;
      bool is_counted = false;
      guarded([&] { is_counted = extend_last(track, rested.weight(), end_ns); });
      if (!is_counted) sample.header.weight += rested.weight();
    }
    const Weight weight = sample.header.weight;
    const bool is_held =
        sample.is_whole() && guarded([&] {
          if (sample.header.ticket != 0) return hold_ticketed(*track, std::move(sample));
          sample.has_used_cache = BuiltinFrameCache::is_used_by(sample.frames);
          if (sample.has_used_cache) {
            with_cached_frames_.insert(&mutator);
            const bool is_hit = track->beneath_builtin.resolve(sample.frames, *scratch_) == true;
            aggregator_->count(is_hit ? native_cache_hits_counter : native_cache_misses_counter);
          }
          hold({std::move(sample), track});
        });
    if (is_held) continue;
    track->is_last_lost = true;
    lose_to_memory(weight);
  }
}

void SampleStore::limit_words(RawSample& sample) {
  if (pending_words_ + ticketed_words_ + sample.native_words.size() <= max_pending_words) return;
  aggregator_->profile().run().notes.emplace(dropped_c_stacks_note);
  sample.native_words = std::vector<std::uintptr_t>();
  sample.header.native.word_count = 0;
}

void SampleStore::hold(Pending pending) {
  RawSample& sample = pending.sample;
  const bool is_full = pending_frames_ >= max_pending_frames;
  if (!pending.use) pending.track->is_last_lost = is_full;
  if (is_full) {
    aggregator_->add_lost(unnamed_loss, pending.track->thread, sample.header.weight,
                          sample.header.time_ns);
    return;
  }
  limit_words(sample);
  pending_frames_ += sample.frames.size() + 1;
  pending_words_ += sample.native_words.size();
  if (!pending.use) pending.track->last_pending = pending_.size();
  pending_.push_back(std::move(pending));
}

void SampleStore::submit(Mutator& mutator, RawSample sample, Use use) {
  const std::scoped_lock lock(mutex_.without_spinning());
  if (!aggregator_) return;
  scratch_->clear();
  scratch_->push(sample.frames);
  const std::span<const vmprof_frame> kept = scratch_->finish();
  sample.frames.assign(kept.begin(), kept.end());
  hold({std::move(sample), tracks_.at(&mutator), std::move(use)});
  name_or_remind();
}

void SampleStore::drain_all() noexcept {
  news_->with_samples.take_all([&](Mutator& mutator) {
    // A holder that stalled may commit after its mutator has been detached.
    const auto track = tracks_.find(&mutator);
    if (aggregator_ && track != tracks_.end()) drain(mutator, track->second);
  });
}

void SampleStore::name(Pending& pending) {
  Track& track = *pending.track;
  const SampleHeader& header = pending.sample.header;
  if (pending.use) {
    NamedStack stack;
    aggregator_->name(pending.sample, track.thread, stack);
    pending.use(*aggregator_, std::move(stack));
  } else if (rules_.native == nullptr) {
    aggregator_->name(pending.sample, track.thread, track.last);
    aggregator_->add_time(track.last, track.thread.tid, header.weight, header.time_ns,
                          header.count);
  } else {
    UnwindingQueue::Entry entry{pending.track, header, pending.sample.has_used_cache};
    entry.shape = aggregator_->name(pending.sample, track.thread, entry.stack);
    if (header.native.is_present && header.native.source != VMPROF_MACHINE_UNCHANGED) {
      entry.unwinding = rules_.native->submit(pending.sample);
    }
    unwinding_.push(std::move(entry));
  }
}

void SampleStore::name_or_lose(Pending& pending) noexcept {
  naming_thread_.store(pthread_self(), std::memory_order_relaxed);
  const bool is_named = guarded([&] { name(pending); });
  naming_thread_.store(0, std::memory_order_relaxed);
  if (is_named) return;
  if (!pending.use) pending.track->last.locations.clear();
  lose_to_memory(pending.sample.header.weight);
}

bool SampleStore::is_called_by_naming() {
  if (naming_thread_.load(std::memory_order_relaxed) != pthread_self()) return false;
  news_->mistakes.note(Mistake::naming_uses_vm);
  return true;
}

void SampleStore::name_pending() noexcept {
  if (collections_ > 0) return;
  for (Pending& pending : pending_) name_or_lose(pending);
  clear_pending();
  named_at_ns_ = monotonic_ns();
  news_->is_naming_due.store(false, std::memory_order_relaxed);
  aggregator_->source_lines().end_batch();
}

void SampleStore::clear_pending() noexcept {
  pending_.clear();
  pending_frames_ = pending_words_ = pending_marked_ = 0;
}

void SampleStore::name_or_remind() {
  if (vm_.names_on_request == 0) return name_pending();
  // Far from the limits, since the VM may be slow to answer, and one C stack is many words.
  constexpr std::size_t many_frames = max_pending_frames / 4;
  constexpr std::size_t many_words = max_pending_words / 32;
  const bool is_filling = pending_frames_ > many_frames || pending_words_ > many_words;
  const bool is_time = monotonic_ns() - named_at_ns_ >= rules_.naming_interval_ns;
  if (pending_.empty() || !(is_filling || is_time)) return;
  news_->is_naming_due.store(true, std::memory_order_relaxed);
  if (vm_.naming_due != nullptr) vm_.naming_due(vm_.context);
}

void SampleStore::count_lost_to_memory() {
  if (lost_to_memory_.rounds == 0) return;
  aggregator_->add_lost("out of memory", {"[unknown]"}, lost_to_memory_, monotonic_ns());
  lost_to_memory_ = {};
}

Job SampleStore::exchange_with_readers(bool is_awaited) {
  Job unwinding;
  if (!unwinding_.entries().empty()) {
    lose_to_memory(unwinding_.advance(*rules_.native, hidden_, *aggregator_));
    unwinding = rules_.native->send(hidden_);
  }
  count_lost_to_memory();
  const Job fetching = aggregator_->source_lines().exchange(is_awaited);
  return unwinding.is_done() ? fetching : unwinding;
}

bool SampleStore::collect() {
  const std::scoped_lock lock(mutex_.without_spinning());
  news_->is_a_ring_filling.store(false, std::memory_order_relaxed);
  drain_all();
  name_or_remind();
  exchange_with_readers(false);
  return !unwinding_.entries().empty() || aggregator_->source_lines().is_fetching();
}

void SampleStore::settle(bool is_end) {
  // Unwinding leads to source lines, and either may have to wait behind an earlier batch.
  constexpr int most_turns = 8;
  std::unique_lock lock(mutex_.without_spinning());
  for (int turn = 0; aggregator_ && turn < most_turns; ++turn) {
    Job job;
    if (!guarded([&] { job = exchange_with_readers(true); })) continue;
    if (unwinding_.entries().empty() && aggregator_->source_lines().is_complete()) return;
    lock.unlock();
    const bool has_stalled = !job.wait(2 * ns_per_second);
    lock.lock();
    if (has_stalled) break;
  }
  if (!is_end || !aggregator_) return;
  if (rules_.native != nullptr) {
    lose_to_memory(unwinding_.advance(*rules_.native, hidden_, *aggregator_, true));
  }
  count_lost_to_memory();
  if (aggregator_->source_lines().is_complete()) return;
  aggregator_->profile().run().notes.emplace(
      "Reading source files stalled, so some lines are shown without their text.");
}

bool SampleStore::repeat(Mutator& mutator, const Weight& weight, std::int64_t end_ns) {
  const std::scoped_lock lock(mutex_.without_spinning());
  const std::shared_ptr<Track>& track = tracks_.at(&mutator);
  drain(mutator, track);
  return extend_last(track, weight, end_ns);
}

bool SampleStore::extend_last(const std::shared_ptr<Track>& track, const Weight& weight,
                              std::int64_t end_ns) {
  if (track->is_last_lost) return false;
  const auto extend = [&](SampleHeader& header) {
    header.count += weight.rounds;
    header.weight += weight;
    header.time_ns = end_ns;
    return true;
  };
  if (track->last_pending < pending_.size()) {
    Pending& last = pending_[track->last_pending];
    if (last.track == track && !last.use) return extend(last.sample.header);
  }
  for (UnwindingQueue::Entry& entry : std::views::reverse(unwinding_.entries())) {
    if (entry.history == track) return extend(entry.header);
  }
  if (track->last.locations.empty()) return false;
  aggregator_->add_time(track->last, track->thread.tid, weight, end_ns, weight.rounds);
  return true;
}

void SampleStore::visit_last_stacks(
    const std::function<void(const Profile&, Mutator&, NamedStack&)>& visit) {
  with_profile([&](const Profile& profile) {
    for (const auto& [mutator, track] : tracks_) visit(profile, *mutator, track->last);
  });
}

std::int64_t SampleStore::named_until_ns(std::int64_t now_ns) {
  constexpr std::int64_t naming_patience_ns = ns_per_second;
  const std::scoped_lock lock(mutex_.without_spinning());
  std::int64_t first_ns = INT64_MAX;
  for (const Pending& pending : pending_) {
    if (!pending.use) first_ns = std::min(first_ns, pending.sample.header.time_ns);
  }
  const auto& unwinding = unwinding_.entries();
  if (!unwinding.empty()) first_ns = std::min(first_ns, unwinding.front().header.time_ns);
  return std::max(first_ns, now_ns - naming_patience_ns);
}

ThreadName SampleStore::thread_name(pid_t tid) const {
  for (const auto& [mutator, track] : tracks_) {
    if (track->thread.tid != tid) continue;
    const LabelSets::Set labels = label_sets_.get(mutator->labels());
    const auto given = labels.find(std::string(thread_label));
    return given == labels.end() ? track->thread : ThreadName{given->second, tid};
  }
  return {tid == getpid() ? "main" : "thread " + std::to_string(tid), tid};
}

void SampleStore::name_samples() {
  const Stall stall(*news_);
  const std::scoped_lock lock(mutex_);
  if (!aggregator_) return;
  drain_all();
  name_pending();
}

void SampleStore::name_samples_unless_locked() {
  const std::unique_lock lock = lock_unless_stuck(mutex_.without_spinning());
  if (!lock || !aggregator_) return;
  drain_all();
  name_pending();
}

bool SampleStore::has_unnamed() {
  const std::scoped_lock lock(mutex_.without_spinning());
  drain_all();
  return !pending_.empty();
}

void SampleStore::give_up_unnamed() {
  const std::scoped_lock lock(mutex_.without_spinning());
  // A VM may yet forget after its last collection, so only `check` is this strict.
  if (rules_.inspector != nullptr && owes_marking_ && collections_ == 0) {
    news_->mistakes.note(Mistake::never_marked);
  }
  const auto unnamed = std::move(pending_);
  clear_pending();
  for (const auto& [sample, track, use] : unnamed) {
    aggregator_->add_lost(unnamed_loss, track->thread, sample.header.weight, sample.header.time_ns);
  }
}

void SampleStore::note_unseen_free() {
  const std::scoped_lock lock(mutex_.without_spinning());
  if (rules_.inspector != nullptr) rules_.inspector->note_unseen_free();
}

void SampleStore::hide_code(std::uintptr_t first, std::uintptr_t last) {
  const std::scoped_lock lock(mutex_.without_spinning());
  hidden_.add(first, last);
}

const char* SampleStore::source_line(const char* file, std::int32_t line) {
  return aggregator_ ? aggregator_->source_lines().line_now(file, line) : nullptr;
}

void SampleStore::abandon_profile() noexcept {
  const std::scoped_lock lock(mutex_.without_spinning());
  clear_pending();
  unwinding_.clear();
  abandon(aggregator_);
  captures_.clear();
  news_->walks_in_builtins = 0;
  news_->collections = collections_;  // a thread that is gone may have been about to begin one
  for (MutatorList* list : {&news_->with_samples, &news_->woken}) list->take_all([](Mutator&) {});
}

}  // namespace vmprof
