#include "vmprof/profile/translator.hpp"

namespace vmprof {

Translator::Translator(const Profile& from, Profile& into)
    : from_(from),
      into_(into),
      functions_(from.functions().size()),
      locations_(from.locations().size()),
      label_sets_(from.label_set_count()),
      tracks_(from.timeline().tracks().size()) {}

Label Translator::operator()(Label label) {
  return into_.label(from_.text(label.key), from_.text(label.value));
}

FunctionId Translator::operator()(FunctionId id) {
  std::optional<FunctionId>& known = functions_[index_of(id)];
  if (known) return *known;
  Function function = from_.function(id);
  function.name = (*this)(function.name);
  function.file = (*this)(function.file);
  return known.emplace(into_.intern(function));
}

LocationId Translator::operator()(LocationId id) {
  std::optional<LocationId>& known = locations_[index_of(id)];
  if (known) return *known;
  Location location = from_.location(id);
  location.function = (*this)(location.function);
  location.opcode = (*this)(location.opcode);
  const LocationId copy = into_.intern(location);
  if (const StringId line = from_.source_line(id); line != StringId::empty) {
    into_.set_source_line(copy, from_.text(line));
  }
  return known.emplace(copy);
}

LabelSetId Translator::operator()(LabelSetId id) {
  std::optional<LabelSetId>& known = label_sets_[index_of(id)];
  if (known) return *known;
  std::vector<Label> labels(from_.labels(id).begin(), from_.labels(id).end());
  in_place(labels);
  return known.emplace(into_.intern(labels));
}

TrackId Translator::operator()(TrackId id) {
  std::optional<TrackId>& known = tracks_[index_of(id)];
  if (known) return *known;
  Track track = from_.timeline().tracks()[index_of(id)];
  track.thread = (*this)(track.thread);
  return known.emplace(into_.intern(track));
}

SiteId Translator::add(SiteId id, std::span<const std::int64_t> values) {
  const Site site = from_.samples().site(id);
  const Callstack stack = from_.samples().stack(site.stack);
  frames_.assign(1, site.leaf);
  frames_.insert(frames_.end(), stack.callers.begin(), stack.callers.end());
  in_place(frames_);
  return into_.add(frames_, (*this)(stack.labels), values);
}

}  // namespace vmprof
