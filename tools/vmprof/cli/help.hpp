// The layout of --help. The man page and the shells' completions are made from this text, by
// packaging/command/help_page.py.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "vmprof/options/flag_table.hpp"

namespace vmprof {

struct HelpRow {
  std::string term;
  std::string text;  // completion offers a list of words that follows ": " or "such as "
};

// What a command's CLI11 definition does not say.
struct Help {
  std::vector<std::string> usages;
  std::vector<HelpRow> trace_flags = {};
  std::string closing = {};
};

[[nodiscard]] HelpRow help_row(const Flag& flag);

void set_help(CLI::App& command, const Help& help);

}  // namespace vmprof
