// The report's section on probes and zones: a table, and a histogram of each.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "vmprof/io/terminal_text.hpp"
#include "vmprof/report/report_sections.hpp"

namespace vmprof {
namespace {

constexpr std::size_t probe_figure_columns = 10;
constexpr std::size_t probe_name_columns = 34;
constexpr std::size_t probe_bar_columns = 50;
// A row of the table is short beside a function's entry, so it may have this many for each.
constexpr std::size_t probes_per_function_row = 5;

struct ProbeRow {
  std::string name;
  const ProbeTimes* times;
};

std::vector<ProbeRow> probes_by_total(const Profile& profile) {
  std::vector<ProbeRow> rows;
  for (const auto& [name, times] : profile.probes()) {
    if (times.durations.count() > 0) rows.push_back({printable(profile.text(name)), &times});
  }
  std::ranges::sort(rows, {}, [](const ProbeRow& row) {
    return std::pair(-row.times->total_ns, std::string_view(row.name));
  });
  return rows;
}

std::string probe_line(const std::array<std::string, 6>& figures, const std::string& name) {
  std::string text = align_right(figures[0], probe_figure_columns + 4);
  for (std::size_t i = 1; i < figures.size(); ++i) {
    text += align_right(figures[i], probe_figure_columns);
  }
  return text + "  " + name;
}

// A long name, such as a query, is given in full beneath its row.
std::string whole_name(std::string_view name) {
  std::string text = fit_ends(name, probe_name_columns) + "\n";
  if (columns_of(name) <= probe_name_columns) return text;
  return text + wrap(std::string(probe_figure_columns + 6, ' '), name, report_columns);
}

std::string probe_summary(const ProbeRow& row) {
  const DurationHistogram& durations = row.times->durations;
  const std::int64_t count = durations.count();
  return probe_line(
      {format_count(count), format_duration(row.times->total_ns),
       format_duration(row.times->total_ns / count), format_duration(durations.quantile_ns(0.5)),
       format_duration(durations.quantile_ns(0.99)), format_duration(durations.longest_ns)},
      whole_name(row.name));
}

// Powers of two of nanoseconds, as the tracers have them.
std::string probe_histogram(const ReportContext& context, const ProbeRow& row) {
  std::map<int, std::int64_t> counts;  // by the number of bits in the duration
  std::int64_t most = 0;
  for (const auto& [least_ns, count] : row.times->durations.counts) {
    if (count <= 0) continue;
    std::int64_t& sum =
        counts[static_cast<int>(std::bit_width(static_cast<std::uint64_t>(least_ns)))];
    add_saturating(sum, count);
    most = std::max(most, sum);
  }
  const auto bound = [](int bits) {
    return format_duration(bits == 0 ? 0 : std::int64_t{1} << std::min(bits - 1, 62));
  };
  std::string text = "\n  " + context.bold(fit_ends(row.name, report_columns - 2)) + "\n";
  int next_bits = counts.begin()->first;
  for (const auto& [bits, count] : counts) {
    if (bits != next_bits) text += context.dim(align_right("...", 14)) + "\n";
    next_bits = bits + 1;
    const double share = static_cast<double>(count) / static_cast<double>(most);
    const auto length = static_cast<std::size_t>(share * (probe_bar_columns - 1)) + 1;
    text += fmt::format("{} to {}{}  {}\n", align_right(bound(bits), 11), pad(bound(bits + 1), 7),
                        align_right(format_count(count), 13), std::string(length, '#'));
  }
  return text;
}

std::string span_warning(const ReportContext& context, std::string_view counter,
                         std::string_view what) {
  const std::int64_t spans = context.profile().run().counter(counter).value_or(0);
  if (spans <= 0) return {};
  return context.warning_lines(count_of(spans, "span") + std::string(what));
}

}  // namespace

std::string render_probes(const ReportContext& context) {
  const std::vector<ProbeRow> rows = probes_by_total(context.profile());
  const bool was_on = context.profile().run().counter(lost_spans_counter).has_value();
  if (rows.empty() && !was_on) return {};

  std::string text = "\n" + context.bold("Probes:");
  text += rows.empty() ? " no probe or zone ended while profiling.\n"
                       : " elapsed times, with whatever is nested in them\n";
  text += span_warning(context, lost_spans_counter,
                       " could not be timed: they were nested too deeply, or memory ran out.");
  text += span_warning(context, unmarked_spans_counter,
                       " came too fast for the timeline. They are counted here all the same.");
  if (rows.empty()) return text;

  text +=
      "\n" +
      context.dim(probe_line({"count", "total", "average", "median", "99%", "longest"}, "probe")) +
      "\n";
  const std::size_t listed = std::min(
      rows.size(), context.function_rows() * (context.is_brief() ? 2 : probes_per_function_row));
  for (std::size_t i = 0; i < listed; ++i) text += probe_summary(rows[i]);
  if (listed < rows.size()) {
    text += "  " + count_of(static_cast<std::int64_t>(rows.size() - listed), "more probe") +
            fmt::format("; --trace-report={},3,5 lists them.\n",
                        (rows.size() + probes_per_function_row - 1) / probes_per_function_row);
  }
  const std::size_t drawn = context.is_brief() ? 3 : context.function_rows();
  for (std::size_t i = 0; i < std::min(rows.size(), drawn); ++i) {
    if (rows[i].times->durations.count() > 1) text += probe_histogram(context, rows[i]);
  }
  return text;
}

}  // namespace vmprof
