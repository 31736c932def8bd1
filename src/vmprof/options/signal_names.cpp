#include "vmprof/options/signal_names.hpp"

#include <fmt/core.h>

#include <csignal>
#include <vector>

#include "vmprof/options/suggestion.hpp"
#include "vmprof/profile/error.hpp"

namespace vmprof {
namespace {

struct Signal {
  int number;
  std::string name;
  std::string_view objection = {};  // empty if it may be used
};

constexpr std::string_view uncatchable = "cannot be caught";
constexpr std::string_view fault = "reports a fault in the program";

// Built at each use, because the C library decides at run time where real-time signals begin.
std::vector<Signal> known_signals() {
  std::vector<Signal> signals{
      {SIGHUP, "HUP"},
      {SIGINT, "INT"},
      {SIGQUIT, "QUIT"},
      {SIGILL, "ILL", fault},
      {SIGTRAP, "TRAP", fault},
      {SIGABRT, "ABRT", fault},
      {SIGBUS, "BUS", fault},
      {SIGFPE, "FPE", fault},
      {SIGKILL, "KILL", uncatchable},
      {SIGUSR1, "USR1"},
      {SIGSEGV, "SEGV", fault},
      {SIGUSR2, "USR2"},
      {SIGPIPE, "PIPE", fault},
      {SIGALRM, "ALRM"},
      {SIGTERM, "TERM"},
      {SIGCHLD, "CHLD"},
      {SIGCONT, "CONT"},
      {SIGSTOP, "STOP", uncatchable},
      {SIGTSTP, "TSTP"},
      {SIGTTIN, "TTIN"},
      {SIGTTOU, "TTOU"},
      {SIGURG, "URG"},
      {SIGXCPU, "XCPU"},
      {SIGXFSZ, "XFSZ", fault},
      {SIGVTALRM, "VTALRM"},
      {SIGPROF, "PROF"},
      {SIGWINCH, "WINCH"},
      {SIGIO, "IO"},
      {SIGPWR, "PWR"},
      {SIGSYS, "SYS", fault},
      {SIGRTMIN, "RTMIN"},
      {SIGRTMAX, "RTMAX"},
  };
  for (int offset = 1; offset < SIGRTMAX - SIGRTMIN; ++offset) {
    signals.push_back({SIGRTMIN + offset, fmt::format("RTMIN+{}", offset)});
    signals.push_back({SIGRTMAX - offset, fmt::format("RTMAX-{}", offset)});
  }
  return signals;
}

}  // namespace

int parse_signal(std::string_view text) {
  std::string typed = lower_case(text);
  if (typed.starts_with("sig")) typed.erase(0, 3);
  std::vector<std::string> usable;
  for (const Signal& signal : known_signals()) {
    if (typed == lower_case(signal.name) || text == std::to_string(signal.number)) {
      if (signal.objection.empty()) return signal.number;
      throw Error(fmt::format("SIG{} {}; try USR1 or USR2", signal.name, signal.objection));
    }
    if (signal.objection.empty()) usable.push_back(signal.name);
  }
  throw Error("there is no such signal" + did_you_mean(typed, usable));
}

std::string signal_name(int number) {
  for (const Signal& signal : known_signals()) {
    if (signal.number == number) return signal.name;
  }
  return std::to_string(number);
}

}  // namespace vmprof
