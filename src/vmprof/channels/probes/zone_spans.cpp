#include "vmprof/channels/probes/zone_spans.hpp"

#include <algorithm>
#include <string>

#include "vmprof/runtime/marked_frames.hpp"

namespace vmprof {
namespace {

// Past these, only spans that may be among the slowest are looked at. The others are a fair sample
// of the usual ones all the same.
constexpr std::size_t most_waiting_spans = 1024;
constexpr std::int64_t most_steps_at_once = 20'000;

// It says what the whole span was about, and not what one sample was.
bool describes_span(std::string_view key) {
  return key != state_label && key != gc_phase_label && key != task_label && key != tier_label &&
         key != not_compiled_label;
}

// The labels that the span began with, and those that held for most of it.
StringId describe_labels(Aggregator& aggregator, vmprof_labels first,
                         const std::map<SiteId, std::int64_t>& site_ns, std::int64_t sampled_ns) {
  Profile& profile = aggregator.profile();
  std::map<Label, std::int64_t> label_ns;
  for (const auto& [site, time_ns] : site_ns) {
    const Callstack stack = profile.samples().stack_of(site);
    for (const Label label : profile.labels(stack.labels)) label_ns[label] += time_ns;
  }
  std::vector<Label> labels;
  aggregator.add_label_set(first, labels);
  for (const auto& [label, time_ns] : label_ns) {
    if (time_ns > sampled_ns / 2) labels.push_back(label);
  }
  std::map<std::string_view, std::string_view> by_key;
  for (const Label label : labels) by_key[profile.text(label.key)] = profile.text(label.value);
  std::string text;
  for (const auto& [key, value] : by_key) {
    if (!describes_span(key) || (key == thread_label && value == "main")) continue;
    text.append(text.empty() ? "" : ", ").append(key).append("=").append(value);
  }
  return profile.intern(text);
}

}  // namespace

ZoneSpans::Zone& ZoneSpans::zone_of(const Ended& ended) {
  const std::size_t index = ended.span.probe->index();
  if (index >= zones_.size()) zones_.resize(index + 1);
  return zones_[index];
}

void ZoneSpans::add(const Ended& ended) {
  Zone& zone = zone_of(ended);
  if (waiting_.size() >= most_waiting_spans) {
    if (ended.duration_ns <= zone.least_ranked_ns) return;
    // Until the first are ranked, this keeps a flood from all getting in.
    if (waiting_.size() >= 4 * most_waiting_spans) zone.least_ranked_ns = ended.duration_ns / 2;
    if (waiting_.size() >= 64 * most_waiting_spans) return;
  }
  waiting_.push_back(ended);
}

MarkedFrame ZoneSpans::describe(Aggregator& aggregator, const Ended& ended, bool needs_labels) {
  Profile& profile = aggregator.profile();
  const TimedSpan& span = ended.span;
  std::map<SiteId, std::int64_t> site_ns;
  std::map<const Profile*, Translator> translators;
  const std::vector<std::int64_t> zeros(profile.sample_types().size());
  std::int64_t own_ns = 0;
  std::int64_t others_ran_ns = 0;
  std::int64_t thread_waited_ns = 0;
  for (const auto& sample : samples_.between(ended.start_ns, ended.start_ns + ended.duration_ns)) {
    --work_left_;
    const bool is_own = span.coroutine == nullptr
                            ? sample.tid == span.first_tid
                            : std::ranges::count(sample.coroutines, span.coroutine) > 0;
    // A sample that is longer than the span stands for much else.
    const std::int64_t time_ns =
        sample.is_running ? sample.duration_ns : std::min(sample.duration_ns, ended.duration_ns);
    if (is_own) {
      SiteId site = sample.site;
      if (const Profile* earlier = sample.earlier)
        site = translators.try_emplace(earlier, *earlier, profile).first->second.add(site, zeros);
      site_ns[site] += time_ns;
      own_ns += time_ns;
    } else if (sample.tid == span.first_tid) {
      (sample.is_running ? others_ran_ns : thread_waited_ns) += time_ns;
    }
  }

  MarkedFrame frame{++zone_of(ended).spans, aggregator.unix_ns(ended.start_ns), ended.duration_ns,
                    own_ns + others_ran_ns + thread_waited_ns};
  for (const auto& [site, time_ns] : site_ns)
    frame.activities.push_back(activity_at(profile, site, time_ns));
  work_left_ -= 20 * std::ssize(site_ns);
  for (const auto& [name, time_ns] : {std::pair("[suspended while other code ran]", others_ran_ns),
                                      {"[suspended while its thread waited]", thread_waited_ns}}) {
    if (time_ns > 0) frame.activities.push_back({{profile.placeholder(name)}, time_ns});
  }
  if (needs_labels) frame.labels = describe_labels(aggregator, span.labels, site_ns, own_ns);
  return frame;
}

void ZoneSpans::settle(Aggregator& aggregator, SlowAlarm& alarm, std::int64_t until_ns) {
  Profile& profile = aggregator.profile();
  samples_.sort();
  work_left_ = most_steps_at_once;
  const auto due = std::ranges::stable_partition(
      waiting_, [&](const Ended& ended) { return ended.start_ns + ended.duration_ns > until_ns; });
  const std::vector<Ended> settled(due.begin(), due.end());
  waiting_.erase(due.begin(), due.end());
  for (const Ended& ended : settled) {
    const std::string& name = ended.span.probe->name();
    if (alarm.is_too_slow(ended.duration_ns))
      alarm.raise("the zone '" + name + "'", ended.duration_ns);
    FrameSeries& series = profile.series_of(SeriesKind::zone, profile.intern(name));
    const bool would_rank = series.would_rank(ended.duration_ns);
    if (!would_rank && work_left_ <= 0) continue;
    Zone& zone = zone_of(ended);
    add_to_series(profile, series, describe(aggregator, ended, would_rank), zone.median_ns);
    zone.least_ranked_ns = series.would_rank(0) ? 0 : series.slowest.back().duration_ns;
  }
}

void ZoneSpans::outlive(const Profile& ending) {
  samples_.outlive(ending);
  for (Zone& zone : zones_) zone.least_ranked_ns = 0;
}

}  // namespace vmprof
