// The words after `vmprof run`.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "run/command.hpp"
#include "vmprof/options/options.hpp"

namespace vmprof {

struct RunArguments {
  std::vector<std::string> flags;
  Command command;
};

// The flags end at a "--" or at the first word that is none, so the program's own stay its own.
[[nodiscard]] RunArguments split_run_arguments(std::span<const std::string> words);

[[nodiscard]] bool asks_for_help(const RunArguments& arguments);

// A flag of ours among the program's own, unless a "--" has said where the program begins.
[[nodiscard]] std::optional<std::string> misplaced_flag(const Command& command);

// The flags, over those of the VMPROF variable. Throws Error.
[[nodiscard]] Options options_of(const RunArguments& arguments);

}  // namespace vmprof
