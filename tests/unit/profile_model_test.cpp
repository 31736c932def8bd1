#include <doctest/doctest.h>

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "merging/merge.hpp"
#include "profile_fixtures.hpp"
#include "support/property.hpp"
#include "support/validate.hpp"
#include "vmprof/profile/error.hpp"
#include "vmprof/profile/utf8.hpp"

namespace vmprof::test {
namespace {

std::string interned(std::string_view bytes) {
  Profile profile = cpu_profile();
  return std::string(profile.text(profile.intern(bytes)));
}

std::int64_t self_samples(const Profile& profile, std::string_view name) {
  std::int64_t count = 0;
  for (const auto& [key, values] : contents_of(profile)) {
    if (key.starts_with(std::string(name) + "|")) count += values[0];
  }
  return count;
}

// 200 samples, each with a new function, instruction, stack and label.
Profile flooded(const Limits& limits) {
  Profile profile = cpu_profile(limits);
  for (int i = 0; i < 200; ++i) {
    const std::string number = std::to_string(i);
    add(profile, {{{"hot", "a.lua", 1, i}, {number}}, {1, one_ms}, {{"request", number + "r"}}});
  }
  validate(profile);
  CHECK(profile.total(1) == 200 * one_ms);
  CHECK(profile.run().notes.size() == 1);
  return profile;
}

TEST_CASE("profile: equal things get equal ids") {
  Profile profile = cpu_profile();
  CHECK(profile.intern("") == StringId::empty);
  const StringId name = profile.intern("f");
  const std::string_view view = profile.text(name);
  for (int i = 0; i < 1000; ++i) profile.intern(std::to_string(i));
  CHECK(profile.intern("f") == name);
  CHECK(view == "f");

  const FunctionId function = profile.intern(Function{.name = name});
  CHECK(profile.intern(Function{.name = name}) == function);
  CHECK(profile.intern(Function{.name = name, .variant = 1}) != function);
  const LocationId location = profile.intern(Location{function, 3, 4});
  CHECK(profile.intern(Location{function, 3, 4}) == location);
  CHECK(profile.intern(Location{function, 3, 5}) != location);

  const Label a = profile.label("a", "1");
  const Label b = profile.label("b", "2");
  CHECK(profile.intern(std::array{a, b}) == profile.intern(std::array{b, a, b}));
  CHECK(profile.intern(std::array{profile.label("a", "")}) == LabelSetId::none);
}

TEST_CASE("profile: any bytes become valid UTF-8") {
  CHECK(interned("é€😀") == "é€😀");
  CHECK(interned("a\xffz") == "a\\xffz");
  CHECK(interned("\xc0\x80") == "\\xc0\\x80");                    // overlong
  CHECK(interned("\xed\xa0\x80") == "\\xed\\xa0\\x80");           // a surrogate
  CHECK(interned("\xf4\x90\x80\x80") == "\\xf4\\x90\\x80\\x80");  // past U+10FFFF
  CHECK(interned("\xe2\x82") == "\\xe2\\x82");                    // cut short
}

TEST_CASE("profile: a long name loses its middle, visibly") {
  CHECK(cut_middle("0123456789abcdef", 12) == "012…abcdef");
  CHECK(cut_end("0123456789abcdef", 12) == "012345678…");
  CHECK(interned(std::string(1024, 'x')) == std::string(1024, 'x'));
  CHECK(interned(std::string(1 << 20, 'x') + "end").size() == 1024);
  check_property([] {
    std::string bytes;
    for (int count = draw_below(30); count > 0; --count) {
      bytes += std::array{"a", "é", "😀", "\xff", "\xf0\x9f"}.at(draw_below(5));
    }
    const std::size_t limit = 8 + static_cast<std::size_t>(draw_below(30));
    const std::string cut = cut_middle(bytes, limit);
    REQUIRE(is_valid_utf8(cut));
    REQUIRE(cut.size() <= limit);
    REQUIRE(cut == cut_middle(to_valid_utf8(bytes), limit));
    REQUIRE(cut == cut_middle(cut, limit));
  });
}

TEST_CASE("profile: passing a limit keeps the time and leaves a note") {
  CHECK(flooded({.strings = 20}).string_count() == 21);
  CHECK(flooded({.functions = 20}).functions().size() == 21);
  CHECK(flooded({.label_sets = 20}).label_set_count() == 20);
  CHECK(self_samples(flooded({.locations = 20}), "hot") == 200);
  CHECK(self_samples(flooded({.stack_frames = 20}), "hot") == 200);
  for (const Limits& limits : {Limits{.stacks = 20}, Limits{.sites = 20}}) {
    const Profile profile = flooded(limits);
    CHECK(self_samples(profile, "hot") == 25);
    CHECK(self_samples(profile, "[too many callstacks]") == 175);
  }
}

TEST_CASE("profile: the limit on callstacks is the documented one, and the report shows it") {
  Profile profile = cpu_profile();
  std::vector<LocationId> functions;
  functions.reserve(500);
  for (int i = 0; i < 500; ++i) functions.push_back(profile.placeholder(std::to_string(i)));
  constexpr std::array<std::int64_t, 2> values{1, one_ms};
  for (const LocationId leaf : functions) {
    for (const LocationId caller : functions) profile.add(std::array{leaf, caller}, {}, values);
  }
  CHECK(profile.samples().stack_count() == 250'000);
  CHECK(profile.run().notes.empty());
  add(profile, {{{"late"}, {"caller"}}, {250'000, 250'000 * one_ms}});
  check_shows(profile, "too many distinct callstacks");
  check_shows(profile, "50.0%   50.0%   late");
  check_shows(profile, "from [too many callstacks]");
}

TEST_CASE("profile: later probes and threads with frames share a row, with a note") {
  Profile profile = cpu_profile({.frame_series = 2, .probes = 2});
  for (const char* name : {"a", "b", "a", "c", "d"}) {
    CHECK(profile.run().notes.size() == (*name == 'd' ? 2 : 0));
    profile.frames_of(profile.intern(name)).durations.add(1);
    profile.times_of_probe(profile.intern(name));
  }
  CHECK(profile.frames().at(profile.intern("[other]")).durations.count() == 2);
  CHECK(profile.probes().size() == 3);
}

TEST_CASE("profile: a label's later values become [other] and take no room") {
  Profile profile = flooded({.values_per_label = 3});
  CHECK(profile.label_set_count() == 5);
  CHECK_FALSE(profile.find_string("100r"));
  const auto value_of = [&](Label label) {
    return profile.text(profile.labels(profile.intern(std::array{label}))[0].value);
  };
  CHECK(value_of(profile.label("request", "2r")) == "2r");
  CHECK(value_of({profile.intern("request"), profile.intern("new")}) == "[other]");
  CHECK(value_of(profile.label("user", "new")) == "new");
}

TEST_CASE("profile: a location keeps its first source line, trimmed") {
  Profile profile = cpu_profile();
  const LocationId location = profile.placeholder("[host]");
  profile.set_source_line(location, " \t");
  profile.set_source_line(location, "\t x = 1\r\n");
  profile.set_source_line(location, "y = 2");
  CHECK(profile.text(profile.source_line(location)) == "x = 1");
}

TEST_CASE("profile: odd samples") {
  Profile profile = cpu_profile();
  add(profile, {{}, {1, INT64_MAX}});
  add(profile, {{}, {1, INT64_MAX}});
  CHECK(self_samples(profile, "[unknown]") == 2);
  CHECK(profile.total(1) == INT64_MAX);
  CHECK_THROWS_AS(add(profile, {{}, {1}}), Error);
}

TEST_CASE("profile: a copy is independent") {
  const Profile original = game_profile();
  Profile copy = original;
  add(copy, {{{"extra"}}, {1, one_ms}});
  CHECK(copy.total(0) == 1001);
  CHECK(original.total(0) == 1000);
  CHECK_FALSE(original.find_string("extra"));
}

TEST_CASE("profile: the validator finds ids from elsewhere") {
  Profile profile = game_profile();
  CHECK_NOTHROW(validate(profile));
  SUBCASE("string") { profile.intern(Function{.name = StringId{9999}}); }
  SUBCASE("function") { profile.intern(Location{.function = FunctionId{9999}}); }
  SUBCASE("location") {
    profile.add(std::array{LocationId{0}, LocationId{9999}}, {}, std::array{one_ms, one_ms});
  }
  SUBCASE("labels") { profile.add({}, LabelSetId{9999}, std::array{one_ms, one_ms}); }
  CHECK_THROWS_AS(validate(profile), Error);
}

TEST_CASE("profile: whichever limits are passed, it stays valid and keeps its totals") {
  check_property([] {
    const auto few = [] { return static_cast<std::size_t>(draw_between(1, 12)); };
    Profile profile(wall_profile().sample_types(), {.name_bytes = 8 + few(),
                                                    .strings = few(),
                                                    .string_bytes = 10 * few(),
                                                    .functions = few(),
                                                    .locations = few(),
                                                    .values_per_label = few() / 4,
                                                    .label_sets = few(),
                                                    .stacks = few(),
                                                    .stack_frames = few(),
                                                    .sites = few()});
    Profile unlimited = wall_profile();
    for (const Sample& sample : draw_samples()) {
      add(profile, sample);
      add(unlimited, sample);
    }
    validate(profile);
    for (std::size_t type = 0; type < 3; ++type)
      REQUIRE(profile.total(type) == unlimited.total(type));
    if (profile.samples().site_count() < unlimited.samples().site_count())
      REQUIRE_FALSE(profile.run().notes.empty());
  });
}

TEST_CASE("merge: in any order and grouping, equals adding all samples to one profile") {
  check_property([] {
    Profile all = wall_profile();
    std::vector<Profile> parts(static_cast<std::size_t>(draw_between(2, 5)), wall_profile());
    const auto draw_part = [&] {
      return parts.begin() + draw_below(static_cast<int>(parts.size()));
    };
    for (const Sample& sample : draw_samples()) {
      const std::string name = std::to_string(draw_below(3));
      for (Profile* profile : {&all, &*draw_part()}) {
        add(*profile, sample);
        profile->run().duration_ns += sample.values[2];
        profile->run().notes.insert(name);
        ++profile->run().lost_samples[name];
        profile->run().counters[name] += sample.values[1];
      }
    }
    while (parts.size() > 1) {
      const auto taken = draw_part();
      const Profile from = std::move(*taken);
      parts.erase(taken);
      merge(*draw_part(), from);
    }
    validate(parts[0]);
    REQUIRE(contents_of(parts[0]) == contents_of(all));
    REQUIRE(parts[0].run() == all.run());
  });
}

TEST_CASE("merge: sums the runs, even with itself") {
  Profile profile = game_profile();
  merge(profile, profile);
  Profile earlier = cpu_profile();
  earlier.run() = {5, 30 * one_ms, 100, {{"ring full", 2}}, {{"cpu_samples", 1}}, {"A note."}};
  merge(profile, earlier);
  CHECK(profile.total(1) == 2000 * one_ms);
  CHECK(profile.run() == RunInfo{5,
                                 2050 * one_ms,
                                 1000,
                                 {{"ring full", 2}},
                                 {{"cpu_samples", 2001}, {"sampling_cost_ns", 8 * one_ms}},
                                 {"A note."}});
}

TEST_CASE("merge: unites sample types by name, past the limits of a live run") {
  Profile profile = cpu_profile({.functions = 1, .stacks = 1});
  add(profile, {{{"f"}}, {1, 10}});
  Profile other({{"wall", "nanoseconds"}, {"samples", "count"}});
  add(other, {{{"f"}}, {500, 2}});
  add(other, {{{"g"}}, {7, 1}});
  merge(profile, other);

  Profile expected = wall_profile();
  add(expected, {{{"f"}}, {3, 10, 500}});
  add(expected, {{{"g"}}, {1, 0, 7}});
  CHECK(profile.sample_types() == expected.sample_types());
  CHECK(contents_of(profile) == contents_of(expected));
  CHECK_THROWS_AS(merge(profile, Profile({SampleType{"cpu", "cycles"}})), Error);
}

}  // namespace
}  // namespace vmprof::test
