#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "vmprof/profile/arithmetic.hpp"
#include "vmprof/profile/error.hpp"
#include "vmprof/profile/profile.hpp"

namespace vmprof {
namespace {

std::vector<SampleType> unite(std::vector<SampleType> types, const std::vector<SampleType>& more) {
  for (const SampleType& type : more) {
    const auto known = std::ranges::find(types, type.name, &SampleType::name);
    if (known == types.end()) {
      types.push_back(type);
    } else if (known->unit != type.unit) {
      throw Error("cannot merge profiles that measure the same thing in different units");
    }
  }
  return types;
}

void merge_run(RunInfo& into, const RunInfo& from) {
  if (into.start_unix_ns == 0 ||
      (from.start_unix_ns != 0 && from.start_unix_ns < into.start_unix_ns)) {
    into.start_unix_ns = from.start_unix_ns;
  }
  add_saturating(into.duration_ns, from.duration_ns);
  into.rate_asked_hz = std::max(into.rate_asked_hz, from.rate_asked_hz);
  for (const auto& [reason, count] : from.lost_samples) {
    add_saturating(into.lost_samples[reason], count);
  }
  for (const auto& [name, amount] : from.counters) add_saturating(into.counters[name], amount);
  into.notes.insert(from.notes.begin(), from.notes.end());
}

// The id in `into` of each location of `from`.
std::vector<LocationId> copy_locations(Profile& into, const Profile& from) {
  std::vector<FunctionId> functions;
  for (Function function : from.functions()) {
    function.name = into.intern(from.text(function.name));
    function.file = into.intern(from.text(function.file));
    functions.push_back(into.intern(function));
  }
  std::vector<LocationId> locations;
  for (Location location : from.locations()) {
    location.function = functions[index_of(location.function)];
    location.opcode = into.intern(from.text(location.opcode));
    locations.push_back(into.intern(location));
  }
  for (const LocationId id : from.locations_with_source()) {
    into.set_source_line(locations[index_of(id)], from.text(from.source_line(id)));
  }
  return locations;
}

std::vector<LabelSetId> copy_label_sets(Profile& into, const Profile& from) {
  std::vector<LabelSetId> sets;
  std::vector<Label> labels;
  for (std::uint32_t set = 0; set < from.label_set_count(); ++set) {
    labels.clear();
    for (const Label& label : from.labels(LabelSetId{set})) {
      labels.push_back(into.label(from.text(label.key), from.text(label.value)));
    }
    sets.push_back(into.intern(labels));
  }
  return sets;
}

// `into` has every sample type of `from`.
void copy_contents(Profile& into, const Profile& from) {
  const std::vector<LocationId> locations = copy_locations(into, from);
  const std::vector<LabelSetId> label_sets = copy_label_sets(into, from);
  std::vector<std::size_t> columns;
  for (const SampleType& type : from.sample_types()) {
    columns.push_back(*into.find_sample_type(type.name));
  }

  const SampleSet& samples = from.samples();
  std::vector<LocationId> frames;
  std::vector<std::int64_t> values(into.sample_types().size());
  for (std::uint32_t id = 0; id < samples.site_count(); ++id) {
    const Site site = samples.site(SiteId{id});
    const Callstack stack = samples.stack(site.stack);
    frames.assign(1, locations[index_of(site.leaf)]);
    for (const LocationId caller : stack.callers) frames.push_back(locations[index_of(caller)]);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      values[columns[i]] = samples.values(SiteId{id})[i];
    }
    into.add(frames, label_sets[index_of(stack.labels)], values);
  }
  merge_run(into.run(), from.run());
}

}  // namespace

void Profile::merge(const Profile& other) {
  std::optional<Profile> copy_of_self;
  const Profile& from = &other == this ? copy_of_self.emplace(other) : other;

  std::vector<SampleType> types = unite(sample_types_, from.sample_types_);
  if (types.size() > sample_types_.size()) {
    samples_.widen(types.size());
    sample_types_ = std::move(types);
  }
  const Limits own_limits = std::exchange(limits_, Limits::for_files());
  copy_contents(*this, from);
  limits_ = own_limits;
}

}  // namespace vmprof
