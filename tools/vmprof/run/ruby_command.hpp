// What `vmprof run` knows of the ruby command.
#pragma once

#include "run/command.hpp"

namespace vmprof {

// A bare script gains its interpreter; any other command is left alone. Throws Error for a script
// that cannot be read.
[[nodiscard]] Command prepare_ruby_command(Command command);

}  // namespace vmprof
