#include "recorder/recorder.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "vmprof/profile/error.hpp"
#include "vmprof/system/guarded.hpp"
#include "vmprof/system/visited_folders.hpp"
#include "vmprof/writers/control_server.hpp"

namespace vmprof {
namespace {

constexpr int check_interval_ms = 250;
constexpr int prompt_check_ms = 20;
constexpr int reply_patience_ms = 5000;

// A service manager signals all of a unit's processes at once, and the report is still wanted.
void outlast_the_command() {
  prctl(PR_SET_NAME, "vmprof-recorder");
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE})
    std::signal(signal, SIG_IGN);
  // Each process takes two.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

}  // namespace

Recorder::Recorder(Options options, LinkAddress address, std::string no_vm_message)
    : options_(std::move(options)),
      scope_(options_.children          ? Scope::all_in_one
             : is_per_process(options_) ? Scope::each_apart
                                        : Scope::one_program),
      command_pid_(getpid()),
      directory_(working_folder()),
      no_vm_message_(std::move(no_vm_message)),
      voice_(command_pid_),
      reception_(std::move(address)) {
  commands_.emplace_back(command_pid_);
}

std::set<int> Recorder::descriptors() const {
  return {STDERR_FILENO, reception_.listener(), commands_.front().descriptor()};
}

std::vector<pid_t> Recorder::living() const {
  std::vector<pid_t> pids;
  for (const Process& command : commands_) pids.push_back(command.pid());
  for (const auto& [pid, member] : members_) pids.push_back(pid);
  return pids;
}

int Recorder::patience_ms() {
  const auto lacks_descriptor = [](const Process& process) { return process.descriptor() < 0; };
  if (last_parting_ || std::ranges::any_of(commands_, lacks_descriptor) ||
      std::ranges::any_of(members_, [&](const auto& entry) {
        return !entry.second.link && lacks_descriptor(entry.second.process);
      })) {
    return prompt_check_ms;
  }
  return is_busy_ || voice_.holds_pipe() ? check_interval_ms : endless_patience;
}

void Recorder::run() {
  outlast_the_command();
  // A link finds the recorder, to see whether it has stalled, as whoever last called this.
  listen(reception_.listener(), SOMAXCONN);
  std::optional<ControlServer> control;
  if (options_.control) {
    guarded([&] {
      control.emplace(recorder_socket_prefix,
                      [this](const ControlRequest& request) { return answer(request); });
    });
  }
  std::unique_lock lock(mutex_);
  while (!is_over() || last_parting_) {
    std::vector<int> ends;
    for (const Process& command : commands_) ends.push_back(command.descriptor());
    for (const auto& [pid, member] : members_) {
      if (!member.link) ends.push_back(member.process.descriptor());
    }
    const int patience = patience_ms();
    lock.unlock();
    const std::vector<Reception::Event> events = reception_.wait(ends, patience);
    lock.lock();
    for (const Reception::Event& event : events) handle(event);
    // What happened before a process said farewell must be seen first.
    if (!partings_.empty()) {
      for (const Reception::Event& event : reception_.wait({}, 0)) handle(event);
    }
    notice_ended();
    for (Parting& parting : std::exchange(partings_, {})) see_off(std::move(parting));
    settle_last_parting();

    is_busy_ = false;
    for (const auto& [key, recording] : recordings_) is_busy_ |= recording->step();
    conclusions_.remove_if([](const std::future<void>& conclusion) {
      return conclusion.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    if (voice_.holds_pipe() && monotonic_ns() >= next_pipe_check_ns_ && !is_over()) {
      next_pipe_check_ns_ = monotonic_ns() + check_interval_ms * std::int64_t{1'000'000};
      voice_.keep_pipe_while_shared_by(living());
    }
  }
  lock.unlock();
  reception_.close();
  for (const std::future<void>& conclusion : conclusions_) conclusion.wait();
  voice_.finish();
}

void Recorder::handle(const Reception::Event& event) {
  const auto found = members_.find(event.pid);
  Member* member =
      found != members_.end() && found->second.link == event.peer ? &found->second : nullptr;
  if (!event.message) {
    candidates_.erase(event.peer);
    if (member != nullptr) drop_link(*member, event.has_overflowed ? "it has sent too much" : "");
    return;
  }
  const auto& [kind, text] = *event.message;
  if (kind == vmprof_wire_claim) {
    reception_.reply(event.peer, grant_claim(event.pid) ? vmprof_wire_yes : vmprof_wire_no);
  } else if (kind == vmprof_wire_decline) {
    const bool is_wanted = !has_any_vm_ || scope_ != Scope::one_program;
    if (is_wanted && !std::exchange(has_explained_, true) && !text.empty()) {
      voice_.say(text);
      voice_.finish();
    }
    reception_.reply(event.peer, vmprof_wire_yes);
  } else if (kind == vmprof_wire_join) {
    answer_join(event.peer, event.pid, text);
  } else if (kind == vmprof_wire_exit || (kind == vmprof_wire_end && member != nullptr)) {
    partings_.push_back({event.pid, reception_.take(event.peer), Farewell::from(text)});
  } else if (kind == vmprof_wire_end) {
    candidates_.erase(event.peer);
    reception_.reply(event.peer, vmprof_wire_yes);
  } else if (member != nullptr) {
    try {
      take_from(*member, *event.message);
    } catch (const std::exception& error) {
      reception_.take(event.peer);
      drop_link(*member, error.what());
    }
  }
}

void Recorder::take_from(Member& member, const Message& message) {
  constexpr std::size_t most_cause_bytes = 400;
  const pid_t pid = member.process.pid();
  if (message.kind == vmprof_wire_chunk) {
    recording_of(pid).take(pid, member.replica.apply(message.text));
  } else if (message.kind == vmprof_wire_part) {
    member.replica.end_part();
  } else if (message.kind == vmprof_wire_slow) {
    recording_of(pid).save_slow(message.text.substr(0, most_cause_bytes));
  } else if (message.kind == vmprof_wire_leaving && message.text.size() == 1) {
    member.departure = message.text[0];
  } else {
    throw Error("it has sent data that is not in vmprof's protocol");
  }
}

void Recorder::drop_link(Member& member, const std::string& fault) {
  member.link.reset();
  if (fault.empty()) return;
  member.has_been_linked = false;
  const std::string text =
      fmt::format("process {} is recorded no further: {}", member.process.pid(), fault);
  recording_of(member.process.pid()).note(text);
  voice_.say(text);
}

Recording& Recorder::recording_of(pid_t pid) {
  const bool is_apart = scope_ == Scope::each_apart;
  std::unique_ptr<Recording>& recording = recordings_[is_apart ? pid : 0];
  if (recording) return *recording;
  Options options = options_;
  // The outputs without %p are the first process's.
  if (is_apart && pid != first_pid_) std::erase_if(options.outputs, std::not_fn(names_process));
  recording = std::make_unique<Recording>(options, is_apart ? pid : first_pid_, directory_, voice_);
  return *recording;
}

// A process that can print the report does so itself, since it may have callbacks or a log for it.
void Recorder::conclude(pid_t key, Parting parting) {
  auto found = recordings_.extract(key);
  auto work = [this, recording = found ? std::move(found.mapped()) : nullptr,
               parting = std::move(parting)] {
    const int socket = parting.socket.get();
    bool is_all_written = true;
    try {
      if (recording && !recording->is_empty()) {
        const Recording::Conclusion conclusion = recording->conclude();
        is_all_written = conclusion.is_all_written;
        ReportOptions layout = report_options(options_);
        const bool prints = parting.farewell.can_print;
        layout.colour = prints ? parting.farewell.takes_colour : voice_.takes_colour();
        if (options_.report.enabled) {
          const std::string report = render_report(*conclusion.last, layout);
          voice_.finish();
          if (!prints || !send_message(socket, vmprof_wire_report, report, reply_patience_ms))
            voice_.print(report);
        }
      }
    } catch (const std::exception& error) {
      is_all_written = false;
      voice_.say(std::string("the profile could not be written in full: ") + error.what());
    }
    voice_.finish();
    send_message(socket, is_all_written ? vmprof_wire_yes : vmprof_wire_no, {}, reply_patience_ms);
  };
  if (is_over()) return work();
  // Where there can be no thread, it is left for the end.
  conclusions_.push_back(std::async(std::launch::async | std::launch::deferred, std::move(work)));
}

// Its members answer for themselves. Only the recorder has what the ended ones have left.
Message Recorder::answer(const ControlRequest& request) {
  const std::scoped_lock lock(mutex_);
  taps_.tidy();
  if (request.verb == ControlRequest::Verb::describe) {
    std::string text = fmt::format("{:d} {}", scope_ != Scope::one_program, command_pid_);
    for (const auto& [pid, member] : members_) text += fmt::format(" {}", pid);
    return {vmprof_wire_yes, text};
  }
  std::vector<Ingredient> held;
  for (const auto& [key, recording] : recordings_) {
    if (recording->is_empty()) continue;
    const std::string name = read_process_file(key, "comm");
    held.push_back({recording->snapshot(),
                    key == 0 ? "" : process_label_of(name.substr(0, name.find('\n')), key)});
  }
  if (request.verb != ControlRequest::Verb::save || held.empty())
    throw Error("it holds no profile");
  if (!taps_.has_room()) return {vmprof_wire_wait, "it is busy with other requests"};
  const std::shared_ptr<Profile> all = KeptParts().combined_with(held);
  if (scope_ == Scope::one_program && program_ != 0)
    all->run().counters[std::string(children_time_counter)] += cpu_ns_of(descendants_of(program_));
  taps_.send(request.client, std::array<std::shared_ptr<const Profile>, 1>{all});
  return {vmprof_wire_yes};
}

}  // namespace vmprof
