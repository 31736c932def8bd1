// The variables that carry a launch to the command's processes; see vm_shim/launch/protocol.h.
#pragma once

#include "installation.hpp"
#include "run/watcher.hpp"
#include "vmprof/options/options.hpp"

namespace vmprof {

// Throws Error if the loader cannot be told where the libraries are.
void set_launch_environment(const Options& options, const Installation& installation,
                            const WatcherAddress& watcher);

}  // namespace vmprof
