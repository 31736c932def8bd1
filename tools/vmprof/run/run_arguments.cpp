#include "run/run_arguments.hpp"

#include <algorithm>
#include <cstdlib>

#include "vmprof/options/words.hpp"
#include "vmprof/profile/error.hpp"

namespace vmprof {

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

Options options_of(const RunArguments& arguments) {
  Options options;
  apply_flags(options, "--trace");
  try {
    if (const char* flags = std::getenv("VMPROF")) apply_flags(options, flags);
  } catch (const Error& error) {
    throw Error(std::string("in VMPROF: ") + error.what());
  }
  std::string flags;
  for (const std::string& flag : arguments.flags) flags.append(quote_word(flag)).append(" ");
  apply_flags(options, flags);
  return options;
}

}  // namespace vmprof
