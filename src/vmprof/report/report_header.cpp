// The top of the report: how much was measured, and how far to trust it.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <set>

#include "vmprof/io/terminal_text.hpp"
#include "vmprof/profile/memory_names.hpp"
#include "vmprof/report/report_sections.hpp"
#include "vmprof/report/tally.hpp"

namespace vmprof {
namespace {

// Jitter alone moves the rate by less.
constexpr double rate_tolerance = 0.05;

// The samples behind the hotspots. Those of blocked threads are not among them.
std::optional<std::int64_t> count_samples(const Profile& profile) {
  const auto cpu = profile.find_sample_type("cpu");
  const auto counted = profile.run().counter(cpu_samples_counter);
  if (cpu && counted) return counted;
  const auto hits = profile.find_sample_type("samples");
  if (!hits) return std::nullopt;
  std::int64_t count = 0;
  for (std::uint32_t site = 0; site < profile.samples().site_count(); ++site) {
    const std::span<const std::int64_t> values = profile.samples().values(SiteId{site});
    if (!cpu || values[*cpu] > 0) add_saturating(count, values[*hits]);
  }
  return count;
}

std::string describe_rate(const Measure& measure, std::int64_t samples) {
  if (measure.type() != SampleType{"cpu", "nanoseconds"} || measure.total() <= 0) return {};
  const double reached = 1e9 * static_cast<double>(samples) / static_cast<double>(measure.total());
  const std::int64_t asked = measure.profile().run().rate_asked_hz;
  std::string text = " at " + std::to_string(std::llround(reached)) + " Hz";
  if (asked > 0 && std::abs(reached / static_cast<double>(asked) - 1) > rate_tolerance) {
    text += " (" + std::to_string(asked) + " asked)";
  }
  return text;
}

struct Breakdown {
  std::int64_t total = 0;
  Tally<std::string> parts;

  void add(std::string_view part, std::int64_t amount) {
    add_saturating(total, amount);
    parts.add(printable(part), amount);
  }
};

Breakdown losses(const RunInfo& run) {
  Breakdown lost;
  for (const auto& [reason, count] : run.lost_samples) {
    if (count > 0) lost.add(reason, count);
  }
  return lost;
}

// Finalizers count, so that the share is the total of [gc] in the table below.
Breakdown collector_time(const Measure& measure) {
  const Profile& profile = measure.profile();
  const auto collects = [&](FunctionId id) {
    return profile.function(id).kind == FunctionKind::collector;
  };
  Breakdown time;
  measure.for_each_stack([&](const Callstack& stack, std::int64_t amount) {
    if (collects(stack.leaf)) {
      const std::string_view phase = label_value(profile, stack.labels, gc_phase_label);
      time.add(phase.empty() ? "other" : phase, amount);
    } else if (std::ranges::any_of(stack.callers, [&](LocationId frame) {
                 return collects(profile.location(frame).function);
               })) {
      time.add("finalize", amount);
    }
  });
  return time;
}

template <typename Format>
std::string list_parts(const Breakdown& breakdown, Format format) {
  std::string text;
  for (const auto& [part, amount] : breakdown.parts.largest()) {
    text.append(text.empty() ? "" : ", ").append(part).append(" ").append(format(amount));
  }
  return text;
}

std::string summary(const Measure& measure, std::optional<std::int64_t> samples,
                    const Breakdown& lost, const Breakdown& collector) {
  const RunInfo& run = measure.profile().run();
  const bool is_count = measure.type() == SampleType{"samples", "count"};
  std::string text = is_count ? count_of(measure.total(), "sample")
                              : measure.format(measure.total()) + " of " + measure.subject();
  if (run.duration_ns > 0) text += " in " + format_duration(run.duration_ns);
  if (samples && !is_count) {
    text += "; " + (*samples == 0 ? "no samples" : count_of(*samples, "sample"));
    if (*samples > 0) text += describe_rate(measure, *samples);
  }
  if (lost.total > 0) {
    text += ", " + format_count(lost.total) + " lost";
  } else if (samples > 0 && run.rate_asked_hz > 0) {  // other producers do not count losses
    text += ", none lost";
  }
  if (collector.total > 0) text += "; " + measure.percent(collector.total) + " in the collector";
  return text;
}

// Stands in for the summary of time. The sections below give the samples behind it.
std::string memory_summary(const Profile& profile, const Breakdown& lost) {
  const auto allocated = Measure::find(profile, alloc_types.space);
  auto live = Measure::find(profile, inuse_types.space);
  if (!live) live = Measure::find(profile, retained_types.space);
  std::string text;
  if (allocated) text = allocated->format(allocated->total()) + " allocated";
  if (live) text += (allocated ? " and " : "") + live->format(live->total()) + " live";
  if (const std::int64_t duration_ns = profile.run().duration_ns; duration_ns > 0) {
    text += (live ? " after " : " in ") + format_duration(duration_ns);
  }
  if (lost.total > 0) text += "; " + count_of(lost.total, "sample") + " lost";
  return text;
}

std::string sampling_cost(const ReportContext& context) {
  const RunInfo& run = context.profile().run();
  const Measure& measure = context.measure();
  const bool is_time = measure.type().unit == "nanoseconds";
  // As for the budget, a program that mostly waits is compared with one processor.
  const bool is_of_run = !is_time || measure.total() < run.duration_ns / 2;
  const std::int64_t whole = is_of_run ? run.duration_ns : measure.total();
  std::string text;
  if (const auto cost = run.counter(sampling_cost_counter); cost > 0 && whole > 0) {
    text =
        "  sampling cost: " + format_duration(*cost) + ", " + format_percent(*cost, whole) +
        (!is_of_run && measure.type().name == "cpu" ? " of the CPU time\n" : " of the wall time\n");
  }
  const std::int64_t thinned_ns = run.counter(thinned_time_counter).value_or(0);
  if (const auto rounds = run.counter(thinned_rounds_counter); rounds > 0 && thinned_ns > 0) {
    const double rate_hz = 1e9 * static_cast<double>(*rounds) / static_cast<double>(thinned_ns);
    text +=
        wrap("  thinned: ",
             fmt::format("to stay within --trace-budget, {} of the run was sampled at {:.0f} Hz. "
                         "Shares are still right, but less precise. For more samples, run for "
                         "longer, raise the budget, or give --trace-budget=off.",
                         format_duration(thinned_ns), rate_hz),
             report_columns);
  }
  // Under a fiftieth, it is less than the usual error of sampling.
  if (const auto late_ns = run.counter(late_time_counter);
      is_time && late_ns > measure.total() / 50) {
    text += wrap("  late: ",
                 "the machine held the sampler up while the program ran for " +
                     format_duration(*late_ns) +
                     ", so vmprof had to guess which code used that time. Run for longer, or on a "
                     "quieter machine.",
                 report_columns);
  }
  if (const auto clamped = run.counter(clamped_costs_counter); clamped > 0) {
    text += wrap("  clamped: ",
                 "the cost of " + count_of(*clamped, "allocation sample") +
                     " was implausibly high, as when the process is suspended",
                 report_columns);
  }
  return text;
}

// Starting a few helpers is no real work.
std::string advice_on_children(const Profile& profile) {
  constexpr std::int64_t least_ns = 50'000'000;
  const std::int64_t children_ns = profile.run().counter(children_time_counter).value_or(0);
  const auto own = Measure::find(profile, "cpu");
  if (children_ns < std::max(least_ns, own ? own->total() / 10 : 0)) return {};
  return wrap("  children: ",
              "the CPU time of child processes, " + format_duration(children_ns) +
                  ", is not in this profile. To include their scripts, use vmprof run "
                  "--trace-children.",
              report_columns);
}

std::string advice_on_unanswered(const RunInfo& run, std::int64_t samples) {
  if (run.samples_lost_as(unanswered_loss) <= std::max(few_lost_samples, samples / 20)) return {};
  return wrap("  unanswered: ",
              "that time shows as [unknown]. Code that cannot answer, as under a debug hook, is "
              "sampled at the kernel's periodic interrupt, which a thread can keep missing on a "
              "full machine. If no warning names another cause, profile on a quieter one.",
              report_columns);
}

bool has_memory_samples(const Profile& profile) {
  return std::ranges::any_of(std::array{alloc_types.space, inuse_types.space}, [&](auto name) {
    const auto space = Measure::find(profile, name);
    return space && space->total() != 0;
  });
}

std::string warning(const Measure& measure, std::optional<std::int64_t> samples) {
  const Profile& profile = measure.profile();
  const auto wall = profile.find_sample_type("wall");
  const std::int64_t wall_ns = wall ? profile.total(*wall) : 0;
  if (measure.total() == 0) {
    if (wall_ns > 0 || measure.type().name != "cpu") return {};
    return std::string(has_memory_samples(profile) ? "No CPU time" : "Nothing") +
           " was sampled: the program ended too soon, profiling stayed paused, or the time went to "
           "waiting. Run it for longer or raise --trace-rate; --trace=cpu,wall shows waits.";
  }
  return few_samples_warning(samples.value_or(0),
                             "Run the program for longer, or raise --trace-rate.");
}

std::string native_statistics(const RunInfo& run) {
  std::string text;
  const std::int64_t leaves = run.counter(native_leaves_counter).value_or(0);
  if (const auto time_ns = run.counter(native_leaf_time_counter); leaves > 0 && time_ns > 0) {
    const double rate = 1e9 * static_cast<double>(leaves) / static_cast<double>(*time_ns);
    text = format_count(leaves) + " leaves at " + std::to_string(std::llround(rate)) + " Hz; ";
  }
  const auto hits = static_cast<double>(run.counter(native_cache_hits_counter).value_or(0));
  const double uses =
      hits + static_cast<double>(run.counter(native_cache_misses_counter).value_or(0));
  if (uses <= 0) return {};
  return "  native: " + text + "callstack cache hit rate " +
         std::to_string(std::llround(100 * hits / uses)) + "%\n";
}

}  // namespace

std::string time_warning(const Measure& measure) {
  const auto all = Measure::find(measure.profile(), "samples");
  const bool counts_waits = all && measure.type().name == "wall";
  return warning(measure, counts_waits ? all->total() : count_samples(measure.profile()));
}

std::string render_header(const ReportContext& context) {
  const Measure& measure = context.measure();
  const RunInfo& run = context.profile().run();
  const std::optional<std::int64_t> samples = count_samples(context.profile());
  const Breakdown lost = losses(run);
  const bool has_time = !context.is_memory_only();
  const Breakdown collector = has_time ? collector_time(measure) : Breakdown();

  std::string text = context.bold("vmprof:") + " ";
  text += has_time ? summary(measure, samples, lost, collector)
                   : memory_summary(context.profile(), lost);
  text += '\n';
  if (run.pid != 0) text += fmt::format("  process: pid {}\n", run.pid);
  text += advice_on_children(context.profile());
  if (const std::int64_t idle = measure.total() - context.work().total(); idle > 0) {
    text +=
        fmt::format("  idle: {} of that is threads waiting for work, and is in no share below\n",
                    measure.format(idle));
  }
  const auto phases = collector.parts.largest(2);
  if (phases.size() > 1 || (phases.size() == 1 && phases[0].first != "other")) {
    const auto percent = [&](std::int64_t amount) { return measure.percent(amount); };
    text += wrap("  collector: ", list_parts(collector, percent), report_columns);
  }
  if (lost.total > 0) text += wrap("  lost: ", list_parts(lost, format_count), report_columns);
  text += advice_on_unanswered(run, samples.value_or(0));
  text += sampling_cost(context);
  text += native_statistics(run);

  std::set<std::string> notes;  // sorted as shown, since a file holds them repaired
  for (const std::string& note : run.notes) notes.insert(printable(note));
  for (const std::string& note : notes) text += wrap("  note: ", note, report_columns);
  if (has_time) {
    text += context.warning_lines(warning(measure, samples));
    text += render_advice(context, collector.total);
  }
  return text;
}

}  // namespace vmprof
