#pragma once

#include <cstddef>

namespace vmprof {

struct TerminalSize {
  std::size_t columns = 100;
  std::size_t rows = 30;
};

// The defaults where there is no terminal, or it does not say.
[[nodiscard]] TerminalSize terminal_size(int fd);

// Whether it is a terminal that understands escape sequences.
[[nodiscard]] bool can_redraw(int fd);

}  // namespace vmprof
