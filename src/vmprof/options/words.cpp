#include "vmprof/options/words.hpp"

#include <fmt/core.h>

#include "vmprof/profile/error.hpp"

namespace vmprof {
namespace {

constexpr std::string_view whitespace = " \t\n\v\f\r";
constexpr std::string_view quoting = "'\"\\";
constexpr char unquoted = '\0';

bool is_among(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

bool backslash_escapes(char next, char open_quote) {
  return open_quote == unquoted || (open_quote == '"' && is_among(next, "\"\\$`"));
}

// Removes a word from the front of the text.
std::string take_word(std::string_view& text) {
  std::string word;
  char open_quote = unquoted;
  for (; !text.empty(); text.remove_prefix(1)) {
    const char c = text.front();
    if (open_quote == unquoted && is_among(c, whitespace)) break;
    if (c == '\\' && text.size() > 1 && backslash_escapes(text[1], open_quote)) {
      text.remove_prefix(1);
      word += text.front();
    } else if (open_quote == unquoted && (c == '\'' || c == '"')) {
      open_quote = c;
    } else if (open_quote != unquoted && c == open_quote) {
      open_quote = unquoted;
    } else {
      word += c;
    }
  }
  if (open_quote != unquoted) throw Error(fmt::format("the flags lack a closing {}", open_quote));
  return word;
}

}  // namespace

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  while (!text.empty()) {
    if (is_among(text.front(), whitespace)) {
      text.remove_prefix(1);
    } else {
      words.push_back(take_word(text));
    }
  }
  return words;
}

std::string quote_word(std::string_view word) {
  const bool plain = !word.empty() && word.find_first_of(whitespace) == std::string_view::npos &&
                     word.find_first_of(quoting) == std::string_view::npos;
  if (plain) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) {
    if (c == '\'') {
      quoted += R"('\'')";
    } else {
      quoted += c;
    }
  }
  return quoted + "'";
}

}  // namespace vmprof
