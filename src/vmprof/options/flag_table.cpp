#include "vmprof/options/flag_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "vmprof/options/signal_names.hpp"
#include "vmprof/options/suggestion.hpp"
#include "vmprof/profile/error.hpp"
#include "vmprof/profile/parse_number.hpp"

namespace vmprof {
namespace {

using Values = Flag::Values;

constexpr std::int64_t ns_per_second = 1'000'000'000;
constexpr std::int64_t ns_per_ms = 1'000'000;
constexpr int most_report_rows = 1'000'000;

// The help of --trace, which lists the table's names.
constexpr auto channels_help = [] {
  std::array<char, 256> text{};
  char* end = text.data();
  const auto append = [&](std::string_view part) { end = std::ranges::copy(part, end).out; };
  append("what to measure: ");
  for (std::size_t row = 0; row < channel_infos.size(); ++row) {
    if (row > 0) append(", ");
    append(channel_infos[row].name);
  }
  append(" or none (default cpu)");
  return text;
}();

// NaN fails the range test.
template <typename Number>
Number parse_within(std::string_view text, Number least, Number most, std::string_view expected) {
  const auto number = parse_number<Number>(text);
  if (number && *number >= least && *number <= most) return *number;
  throw Error(fmt::format("expected {}", expected));
}

int parse_count(std::string_view text, int least, int most) {
  return parse_within(text, least, most, fmt::format("a whole number from {} to {}", least, most));
}

std::vector<std::string_view> split_at_commas(std::string_view text) {
  std::vector<std::string_view> parts;
  for (auto comma = text.find(','); comma != std::string_view::npos; comma = text.find(',')) {
    parts.push_back(text.substr(0, comma));
    text.remove_prefix(comma + 1);
  }
  parts.push_back(text);
  return parts;
}

std::size_t find_channel(std::string_view typed) {
  Values names;
  for (const ChannelInfo& channel : channel_infos) {
    if (channel.name == lower_case(typed)) return names.size();
    names.emplace_back(channel.name);
  }
  throw Error(fmt::format("'{}' is not among the channels ({}){}", typed, fmt::join(names, ", "),
                          did_you_mean(typed, names)));
}

void read_channels(Options& options, std::string_view value) {
  options.channels = {};
  options.stands_by = lower_case(value) == "none";
  if (value.empty() || options.stands_by) return;
  for (const std::string_view name : split_at_commas(value)) {
    if (lower_case(name) == "none")
      throw Error("none means no channel, so it cannot be combined with one");
    options.channels.add(find_channel(name));
  }
}

Values write_channels(const Options& options) {
  if (options.stands_by) return {"none"};
  Values names;
  for (std::size_t row = 0; row < channel_infos.size(); ++row) {
    if (options.channels.has(row)) names.emplace_back(channel_infos[row].name);
  }
  return {fmt::format("{}", fmt::join(names, ","))};
}

template <int Options::* Field, int Least, int Most>
void read_count(Options& options, std::string_view value) {
  options.*Field = parse_count(value, Least, Most);
}

template <int Options::* Field>
Values write_count(const Options& options) {
  return {std::to_string(options.*Field)};
}

void read_budget(Options& options, std::string_view value) {
  constexpr std::string_view expected = "a percentage from 0.001 to 100, or off";
  options.budget_percent = value == "off" ? 0 : parse_within(value, 0.001, 100.0, expected);
}

Values write_budget(const Options& options) {
  return {options.budget_percent == 0 ? "off" : fmt::format("{}", options.budget_percent)};
}

void read_bytes(Options& options, std::string_view value) {
  constexpr std::string_view expected = "a size from 1 to 1G, such as 512, 4K or 1MiB, or auto";
  constexpr double most = 1 << 30;
  if (value == "auto") {
    options.sample_bytes = 0;
    return;
  }
  const std::size_t digits = std::min(value.find_first_not_of("0123456789."), value.size());
  const std::string unit = lower_case(value.substr(digits));
  double bytes = parse_within(value.substr(0, digits), 0.0, most, expected);
  bool is_unit = unit.empty() || unit == "b";
  for (double scale = 1024; const std::string prefix : {"k", "m", "g"}) {
    if (unit == prefix || unit == prefix + "b" || unit == prefix + "ib") {
      bytes *= scale;
      is_unit = true;
    }
    scale *= 1024;
  }
  if (!is_unit || bytes < 1 || bytes > most) throw Error(fmt::format("expected {}", expected));
  options.sample_bytes = std::llround(bytes);
}

// Like that of --trace-jit, the default goes unsaid.
Values write_bytes(const Options& options) {
  return options.sample_bytes == 0 ? Values() : Values{std::to_string(options.sample_bytes)};
}

constexpr std::array<std::string_view, 3> jit_details{"functions", "lines", "off"};

void read_jit(Options& options, std::string_view value) {
  const auto found = std::ranges::find(jit_details, value);
  if (found == jit_details.end()) throw Error("expected functions, lines or off");
  options.jit = static_cast<JitDetail>(found - jit_details.begin());
}

// The default goes unsaid, since a host that has 1.0 linked in would refuse the flag.
Values write_jit(const Options& options) {
  if (options.jit == Options{}.jit) return {};
  return {std::string(jit_details[static_cast<std::size_t>(options.jit)])};
}

void read_report(Options& options, std::string_view value) {
  options.report = {.enabled = value != "none"};
  if (!options.report.enabled || value == "brief") return;
  options.report.is_brief = false;
  const std::vector<std::string_view> counts = split_at_commas(value);
  if (counts.size() != 3) throw Error("expected three counts, such as 10,3,5, or brief or none");
  options.report.functions = parse_count(counts[0], 1, most_report_rows);
  options.report.callstacks = parse_count(counts[1], 0, most_report_rows);
  options.report.bytecodes = parse_count(counts[2], 0, most_report_rows);
}

Values write_report(const Options& options) {
  const Options::Report& report = options.report;
  if (!report.enabled) return {"none"};
  if (report.is_brief) return {};  // like that of --trace-jit, the default goes unsaid
  return {fmt::format("{},{},{}", report.functions, report.callstacks, report.bytecodes)};
}

template <bool Options::* Field>
void read_switch(Options& options, std::string_view /*value*/) {
  options.*Field = true;
}

template <bool Options::* Field>
Values write_switch(const Options& options) {
  return options.*Field ? Values(1) : Values();
}

void read_signal(Options& options, std::string_view value) {
  options.toggle_signal = value == "none" ? 0 : parse_signal(value);
}

Values write_signal(const Options& options) {
  return {options.toggle_signal == 0 ? "none" : signal_name(options.toggle_signal)};
}

template <std::int64_t Options::* Field, int LeastMs>
void read_seconds(Options& options, std::string_view value) {
  constexpr double least = LeastMs / 1000.0;
  const std::string expected = fmt::format("a number of seconds from {} to 1e9, or off", least);
  const double seconds = value == "off" ? 0 : parse_within(value, least, 1e9, expected);
  options.*Field = std::llround(seconds * ns_per_second);
}

template <std::int64_t Options::* Field>
Values write_seconds(const Options& options) {
  const std::int64_t ns = options.*Field;
  return {ns == 0 ? "off" : fmt::format("{}.{:09}", ns / ns_per_second, ns % ns_per_second)};
}

// Like that of --trace-jit, these defaults go unsaid.
Values write_keep(const Options& options) {
  return options.keep_ns == 0 ? Values() : write_seconds<&Options::keep_ns>(options);
}

Values write_slow(const Options& options) {
  const std::int64_t ns = options.slow_ns;
  return ns == 0 ? Values() : Values{fmt::format("{}.{:06}", ns / ns_per_ms, ns % ns_per_ms)};
}

void read_slow(Options& options, std::string_view value) {
  constexpr std::string_view expected = "a number of milliseconds from 0.001 to 1e9, or off";
  const double milliseconds = value == "off" ? 0 : parse_within(value, 0.001, 1e9, expected);
  options.slow_ns = std::llround(milliseconds * ns_per_ms);
}

void read_speedups(Options& options, std::string_view value) {
  constexpr std::string_view expected = "percentages from 5 to 100 in steps of 5, or all";
  std::set<int> speedups;
  for (const std::string_view part :
       value == "all" ? std::vector<std::string_view>() : split_at_commas(value)) {
    const int percent = parse_within(part, 5, 100, expected);
    if (percent % 5 != 0) throw Error(fmt::format("expected {}", expected));
    speedups.insert(percent);
  }
  options.speedups.assign(speedups.begin(), speedups.end());
}

Values write_speedups(const Options& options) {
  return {options.speedups.empty() ? "all" : fmt::format("{}", fmt::join(options.speedups, ","))};
}

constexpr std::array flags{
    Flag{.suffix = "",
         .value = Flag::Value::optional,
         .value_name = "CHANNEL,...",
         .help = channels_help.data(),
         .read = read_channels,
         .write = write_channels},
    Flag{.suffix = "-out",
         .value_name = "FILE",
         .help = "write a .pb.gz, .pprof, .folded, .json, .html, .txt or .coz; %p is the pid and "
                 "%t the start time",
         .list = &Options::outputs},
    Flag{.suffix = "-rate",
         .value_name = "HZ",
         .help = "samples a second, 1 to 20000 (default 1000)",
         .read = read_count<&Options::rate_hz, 1, 20'000>,
         .write = write_count<&Options::rate_hz>},
    Flag{.suffix = "-budget",
         .value_name = "PERCENT",
         .help = "sample less often if profiling would cost more of the program's time than this, "
                 "or off (default 2)",
         .read = read_budget,
         .write = write_budget},
    Flag{.suffix = "-depth",
         .value_name = "N",
         .help = "the most calls to keep of each callstack, 8 to 10000 (default 256)",
         .read = read_count<&Options::depth, 8, 10'000>,
         .write = write_count<&Options::depth>},
    Flag{.suffix = "-bytes",
         .value_name = "SIZE",
         .help = "bytes between allocation samples, such as 4K (default auto: 512 to 64K)",
         .read = read_bytes,
         .write = write_bytes},
    Flag{.suffix = "-jit",
         .value_name = "DETAIL",
         .help = "how finely to place time in LuaJIT's compiled code: functions, lines or off "
                 "(default functions)",
         .read = read_jit,
         .write = write_jit},
    Flag{.suffix = "-report",
         .value_name = "F,S,B",
         .help = "show F functions, each with S callstacks and B instructions, or none (default "
                 "brief, which is up to 10,3,5)",
         .read = read_report,
         .write = write_report},
    Flag{.suffix = "-own",
         .value_name = "GLOB",
         .help = "the files that are your own code (default: those under the starting folder)",
         .list = &Options::own},
    Flag{.suffix = "-redact",
         .value_name = "GLOB",
         .help = "show the frames of matching files as [redacted]",
         .list = &Options::redact},
    Flag{.suffix = "-fold",
         .value_name = "GLOB",
         .help = "merge the functions and files that match under one name, which is GLOB itself",
         .list = &Options::fold},
    Flag{.suffix = "-rotate",
         .value_name = "SECONDS",
         .help = "start new files at this interval, named by %t (default off)",
         .read = read_seconds<&Options::rotate_ns, 100>,
         .write = write_seconds<&Options::rotate_ns>},
    Flag{.suffix = "-keep",
         .value_name = "SECONDS",
         .help = "keep only the last seconds, in memory (default off)",
         .read = read_seconds<&Options::keep_ns, 100>,
         .write = write_keep},
    Flag{.suffix = "-slow",
         .value_name = "MILLISECONDS",
         .help = "save the last seconds when a zone, or the time between two ticks, is longer than "
                 "this (default off)",
         .read = read_slow,
         .write = write_slow},
    Flag{.suffix = "-children",
         .value = Flag::Value::none,
         .help = "put every process that the command starts into the one profile",
         .read = read_switch<&Options::children>,
         .write = write_switch<&Options::children>},
    Flag{.suffix = "-control",
         .value = Flag::Value::none,
         .help = "let vmprof ps, record, save and stacks reach this program",
         .read = read_switch<&Options::control>,
         .write = write_switch<&Options::control>},
    Flag{.suffix = "-paused",
         .value = Flag::Value::none,
         .help = "start paused, until the program resumes or --trace-signal arrives",
         .read = read_switch<&Options::paused>,
         .write = write_switch<&Options::paused>},
    Flag{.suffix = "-signal",
         .value_name = "NAME",
         .help = "pause and resume on this signal, such as USR1 or USR2 (default none)",
         .read = read_signal,
         .write = write_signal},
    Flag{.suffix = "-duration",
         .value_name = "SECONDS",
         .help = "stop and report after this long (default off)",
         .read = read_seconds<&Options::duration_ns, 1>,
         .write = write_seconds<&Options::duration_ns>},
    Flag{.suffix = "-target",
         .value_name = "GLOB",
         .help = "for causal, try only this FILE, FILE:LINE or kind of wait",
         .list = &Options::targets},
    Flag{.suffix = "-progress",
         .value_name = "NAME",
         .help = "for causal, count only this progress point",
         .list = &Options::progress},
    Flag{.suffix = "-speedups",
         .value_name = "PERCENT,...",
         .help = "for causal, try only these speedups, in steps of 5 (default all)",
         .read = read_speedups,
         .write = write_speedups},
    Flag{.suffix = "-seed",
         .value_name = "N",
         .help = "for causal, seed the random choices (default 0, the clock)",
         .read = read_count<&Options::seed, 0, 2'000'000'000>,
         .write = write_count<&Options::seed>},
};

}  // namespace

constexpr Flag recorder_flag{
    .suffix = "-recorder",
    .value_name = "ADDRESS",
    .help = "",
    .read = [](Options& options, std::string_view value) { options.recorder = value; },
    .write =
        [](const Options& options) {
          return options.recorder.empty() ? Values() : Values{options.recorder};
        }};

std::span<const Flag> flag_table() { return flags; }

std::string flag_name(const Flag& flag, std::string_view prefix) {
  return fmt::format("--{}{}", prefix, flag.suffix);
}

std::string flag_usage(const Flag& flag, std::string_view prefix) {
  std::string name = flag_name(flag, prefix);
  if (flag.value == Flag::Value::none) return name;
  if (flag.value == Flag::Value::optional) return fmt::format("{}[={}]", name, flag.value_name);
  return fmt::format("{}={}", name, flag.value_name);
}

}  // namespace vmprof
