// The command line of `vmprof`.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "report_command.hpp"
#include "run_command.hpp"
#include "vmprof/options/options.hpp"
#include "vmprof/options/suggestion.hpp"
#include "vmprof/options/words.hpp"
#include "vmprof/profile/error.hpp"

namespace vmprof {
namespace {

constexpr int refused_status = 2;

// Cuts off what follows `vmprof run [FLAGS]`, so that no parser reads the program's own flags.
Command take_command(int& argc, char** argv) {
  if (argc < 2 || std::string_view(argv[1]) != "run") return {};
  int end = 2;
  while (end < argc && argv[end][0] == '-' && std::string_view(argv[end]) != "--") ++end;
  Command command;
  command.after_separator = end < argc && std::string_view(argv[end]) == "--";
  command.words.assign(argv + end + (command.after_separator ? 1 : 0), argv + argc);
  argc = end;
  return command;
}

Options options_from_environment() {
  Options options;
  apply_flags(options, "--trace");
  try {
    if (const char* flags = std::getenv("VMPROF")) apply_flags(options, flags);
  } catch (const Error& error) {
    throw Error(fmt::format("in VMPROF: {}", error.what()));
  }
  return options;
}

// The flag grammar has the better message for a misspelt flag.
void refuse_leftover_flags(const std::vector<std::string>& leftovers) {
  Options scratch;
  for (const std::string& word : leftovers) {
    if (word != "--") apply_flags(scratch, quote_word(word));
  }
}

void refuse_unknown_subcommand(const CLI::App& app, std::string_view typed) {
  if (typed.starts_with('-')) return;
  std::vector<std::string> names;
  for (const CLI::App* subcommand : app.get_subcommands(nullptr)) {
    if (subcommand->get_name() == typed) return;
    names.push_back(subcommand->get_name());
  }
  const std::string suggestion = did_you_mean(typed, names);
  throw Error(fmt::format("unknown command '{}'{}", typed,
                          suggestion.empty() ? "; see vmprof --help" : suggestion));
}

CLI::App* add_run(CLI::App& app) {
  return app.add_subcommand("run", "Run a command, and profile the Lua or Ruby in it")
      ->allow_extras()
      ->footer(
          "  vmprof run [FLAGS] -- COMMAND...\n"
          "  vmprof run [FLAGS] SCRIPT.lua|SCRIPT.rb [ARGUMENT...]\n\n"
          "Flags, which win over those in the VMPROF environment variable:\n" +
          flags_help());
}

CLI::App* add_report(CLI::App& app, ReportRequest& request) {
  CLI::App* report = app.add_subcommand("report", "Merge profiles, and print or convert them");
  report->add_option("FILE", request.inputs, "Profiles in pprof format");
  report->add_option("-o,--output", request.output,
                     "Write a .pb.gz, .pprof, .folded, .json, .html or .txt");
  return report->allow_extras()->footer(
      "  --trace-report=F,S,B  functions, callstacks and bytecodes shown (default 10,3,5)");
}

int dispatch(int argc, char** argv) {
  CLI::App app("A sampling profiler for bytecode VMs", "vmprof");
  app.set_version_flag("--version", "vmprof " VMPROF_VERSION);
  ReportRequest request;
  const CLI::App* run = add_run(app);
  const CLI::App* report = add_report(app, request);
  app.require_subcommand(0, 1);

  if (argc > 1) refuse_unknown_subcommand(app, argv[1]);
  const Command command = take_command(argc, argv);
  const bool runs = argc > 1 && argv[1] == run->get_name();
  Options options = runs ? options_from_environment() : Options{};
  take_flags(options, argc, argv);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  }
  refuse_leftover_flags(app.remaining(true));

  if (runs) run_command(options, command);
  if (!report->parsed()) throw Error("expected a command, such as run; see vmprof --help");
  report_command(options, request);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace vmprof

int main(int argc, char** argv) {
  try {
    return vmprof::dispatch(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "vmprof: %s\n", error.what());
    return vmprof::refused_status;
  }
}
