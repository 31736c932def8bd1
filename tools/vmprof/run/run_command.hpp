#pragma once

#include "run/command.hpp"
#include "vmprof/options/options.hpp"

namespace vmprof {

// `vmprof run`: becomes the command, or throws Error before anything has run.
[[noreturn]] void run_command(Options options, const Command& command);

}  // namespace vmprof
