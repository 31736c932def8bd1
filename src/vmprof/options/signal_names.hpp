// The signals that may pause and resume the profiler, by name.
#pragma once

#include <string>
#include <string_view>

namespace vmprof {

// Reads "USR1", "sigusr1", "RTMIN+3" or a number. Throws Error for a signal that does not exist,
// cannot be caught or reports a fault.
[[nodiscard]] int parse_signal(std::string_view text);

// The text that parse_signal reads as this signal.
[[nodiscard]] std::string signal_name(int number);

}  // namespace vmprof
