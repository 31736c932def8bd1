// The report's section on the `causal` channel: what a speedup would gain, or why nothing is known.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "vmprof/io/terminal_text.hpp"
#include "vmprof/report/predictions.hpp"
#include "vmprof/report/report_sections.hpp"

namespace vmprof {
namespace {

constexpr std::size_t target_column = 58;

// Those whose names begin with the prefix, by the rest.
std::map<std::string, std::int64_t> counters_under(const RunInfo& run, std::string_view prefix) {
  std::map<std::string, std::int64_t> found;
  for (const auto& [name, amount] : run.counters) {
    if (name.starts_with(prefix)) found[printable(name.substr(prefix.size()))] = amount;
  }
  return found;
}

std::string signed_percent(double share) {
  const double tenths = std::round(std::clamp(share, -9.99, 9.99) * 1000);
  return tenths == 0 ? "0.0%" : fmt::format("{:+.1f}%", tenths / 10);
}

std::string gain_cell(const Gain* gain) {
  return align_right(gain == nullptr ? "-" : signed_percent(gain->share), 8);
}

std::string curve_rows(const ReportContext& context, const Prediction& prediction,
                       const Curve& curve) {
  const Gain* judged = curve.at(prediction.judged_percent);
  const std::string margin = judged != nullptr && judged->margin
                                 ? fmt::format(" ±{:.1f}", std::min(*judged->margin * 100, 99.9))
                                 : "";
  const std::string verdict = pad(std::string(name_of(curve.verdict)), 15);
  std::string text = gain_cell(judged) + pad(margin, 8) +
                     (curve.verdict == Verdict::worth_it ? context.yellow(verdict) : verdict) +
                     gain_cell(curve.at(25)) + gain_cell(curve.at(90)) +
                     align_right(format_count(curve.rounds), 9) + "  ";
  const std::string title = target_title(context.profile(), context.names(), curve);
  text += context.bold(fit_ends(title, report_columns - target_column)) + "\n";
  if (!curve.location) return text;
  const FunctionId function = context.profile().location(*curve.location).function;
  const std::string start = std::string(16, ' ') + context.names().name(function, 40);
  return text + context.with_source(0, start, context.source(*curve.location)) + "\n";
}

std::string render_prediction(const ReportContext& context, const Prediction& prediction) {
  std::string text = "\n  " + context.bold(prediction_title(prediction)) + "\n";
  text += context.dim(fmt::format("  {:<14}{:<15}{:>8}{:>8}{:>9}  target",
                                  fmt::format("gain at {}%", prediction.judged_percent), "verdict",
                                  "at 25%", "at 90%", "rounds")) +
          "\n";
  const std::size_t shown = std::min(context.function_rows(), prediction.curves.size());
  for (const Curve& curve : std::span(prediction.curves).first(shown)) {
    text += curve_rows(context, prediction, curve);
  }
  if (const std::size_t more = prediction.curves.size() - shown; more > 0) {
    text += "  " + count_of(static_cast<std::int64_t>(more), "more target") + "\n";
  }
  return text;
}

std::string blocked_line(const RunInfo& run) {
  std::string text;
  for (const auto& [kind, time_ns] : counters_under(run, blocked_counter_prefix)) {
    if (time_ns < run.duration_ns / 1000) continue;
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", kind, format_duration(time_ns));
  }
  return text.empty() ? "" : wrap("  Blocked, over all threads: ", text, report_columns);
}

std::string advice_on_point(const std::string& name, std::int64_t visits, bool has_begun) {
  if (visits > 0) {
    return fmt::format(
        "'{}' was reached {}, but in no round. Run for longer, or put a point where the program "
        "passes many times a second.",
        name, visits == 1 ? "once" : format_count(visits) + " times");
  }
  if (has_begun) {
    return fmt::format("'{}' began but never ended. Call progress_end with the same name.", name);
  }
  return fmt::format(
      "'{}' was never reached. Check its spelling, and that its code runs while the profile does.",
      name);
}

std::vector<std::string> advice_on(const RunInfo& run, const std::vector<Prediction>& predictions) {
  if (run.counter(causal_refused_counter).has_value()) {
    return {"The experiments were stopped; the note above says why."};
  }
  const auto visits = counters_under(run, visits_counter_prefix);
  if (visits.empty() && predictions.empty()) {
    return {
        "No progress point was reached, so there was nothing to measure. Call "
        "vmprof.progress(name) "
        "in Lua, Vmprof.progress(name) in Ruby or vmprof_progress in C each time that a unit of "
        "work is done."};
  }
  std::vector<std::string> advice;
  const auto begins = counters_under(run, begins_counter_prefix);
  bool is_short = false;
  for (const auto& [name, count] : visits) {
    const auto found = std::ranges::find(predictions, name, &Prediction::point);
    if (found != predictions.end()) continue;
    // So many visits would have made a round, had there been time and a target.
    constexpr std::int64_t many_visits = 100;
    if (predictions.empty() && count >= many_visits) {
      is_short = true;
    } else {
      advice.push_back(advice_on_point(name, count, begins.contains(name)));
    }
  }
  if (is_short) {
    advice.emplace_back(
        "No round was completed. Run for 10 seconds or more, and check that any --trace-target "
        "matches a line or a wait that takes 2% of the time.");
  }
  const auto lacks_data = [](const Prediction& prediction) {
    return std::ranges::count(prediction.curves, Verdict::not_enough_data, &Curve::verdict) * 2 >
           std::ssize(prediction.curves);
  };
  if (!predictions.empty() && std::ranges::all_of(predictions, lacks_data)) {
    advice.emplace_back(
        "The run was too short for most verdicts. Run for longer, merge several runs with `vmprof "
        "report`, or try fewer targets with --trace-target.");
  }
  return advice;
}

}  // namespace

std::string target_title(const Profile& profile, const FunctionNames& names, const Curve& curve) {
  if (curve.location) {
    const Location location = profile.location(*curve.location);
    return names.place(location.function, location.line);
  }
  return curve.target;
}

std::string prediction_title(const Prediction& prediction) {
  std::string title =
      fmt::format("{} of {}", prediction.is_latency ? "Latency" : "Throughput", prediction.point);
  if (prediction.baseline_ns <= 0) return title;
  const std::string time = format_duration(std::llround(std::min(prediction.baseline_ns, 1e18)));
  return title + (prediction.is_latency ? ", now " + time + " on average" : ", now one in " + time);
}

std::string render_causal(const ReportContext& context) {
  const RunInfo& run = context.profile().run();
  const auto thin = run.counter(thin_rounds_counter);
  if (!thin && run.causal_rounds.empty()) return {};

  std::string text = "\n" + context.bold("What a speedup would gain:") + " " +
                     count_of(std::ssize(run.causal_rounds), "round");
  if (thin > 0) {
    text += ", and " + format_count(*thin) + " that saw too little progress";
  }
  text += "\n" + blocked_line(run);
  const std::vector<Prediction> predictions = predict(context.profile());
  for (const Prediction& prediction : predictions) text += render_prediction(context, prediction);
  for (const std::string& advice : advice_on(run, predictions)) {
    text += context.warning_lines(advice);
  }
  return text;
}

}  // namespace vmprof
