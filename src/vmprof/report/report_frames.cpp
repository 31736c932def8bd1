// The report's sections on frames and zones: how long they took, and why the slowest did.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "vmprof/io/terminal_text.hpp"
#include "vmprof/report/caller_chain.hpp"
#include "vmprof/report/frame_causes.hpp"
#include "vmprof/report/report_sections.hpp"

namespace vmprof {
namespace {

constexpr std::size_t most_threads = 4;
constexpr std::size_t text_column = 23;
constexpr std::size_t text_columns = report_columns - text_column;
// A cause is shown if it explains a tenth of the extra time.
constexpr std::int64_t least_share_of_excess = 10;

// One sample more or less is chance.
std::int64_t chance_ns(const Profile& profile) {
  return 1'500'000'000 / std::max<std::int64_t>(1, profile.run().rate_asked_hz);
}

std::string row(std::string_view time, std::string_view usual, const std::string& text) {
  return align_right(time, 11) + align_right(usual, 10) + "  " + text;
}

std::string time_row(std::int64_t time_ns, std::int64_t usual_ns, const std::string& text) {
  return row(format_duration(time_ns), usual_ns > 0 ? format_duration(usual_ns) : "0", text) + "\n";
}

std::string percentiles(const DurationHistogram& durations) {
  const auto at = [&](double share) { return format_duration(durations.quantile_ns(share)); };
  std::string text = "median " + at(0.5) + ", 90% " + at(0.9) + ", 99% " + at(0.99);
  if (durations.count() >= 1000) text += ", 99.9% " + at(0.999);
  return text + ", slowest " + format_duration(durations.longest_ns);
}

// Where the cause's longest activity was: in which callee, and at which line.
std::string hottest_row(const ReportContext& context, const FrameCause& cause) {
  const Profile& profile = context.profile();
  const std::span<const LocationId> stack = cause.longest->stack;
  const FunctionId leaf = profile.location(stack.front()).function;
  std::string text = leaf == cause.function ? "" : "in " + context.names().brief(leaf) + " ";
  std::string source;
  if (const auto at = calling_line(profile, {stack})) {
    const Location location = profile.location(*at);
    const std::string place = context.names().place(location.function, location.line);
    if (!place.empty()) text += "at " + place;
    source = context.source(*at);
  }
  if (text.empty()) return {};
  return context.with_source(0, row("", "", fit_start("  " + text, text_columns)), source) + "\n";
}

// An unusual job may be only a wrapper, such as a block, around what the reader would recognize.
std::string callees_row(const ReportContext& context, const FrameCause& cause) {
  std::vector<std::string> lines;
  FunctionId last = cause.function;
  for (std::size_t depth = cause.depth; depth-- > 1;) {
    const FunctionId callee = context.profile().location(cause.longest->stack[depth]).function;
    if (std::exchange(last, callee) == callee || context.own().is_scaffolding(callee)) continue;
    const std::string name = context.names().brief(callee, text_columns - 14);
    if (lines.empty()) {
      lines.push_back("  through " + name);
    } else if (columns_of(lines.back()) + columns_of(name) + 7 <= text_columns) {
      lines.back() += " > " + name;
    } else if (lines.size() == 1) {
      lines.push_back("        > " + name);
    } else {
      lines.back() += " > …";
      break;
    }
  }
  std::string text;
  for (const std::string& line : lines) text += row("", "", line) + "\n";
  return text;
}

std::string cause_rows(const ReportContext& context, const FrameCause& cause) {
  const FunctionNames& names = context.names();
  std::string title = context.bold(names.name(cause.function, text_columns / 2));
  if (const std::string place = names.place(cause.function); !place.empty()) {
    title += "  " + context.dim(place);
  }
  std::string text = time_row(cause.time_ns, cause.usual_ns, title);
  const Callstack above{std::span(cause.longest->stack).subspan(cause.depth + 1), cause.function};
  const std::string callers = describe_callers(context, above, text_columns - 7);
  if (!callers.empty()) text += row("", "", "  from " + callers) + "\n";
  return text + callees_row(context, cause) + hottest_row(context, cause);
}

// A function's time includes that of what it calls, which may be another of the causes.
std::string overlap_rows(const ReportContext& context, const MarkedFrame& frame,
                         const FrameCause& cause, std::span<const FrameCause> earlier) {
  std::string text;
  for (const FrameCause& other : earlier) {
    const std::int64_t both_ns =
        time_in_both(context.profile(), frame, cause.function, other.function);
    if (both_ns <= 0) continue;
    const std::string said =
        fmt::format("  overlaps: {} of this is also counted in {}", format_duration(both_ns),
                    context.names().brief(other.function));
    text += row("", "", context.dim(fit_start(said, text_columns))) + "\n";
  }
  return text;
}

std::string sampled_rows(const ReportContext& context, SeriesKind kind, const MarkedFrame& frame,
                         const UsualFrames& usual, std::int64_t least_excess_ns) {
  const Profile& profile = context.profile();
  const std::int64_t excess_ns =
      frame.sampled_ns - usual.sampled_ns / std::max<std::int64_t>(1, usual.count);
  if (excess_ns < least_excess_ns) return {};
  std::vector<FrameCause> causes =
      causes_of(profile, context.names(), frame, usual,
                std::max(excess_ns / least_share_of_excess, chance_ns(profile)), kind);
  causes.resize(std::min(causes.size(), context.callstack_rows()));
  std::string text;
  for (std::size_t i = 0; i < causes.size(); ++i) {
    text += cause_rows(context, causes[i]) +
            overlap_rows(context, frame, causes[i], std::span(causes).first(i));
  }
  return text;
}

// The part of a frame that no sample covers.
std::string unsampled_row(const ReportContext& context, const MarkedFrame& frame,
                          const UsualFrames& usual, std::int64_t least_excess_ns) {
  const std::int64_t time_ns = frame.duration_ns - frame.sampled_ns;
  const std::int64_t usual_ns = std::max<std::int64_t>(0, usual.duration_ns - usual.sampled_ns) /
                                std::max<std::int64_t>(1, usual.count);
  if (time_ns <= usual_ns || time_ns - usual_ns < least_excess_ns) return {};
  const bool has_cpu_alone =
      context.profile().find_sample_type("cpu") && !context.profile().find_sample_type("wall");
  return time_row(time_ns, usual_ns,
                  context.dim(has_cpu_alone ? "not on a processor; --trace=cpu,wall shows waits"
                                            : "not sampled"));
}

std::string slow_frame(const ReportContext& context, SeriesKind kind, const MarkedFrame& frame,
                       const UsualFrames& usual, std::int64_t median_ns) {
  const Profile& profile = context.profile();
  const std::int64_t start_ns =
      std::max<std::int64_t>(0, subtract_saturating(frame.start_ns, profile.run().start_unix_ns));
  const double times = static_cast<double>(frame.duration_ns) /
                       static_cast<double>(std::max<std::int64_t>(1, median_ns));
  const std::string title =
      kind == SeriesKind::zone ? "span" : "frame " + format_count(frame.number);
  std::string text = time_row(frame.duration_ns, median_ns,
                              fmt::format("{} at {}, {:.1f} times the median",
                                          context.yellow(title), format_duration(start_ns), times));
  if (frame.labels != StringId::empty) {
    text += wrap(std::string(text_column, ' ') + "with ", printable(profile.text(frame.labels)),
                 report_columns);
  }

  const std::int64_t least_excess_ns = (frame.duration_ns - median_ns) / least_share_of_excess;
  return text + sampled_rows(context, kind, frame, usual, least_excess_ns) +
         unsampled_row(context, frame, usual, least_excess_ns);
}

// In a short series, all are among the slowest.
UsualFrames usual_frames(const Profile& profile, const FrameSeries& series,
                         std::int64_t median_ns) {
  UsualFrames usual = series.usual;
  if (usual.count > 0) return usual;
  for (const MarkedFrame& frame : series.slowest) {
    if (is_usual_duration(frame.duration_ns, median_ns)) usual.add(profile, frame);
  }
  return usual;
}

// Empty if none took much longer than the median.
std::string slow_frames(const ReportContext& context, const FrameSeries& series, SeriesKind kind) {
  const std::int64_t median_ns = series.durations.quantile_ns(0.5);
  const UsualFrames usual = usual_frames(context.profile(), series, median_ns);
  const bool is_zone = kind == SeriesKind::zone;
  std::string frames;
  const std::size_t most = std::min(context.function_rows(), series.slowest.size());
  for (const MarkedFrame& frame : std::span(series.slowest).first(most)) {
    if (is_usual_duration(frame.duration_ns, median_ns)) break;
    // Samples cannot explain a span that is hardly longer than their interval.
    if (is_zone && frame.duration_ns - median_ns < chance_ns(context.profile())) break;
    frames.append(frames.empty() ? "" : "\n")
        .append(slow_frame(context, kind, frame, usual, median_ns));
  }
  if (frames.empty()) return frames;
  const std::string heading =
      fmt::format("slowest {}, and what was unusual in them", is_zone ? "spans" : "frames");
  return "\n" + context.dim(row("time", "usually", heading)) + "\n" + frames;
}

std::string series_heading(const ReportContext& context, const std::string& title,
                           const DurationHistogram& durations) {
  return "\n" + context.bold(title + ":") + " " + format_count(durations.count()) + "; " +
         percentiles(durations) + "\n";
}

std::string render_series(const ReportContext& context, const std::string& title,
                          const FrameSeries& series) {
  const std::string frames = slow_frames(context, series, SeriesKind::frames);
  return series_heading(context, title, series.durations) +
         (frames.empty() ? "  No frame took much longer than the median.\n" : frames);
}

}  // namespace

std::string render_frames(const ReportContext& context) {
  const Profile& profile = context.profile();
  // Those with the most frames first.
  std::map<std::pair<std::int64_t, std::string_view>, const FrameSeries*> threads;
  for (const auto& [thread, series] : profile.frames()) {
    const std::int64_t count = series.durations.count();
    if (count > 0) threads[{-count, profile.text(thread)}] = &series;
  }

  std::string text;
  std::size_t shown = 0;
  for (const auto& [key, series] : threads) {
    if (shown++ == most_threads) {
      text += "\n  " + count_of(std::ssize(threads) - std::int64_t{most_threads}, "more thread") +
              " marked frames.\n";
      break;
    }
    const std::string name = fit_ends(printable(key.second), 24);
    text += render_series(context, threads.size() > 1 ? "Frames of " + name : "Frames", *series);
  }
  const auto dropped = profile.run().counter(dropped_marks_counter);
  if (!dropped) return text;
  return text +
         context.warning_lines(count_of(*dropped, "mark") +
                               " came too fast to keep; the frames around them are left out.");
}

std::string render_slowest_spans(const ReportContext& context) {
  const Profile& profile = context.profile();
  // Those with the slowest span first.
  std::map<std::pair<std::int64_t, std::string_view>, StringId> zones;
  for (const auto& [name, series] : profile.series(SeriesKind::zone)) {
    zones[{-series.durations.longest_ns, profile.text(name)}] = name;
  }
  const std::size_t most_zones = context.is_brief() ? 3 : context.function_rows();
  std::string text;
  std::size_t shown = 0;
  for (const auto& [key, name] : zones) {
    const FrameSeries& series = profile.series(SeriesKind::zone).at(name);
    const std::string spans = slow_frames(context, series, SeriesKind::zone);
    if (spans.empty() || ++shown > most_zones) continue;
    // In a flood, only the probe counts every span.
    const auto counted = profile.probes().find(name);
    text += series_heading(
        context, "Spans of " + fit_name(printable(key.second), 40),
        counted == profile.probes().end() ? series.durations : counted->second.durations);
    text += spans;
  }
  if (shown <= most_zones) return text;
  return text + "\n  " + count_of(static_cast<std::int64_t>(shown - most_zones), "more zone") +
         " had slow spans; --trace-report=" + std::to_string(shown) + ",3,5 lists them.\n";
}

}  // namespace vmprof
