// Splitting and quoting as a POSIX shell does, with no expansion of any kind.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace vmprof {

// Throws Error if a quote is left open.
[[nodiscard]] std::vector<std::string> split_words(std::string_view text);

// The text that split_words reads as this one word.
[[nodiscard]] std::string quote_word(std::string_view word);

}  // namespace vmprof
