#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "vmprof/profile/arithmetic.hpp"
#include "vmprof/profile/error.hpp"
#include "vmprof/profile/memory_names.hpp"
#include "vmprof/profile/profile.hpp"
#include "vmprof/profile/translator.hpp"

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
  const bool is_one_run = into.rotation_id == from.rotation_id;
  into.rotation_id = is_one_run ? into.rotation_id : 0;
  into.rotation_part = is_one_run ? std::max(into.rotation_part, from.rotation_part) : 0;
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
  into.causal_rounds.insert(into.causal_rounds.end(), from.causal_rounds.begin(),
                            from.causal_rounds.end());
}

// `into` has every sample type of `from`. Returns the id that each site has there.
std::vector<SiteId> copy_samples(Translator& translate) {
  const Profile& from = translate.from();
  for (std::uint32_t id = 0; id < from.functions().size(); ++id) translate(FunctionId{id});
  for (std::uint32_t id = 0; id < from.locations().size(); ++id) translate(LocationId{id});
  std::vector<std::size_t> columns;
  for (const SampleType& type : from.sample_types()) {
    columns.push_back(*translate.into().find_sample_type(type.name));
  }

  std::vector<SiteId> sites;
  std::vector<std::int64_t> values(translate.into().sample_types().size());
  for (std::uint32_t id = 0; id < from.samples().site_count(); ++id) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      values[columns[i]] = from.samples().values(SiteId{id})[i];
    }
    sites.push_back(translate.add(SiteId{id}, values));
  }
  return sites;
}

void copy_timeline(Translator& translate, const std::vector<SiteId>& sites) {
  for (Span span : translate.from().timeline().spans()) {
    span.track = translate(span.track);
    span.site = sites[index_of(span.site)];
    translate.into().add(span);
  }
  for (Marker marker : translate.from().timeline().markers()) {
    marker.track = translate(marker.track);
    marker.name = translate(marker.name);
    marker.category = translate(marker.category);
    translate.into().add(marker);
  }
}

void copy_frames(Translator& translate) {
  for (const auto& [thread, from] : translate.from().frames()) {
    FrameSeries& into = translate.into().frames_of(translate(thread));
    into.durations.merge(from.durations);
    add_saturating(into.usual.count, from.usual.count);
    add_saturating(into.usual.duration_ns, from.usual.duration_ns);
    add_saturating(into.usual.sampled_ns, from.usual.sampled_ns);
    for (const auto& [function, time_ns] : from.usual.function_ns) {
      add_saturating(into.usual.function_ns[translate(function)], time_ns);
    }
    for (MarkedFrame frame : from.slowest) {
      for (Activity& activity : frame.activities) translate.in_place(activity.stack);
      into.rank(std::move(frame));
    }
  }
}

std::array<std::optional<std::size_t>, 3> inuse_columns(const Profile& profile) {
  return {profile.find_sample_type(inuse_types.objects),
          profile.find_sample_type(inuse_types.space),
          profile.find_sample_type(inuse_types.samples)};
}

}  // namespace

Profile::HeapShares Profile::heap_shares() const {
  if (run_.rotation_id == 0 || !merged_heaps_.empty()) return merged_heaps_;
  HeapShare share{run_.rotation_part};
  const auto columns = inuse_columns(*this);
  for (std::uint32_t site = 0; site < samples_.site_count(); ++site) {
    std::array<std::int64_t, 3> amounts{};
    std::ranges::transform(columns, amounts.begin(), [&](std::optional<std::size_t> column) {
      return column ? samples_.values(SiteId{site})[*column] : 0;
    });
    if (amounts != decltype(amounts){}) share.sites.emplace_back(SiteId{site}, amounts);
  }
  return {{run_.rotation_id, std::move(share)}};
}

// The share is among the values already.
void Profile::keep_later_heap(std::int64_t rotation_id, HeapShare share) {
  const auto [kept, is_first] = merged_heaps_.try_emplace(rotation_id);
  if (is_first || share.part > kept->second.part) std::swap(share, kept->second);
  const auto columns = inuse_columns(*this);
  std::vector<std::int64_t> values(sample_types_.size());
  for (const auto& [site, amounts] : share.sites) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (const auto column = columns[i]) values[*column] = subtract_saturating(0, amounts[i]);
    }
    samples_.add(site, values);
  }
}

void Profile::merge(const Profile& other) {
  std::optional<Profile> copy_of_self;
  const Profile& from = &other == this ? copy_of_self.emplace(other) : other;

  std::vector<SampleType> types = unite(sample_types_, from.sample_types_);
  if (types.size() > sample_types_.size()) {
    samples_.widen(types.size());
    sample_types_ = std::move(types);
  }
  const Limits own_limits = std::exchange(limits_, Limits::for_files());
  if (merged_heaps_.empty()) merged_heaps_ = heap_shares();
  Translator translate(from, *this);
  const std::vector<SiteId> sites = copy_samples(translate);
  copy_timeline(translate, sites);
  copy_frames(translate);
  for (const auto& [name, times] : from.probes_) times_of_probe(translate(name)).merge(times);
  for (auto& [rotation_id, share] : from.heap_shares()) {
    for (auto& [site, amounts] : share.sites) site = sites[index_of(site)];
    keep_later_heap(rotation_id, std::move(share));
  }
  merge_run(run_, from.run_);
  limits_ = own_limits;
}

}  // namespace vmprof
