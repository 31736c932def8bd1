#pragma once

#include <cstddef>
#include <string_view>

namespace vmprof {

struct TerminalSize {
  std::size_t columns = 100;
  std::size_t rows = 30;
};

// The defaults where there is no terminal, or it does not say.
[[nodiscard]] TerminalSize terminal_size(int fd);

// Whether it is a terminal that understands escape sequences.
[[nodiscard]] bool can_redraw(int fd);

// Writes to stdout, or throws Error. As with any filter, a reader that has left means SIGPIPE.
void print(std::string_view text);

}  // namespace vmprof
