// The process that grants the claim to be profiled; see vm_shim/launch/protocol.h.
#pragma once

#include <string>

namespace vmprof {

struct WatcherAddress {
  std::string name;
  std::string key;
};

// Starts a watcher of this process that is not its child. It writes `farewell` to stderr if this
// process ends with no VM heard of. Throws Error.
[[nodiscard]] WatcherAddress start_watcher(const std::string& farewell);

// Makes the watcher leave in silence.
void dismiss_watcher(const WatcherAddress& address);

}  // namespace vmprof
