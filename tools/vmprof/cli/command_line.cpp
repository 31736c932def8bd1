#include "cli/command_line.hpp"

#include <fmt/core.h>

#include <string_view>

#include "layout.hpp"
#include "vmprof/options/options.hpp"
#include "vmprof/profile/error.hpp"
#include "vmprof/profile/parse_number.hpp"

namespace vmprof {
namespace {

void add_run(CLI::App& app) {
  app.add_subcommand("run", "Run a command, and profile the Lua or Ruby in it")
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
    const std::optional<double> value = parse_number<double>(text);
    if (!value || !(*value >= range.first && *value <= range.second)) {
      throw Error(fmt::format("{} takes a number from {} to {}, not '{}'", flag, range.first,
                              range.second, typed));
    }
    number = *value;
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

void add_report(CLI::App& app, ReportRequest& request) {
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
  report.footer(
      "  --trace-report=F,S,B  functions, callstacks and bytecodes shown (default 10,3,5)");
}

void add_diff(CLI::App& app, DiffRequest& request) {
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
  diff.footer("  --trace-report=F,S,B  F is the number of functions in each table (default 10)");
}

void add_top(CLI::App& app, TopRequest& request) {
  CLI::App& top = add_viewer(app, "top", "Follow a running program's profile", request);
  top.add_option("FILE", request.file, "The program's --trace-out, with any %t or %p");
  add_number(top, "--window", "SECONDS", request.window_seconds, {1, 3600},
             "How far back is recent (default 5)");
  add_number(top, "--interval", "SECONDS", request.interval_seconds, {0.05, 3600},
             "The time between frames (default 1)");
  top.add_option("-n,--frames", request.frames, "Print this many frames, and exit")
      ->check(CLI::Range(1, INT32_MAX).description(""));
}

void add_serve(CLI::App& app, ServeRequest& request) {
  CLI::App& serve =
      *app.add_subcommand("serve", "Answer Go's pprof endpoints from a running program's profile")
           ->allow_extras();
  serve.add_option("FILE", request.file, "The program's --trace-out, with any %t or %p");
  serve.add_option("--listen", request.address, "Default 127.0.0.1:6060; port 0 is any free one")
      ->type_name("[HOST:]PORT");
  add_unit(serve, request.folded_unit);
}

void add_probes(CLI::App& app, ProbesRequest& request) {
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
}

}  // namespace

void define_commands(CLI::App& app, Requests& requests) {
  app.name("vmprof")->description("A sampling profiler for bytecode VMs");
  app.set_version_flag("--version", std::string("vmprof ") + layout::version);
  add_run(app);
  add_report(app, requests.report);
  add_diff(app, requests.diff);
  add_top(app, requests.top);
  add_serve(app, requests.serve);
  add_probes(app, requests.probes);
  app.require_subcommand(0, 1);
}

}  // namespace vmprof
