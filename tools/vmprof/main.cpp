// The command line of `vmprof`.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "diff/diff_command.hpp"
#include "live/serve_command.hpp"
#include "live/top_command.hpp"
#include "probes/probes_command.hpp"
#include "report/report_command.hpp"
#include "run_command.hpp"
#include "vmprof/options/options.hpp"
#include "vmprof/options/suggestion.hpp"
#include "vmprof/options/words.hpp"
#include "vmprof/output/terminal_text.hpp"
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

// CLI11's own numbers would take "nan", and its messages name C++'s types.
template <typename Number>
void add_number(CLI::App& command, const std::string& flag, const std::string& unit, Number& number,
                std::pair<double, double> range, const std::string& help) {
  const auto parse = [&number, flag, unit, range](const std::string& typed) {
    std::string_view text = typed;
    if (text.ends_with(unit == "PERCENT" ? '%' : 's')) text.remove_suffix(1);
    double value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end() ||
        !(value >= range.first && value <= range.second)) {
      throw Error(fmt::format("{} takes a number from {} to {}, not '{}'", flag, range.first,
                              range.second, printable(typed)));
    }
    number = value;
  };
  command.add_option_function<std::string>(flag, parse, help)->type_name(unit);
}

// Each use takes one value, so that a file after it is still a file.
void add_list(CLI::App& command, const char* flag, const char* unit,
              std::vector<std::string>& values, const char* help) {
  command.add_option(flag, values, help)->type_name(unit)->allow_extra_args(false);
}

void add_unit(CLI::App& command, std::string& unit) {
  command.add_option("--unit", unit, "What folded text counts: samples, ns, us, ms, s or bytes")
      ->type_name("UNIT");
}

CLI::App& add_viewer(CLI::App& app, const char* name, const char* description,
                     ProfileRequest& request) {
  CLI::App& command = *app.add_subcommand(name, description)->allow_extras();
  Selection& selection = request.selection;
  command.add_option("--type", request.sample_type, "The sample type, such as wall or alloc_space")
      ->type_name("NAME");
  add_list(command, "--thread", "NAME", selection.threads, "Only this thread");
  add_list(command, "--label", "KEY=VALUE", selection.labels, "Only samples with this label");
  add_list(command, "--focus", "PATTERN", selection.focus,
           "Only stacks with such a function or file");
  add_list(command, "--ignore", "PATTERN", selection.ignore,
           "No stacks with such a function or file");
  add_list(command, "--hide", "PATTERN", selection.hide, "Charge such functions to their callers");
  add_unit(command, request.folded_unit);
  return command;
}

void add_time_range(CLI::App& command, Selection& selection) {
  add_number(command, "--from", "SECONDS", selection.from_seconds, {0, 1e9},
             "Only from this long after the start; needs a timeline");
  add_number(command, "--to", "SECONDS", selection.to_seconds, {0, 1e9}, "Only until then");
}

CLI::App* add_report(CLI::App& app, ReportRequest& request) {
  CLI::App& report =
      add_viewer(app, "report", "Merge profiles, and print or convert them", request);
  add_time_range(report, request.selection);
  report.add_option("FILE", request.inputs, "pprof or folded text; a folder of them; - for stdin");
  report.add_option("-o,--output", request.output,
                    "Write a .pb.gz, .pprof, .folded, .json, .html, .txt or .coz");
  report
      .add_option_function<std::string>(
          "--list", [&request](const std::string& pattern) { request.listed = pattern; },
          "Show a function's source, with the cost of each line")
      ->type_name("PATTERN");
  add_list(report, "--source-dir", "FOLDER", request.source_folders,
           "Where --list looks for files");
  return report.footer(
      "  --trace-report=F,S,B  functions, callstacks and bytecodes shown (default 10,3,5)");
}

CLI::App* add_diff(CLI::App& app, DiffRequest& request) {
  CLI::App& diff = add_viewer(app, "diff", "Rank what got slower and faster", request);
  add_time_range(diff, request.selection);
  diff.add_option("OLD", request.old_path, "A profile, or a folder with one for each run");
  diff.add_option("NEW", request.new_path, "Likewise");
  diff.add_option("-o,--output", request.output,
                  "Write a differential flame graph (.html) or a .txt");
  add_number(diff, "--fail-above", "PERCENT", request.fail_above_percent, {0, 1e6},
             "Exit with 1 if something is surely slower by more");
  add_number(diff, "--noise", "PERCENT", request.noise_percent, {0, 100},
             "How much a run's time varies on this machine (default 20)");
  diff.add_flag("--normalize", request.normalizes, "Compare shares: the runs did unequal work");
  return diff.footer(
      "  --trace-report=F,S,B  F is the number of functions in each table (default 10)");
}

CLI::App* add_top(CLI::App& app, TopRequest& request) {
  CLI::App& top = add_viewer(app, "top", "Follow a running program's profile", request);
  top.add_option("FILE", request.file, "The program's --trace-out, with any %t or %p");
  add_number(top, "--window", "SECONDS", request.window_seconds, {1, 3600},
             "How far back is recent (default 5)");
  add_number(top, "--interval", "SECONDS", request.interval_seconds, {0.05, 3600},
             "The time between frames (default 1)");
  top.add_option("-n,--frames", request.frames, "Print this many frames, and exit")
      ->check(CLI::Range(1, INT32_MAX).description(""));
  return &top;
}

CLI::App* add_serve(CLI::App& app, ServeRequest& request) {
  CLI::App& serve =
      *app.add_subcommand("serve", "Answer Go's pprof endpoints from a running program's profile")
           ->allow_extras();
  serve.add_option("FILE", request.file, "The program's --trace-out, with any %t or %p");
  serve.add_option("--listen", request.address, "Default 127.0.0.1:6060; port 0 is any free one")
      ->type_name("[HOST:]PORT");
  add_unit(serve, request.folded_unit);
  return &serve;
}

CLI::App* add_probes(CLI::App& app, ProbesRequest& request) {
  CLI::App& probes =
      *app.add_subcommand("probes", "Write a header or a tracer's script for a VM's probes")
           ->allow_extras();
  probes.add_option("FILE", request.file, "The YAML file that declares them");
  probes.add_option("--emit", request.kind, "header, provider, bpftrace, stap or dtrace")
      ->type_name("KIND");
  add_list(probes, "--select", "NAME,...", request.selection, "Only these groups, probes or globs");
  probes.get_option("--select")->delimiter(',');
  probes
      .add_option("--binary", request.binary,
                  "For a script: the program or library with the probes")
      ->type_name("PATH");
  probes.add_option("-o,--output", request.output, "Write this file instead of stdout");
  return &probes;
}

void refuse_leftovers(const CLI::App& command) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  for (const std::string& word : command.remaining()) {
    if (word == "--") continue;
    if (!word.starts_with('-'))
      throw Error(
          fmt::format("'{}' is one file too many for {}", printable(word), command.get_name()));
    const std::string flag = printable(word.substr(0, word.find('=')));
    throw Error("unknown flag " + flag + did_you_mean(flag, flags));
  }
}

// Ignoring --trace-redact, say, would leave a user believing that it had been applied.
void take_layout(const Options& options, const CLI::App& command, ProfileRequest& request) {
  Options allowed;
  if (options.enabled) apply_flags(allowed, "--trace");
  allowed.report = options.report;
  if (options != allowed)
    throw Error("of the --trace flags, " + command.get_name() + " takes only --trace-report");
  request.layout = {.functions = options.report.functions,
                    .callstacks = options.report.callstacks,
                    .bytecodes = options.report.bytecodes};
  request.is_quiet = !options.report.enabled;
}

int dispatch(int argc, char** argv) {
  CLI::App app("A sampling profiler for bytecode VMs", "vmprof");
  app.set_version_flag("--version", "vmprof " VMPROF_VERSION);
  ReportRequest report_request;
  DiffRequest diff_request;
  TopRequest top_request;
  ServeRequest serve_request;
  ProbesRequest probes_request;
  const CLI::App* run = add_run(app);
  const CLI::App* report = add_report(app, report_request);
  const CLI::App* diff = add_diff(app, diff_request);
  const CLI::App* top = add_top(app, top_request);
  const CLI::App* serve = add_serve(app, serve_request);
  const CLI::App* probes = add_probes(app, probes_request);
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
  if (runs) {
    refuse_leftover_flags(app.remaining(true));
    run_command(options, command);
  }
  if (app.get_subcommands().empty())
    throw Error("expected a command, such as run; see vmprof --help");
  const CLI::App& chosen = *app.get_subcommands().front();
  refuse_leftovers(chosen);
  if (diff->parsed()) {
    take_layout(options, chosen, diff_request);
    return diff_command(diff_request);
  }
  if (report->parsed()) {
    take_layout(options, chosen, report_request);
    report_command(report_request);
  } else {
    if (options.enabled)
      throw Error(chosen.get_name() + " takes no --trace flags; they are for the program");
    if (top->parsed()) top_command(top_request);
    if (serve->parsed()) serve_command(serve_request);
    if (probes->parsed()) probes_command(probes_request);
  }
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
