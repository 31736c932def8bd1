#include "run/run_arguments.hpp"

#include <algorithm>
#include <cstdlib>

#include "vmprof/options/flag_table.hpp"
#include "vmprof/options/words.hpp"
#include "vmprof/profile/error.hpp"

namespace vmprof {
namespace {

bool is_flag_suffix(std::string_view suffix) {
  return std::ranges::count(flag_table(), suffix, &Flag::suffix) > 0;
}

// Such as --rate, or the -o that the other commands have.
void refuse_without_prefix(const std::string& word) {
  const std::string typed = word.substr(0, word.find('='));
  const std::string name = typed.substr(std::min(typed.find_first_not_of('-'), typed.size()));
  const std::string suffix = name == "o" || name == "output" ? "-out" : "-" + name;
  if (is_flag_suffix(suffix)) {
    throw Error("unknown flag " + typed + "; did you mean --trace" + suffix + "?");
  }
}

}  // namespace

RunArguments split_run_arguments(std::span<const std::string> words) {
  const auto end = std::ranges::find_if(
      words, [](const std::string& word) { return !word.starts_with('-') || word == "--"; });
  const bool has_separator = end != words.end() && *end == "--";
  return {.flags = {words.begin(), end},
          .command = {.words = {end + (has_separator ? 1 : 0), words.end()},
                      .after_separator = has_separator}};
}

bool asks_for_help(const RunArguments& arguments) {
  return std::ranges::any_of(
      arguments.flags, [](const std::string& flag) { return flag == "--help" || flag == "-h"; });
}

std::optional<std::string> misplaced_flag(const Command& command) {
  constexpr std::string_view prefix = "--trace";
  if (command.after_separator) return std::nullopt;
  for (const std::string& word : command.words) {
    if (word == "--") break;
    std::string flag = word.substr(0, word.find('='));
    // A bare --trace is rake's too.
    if (flag.starts_with("--trace-") && is_flag_suffix(flag.substr(prefix.size()))) return flag;
  }
  return std::nullopt;
}

Options options_of(const RunArguments& arguments) {
  Options options;
  apply_flags(options, "--trace");
  try {
    if (const char* flags = std::getenv("VMPROF")) apply_flags(options, flags);
  } catch (const Error& error) {
    throw Error(std::string("in VMPROF: ") + error.what());
  }
  std::string flags;
  for (const std::string& flag : arguments.flags) {
    refuse_without_prefix(flag);
    flags.append(quote_word(flag)).append(" ");
  }
  apply_flags(options, flags);
  return options;
}

}  // namespace vmprof
