#include "profile_fixtures.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "support/property.hpp"

namespace vmprof::test {
namespace {

std::string describe(const Profile& profile, LocationId id) {
  const Location location = profile.location(id);
  const Function function = profile.function(location.function);
  std::ostringstream text;
  text << profile.text(function.name) << '|' << profile.text(function.file) << '|'
       << function.first_line << '|' << function.variant << '|' << index_of(function.kind) << '|'
       << location.line << '|' << location.address << '|' << profile.text(location.opcode) << '|'
       << profile.text(profile.source_line(id)) << " < ";
  return text.str();
}

std::string draw_word() {
  static const std::vector<std::string> words{
      "f", "", "g", "cpu", "opcode", "state", "a;b\n", "\xff\x1b[2J", "é", std::string(2000, 'x')};
  return *rc::gen::elementOf(words);
}

Frame draw_frame() {
  Frame frame{.name = draw_word(), .file = draw_below(2) == 0 ? "a.lua" : draw_word()};
  frame.first_line = draw_below(3) - 1;
  frame.line = draw_below(3);
  frame.address = draw_below(8) == 0 ? UINT64_MAX : static_cast<std::uint64_t>(draw_below(3));
  frame.opcode = draw_below(2) == 0 ? "" : "CALL";
  frame.source = frame.line == 0 ? "" : "\tx = " + frame.name;  // equal locations, equal text
  frame.kind = static_cast<FunctionKind>(draw_below(5));
  frame.variant = draw_below(2) == 0 ? 0 : UINT32_MAX;
  return frame;
}

// A sample stands for 64 KiB.
struct GameAllocation {
  std::vector<Frame> frames;
  std::string class_name;
  std::int64_t objects_per_sample;
  std::int64_t samples;
  std::int64_t freed_samples;
};

std::vector<GameAllocation> game_allocations() {
  const Frame main{"main chunk", "game.lua", 0, 90, 12, "CALL", "step(world)"};
  const Frame step{"step", "game.lua", 80, 83, 6, "CALL", "spawn(world)"};
  const Frame log{"step", "game.lua", 80, 85, 9, "CALL", "log(string.format('%d', n))"};
  const Frame outer{"spawn", "game.lua", 20, 21, 2, "NEWTABLE", "local e = {pos = {}}"};
  const Frame inner{"spawn", "game.lua", 20, 21, 4, "NEWTABLE", "local e = {pos = {}}"};
  const Frame hook{"spawn", "game.lua", 20, 22, 8, "CLOSURE", "e.hit = function() end"};
  const Frame format{.name = "string.format", .kind = FunctionKind::builtin};
  return {{{outer, step, main}, "table", 1000, 640, 480},
          {{inner, step, main}, "table", 1000, 320, 320},
          {{hook, main}, "closure", 2000, 160, 80},
          {{format, log, main}, "string", 500, 480, 480}};
}

void add_memory(Profile& profile, const GameAllocation& site, std::int64_t allocated,
                std::int64_t live) {
  std::vector<std::int64_t> values(profile.sample_types().size() - memory_types().size());
  for (const std::int64_t samples : {allocated, live}) {
    values.insert(values.end(), {samples * site.objects_per_sample, samples * 65'536, samples});
  }
  add(profile, {site.frames, values, {{"class", site.class_name}, {"thread", "allocator"}}});
}

}  // namespace

Profile cpu_profile(const Limits& limits) {
  return Profile({{"samples", "count"}, {"cpu", "nanoseconds"}}, limits);
}

Profile wall_profile() {
  return Profile({{"samples", "count"}, {"cpu", "nanoseconds"}, {"wall", "nanoseconds"}});
}

void add(Profile& profile, const Sample& sample) {
  std::vector<LocationId> stack;
  for (const Frame& frame : sample.frames) {
    const FunctionId function =
        profile.intern(Function{profile.intern(frame.name), profile.intern(frame.file),
                                frame.first_line, frame.variant, frame.kind});
    stack.push_back(profile.intern(
        Location{function, frame.line, frame.address, profile.intern(frame.opcode)}));
    profile.set_source_line(stack.back(), frame.source);
  }
  std::vector<Label> labels;
  labels.reserve(sample.labels.size());
  for (const auto& [key, value] : sample.labels) labels.push_back(profile.label(key, value));
  profile.add(stack, profile.intern(labels), sample.values);
}

Contents contents_of(const Profile& profile) {
  const SampleSet& samples = profile.samples();
  Contents contents;
  for (std::uint32_t id = 0; id < samples.site_count(); ++id) {
    const Site site = samples.site(SiteId{id});
    const Callstack stack = samples.stack(site.stack);
    std::string key = describe(profile, site.leaf);
    for (const LocationId caller : stack.callers) key += describe(profile, caller);
    std::set<std::string> labels;
    for (const Label& label : profile.labels(stack.labels)) {
      labels.insert(
          std::string(profile.text(label.key)).append("=").append(profile.text(label.value)));
    }
    for (const std::string& label : labels) key.append(label).append(" ");
    const std::span<const std::int64_t> values = samples.values(SiteId{id});
    const bool is_new = contents.emplace(key, std::vector(values.begin(), values.end())).second;
    if (!is_new) FAIL_CHECK("two sites are alike: " << key);
  }
  return contents;
}

Profile game_profile() {
  const Frame main{"main chunk", "game.lua", 0, 90, 12, "CALL", "step(world)"};
  const Frame step{"step", "game.lua", 80, 82, 4, "CALL", "  physics.advance(world)"};
  const Frame log{"step", "game.lua", 80, 85, 9, "CALL", "log(string.format('%d', n))"};
  const Frame mul{"advance", "physics.lua", 61, 72, 47, "MUL", "local mag = dt * d2"};
  const Frame get{"advance", "physics.lua", 61, 69, 9, "GETFIELD", "local dx = a.x - b.x"};
  const Frame walk{"walk", "tree.lua", 3, 5, 7, "CALL", "walk(node.left)"};
  const Frame format{.name = "string.format", .kind = FunctionKind::builtin};
  const Frame gc{.name = "[gc]", .kind = FunctionKind::collector};

  Profile profile = cpu_profile();
  const auto hit = [&](std::vector<Frame> frames, std::int64_t ms, Labels labels = {}) {
    labels.emplace("thread", "main");
    labels.emplace("task", "main");
    add(profile, {std::move(frames), {ms, ms * one_ms}, labels});
  };
  hit({mul, step, main}, 300);
  hit({get, step, main}, 100);
  hit({mul, main}, 50);
  hit({walk, walk, main}, 120, {{"task", "loader"}});
  hit({walk, walk, walk, walk, main}, 130, {{"task", "loader"}});
  hit({format, log, main}, 180);
  hit({gc, format, log, main}, 80, {{"gc_phase", "mark"}});
  hit({gc, format, log, main}, 40, {{"gc_phase", "sweep"}});
  profile.run() = {.start_unix_ns = 1'700'000'000'000 * one_ms,
                   .duration_ns = 1010 * one_ms,
                   .rate_asked_hz = 1000,
                   .lost_samples = {},
                   .counters = {{"cpu_samples", 1000}, {"sampling_cost_ns", 4 * one_ms}},
                   .notes = {}};
  return profile;
}

std::vector<SampleType> memory_types() {
  return {{"alloc_objects", "count"}, {"alloc_space", "bytes"}, {"vmprof.alloc_samples", "count"},
          {"inuse_objects", "count"}, {"inuse_space", "bytes"}, {"vmprof.inuse_samples", "count"}};
}

void allocate_in_game(Profile& profile) {
  for (const GameAllocation& site : game_allocations())
    add_memory(profile, site, site.samples, site.samples);
}

void free_in_game(Profile& profile) {
  for (const GameAllocation& site : game_allocations())
    add_memory(profile, site, 0, -site.freed_samples);
}

std::vector<Sample> draw_samples() {
  std::vector<Frame> frames(static_cast<std::size_t>(1 + draw_below(5)));
  std::ranges::generate(frames, draw_frame);
  std::vector<Sample> samples(static_cast<std::size_t>(draw_below(25)));
  for (Sample& sample : samples) {
    for (int depth = draw_below(5); depth > 0; --depth) {
      sample.frames.push_back(*rc::gen::elementOf(frames));
    }
    for (int count = draw_below(3); count > 0; --count) sample.labels[draw_word()] = draw_word();
    sample.values = {1, draw_below(3) * one_ms, draw_below(3) * one_ms};
  }
  return samples;
}

void check_shows(const Profile& profile, const std::string& part, const ReportOptions& options) {
  const std::string report = render_report(profile, options);
  CHECK_MESSAGE(report.find(part) != std::string::npos, part, "\nis not in\n", report);
}

}  // namespace vmprof::test
