// The report's sections that divide time by label: wall time by state, and the rest by value.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "vmprof/output/caller_chain.hpp"
#include "vmprof/output/report_sections.hpp"
#include "vmprof/output/tally.hpp"
#include "vmprof/output/terminal_text.hpp"

namespace vmprof {
namespace {

constexpr std::size_t max_rows = 5;
constexpr std::size_t max_labels = 8;
constexpr std::size_t row_indent = 19;
constexpr std::size_t value_columns = report_columns - row_indent;

std::string row(const ReportContext& context, const Measure& measure, std::int64_t amount,
                const std::string& text) {
  const std::string size = measure.format(amount);
  const std::string gap(10 - std::min<std::size_t>(9, columns_of(size)), ' ');
  return context.share(measure, amount) + gap + size + "  " + text + "\n";
}

std::string heading(const ReportContext& context, const std::string& title) {
  return std::string("\n").append(context.bold(title)).append("\n");
}

std::string value_rows(const ReportContext& context, const Measure& measure,
                       const Tally<std::string_view>& values) {
  const auto sorted = values.largest();
  // One more value takes no more room than "1 more" would.
  const std::size_t shown = sorted.size() <= max_rows + 1 ? sorted.size() : max_rows;
  std::string text;
  std::int64_t rest = 0;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    const auto& [value, amount] = sorted[i];
    if (i >= shown) {
      add_saturating(rest, amount);
    } else {
      text +=
          row(context, measure, amount,
              value.empty() ? context.dim("(none)") : fit_ends(printable(value), value_columns));
    }
  }
  if (shown == sorted.size()) return text;
  const auto hidden = static_cast<std::int64_t>(sorted.size() - shown);
  return text + row(context, measure, rest,
                    context.dim(std::string("(").append(format_count(hidden)) + " more)"));
}

std::map<LabelSetId, std::int64_t> amounts_by_label_set(const Measure& measure) {
  std::map<LabelSetId, std::int64_t> amounts;
  measure.for_each_stack([&](const Callstack& stack, std::int64_t amount) {
    add_saturating(amounts[stack.labels], amount);
  });
  return amounts;
}

std::string wait_rows(const ReportContext& context, const Measure& wall) {
  const Profile& profile = context.profile();
  Tally<std::pair<std::string, std::string>> waits;  // by description and source line
  wall.for_each_site([&](const Callstack& stack, LocationId leaf, std::int64_t amount) {
    const std::string_view state = label_value(profile, stack.labels, state_label);
    // A runnable thread waits for a processor, wherever in its code it happens to be.
    if (state.empty() || state == "running" || state == "runnable") return;
    std::string text =
        pad(fit_start(printable(state), 16), 8) + "  " + context.names().brief(stack.leaf);
    const auto at = profile.location(leaf).line > 0 ? leaf : calling_line(profile, stack);
    if (at) {
      const Location location = profile.location(*at);
      const std::string place = context.names().place(location.function, location.line);
      if (!place.empty()) text += " at " + place;
    }
    waits.add({text, at ? context.source(*at) : ""}, amount);
  });

  std::string text;
  for (const auto& [wait, amount] : waits.largest(context.function_rows())) {
    text += row(context, wall, amount, context.with_source(row_indent, wait.first, wait.second));
  }
  return text;
}

}  // namespace

std::string render_wall_time(const ReportContext& context) {
  const auto sample_type = context.profile().find_sample_type("wall");
  if (!sample_type) return {};
  const Measure wall(context.profile(), *sample_type);
  if (wall.total() <= 0) return {};

  Tally<std::string_view> states;
  for (const auto& [labels, amount] : amounts_by_label_set(wall)) {
    states.add(label_value(context.profile(), labels, state_label), amount);
  }
  std::string text =
      heading(context, "Wall time by state (" + wall.format(wall.total()) + " over all threads)") +
      value_rows(context, wall, states);
  if (const std::string waits = wait_rows(context, wall); !waits.empty()) {
    text += heading(context, "Top waits") + waits;
  }
  return text;
}

std::string render_label_breakdowns(const ReportContext& context) {
  const Profile& profile = context.profile();
  const Measure& measure = context.measure();
  const std::map<LabelSetId, std::int64_t> amounts = amounts_by_label_set(measure);

  // Threads and tasks come first, then the program's own labels by name.
  std::set<std::pair<int, std::string_view>> keys;
  for (const auto& [set, amount] : amounts) {
    for (const Label& label : profile.labels(set)) {
      const std::string_view key = profile.text(label.key);
      if (key == state_label || key == gc_phase_label) continue;  // shown elsewhere
      keys.emplace(key == thread_label ? 0 : key == task_label ? 1 : 2, key);
    }
  }

  const std::string subject = measure.type().name == "cpu" ? "CPU" : printable(measure.type().name);
  std::string text;
  std::size_t sections = 0;
  for (const auto& [order, key] : keys) {
    Tally<std::string_view> values;
    for (const auto& [set, amount] : amounts) values.add(label_value(profile, set, key), amount);
    if (values.size() < 2) continue;
    text += heading(context, subject + " by " + fit_ends(printable(key), value_columns));
    text += value_rows(context, measure, values);
    if (++sections == max_labels) break;
  }
  return text;
}

}  // namespace vmprof
