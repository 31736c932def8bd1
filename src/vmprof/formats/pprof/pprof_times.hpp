// The timeline, frames and probes, in fields of our own. docs/reference/formats.md describes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "vmprof/profile/profile.hpp"

namespace vmprof::pprof {

// Encodes a growing profile a flush at a time, as PprofEncoder does.
class TimesEncoder {
 public:
  using StringIndex = std::function<std::int64_t(StringId)>;

  // Call it for each Sample message, in the file's order: a span refers to one by its place.
  void count_sample(const Profile& profile, SiteId site);
  // The fields of a Profile message, to follow the flush's samples.
  std::string encode_new(const Profile& profile, const StringIndex& string_index);

 private:
  void write_spans(const Timeline& timeline, std::string& out);
  void write_markers(const Timeline& timeline, const StringIndex& string_index, std::string& out);

  std::int64_t samples_written_ = 0;
  std::vector<std::int64_t> sample_numbers_;  // by site, from 1; 0 until written
  std::size_t tracks_sent_ = 0;
  std::size_t spans_sent_ = 0;
  std::uint32_t span_thinnings_ = 0;
  std::vector<std::pair<std::size_t, Span>> last_spans_sent_;
  std::size_t markers_sent_ = 0;
  std::uint32_t marker_thinnings_ = 0;
  std::map<std::pair<SeriesKind, StringId>, FrameSeries> series_sent_;
  std::map<StringId, ProbeTimes> probes_sent_;
};

}  // namespace vmprof::pprof
