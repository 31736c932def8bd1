#include "vmprof/formats/firefox/thread_lanes.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>

#include "vmprof/report/measure.hpp"

namespace vmprof {
namespace {

// The width of a stretch whose weight is no time.
constexpr std::int64_t nominal_ns = 1'000'000;

using SpanField = std::int64_t Span::*;

bool accounts_for(const Measure& measure, SpanField field) {
  std::int64_t sum = 0;
  for (const Span& span : measure.profile().timeline().spans()) add_saturating(sum, span.*field);
  return sum > 0 && sum == measure.total();
}

bool is_collecting(const Profile& profile, const Callstack& stack) {
  const auto collects = [&](FunctionId id) {
    return profile.function(id).kind == FunctionKind::collector;
  };
  return collects(stack.leaf) || std::ranges::any_of(stack.callers, [&](LocationId frame) {
           return collects(profile.location(frame).function);
         });
}

// An event for each run of neighbouring spans to which `name_of` gives one name that is not empty.
template <typename NameOf>
void add_runs(const Profile& profile, Lane& lane, std::string_view category, NameOf name_of) {
  std::string_view last_name;
  for (const auto& [span, weight] : lane.stretches) {
    const std::string_view name = name_of(profile.samples().stack_of(span.site));
    const bool is_same = std::exchange(last_name, name) == name;
    if (name.empty()) continue;
    if (is_same) {
      Lane::Event& run = lane.events.back();
      const std::int64_t offset_ns = span.start_ns - run.start_ns;
      if (offset_ns - run.duration_ns <= nominal_ns) {
        run.duration_ns = std::max(run.duration_ns, offset_ns + span.duration_ns);
        continue;
      }
    }
    lane.events.push_back({name, category, span.start_ns, span.duration_ns});
  }
}

void add_spans(const Profile& profile, SpanField weight, std::vector<Lane>& lanes) {
  for (const Span& span : profile.timeline().spans()) {
    lanes[index_of(span.track)].stretches.push_back({span, span.*weight});
  }
  for (Lane& lane : lanes) {
    std::ranges::sort(lane.stretches, {}, [](const auto& at) { return at.span.start_ns; });
    add_runs(profile, lane, collector_category, [&](const Callstack& stack) {
      return is_collecting(profile, stack) ? "Collection" : "";
    });
    add_runs(profile, lane, task_category, [&](const Callstack& stack) {
      return label_value(profile, stack.labels, task_label);
    });
  }
}

void lay_end_to_end(const Measure& measure, std::int64_t start_ns, std::vector<Lane>& lanes) {
  const Profile& profile = measure.profile();
  const std::size_t column = profile.find_sample_type(measure.type().name).value_or(0);
  const bool is_time = measure.type().unit == "nanoseconds";
  std::map<std::string_view, std::size_t> by_thread;
  for (std::size_t i = 0; i < lanes.size(); ++i) by_thread.emplace(lanes[i].thread, i);

  for (std::uint32_t id = 0; id < profile.samples().site_count(); ++id) {
    const SiteId site{id};
    const std::int64_t weight = profile.samples().values(site)[column];
    if (weight == 0) continue;
    // The viewer takes weights below zero, as in its own comparisons, but time only goes forward.
    const std::int64_t magnitude = std::abs(std::clamp(weight, -latest_time_ns, latest_time_ns));
    const std::string_view thread =
        label_value(profile, profile.samples().stack_of(site).labels, thread_label);
    const auto [entry, is_new] = by_thread.emplace(thread, lanes.size());
    if (is_new) lanes.push_back({thread});
    std::vector<Lane::Stretch>& stretches = lanes[entry->second].stretches;
    Span span{.site = site, .start_ns = start_ns, .duration_ns = is_time ? magnitude : nominal_ns};
    if (!stretches.empty()) {
      const Span& last = stretches.back().span;
      span.start_ns = std::min(last.start_ns + last.duration_ns, latest_time_ns);
    }
    span.cpu_ns = span.duration_ns;
    stretches.push_back({span, weight});
  }
}

std::int64_t earliest_time(const Profile& profile) {
  const std::int64_t start_ns = profile.run().start_unix_ns;
  std::int64_t earliest_ns = start_ns > 0 ? std::min(start_ns, latest_time_ns) : latest_time_ns;
  for (const Span& span : profile.timeline().spans()) {
    earliest_ns = std::min(earliest_ns, span.start_ns);
  }
  for (const Marker& marker : profile.timeline().markers()) {
    earliest_ns = std::min(earliest_ns, marker.start_ns);
  }
  return earliest_ns == latest_time_ns ? 0 : earliest_ns;
}

}  // namespace

Lanes lanes_of(const Profile& profile) {
  Lanes all{{}, Measure::primary(profile).type(), true, earliest_time(profile)};
  for (const Track& track : profile.timeline().tracks()) {
    all.lanes.push_back({profile.text(track.thread), track.pid, track.tid});
  }
  for (const Marker& marker : profile.timeline().markers()) {
    all.lanes[index_of(marker.track)].events.push_back({profile.text(marker.name),
                                                        profile.text(marker.category),
                                                        marker.start_ns, marker.duration_ns});
  }

  const std::optional<Measure> wall = Measure::find(profile, "wall");
  const std::optional<Measure> cpu = Measure::find(profile, "cpu");
  if (wall && accounts_for(*wall, &Span::duration_ns)) {
    all.weight_type = wall->type();
    add_spans(profile, &Span::duration_ns, all.lanes);
  } else if (cpu && accounts_for(*cpu, &Span::cpu_ns)) {
    add_spans(profile, &Span::cpu_ns, all.lanes);
  } else {
    all.has_real_times = false;
    lay_end_to_end(Measure::primary(profile), all.start_ns, all.lanes);
  }

  if (all.lanes.empty()) all.lanes.emplace_back();
  for (Lane& lane : all.lanes) std::ranges::sort(lane.events, {}, &Lane::Event::start_ns);
  return all;
}

}  // namespace vmprof
