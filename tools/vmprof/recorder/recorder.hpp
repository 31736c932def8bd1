// The process that `vmprof run` leaves behind. It decides which of the command's processes are
// profiled, receives their chunks, and writes the outputs and the report.
// docs/internals/recorder.md has the rules.
#pragma once

#include <future>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "recorder/processes.hpp"
#include "recorder/reception.hpp"
#include "recorder/recording.hpp"
#include "recorder/replica.hpp"
#include "vmprof/wire/control_request.hpp"
#include "vmprof/writers/taps.hpp"

namespace vmprof {

class Recorder {
 public:
  // In the command's own process, before it has opened a file. `no_vm_message` is for a command
  // that ends with no VM heard of.
  Recorder(Options options, LinkAddress address, std::string no_vm_message);

  // Those that it needs in a process of its own.
  [[nodiscard]] std::set<int> descriptors() const;
  // Returns when the profile is over and written.
  void run();

 private:
  enum class Scope : std::uint8_t { one_program, all_in_one, each_apart };

  // A process whose profile is wanted. It stays one through exec.
  struct Member {
    Process process;
    std::optional<PeerId> link{};
    Replica replica{};
    char departure = vmprof_stays;
    bool has_been_linked = false;
  };
  // A process that has detached from the program, and becomes the program if that ends.
  struct Candidate {
    pid_t pid;
    Joining joining;
    std::int64_t joined_ns;
    std::int64_t program_cpu_ns;
  };
  // A process that is ending, and may be waiting to hear that all is written.
  struct Parting {
    pid_t pid;
    FileDescriptor socket{};
    Farewell farewell{};
    bool is_daemonizing = false;
    std::int64_t heir_deadline_ns = 0;
  };

  // The loop, in recorder.cpp.
  int patience_ms();
  void handle(const Reception::Event& event);
  void take_from(Member& member, const Message& message);
  void drop_link(Member& member, const std::string& fault);
  Recording& recording_of(pid_t pid);
  void conclude(pid_t key, Parting parting);
  Message answer(const ControlRequest& request);
  [[nodiscard]] std::vector<pid_t> living() const;

  // Who is the program, in succession.cpp.
  bool grant_claim(pid_t pid);
  void answer_join(PeerId peer, pid_t pid, std::string_view text);
  char consider_candidate(PeerId peer, pid_t pid, const Joining& joining);
  void admit(PeerId peer, pid_t pid, const Joining& joining);
  void promote_candidate();
  void notice_ended();
  void see_off(Parting parting);
  void note_ending(const Parting& parting);
  void note_what_was_left_out(const Parting& parting);
  void adopt_leftovers(pid_t ending);
  void announce_daemon();
  [[nodiscard]] std::string where_report_goes() const;
  [[nodiscard]] bool is_over() const;
  void settle_last_parting();

  const Options options_;
  const Scope scope_;
  const pid_t command_pid_;
  const std::string directory_;
  const std::string no_vm_message_;
  Voice voice_;
  Reception reception_;

  std::mutex mutex_;             // against the control thread; held but for the waits
  std::list<Process> commands_;  // the command, or what it left running before any VM appeared
  std::map<pid_t, Member> members_;
  std::map<PeerId, Candidate> candidates_;
  pid_t program_ = 0;  // the member that is followed through exec and detaching
  pid_t first_pid_ = 0;
  std::vector<Parting> partings_;
  std::optional<Parting> last_parting_;
  bool has_any_vm_ = false;
  bool has_any_link_ = false;
  bool has_program_detached_ = false;  // by itself, and not through its parent
  bool has_explained_ = false;
  bool has_announced_daemon_ = false;
  std::int64_t refused_claims_ = 0;
  bool is_busy_ = false;
  std::int64_t next_pipe_check_ns_ = 0;

  std::map<pid_t, std::unique_ptr<Recording>> recordings_;  // by pid, or one under 0
  std::list<std::future<void>> conclusions_;
  Taps taps_;
};

}  // namespace vmprof
