// The timeline, frames and rotated heaps: in the model, in a stream and through a merge.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <string>

#include "input/pprof/pprof_decoder.hpp"
#include "merging/merge.hpp"
#include "merging/profile_sum.hpp"
#include "profile_fixtures.hpp"
#include "support/property.hpp"
#include "support/tolerance.hpp"
#include "support/validate.hpp"
#include "vmprof/formats/pprof/pprof_encoder.hpp"
#include "vmprof/profile/error.hpp"

namespace vmprof::test {
namespace {

constexpr std::int64_t epoch_ns = 1'800'000'000'000'000'000;

void run(Profile& profile, const std::string& function, std::int64_t at_ms, std::int32_t tid = 1) {
  const std::array stack{profile.placeholder(function)};
  const SiteId site = profile.add(stack, {}, std::array<std::int64_t, 2>{1, one_ms});
  const TrackId track = profile.intern(Track{profile.intern("worker"), 7, tid});
  profile.add(Span{track, site, epoch_ns + at_ms * one_ms, one_ms, one_ms, 1});
}

void mark(Profile& profile, const std::string& name, std::int64_t at_ms, std::int64_t duration_ns) {
  profile.add(Marker{profile.intern(Track{profile.intern("main"), 7, 7}), profile.intern(name),
                     profile.intern("Zone"), epoch_ns + at_ms * one_ms, duration_ns});
}

void end_frame(Profile& profile, const std::string& function, std::int64_t duration_ns) {
  const LocationId location = profile.placeholder(function);
  FrameSeries& series = profile.frames_of(profile.intern("main"));
  series.durations.add(duration_ns);
  ++series.usual.count;
  series.usual.function_ns[profile.location(location).function] += duration_ns;
  series.rank({series.durations.count(), epoch_ns, duration_ns, 5, {{{location}, 5}}});
}

std::string name_of(const Profile& profile, LocationId location) {
  return std::string(profile.text(profile.function(profile.location(location).function).name));
}

// With text in place of ids.
std::multiset<std::string> times_of(const Profile& profile) {
  std::multiset<std::string> lines;
  const auto line = [&](std::string text, std::initializer_list<std::int64_t> numbers) {
    for (const std::int64_t number : numbers) text.append(" ").append(std::to_string(number));
    lines.insert(text);
  };
  for (const Span& span : profile.timeline().spans()) {
    const Track track = profile.timeline().tracks()[index_of(span.track)];
    line(
        name_of(profile, profile.samples().site(span.site).leaf).append(profile.text(track.thread)),
        {track.pid, track.tid, span.start_ns, span.duration_ns, span.cpu_ns, span.samples});
  }
  for (const Marker& marker : profile.timeline().markers()) {
    line(std::string(profile.text(marker.name)).append(profile.text(marker.category)),
         {profile.timeline().tracks()[index_of(marker.track)].tid, marker.start_ns,
          marker.duration_ns});
  }
  for (const auto& [thread, series] : profile.frames()) {
    line(std::string(profile.text(thread)), {series.usual.count, series.durations.longest_ns});
    for (const auto& [least_ns, count] : series.durations.counts) line("bucket", {least_ns, count});
    for (const auto& [function, time_ns] : series.usual.function_ns) {
      line(std::string(profile.text(profile.function(function).name)), {time_ns});
    }
    for (const MarkedFrame& frame : series.slowest) {
      line(name_of(profile, frame.activities.at(0).stack.at(0)),
           {frame.number, frame.start_ns, frame.duration_ns, frame.sampled_ns});
    }
  }
  return lines;
}

Profile decode(const std::string& bytes) { return decode_pprof(bytes, Producer::vmprof); }

TEST_CASE("timeline: a span grows while its site stays and no time passes between") {
  Profile profile = cpu_profile();
  for (const std::int64_t at_ms : {0, 1, 2, 10}) run(profile, "f", at_ms);
  run(profile, "f", 11, 2);
  REQUIRE(profile.timeline().spans().size() == 3);
  CHECK(profile.timeline().spans()[0].duration_ns == 3 * one_ms);
  CHECK(profile.timeline().spans()[0].samples == 3);
  CHECK(profile.run().notes.empty());
}

TEST_CASE("timeline: thinning bounds the spans, keeps all time and favours no site") {
  Profile profile = cpu_profile({.spans = 2000});
  for (int i = 0; i < 30'000; ++i) run(profile, i % 4 == 0 ? "quarter" : "rest", i);
  std::int64_t total_ns = 0;
  std::int64_t quarter_ns = 0;
  for (const Span& span : profile.timeline().spans()) {
    total_ns += span.duration_ns;
    if (name_of(profile, profile.samples().site(span.site).leaf) == "quarter") {
      quarter_ns += span.duration_ns;
    }
  }
  CHECK(profile.timeline().spans().size() <= 2000);
  CHECK(profile.timeline().spans().size() > 500);
  CHECK(total_ns == profile.total(1));
  CHECK(std::abs(static_cast<double>(quarter_ns) / static_cast<double>(total_ns) - 0.25) < 0.04);
  CHECK(profile.run().notes.begin()->find("timeline was thinned") != std::string::npos);
}

TEST_CASE("timeline: thinning keeps the longest markers, and tracks are bounded") {
  Profile profile = cpu_profile({.tracks = 3, .markers = 10});
  for (int i = 0; i < 100; ++i) mark(profile, "zone", i, i == 17 ? one_ms : i % 7);
  CHECK(profile.timeline().markers().size() <= 10);
  CHECK(std::ranges::count(profile.timeline().markers(), one_ms, &Marker::duration_ns) == 1);
  for (int tid = 0; tid < 10; ++tid) run(profile, "f", 0, tid);
  CHECK(profile.timeline().tracks().size() == 4);
  CHECK(profile.run().notes.size() == 2);
}

TEST_CASE("timeline: a stream holds what the profile does after each flush, as does a merge") {
  check_property([] {
    Profile profile = cpu_profile({.spans = 16, .markers = 8});
    PprofEncoder encoder;
    std::string stream;
    for (int now_ms = 0; now_ms < 60; ++now_ms) {
      const std::string name = std::to_string(draw_below(3));
      run(profile, name, now_ms, draw_below(2));
      if (draw_below(2) == 0) mark(profile, name, now_ms, draw_below(50));
      if (draw_below(3) == 0) end_frame(profile, name, draw_below(100'000));
      if (draw_below(20) != 0 && now_ms < 59) continue;
      stream += encoder.encode_new(profile);
      Profile merged = game_profile();
      merge(merged, decode(stream));
      validate(merged);
      REQUIRE(merged.frames().size() == profile.frames().size());
      REQUIRE(merged.timeline().markers().size() == profile.timeline().markers().size());
      Profile direct = game_profile();
      merge(direct, profile);
      REQUIRE(times_of(merged) == times_of(direct));
    }
  });
}

TEST_CASE("timeline: a changed byte gives an error or a valid profile") {
  Profile profile = cpu_profile();
  run(profile, "f", 0);
  mark(profile, "zone", 0, 5);
  end_frame(profile, "f", 9);
  const std::string bytes = PprofEncoder().encode_new(profile);
  CHECK(times_of(decode(bytes)) == times_of(profile));
  int refused = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    for (const char change : {'\x01', '\x7e', '\x80'}) {
      std::string damaged = bytes;
      damaged[at] = static_cast<char>(damaged[at] ^ change);
      Profile read = cpu_profile();
      try {
        read = decode(damaged);
      } catch (const Error&) {
        ++refused;
      }
      CHECK_NOTHROW(validate(read));
    }
  }
  CHECK(refused > 0);
}

TEST_CASE("frames: quantiles are right to half a percent") {
  DurationHistogram histogram;
  for (int i = 1; i <= 1000; ++i) histogram.add(i * 33'333LL);
  for (const double share : {0.5, 0.9, 0.99}) {
    CHECK(histogram.quantile_ns(share) == test::within_percent(0.5, share * 33'333'000));
  }
  CHECK(histogram.quantile_ns(1) <= 33'333'000);
}

Profile rotated(std::int64_t id, std::int64_t part, std::int64_t live_bytes) {
  Profile profile(memory_types());
  add(profile, {{{"part " + std::to_string(part)}}, {1, 100, 1, 1, live_bytes, 1}});
  profile.run().rotation_id = id;
  profile.run().rotation_part = part;
  return decode(PprofEncoder().encode_new(profile));
}

TEST_CASE("merge: each rotating run keeps its latest heap, in any order") {
  const std::array files{rotated(1, 1, 1), rotated(1, 2, 10), rotated(2, 1, 100),
                         rotated(2, 2, 1000), rotated(0, 0, 10'000)};
  std::array<std::size_t, 5> order{0, 1, 2, 3, 4};
  do {
    ProfileSum sum(files[order[0]]);
    for (const std::size_t next : std::span(order).subspan(1)) sum.add(files[next]);
    REQUIRE(sum.profile().total(1) == 500);
    REQUIRE(sum.profile().total(4) == 11'010);
  } while (std::ranges::next_permutation(order).found);

  ProfileSum saved(rotated(1, 3, 7));
  saved.add(files[0]);
  ProfileSum resumed(decode(PprofEncoder().encode_new(saved.profile())));
  resumed.add(files[1]);
  CHECK(resumed.profile().total(4) == 7);
}

TEST_CASE("merge: an earlier heap is withdrawn from its own sites after new sample types came") {
  ProfileSum sum(rotated(1, 1, 1));
  sum.add(game_profile());
  sum.add(rotated(1, 2, 10));
  Profile expected = rotated(0, 1, 0);
  merge(expected, game_profile());
  merge(expected, rotated(0, 2, 10));
  const auto live_bytes = [](const Profile& profile) {
    std::vector<std::int64_t> by_site;
    by_site.reserve(profile.samples().site_count());
    for (std::uint32_t id = 0; id < profile.samples().site_count(); ++id) {
      by_site.push_back(profile.samples().values(SiteId{id})[4]);
    }
    return by_site;
  };
  CHECK(live_bytes(sum.profile()) == live_bytes(expected));
}

}  // namespace
}  // namespace vmprof::test
