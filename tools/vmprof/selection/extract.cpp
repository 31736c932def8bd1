#include "selection/extract.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "selection/sample_types.hpp"
#include "vmprof/profile/translator.hpp"

namespace vmprof {
namespace {

bool is_time(const SampleType& type) { return type.name == "cpu" || type.name == "wall"; }

std::vector<SampleType> types_of(const Extract& extract) {
  std::vector<SampleType> types = extract.types;
  if (extract.range && std::ranges::any_of(types, is_time)) {
    std::erase_if(types,
                  [](const SampleType& type) { return !is_time(type) && type.name != "samples"; });
  }
  return types;
}

// Amounts are shared out by what lies before a time, so that adjacent ranges sum to the whole.
std::optional<Span> clip(Span span, const TimeRange& range) {
  const std::int64_t from = std::max(span.start_ns, range.from_unix_ns);
  const std::int64_t to = std::min(span.start_ns + span.duration_ns, range.to_unix_ns);
  if (span.duration_ns == 0 && from == to && to < range.to_unix_ns) return span;
  if (from >= to) return std::nullopt;
  const auto share = [&](std::int64_t amount) {
    const auto before = [&](std::int64_t time) {
      return std::llround(static_cast<long double>(amount) * (time - span.start_ns) /
                          span.duration_ns);
    };
    return before(to) - before(from);
  };
  return Span{span.track, span.site, from, to - from, share(span.cpu_ns), share(span.samples)};
}

class PartCopier {
 public:
  PartCopier(const Profile& from, const Extract& extract)
      : from_(from),
        extract_(extract),
        part_(types_of(extract), Limits::for_files()),
        translate_(from, part_),
        values_(part_.sample_types().size()),
        cpu_(part_.find_sample_type("cpu")),
        wall_(part_.find_sample_type("wall")) {}

  Profile copy() && {
    part_.run() = from_.run();
    part_.run().duration_ns /= extract_.divisor;
    for (auto& [name, amount] : part_.run().counters) amount /= extract_.divisor;
    if (extract_.range) {
      copy_range(*extract_.range);
    } else {
      copy_sites();
    }
    copy_markers();
    copy_probes();
    copy_source_lines();
    return std::move(part_);
  }

 private:
  [[nodiscard]] bool keeps(SiteId id) const {
    return !extract_.keeps || extract_.keeps(from_.samples().site(id));
  }

  // Adds `values_`, unless they hold nothing but the count of a blocked thread's samples.
  std::optional<SiteId> add(SiteId id) {
    const bool is_cpu_only = cpu_ && values_.size() == 2 && part_.find_sample_type("samples");
    if (is_cpu_only ? values_[*cpu_] == 0 : is_all_zero(values_)) return std::nullopt;
    if (extract_.hidden.empty()) return translate_.add(id, values_);
    std::vector<LocationId> frames;
    const LabelSetId labels = from_.samples().map_frames(id, std::identity(), frames);
    std::erase_if(frames, [&](LocationId frame) {
      return extract_.hidden[index_of(from_.location(frame).function)];
    });
    translate_.in_place(frames);
    if (frames.empty()) frames.push_back(part_.placeholder("[hidden]"));
    return part_.add(frames, translate_(labels), values_);
  }

  void add_span(Span span, std::optional<SiteId> site) {
    if (!wall_) span.duration_ns = span.cpu_ns;
    if (!site || !(cpu_ || wall_) || extract_.divisor != 1 || span.duration_ns == 0) return;
    tracks_.insert(span.track);
    span.track = translate_(span.track);
    span.site = *site;
    part_.add(span);
  }

  void copy_sites() {
    std::vector<std::optional<std::size_t>> columns;
    for (const SampleType& type : part_.sample_types()) {
      columns.push_back(from_.find_sample_type(type.name));
    }
    std::vector<std::optional<SiteId>> sites(from_.samples().site_count());
    for (std::uint32_t id = 0; id < sites.size(); ++id) {
      if (!keeps(SiteId{id})) continue;
      std::ranges::transform(columns, values_.begin(), [&](std::optional<std::size_t> column) {
        const std::int64_t value = column ? from_.samples().values(SiteId{id})[*column] : 0;
        // The remainder takes turns, or a mean of small counts would lose most of them.
        return value / extract_.divisor +
               (id % extract_.divisor < value % extract_.divisor ? 1 : 0);
      });
      sites[id] = add(SiteId{id});
    }
    for (const Span& span : from_.timeline().spans()) add_span(span, sites[index_of(span.site)]);
  }

  void copy_range(const TimeRange& range) {
    std::int64_t end_ns = range.from_unix_ns;
    for (const Span& whole : from_.timeline().spans()) {
      end_ns = std::max(end_ns, whole.start_ns + whole.duration_ns);
      const std::optional<Span> span = clip(whole, range);
      if (!span || !keeps(span->site)) continue;
      std::ranges::transform(part_.sample_types(), values_.begin(), [&](const SampleType& type) {
        if (type.name == "samples") return span->samples;
        return type.name == "cpu" ? span->cpu_ns : type.name == "wall" ? span->duration_ns : 0;
      });
      add_span(*span, add(span->site));
    }
    part_.run().start_unix_ns = range.from_unix_ns;
    part_.run().duration_ns = std::min(end_ns, range.to_unix_ns) - range.from_unix_ns;
    part_.run().lost_samples.clear();
  }

  void copy_markers() {
    for (Marker marker : from_.timeline().markers()) {
      const std::optional<TimeRange>& range = extract_.range;
      if (!tracks_.contains(marker.track) || (range && (marker.start_ns < range->from_unix_ns ||
                                                        marker.start_ns >= range->to_unix_ns))) {
        continue;
      }
      marker.track = translate_(marker.track);
      marker.name = translate_(marker.name);
      marker.category = translate_(marker.category);
      part_.add(marker);
    }
  }

  void copy_probes() {
    if (extract_.keeps || extract_.range || extract_.divisor != 1) {
      part_.run().counters.erase(std::string(lost_spans_counter));
      return;
    }
    for (const auto& [name, times] : from_.probes()) part_.times_of_probe(translate_(name)) = times;
  }

  // A line's text may have been on a location that was left out.
  void copy_source_lines() {
    using Line = std::tuple<std::string_view, std::string_view, std::int32_t, std::int32_t>;
    const auto line_of = [](const Profile& profile, LocationId id) {
      const Location location = profile.location(id);
      const Function function = profile.function(location.function);
      return Line{profile.text(function.name), profile.text(function.file), function.first_line,
                  location.line};
    };
    std::map<Line, std::string_view> texts;
    for (const LocationId id : from_.locations_with_source()) {
      texts[line_of(from_, id)] = from_.text(from_.source_line(id));
    }
    for (std::uint32_t id = 0; id < part_.locations().size() && !texts.empty(); ++id) {
      const auto text = texts.find(line_of(part_, LocationId{id}));
      if (text != texts.end()) part_.set_source_line(LocationId{id}, text->second);
    }
  }

  const Profile& from_;
  const Extract& extract_;
  Profile part_;
  Translator translate_;
  std::vector<std::int64_t> values_;  // of the sample being added
  std::optional<std::size_t> cpu_;
  std::optional<std::size_t> wall_;
  std::set<TrackId> tracks_;  // those of `from_` that have a span in the part
};

}  // namespace

Profile copy_part(const Profile& profile, const Extract& extract) {
  return PartCopier(profile, extract).copy();
}

}  // namespace vmprof
