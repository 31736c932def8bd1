// Our own pprof files: what they keep, how they grow, and how they are recovered.
#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "input/pprof/pprof_reader.hpp"
#include "profile_fixtures.hpp"
#include "support/property.hpp"
#include "support/temp_dir.hpp"
#include "support/validate.hpp"
#include "vmprof/formats/output_file.hpp"
#include "vmprof/formats/pprof/pprof_encoder.hpp"
#include "vmprof/io/gzip_appender.hpp"
#include "vmprof/profile/error.hpp"

namespace vmprof::test {
namespace {

constexpr std::size_t trailer_bytes = 10;

Profile read_bytes(const TempDir& dir, std::string_view bytes) {
  write_file(dir.file("read.pprof"), bytes);
  return read_pprof(dir.file("read.pprof"));
}

bool says_torn(const Profile& profile) {
  return std::ranges::any_of(profile.run().notes, [](const std::string& note) {
    return note.find("torn tail") != std::string::npos;
  });
}

// A stream as it was after each of its flushes. Flush n brings the samples to 1000 + n.
struct History {
  explicit History(const TempDir& dir, int flushes) {
    Profile profile = game_profile();
    PprofEncoder encoder;
    GzipAppender appender(dir.file("stream.pb.gz"));
    for (int flush = 0; flush < flushes; ++flush) {
      const std::string bytes = encoder.encode_new(profile);
      appender.append(bytes);
      raw.push_back((raw.empty() ? "" : raw.back()) + bytes);
      gzipped.push_back(read_file(dir.file("stream.pb.gz")));
      add(profile, {{{std::to_string(flush % 3)}}, {1, one_ms}});
    }
  }

  std::vector<std::string> raw;
  std::vector<std::string> gzipped;
};

CausalRound draw_round() {
  CausalRound round{"a b.lua:" + std::to_string(draw_below(3)),
                    draw_below(101),
                    INT64_MAX / 2,
                    draw_below(99),
                    draw_below(9),
                    draw_below(9)};
  for (int count = draw_below(3); count > 0; --count) {
    round.points.push_back({"é=" + std::to_string(count), draw_below(9), draw_below(9),
                            draw_below(9), draw_below(99)});
  }
  return round;
}

TEST_CASE("pprof: a stream and a saved file both keep the whole model, and so the report") {
  const TempDir dir;
  check_property([&] {
    Profile profile = wall_profile();
    PprofEncoder encoder;
    GzipAppender appender(dir.file("stream.pb.gz"));
    for (const Sample& sample : draw_samples()) {
      add(profile, sample);
      profile.run().start_unix_ns = 99;
      profile.run().duration_ns += one_ms;
      profile.run().rate_asked_hz = 997;
      profile.run().rotation_id = INT64_MAX;
      profile.run().rotation_part = 2;
      profile.run().lost_samples["a = b"] += draw_below(2);
      profile.run().counters["cpu_samples"] += draw_below(2);
      profile.run().notes.insert("Note\n=" + std::to_string(draw_below(3)));
      if (draw_below(4) == 0) profile.run().causal_rounds.push_back(draw_round());
      if (draw_below(2) == 0)
        profile.times_of_probe(profile.intern(std::to_string(draw_below(3))))
            .add(draw_below(1'000'000));
      if (draw_below(3) == 0) appender.append(encoder.encode_new(profile));
    }
    appender.append(encoder.encode_new(profile));
    save(profile, dir.file("whole.pprof"), {});

    for (const char* name : {"stream.pb.gz", "whole.pprof"}) {
      const Profile read = read_pprof(dir.file(name));
      validate(read);
      REQUIRE(read.sample_types() == profile.sample_types());
      REQUIRE(read.run() == profile.run());
      REQUIRE(contents_of(read) == contents_of(profile));
      REQUIRE(read.probes().size() == profile.probes().size());
      for (const auto& [probe, times] : read.probes()) {
        REQUIRE(times == profile.probes().at(profile.intern(read.text(probe))));
      }
      REQUIRE(render_report(read, {}) == render_report(profile, {}));
    }
  });
}

TEST_CASE("pprof: a source line may follow its location in a later flush") {
  const TempDir dir;
  Profile profile = cpu_profile();
  add(profile, {{{"f"}}, {1, one_ms}});
  PprofEncoder encoder;
  std::string bytes = encoder.encode_new(profile);
  profile.set_source_line(LocationId{0}, "return 1");
  bytes += encoder.encode_new(profile);
  CHECK(contents_of(read_bytes(dir, bytes)) == contents_of(profile));
}

TEST_CASE("pprof: a flush holds only what is new, and each string once") {
  Profile profile = game_profile();
  PprofEncoder encoder;
  CHECK(encoder.encode_new(profile).find("nanoseconds") != std::string::npos);
  CHECK(encoder.encode_new(profile).empty());
  add(profile, {{{"nanoseconds", "game.lua"}}, {1, one_ms}});
  const std::string flush = encoder.encode_new(profile);
  CHECK(flush.find("nanoseconds") == std::string::npos);
  CHECK(flush.find("game.lua") == std::string::npos);
  CHECK(flush.size() < 60);
}

TEST_CASE("pprof: an hour of small flushes stays small") {
  const TempDir dir;
  Profile profile = game_profile();
  PprofEncoder encoder;
  GzipAppender appender(dir.file("a.pb.gz"));
  for (int second = 0; second < 3600; ++second) {
    add(profile, {{{"tick"}}, {1, one_ms}});
    profile.run().duration_ns += 1000 * one_ms;
    ++profile.run().counters["cpu_samples"];
    appender.append(encoder.encode_new(profile));
  }
  CHECK(read_file(dir.file("a.pb.gz")).size() < std::size_t{3600} * 40);
  CHECK(read_pprof(dir.file("a.pb.gz")).run() == profile.run());
}

TEST_CASE("pprof: every truncation is read up to its last whole flush") {
  const TempDir dir;
  const History history(dir, 4);
  for (const bool gzipped : {true, false}) {
    const std::vector<std::string>& states = gzipped ? history.gzipped : history.raw;
    // A flush is all there a little before its sync marker and trailer are.
    const std::size_t slack = gzipped ? trailer_bytes + 6 : 0;
    const auto flushes_within = [&](std::size_t size) {
      return std::ranges::count_if(states, [&](const auto& state) { return state.size() <= size; });
    };
    for (std::size_t size = 0; size < states.back().size(); ++size) {
      CAPTURE(gzipped);
      CAPTURE(size);
      const std::string_view bytes = std::string_view(states.back()).substr(0, size);
      const auto least = flushes_within(size + (gzipped ? trailer_bytes : 0));
      const auto most = flushes_within(size + slack);
      if (most == 0) REQUIRE_THROWS_AS(read_bytes(dir, bytes), Error);
      if (least == 0) continue;
      const Profile profile = read_bytes(dir, bytes);
      REQUIRE(profile.total(0) >= 999 + least);
      REQUIRE(profile.total(0) <= 999 + most);
      REQUIRE(says_torn(profile) == (gzipped || flushes_within(size - 1) == least));
    }
  }
}

TEST_CASE("pprof: a half-overwritten trailer is recovered") {
  const TempDir dir;
  const std::vector<std::string> states = History(dir, 40).gzipped;
  for (std::size_t flush = 0; flush + 1 < states.size(); ++flush) {
    const std::string& before = states[flush];
    for (std::size_t kept = 0; kept < trailer_bytes; ++kept) {
      const std::size_t tear = before.size() - kept;
      const Profile profile =
          read_bytes(dir, states[flush + 1].substr(0, tear) + before.substr(tear));
      // A tiny flush may fit where the trailer was.
      const std::size_t flushes_read = static_cast<std::size_t>(profile.total(0)) - 1000;
      REQUIRE((flushes_read == flush || (flushes_read == flush + 1 && kept < 5)));
      REQUIRE(says_torn(profile));
    }
  }
}

TEST_CASE("pprof: a flipped bit is never read as different numbers") {
  const TempDir dir;
  const History history(dir, 1);
  const Contents expected = contents_of(game_profile());
  for (const std::string& whole : {history.gzipped[0], history.raw[0]}) {
    std::size_t refused = 0;
    // The raw file's first bytes are what says that it has checksums.
    for (std::size_t at = 3; at < whole.size(); ++at) {
      std::string bytes = whole;
      bytes[at] = static_cast<char>(bytes[at] ^ 0x10);
      try {
        const Contents contents = contents_of(read_bytes(dir, bytes));
        REQUIRE(contents == expected);
      } catch (const Error&) {
        ++refused;
      }
    }
    CHECK(refused > whole.size() - 20);
  }
}

}  // namespace
}  // namespace vmprof::test
