#include "cli/help.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

namespace vmprof {
namespace {

constexpr std::size_t help_columns = 80;

std::string with_repetition(std::string_view text, bool is_repeatable) {
  return fmt::format("{}{}", text, is_repeatable ? " (repeatable)" : "");
}

HelpRow help_row(const CLI::Option& option) {
  std::string term;
  for (const std::string& letter : option.get_snames()) term += fmt::format("-{}, ", letter);
  term += "--" + option.get_lnames().front();
  if (option.get_expected_max() > 0) term += "=" + option.get_type_name();
  return {term, with_repetition(option.get_description(), option.get_expected_max() > 1)};
}

// Each line after the first is indented as far as `start` is long.
std::string wrapped(std::string start, const std::string& text) {
  const std::size_t indent = start.size();
  std::string lines;
  std::string line = std::move(start);
  std::istringstream words(text);
  for (std::string word; words >> word; line += word) {
    if (line.size() == indent) continue;
    if (line.size() + 1 + word.size() <= help_columns) {
      line += ' ';
    } else {
      lines += line + '\n';
      line.assign(indent, ' ');
    }
  }
  return lines + line + '\n';
}

std::string help_table(std::string_view heading, const std::vector<HelpRow>& rows) {
  if (rows.empty()) return {};
  std::size_t width = 0;
  for (const HelpRow& row : rows) width = std::max(width, row.term.size());
  std::string table = fmt::format("\n{}:\n", heading);
  for (const HelpRow& row : rows) {
    table += wrapped(fmt::format("  {:{}}  ", row.term, width), row.text);
  }
  return table;
}

std::string help_page(const CLI::App& command, const Help& help) {
  std::vector<HelpRow> commands;
  for (const CLI::App* each : command.get_subcommands(nullptr)) {
    commands.push_back({each->get_name(), each->get_description()});
  }
  std::vector<HelpRow> arguments;
  std::vector<HelpRow> flags;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional()) {
      arguments.push_back({option->get_name(), option->get_description()});
    } else if (option != command.get_help_ptr()) {
      flags.push_back(help_row(*option));
    }
  }
  flags.insert(flags.end(), help.trace_flags.begin(), help.trace_flags.end());
  flags.push_back({"-h, --help", "print this help"});

  std::string page = "Usage:\n";
  for (const std::string& usage : help.usages) page += fmt::format("  {}\n", usage);
  page += '\n' + wrapped("", command.get_description());
  page += help_table("Commands", commands);
  page += help_table("Arguments", arguments);
  page += help_table("Flags", flags);
  if (!help.closing.empty()) page += '\n' + wrapped("", help.closing);
  return page;
}

}  // namespace

HelpRow help_row(const Flag& flag) {
  return {flag_usage(flag, default_flag_prefix), with_repetition(flag.help, flag.list != nullptr)};
}

void set_help(CLI::App& command, const Help& help) {
  command.formatter_fn([help](const CLI::App* shown, const std::string&, CLI::AppFormatMode) {
    return help_page(*shown, help);
  });
}

}  // namespace vmprof
