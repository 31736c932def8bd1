// Finds the processes that have --trace-control, and asks them.
#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "vmprof/wire/control_request.hpp"

namespace vmprof {

struct ControlSocket {
  std::string name;
  pid_t pid;
  uid_t user;
  bool is_recorder;

  // A yes, a no or a wait. One that does not answer gives a no with that reason.
  [[nodiscard]] Message ask(const ControlRequest& request) const;
};

// Of every user's processes.
std::vector<ControlSocket> list_control_sockets();

// What a recorder says of its command.
struct RecordedCommand {
  pid_t pid = 0;
  bool has_several_processes = false;
  std::set<pid_t> members{};
};
std::optional<RecordedCommand> describe_command(const ControlSocket& recorder);

// The processes that answer as one: those of a `vmprof run`, or else a process and its descendants.
class Unit {
 public:
  // Throws an Error, with the remedy, if there is none for this pid.
  explicit Unit(pid_t pid);

  [[nodiscard]] const std::optional<ControlSocket>& recorder() const { return recorder_; }
  [[nodiscard]] const std::vector<ControlSocket>& members() const { return members_; }
  [[nodiscard]] bool needs_process_label() const { return needs_process_label_; }
  // Finds the members anew, since processes come and go.
  void refresh();
  // Of a lone member's descendants. 0 for a unit that may have several.
  [[nodiscard]] std::int64_t outsiders_cpu_ns() const;

 private:
  pid_t pid_;
  std::optional<ControlSocket> recorder_;
  std::vector<ControlSocket> members_;
  bool needs_process_label_ = false;
};

inline constexpr std::string_view control_advice =
    "Start it with --trace-control, as in: vmprof run --trace=none --trace-control -- COMMAND";

}  // namespace vmprof
