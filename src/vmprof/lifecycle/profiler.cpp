#include "vmprof/lifecycle/profiler.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <thread>
#include <tuple>
#include <utility>

#include "vmprof/lifecycle/signal_routes.hpp"
#include "vmprof/profile/error.hpp"
#include "vmprof/runtime/kernel_files.hpp"
#include "vmprof/runtime/lack_of_memory.hpp"
#include "vmprof/runtime/wait_state.hpp"
#include "vmprof/system/guarded.hpp"
#include "vmprof/system/initial_stack.hpp"
#include "vmprof/threads/abandon.hpp"

namespace vmprof {
namespace {

constexpr std::int64_t check_interval_ns = ns_per_second / 10;
constexpr std::int64_t client_patience_ns = ns_per_second / 2;  // at the end
constexpr std::int64_t naming_check_ns = ns_per_second / 50;

std::string numbered_thread_name(int number) {
  std::array<char, 17> name{};
  prctl(PR_GET_NAME, name.data());
  return name.data() + (" #" + std::to_string(number));
}

void free_unless_held(std::unique_ptr<Mutator>& mutator) {
  if (mutator->is_held()) abandon(mutator.release());
  mutator.reset();
}

// The last thread of a process runs its exit handlers, which need the host's descriptors.
void have_messenger_outlive_caller(Worker& messenger) {
  messenger.post([clock = cpu_clock_of(gettid())] {
    while (read_clock_ns(clock) >= 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
}

}  // namespace

Profiler::Profiler(const vmprof_vm& vm, const Clock& clock) : vm_(vm), clock_(clock) {
  observe_process(*this);
}

Profiler::~Profiler() {
  inbox_.should_leave = true;
  end_thread();
  stop_observing_process(*this);
  for (auto& [address, mutator] : mutators_) free_unless_held(mutator);
}

bool Profiler::configure(const std::function<void(Options&)>& change) {
  const std::scoped_lock lock(mutex_);
  Options changed = next_options_;
  change(changed);
  next_options_ = std::move(changed);
  return next_options_.enabled;
}

void Profiler::set_context(void* context) {
  const std::scoped_lock lock(control_, mutex_);
  if (inbox_.is_serving) throw Error("the context can be set only before vmprof_start");
  vm_.context = context;
}

void Profiler::prepare_channels(const Options& options) {
  for (Channel* channel : channels_.all()) channel->prepare(options);
  BuiltinSampler::prepare_process(vm_, options.channels.has<NativeChannel>());
}

std::optional<Profiler::Opening> Profiler::open(Options options, Role role) {
  Opening opening{std::move(options)};
  if (!opening.options.recorder.empty()) {
    opening.recorder =
        std::make_shared<Link>(LinkAddress{opening.options.recorder}, role, endless_patience);
    if (!opening.recorder->job().wait() || opening.recorder->has_failed()) {
      if (role != Role::launched) return std::nullopt;
      opening.recorder.reset();
      if (opening.options.children) give_outputs_the_pid(opening.options);
    }
  }
  if (!opening.options.stands_by)
    opening.delivery =
        std::make_unique<Delivery>(opening.options, messages_, opening.recorder, taps_);
  return opening;
}

void Profiler::begin(Opening opening) {
  const Options& options = opening.options;
  try {
    // A thread with descriptors of its own could not start the messenger.
    host_->messenger().keep();
    inbox_.should_stop = inbox_.should_leave = false;
    inbox_.departure = 0;
    if (options.stands_by || options.control) standing_ = options;
    // First, so that all that follows is undone by the thread's usual end.
    thread_ = std::make_unique<SamplerThread>(
        inbox_.doorbell, vm_.callbacks_use_no_descriptors != 0 ? Table::own : Table::host,
        [this] { return step(); });
  } catch (...) {
    standing_.reset();
    rest_helpers();
    throw;
  }
  inbox_.is_serving = true;
  recorder_ = std::move(opening.recorder);
  if (opening.delivery) {
    displaced_.reset();
    try {
      begin_session(options, std::move(opening.delivery));
    } catch (...) {
      inbox_.should_leave = true;
      throw;
    }
    is_first_session_ = true;
  }
  guarded([&] {
    if (recorder_) set_hooks(true);
    if (options.control) open_control();
    if (options.children && !recorder_ && !options.stands_by) {
      messages_.warn(
          "--trace-children needs the recorder of vmprof run, so this profile is of one process; "
          "with %p in an output's name, each forked child writes its own");
    }
    if (options.stands_by && (!options.outputs.empty() || kept_window_ns(options) > 0))
      messages_.say("--trace=none measures nothing, so only vmprof record writes a file");
  });
}

void Profiler::begin_session(const Options& options, std::unique_ptr<Delivery> delivery) {
  std::unique_ptr<Session> session;
  try {
    last_kept_parts_ = KeptParts();
    session = std::make_unique<Session>(options, std::move(delivery), context_, channels_.all(),
                                        messages_);
    for (const auto& [mutator, owner] : mutators_) session->sampler().add(*mutator);
    last_options_ = options;
    session->flush();  // so that no older profile passes for this one
    inbox_.toggles = 0;
    session_ = std::move(session);
  } catch (...) {
    if (session) session->delivery().await_writers();
    session.reset();
    for (Channel* channel : channels_.all()) channel->end();
    throw;
  }
  is_first_session_ = false;
  channel_bits_ = options.channels.bits();
  jit_detail_ = options.jit;
  inbox_.is_started = true;
  announce_channels();
  if (stops_on_termination_) route_termination_signals(inbox_);
  if (!options.paused) guarded([&] { session_->resume(); });
  has_toggle_signal_ =
      options.toggle_signal != 0 && route_toggle_signal(options.toggle_signal, inbox_);
  if (options.toggle_signal != 0 && !has_toggle_signal_) {
    guarded([&] {
      messages_.warn("--trace-signal has no effect: the program handles or ignores that signal");
    });
  }
}

void Profiler::announce_channels() {
  if (vm_.channels_changed != nullptr) vm_.channels_changed(vm_.context, channels());
}

void Profiler::rest_helpers() {
  store_.source_worker().rest();
  rest_kernel_file_reader();
  host_->messenger().rest();
}

// Threads can attach and detach during the waits, and the program can fork.
void Profiler::end_session(std::unique_lock<std::mutex>& lock) noexcept {
  guarded([&] { check_signals(); });
  std::unique_ptr<Session> session = std::move(session_);
  session->end_sampling();
  lock.unlock();
  guarded([&] { store_.settle(true); });
  lock.lock();
  session->end_channels();
  Farewell parting;
  guarded([&] { parting = farewell(); });
  if (is_first_session_) {
    set_hooks(false);
    recorder_.reset();  // the session ends it
  }
  lock.unlock();

  was_delivered_ = false;
  if (!guarded([&] { was_delivered_ = session->deliver(parting); })) {
    session->delivery().await_writers();
    guarded([&] { messages_.say("the profile could not be written in full: out of memory"); });
  }
  KeptParts kept;
  guarded([&] { kept = session->kept_parts(); });
  session.reset();
  guarded([&] { messages_.wait_until_said(); });

  lock.lock();
  std::swap(last_kept_parts_, kept);
  channel_bits_ = 0;
  has_toggle_signal_ = false;
  announce_channels();
  inbox_.should_stop = inbox_.is_started = false;
  ++sessions_ended_;
  session_has_ended_.notify_all();
}

void Profiler::leave(std::unique_lock<std::mutex>& lock) noexcept {
  standing_.reset();
  set_hooks(false);
  guarded([&] { take_orders(); });
  std::unique_ptr<ControlServer> server = std::move(control_server_);
  guarded([&] {
    if (recorder_) recorder_->end(farewell());
  });
  std::shared_ptr<Link> recorder = std::move(recorder_);
  lock.unlock();
  server.reset();
  guarded([&] {
    if (recorder) std::ignore = recorder->job().wait();
    const std::int64_t deadline_ns = monotonic_ns() + client_patience_ns;
    for (const Job& job : taps_->jobs()) {
      while (!job.is_done() && monotonic_ns() < deadline_ns)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  recorder.reset();
  taps_->clear();
  guarded([&] {
    messages_.wait_until_said();
    store_.source_worker().rest();
    rest_kernel_file_reader();
    if (are_only_own_threads_left()) have_messenger_outlive_caller(host_->messenger());
  });
  rest_helpers();
  lock.lock();
  inbox_.is_serving = false;
}

void Profiler::end_thread() {
  thread_.reset();
  unroute_signals(inbox_);
}

bool Profiler::start() {
  Options options;
  configure([&](const Options& next) { options = next; });
  if (!options.enabled || (is_started() && !store_.has_captures())) return false;
  prepare_channels(options);
  const std::scoped_lock control(control_);
  std::unique_lock lock(mutex_);
  if (!options.stands_by) make_way_for_own_profile(lock);
  if (is_started()) return false;
  const bool stands_by = standing_.has_value();
  if (stands_by && options.stands_by) return false;
  lock.unlock();
  if (stands_by) {
    options.recorder.clear();
  } else {
    end_thread();  // of a session that ended by itself
  }
  Opening opening = *open(std::move(options), Role::launched);
  lock.lock();
  if (stands_by) {
    if (!standing_ || is_started()) return false;
    displaced_.reset();
    begin_session(opening.options, std::move(opening.delivery));
    inbox_.doorbell.ring();
  } else {
    try {
      begin(std::move(opening));
    } catch (...) {
      lock.unlock();
      end_thread();
      throw;
    }
  }
  guarded([&] {
    const std::vector<Job> first_writes =
        session_ ? session_->delivery().jobs() : std::vector<Job>();
    lock.unlock();
    for (const Job& job : first_writes) std::ignore = job.wait(check_interval_ns);
  });
  return true;
}

bool Profiler::set_paused(bool paused) {
  const std::scoped_lock lock(mutex_);
  if (!session_ || session_->serves_only_clients()) return false;
  if (paused) {
    session_->pause();
  } else {
    session_->resume();
  }
  inbox_.doorbell.ring();
  return true;
}

bool Profiler::stop(bool keeps_standing_by) {
  channel<RetainersChannel>().ask(VMPROF_IN_CALL);
  const std::scoped_lock control(control_);
  std::unique_lock lock(mutex_);
  if (keeps_standing_by && (session_ ? session_->serves_only_clients() : standing_.has_value()))
    return false;
  return stop_session(lock, keeps_standing_by && standing_);
}

bool Profiler::stop_session(std::unique_lock<std::mutex>& lock, bool keeps_standing_by) {
  const bool is_running = session_ != nullptr;
  if (is_running) {
    session_->pause();
    store_.name_samples();  // here, since a VM may allow it on no other thread
  }
  if (keeps_standing_by) {
    inbox_.should_stop = true;
    inbox_.doorbell.ring();
    session_has_ended_.wait(lock,
                            [&, before = sessions_ended_] { return sessions_ended_ > before; });
  } else {
    inbox_.should_leave = true;
    lock.unlock();
    end_thread();
    lock.lock();
  }
  if (is_running && !was_delivered_) throw Error("the profile could not be written in full");
  return is_running;
}

void Profiler::check_signals() {
  if (!has_toggle_signal_ || is_toggle_signal_routed(session_->options().toggle_signal)) return;
  has_toggle_signal_ = false;
  messages_.warn(
      "--trace-signal has no effect any more: the program has taken that signal. Choose another, "
      "or use --trace-control");
}

std::optional<std::int64_t> Profiler::step_session() {
  if (inbox_.toggles.exchange(0) % 2 == 1) {
    session_->is_paused() ? session_->resume() : session_->pause();
  }
  if (clock_.now_ns() >= next_signal_check_ns_) {
    if (stops_on_termination_) route_termination_signals(inbox_);
    check_signals();
    next_signal_check_ns_ = clock_.now_ns() + check_interval_ns;
  }
  const std::optional<std::int64_t> wait_ns = session_->step();
  return wait_ns || !has_toggle_signal_ ? wait_ns : ns_per_second;
}

// Whether something is going on that nobody will ring for.
bool Profiler::needs_checks() const {
  return has_lost_mutators_ || !taps_->is_empty() ||
         (recorder_ && recorder_->status() == Link::Status::waiting);
}

std::optional<std::int64_t> Profiler::step() noexcept {
  std::unique_lock lock(mutex_);
  try {
    if (inbox_.departure != 0) see_to_departure(lock);
    // A process ends with its last thread, and vmprof's must not keep it alive.
    if ((has_lost_mutators_ && are_only_own_threads_left()) ||
        (recorder_ && recorder_->status() == Link::Status::refused)) {
      inbox_.should_leave = true;
    }
    if (!inbox_.should_stop && !inbox_.should_leave) {
      take_orders();
      if (session_ ? !session_->is_out_of_time() : standing_.has_value()) {
        if (recorder_ && !session_) recorder_->rejoin();
        const std::optional<std::int64_t> wait_ns = session_ ? step_session() : std::nullopt;
        return needs_checks() ? std::min(wait_ns.value_or(check_interval_ns), check_interval_ns)
                              : wait_ns;
      }
      if (session_ && (session_->waits_for_names() || session_->waits_for_channels()))
        return naming_check_ns;
    }
  } catch (const std::exception&) {
    note_lack_of_memory();  // most likely, and the host may free some
    if (!inbox_.should_stop && !inbox_.should_leave) return check_interval_ns;
  }
  if (session_) end_session(lock);
  if (standing_ && !inbox_.should_leave) return 0;
  leave(lock);
  return SamplerThread::finished;
}

Profiler::Held Profiler::held_profile() {
  if (displaced_) return *displaced_;
  if (!last_options_.enabled) return {nullptr, KeptParts(), {}};
  if (!session_) return {store_.snapshot(), last_kept_parts_, last_options_};
  store_.collect();
  session_->update_run_info();
  return {store_.snapshot(), session_->kept_parts(), last_options_};
}

void Profiler::with_snapshot(
    const std::function<void(const std::shared_ptr<const Profile>&, const Options&)>& use) {
  channel<RetainersChannel>().ask(VMPROF_IN_CALL);
  store_.name_samples();
  store_.settle();
  std::unique_lock lock(mutex_);
  const Held held = held_profile();
  lock.unlock();
  if (!held.last) throw Error("there is no profile yet: start one first");
  use(held.kept.parts().empty() ? held.last
                                : held.kept.combined_with(std::array{Ingredient{held.last}}),
      held.options);
  rest_helpers_if_stopped();
}

void Profiler::warn(const std::string& text) {
  messages_.warn(text);
  rest_helpers_if_stopped();
}

// While no profile is under way, the process has no thread of vmprof's.
void Profiler::rest_helpers_if_stopped() {
  if (inbox_.is_serving || is_own_thread()) return;
  const std::unique_lock control(control_, std::try_to_lock);
  if (control && !inbox_.is_serving) rest_helpers();
}

Mutator& Profiler::attach(const char* name, void* context) {
  ThreadHandle thread = ThreadHandle::current();
  thread.stack = stack_of_this_thread();
  return attach(thread, name, context);
}

Mutator& Profiler::attach(const ThreadHandle& thread, const char* name, void* context) {
  const std::scoped_lock lock(mutex_);
  std::string label = name != nullptr          ? name
                      : thread.tid == getpid() ? "main"
                                               : numbered_thread_name(++unnamed_threads_);
  auto owned = std::make_unique<Mutator>(clock_, thread, std::move(label), context);
  Mutator& mutator = *owned;
  mutators_.emplace(&mutator, std::move(owned));
  try {
    store_.add(mutator);
    if (session_) session_->sampler().add(mutator);
  } catch (...) {
    store_.remove(mutator);
    mutators_.erase(&mutator);
    throw;
  }
  has_lost_mutators_ = false;
  return mutator;
}

void Profiler::detach(Mutator& mutator) {
  const std::scoped_lock lock(mutex_);
  // Its last samples may be lost, but it must go: the VM is about to free its context.
  if (session_ && !guarded([&] { session_->sampler().remove(mutator); })) note_lack_of_memory();
  store_.remove(mutator);
  if (auto owned = mutators_.extract(&mutator)) free_unless_held(owned.mapped());
  has_lost_mutators_ = mutators_.empty();
  if (has_lost_mutators_) inbox_.doorbell.ring();
  store_.name_samples();
}

}  // namespace vmprof
