// How a profiler begins and ends captures. A capture shares the session that is under way. If there
// is none, one is begun that serves only clients, and it ends with the last of them.
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <utility>

#include "vmprof/lifecycle/profiler.hpp"
#include "vmprof/profile/error.hpp"
#include "vmprof/system/guarded.hpp"

namespace vmprof {
namespace {

constexpr std::chrono::seconds ending_patience{10};
// A capture has its zones and its timeline from whatever the session samples.
constexpr auto sampled_channels =
    ChannelBits::of<CpuChannel, WallChannel, NativeChannel, AllocChannel>();
constexpr auto derived_channels = ChannelBits::of<TimelineChannel, ProbeChannel>();

Options options_of_capture(std::string_view flags) {
  Options asked;
  apply_flags(asked, "--trace=cpu,wall");
  apply_flags(asked, flags);
  for (std::size_t row = 0; row < channel_infos.size(); ++row) {
    if (asked.channels.has(row) && !sampled_channels.has(row) && !derived_channels.has(row))
      throw Error("a capture cannot have the channel " + std::string(channel_infos[row].name));
  }
  Options rest = asked;
  const Options usual;
  rest.channels = ChannelBits::of<CpuChannel>();
  rest.outputs = rest.redact = rest.fold = rest.own = {};
  rest.rate_hz = usual.rate_hz;
  rest.budget_percent = usual.budget_percent;
  rest.depth = usual.depth;
  rest.sample_bytes = usual.sample_bytes;
  rest.report = usual.report;
  if (const std::string others = to_changed_flags(rest); !others.empty())
    throw Error("a capture lasts as long as its work, so it cannot have " + others);
  return asked;
}

// How the session falls short of what the capture has asked for.
std::set<std::string> notes_on_sharing(const Options& capture, const Options& session) {
  if (!capture.redact.empty() && capture.redact != session.redact)
    throw Error(
        "a capture shares the profile under way, and so cannot have its own --trace-redact");
  const std::string shared = "This capture shares a profile that was under way, and that one ";
  std::set<std::string> notes;
  for (std::size_t row = 0; row < channel_infos.size(); ++row) {
    if (capture.channels.has(row) && sampled_channels.has(row) && !session.channels.has(row)) {
      notes.insert(shared + "lacks the channel " + std::string(channel_infos[row].name) +
                   ". Add that to its --trace.");
    }
  }
  const Options usual;
  const auto is_overruled = [&](auto flag) {
    return capture.*flag != usual.*flag && capture.*flag != session.*flag;
  };
  if (is_overruled(&Options::rate_hz) || is_overruled(&Options::budget_percent) ||
      is_overruled(&Options::sample_bytes) || is_overruled(&Options::depth) ||
      is_overruled(&Options::fold)) {
    notes.insert(shared + "decides the rates, the budget, the depth and what is folded.");
  }
  return notes;
}

}  // namespace

// The caller may be the only thread that can give it the names that it waits for.
void Profiler::await_ending_session(std::unique_lock<std::mutex>& lock) {
  const auto is_not_ending = [&] { return session_ ? !session_->is_out_of_time() : !is_started(); };
  if (is_not_ending()) return;
  if (session_) {
    session_->pause();
    store_.name_samples();
  }
  inbox_.doorbell.ring();
  if (!session_has_ended_.wait_for(lock, ending_patience, is_not_ending))
    throw Error("the last profile is still being written");
}

void Profiler::begin_session_for(Options capture, std::unique_lock<std::mutex>& lock) {
  Options options = std::move(capture);
  options.channels = options.channels.shared_with(sampled_channels);
  if (!options.channels.has_any(ChannelInfo::Role::samples_time))
    options.channels.add<CpuChannel>();
  options.outputs.clear();
  options.report.enabled = false;
  if (standing_) {
    options.redact.insert(options.redact.end(), standing_->redact.begin(), standing_->redact.end());
  } else {
    lock.unlock();
    end_thread();  // of a session that ended by itself
    lock.lock();
  }
  displaced_ = held_profile();
  auto delivery = std::make_unique<Delivery>(options, messages_, nullptr, taps_);
  // Without a session, the thread leaves as soon as it gets the lock.
  if (!standing_) begin({options});
  begin_session(options, std::move(delivery));
  session_->serve_only_clients();
  inbox_.doorbell.ring();
}

void Profiler::make_way_for_own_profile(std::unique_lock<std::mutex>& lock) {
  if (session_ && session_->serves_only_clients() && !taps_->is_recording())
    stop_session(lock, standing_.has_value());
}

vmprof_cell Profiler::begin_capture(std::string_view flags) {
  OpenCapture capture{options_of_capture(flags), 0, unix_now_ns(), nullptr};
  prepare_channels(capture.options);
  std::error_code ignored;
  capture.outputs = std::make_unique<Outputs>(capture.options, getpid(), capture.start_unix_ns,
                                              std::filesystem::current_path(ignored));
  capture.outputs->confirm();

  const std::scoped_lock control(control_);
  std::unique_lock lock(mutex_);
  await_ending_session(lock);
  if (session_) {
    capture.notes = notes_on_sharing(capture.options, session_->options());
    if (session_->serves_only_clients()) session_->resume();
  } else {
    begin_session_for(capture.options, lock);
  }
  capture.start_ns = clock_.now_ns();
  capture.start_unix_ns = unix_now_ns();
  vmprof_cell cell = nullptr;
  store_.with_captures([&](Captures& open, Aggregator*) {
    cell = open.open(capture.options.channels.has<TimelineChannel>());
    try {
      if (session_->is_paused()) open.note_gap();
      captures_.emplace(cell, std::move(capture));
    } catch (...) {
      open.drop(cell);
      throw;
    }
  });
  return cell;
}

Profile Profiler::take_capture(vmprof_cell cell) {
  std::unique_lock lock(mutex_);
  if (session_) {
    store_.collect();
    session_->sampler().count_waits();
  }
  lock.unlock();
  store_.settle();
  std::optional<Profile> profile;
  lock.lock();
  store_.with_captures([&](Captures& open, Aggregator* aggregator) {
    if (aggregator == nullptr) throw std::bad_alloc();
    profile.emplace(open.close(cell, aggregator->profile()));
  });
  return std::move(profile).value();
}

bool Profiler::end_capture(vmprof_cell cell) {
  std::unique_lock lock(mutex_);
  const auto ended = captures_.extract(cell);
  if (!ended) return false;
  const OpenCapture& capture = ended.mapped();
  const std::int64_t duration_ns = clock_.now_ns() - capture.start_ns;
  lock.unlock();

  std::shared_ptr<Profile> profile;
  guarded([&] { profile = std::make_shared<Profile>(take_capture(cell)); });
  lock.lock();
  store_.with_captures([&](Captures& open, Aggregator*) { open.drop(cell); });
  // The caller may start a profile next, or ask whether one is under way.
  if (session_ ? session_->serves_only_clients() && session_->is_out_of_time() : is_started()) {
    inbox_.doorbell.ring();
    session_has_ended_.wait_for(lock, ending_patience,
                                [&, before = sessions_ended_] { return sessions_ended_ > before; });
  }
  lock.unlock();
  if (!profile) throw std::bad_alloc();

  RunInfo& run = profile->run();
  run.start_unix_ns = capture.start_unix_ns;
  run.duration_ns = duration_ns;
  if (!capture.options.own.empty()) run.own_files = capture.options.own;
  run.notes.insert(capture.notes.begin(), capture.notes.end());
  capture.outputs->finish(profile);
  std::string failure;
  bool is_whole = capture.outputs->conclude([&](const std::string& text) { failure = text; });
  if (capture.options.report.enabled) is_whole &= messages_.print_report(profile, capture.options);
  rest_helpers_if_stopped();
  if (!is_whole)
    throw Error(failure.empty() ? "the capture could not be written in full" : failure);
  return true;
}

void Profiler::add_span(vmprof_cell capture, std::string_view name, std::int64_t duration_ns) {
  if (capture == nullptr && !(is_started() && channel<ProbeChannel>().is_running())) return;
  const std::int64_t start_ns = clock_.now_ns() - duration_ns;
  store_.with_captures([&](Captures& open, Aggregator* aggregator) {
    if (aggregator == nullptr) return;
    Profile& profile = aggregator->profile();
    if (capture == nullptr) return profile.times_of_probe(profile.intern(name)).add(duration_ns);
    const StringId thread = aggregator->thread_label(store_.thread_name(gettid())).value;
    open.add_zone(capture, name,
                  {.track = aggregator->track(thread, gettid()),
                   .start_ns = aggregator->unix_ns(start_ns),
                   .duration_ns = duration_ns});
  });
}

}  // namespace vmprof
