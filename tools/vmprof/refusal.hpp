#pragma once

#include <exception>

namespace vmprof {

// Says on stderr, in one printable line, why the command gives up. Returns its exit status.
[[nodiscard]] int refuse(const std::exception& error);

}  // namespace vmprof
