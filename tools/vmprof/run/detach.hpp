#pragma once

#include <functional>
#include <set>

namespace vmprof {

// Runs `work` in a process that this one cannot notice: no child of it, in a session of its own,
// holding no folder and no descriptor but those to keep. Throws Error.
void run_detached(const std::function<void()>& work, const std::set<int>& descriptors_to_keep);

}  // namespace vmprof
