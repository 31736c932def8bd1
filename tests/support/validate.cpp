#include "support/validate.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <string>

#include "vmprof/profile/error.hpp"
#include "vmprof/profile/utf8.hpp"

namespace vmprof {
namespace {

void require(bool holds, const char* fault) {
  if (!holds) throw Error(std::string("invalid profile: ") + fault);
}

void validate_tables(const Profile& profile) {
  std::set<std::string_view> type_names;
  for (const SampleType& type : profile.sample_types()) {
    require(type_names.insert(type.name).second, "two sample types have one name");
  }
  require(!type_names.empty(), "it has no sample type");

  for (std::uint32_t id = 0; id < profile.string_count(); ++id) {
    require(is_valid_utf8(profile.text(StringId{id})), "a string is not UTF-8");
  }
  const auto known = [&](StringId id) { return index_of(id) < profile.string_count(); };
  for (const Function& function : profile.functions()) {
    require(known(function.name) && known(function.file), "a function has an unknown string");
    require(function.kind <= FunctionKind::placeholder, "a function has an unknown kind");
  }
  for (const Location& location : profile.locations()) {
    require(index_of(location.function) < profile.functions().size(),
            "a location has an unknown function");
    require(known(location.opcode), "a location has an unknown opcode");
  }
  for (const LocationId id : profile.locations_with_source()) {
    require(index_of(id) < profile.locations().size(), "a source line has an unknown location");
  }
  for (std::uint32_t id = 0; id < profile.label_set_count(); ++id) {
    const std::span<const Label> labels = profile.labels(LabelSetId{id});
    require(std::ranges::adjacent_find(labels, std::greater_equal()) == labels.end(),
            "a label set is out of order");
    for (const Label& label : labels) {
      require(known(label.key) && known(label.value), "a label has an unknown string");
    }
  }
}

void validate_samples(const Profile& profile) {
  const SampleSet& samples = profile.samples();
  const auto known = [&](LocationId id) { return index_of(id) < profile.locations().size(); };
  for (std::uint32_t id = 0; id < samples.site_count(); ++id) {
    const Site site = samples.site(SiteId{id});
    const Callstack stack = samples.stack(site.stack);
    require(known(site.leaf) && std::ranges::all_of(stack.callers, known),
            "a sample has an unknown location");
    require(profile.location(site.leaf).function == stack.leaf,
            "a site lies outside its stack's leaf function");
    require(index_of(stack.labels) < profile.label_set_count(), "a sample has unknown labels");
  }
}

void validate_times(const Profile& profile) {
  const auto known = [&](StringId id) { return index_of(id) < profile.string_count(); };
  for (const Track& track : profile.timeline().tracks()) {
    require(known(track.thread), "a track has an unknown name");
  }
  for (const Span& span : profile.timeline().spans()) {
    require(index_of(span.site) < profile.samples().site_count(), "a span has an unknown site");
  }
  for (const Marker& marker : profile.timeline().markers()) {
    require(index_of(marker.track) < profile.timeline().tracks().size() && known(marker.name) &&
                known(marker.category),
            "a marker has an unknown track or string");
  }
  for (const auto& [name, times] : profile.probes()) {
    require(known(name), "a probe has an unknown name");
  }
}

void validate_series(const Profile& profile, SeriesKind kind) {
  for (const auto& [name, series] : profile.series(kind)) {
    require(index_of(name) < profile.string_count(), "a series of frames has an unknown name");
    for (const MarkedFrame& frame : series.slowest) {
      require(index_of(frame.labels) < profile.string_count(), "a slow frame has unknown labels");
      for (const Activity& activity : frame.activities) {
        require(!activity.stack.empty() &&
                    index_of(std::ranges::max(activity.stack)) < profile.locations().size(),
                "a slow frame has an unknown location");
      }
    }
  }
}

}  // namespace

void validate(const Profile& profile) {
  validate_tables(profile);
  validate_samples(profile);
  validate_times(profile);
  for (const SeriesKind kind : series_kinds) validate_series(profile, kind);
}

}  // namespace vmprof
