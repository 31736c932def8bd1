// Spans, frames and rotation, on an invented clock.
#include <doctest/doctest.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "core/simulation.hpp"
#include "input/pprof/pprof_reader.hpp"
#include "merging/profile_sum.hpp"
#include "support/temp_dir.hpp"

namespace vmprof::test {
namespace {

Profile profile_of(Simulation& simulation) {
  simulation.store.name_samples();
  simulation.session.update_run_info();
  Profile copy({});
  simulation.store.with_profile([&](const Profile& profile) { copy = profile; });
  return copy;
}

bool contains(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

// 500 frames of 16 ms, but for the 250th, which has `extra` too.
std::vector<Phase> game(const Phase& extra) {
  std::vector<Phase> phases;
  for (int frame = 1; frame <= 500; ++frame) {
    phases.push_back({{"update"}, 6 * ms});
    if (frame == 250) phases.push_back(extra);
    phases.push_back({{"vsync"}, 10 * ms, VMPROF_STATE_SLEEPING});
  }
  return phases;
}

void play(Simulation& simulation, std::int64_t extra_ns) {
  simulation.frames.mark();
  for (int frame = 1; frame <= 500; ++frame) {
    simulation.run(16 * ms + (frame == 250 ? extra_ns : 0));
    simulation.frames.mark();
  }
}

std::string frames_section(const Profile& profile) {
  const std::string report = render_report(profile, {});
  return report.substr(report.find("Frames:"));
}

std::string report_on(std::string_view flags, const Phase& extra) {
  Simulation simulation(flags, game(extra));
  play(simulation, extra.duration_ns);
  return frames_section(profile_of(simulation));
}

TEST_CASE("spans lie where their code ran, and hold all the time") {
  Simulation simulation("--trace=cpu,wall,timeline",
                        {{{"work"}, 30 * ms}, {{"nap"}, 70 * ms, VMPROF_STATE_SLEEPING}});
  simulation.run(1000 * ms);
  const Profile profile = profile_of(simulation);
  std::array<std::int64_t, 3> sums{};
  for (const Span& span : profile.timeline().spans()) {
    sums = {sums[0] + span.samples, sums[1] + span.cpu_ns, sums[2] + span.duration_ns};
    if (span.duration_ns < 5 * ms) continue;
    const Callstack stack = profile.samples().stack_of(span.site);
    const std::int64_t middle_ns =
        span.start_ns + span.duration_ns / 2 - profile.run().start_unix_ns;
    CHECK(chain_of(profile, stack) == (middle_ns % (100 * ms) < 30 * ms ? "work" : "nap"));
  }
  CHECK(sums == std::array{profile.total(0), profile.total(1), profile.total(2)});
  CHECK(profile.timeline().spans().size() >= 20);
  CHECK(profile.timeline().spans().size() < 500);
}

TEST_CASE("a stutter in one frame of 500 is named, with no channel of its own") {
  const std::string section = report_on("--trace", {{"autosave"}, 24 * ms});
  CAPTURE(section);
  CHECK(section.starts_with(
      "Frames: 500; median 16.0 ms, 90% 16.0 ms, 99% 16.0 ms, slowest 40.0 ms"));
  CHECK(contains(section, "frame 250 at 3.98 s, 2.5 times the median"));
  CHECK(contains(section, " 0  autosave"));
  CHECK_FALSE(contains(section, "update"));
}

TEST_CASE("a frame that waits says so, and names the wait under `wall`") {
  const Phase wait{{"read_save"}, 50 * ms, VMPROF_STATE_IO};
  CHECK(contains(report_on("--trace", wait), "not on a processor"));
  CHECK(contains(report_on("--trace=cpu,wall", wait), " 0  read_save"));
  CHECK(contains(report_on("--trace", {{"little"}, ms}), "No frame took much longer"));
}

TEST_CASE("neither a pause nor a dropped mark makes a long frame") {
  Simulation simulation("--trace", {{{"work"}}});
  const auto frame = [&] {
    simulation.frames.mark();
    simulation.run(10 * ms);
  };
  frame();
  frame();
  simulation.session.pause();
  frame();
  simulation.session.resume();
  for (int i = 0; i < 70'000; ++i) simulation.frames.mark();
  simulation.run(500 * ms);
  frame();
  const Profile profile = profile_of(simulation);
  CHECK(profile.frames().begin()->second.durations.longest_ns == 10 * ms);
  CHECK(contains(frames_section(profile), "4,464 marks came too fast"));
}

TEST_CASE("the report says when too many threads have a frame under way") {
  Simulation simulation("--trace", {{{"work"}}});
  const auto is_noted_after = [&](int threads) {
    for (int i = 0; i < threads; ++i) std::thread([&] { simulation.frames.mark(); }).join();
    return contains(render_report(profile_of(simulation), {}), "Too many threads had a frame");
  };
  CHECK_FALSE(is_noted_after(256));
  CHECK(is_noted_after(1));  // on the invented clock, no thread has ended
}

TEST_CASE("rotated files add up to the whole run, even a frame that lies across two") {
  const Phase extra{{"autosave"}, 40 * ms};  // from 3.99 s to 4.03 s
  const std::string flags = "--trace=cpu,wall,timeline --trace-report=none";
  Simulation whole(flags, game(extra));
  play(whole, extra.duration_ns);

  const TempDir dir;
  Simulation rotating(flags + " --trace-rotate=2 --trace-out=" + dir.file("%t.pb.gz"), game(extra));
  play(rotating, extra.duration_ns);
  CHECK(rotating.finish());
  std::vector<Profile> parts;
  for (const auto& file : std::filesystem::directory_iterator(dir.file(""))) {
    parts.push_back(read_pprof(file.path()));
  }
  REQUIRE(parts.size() == 5);
  ProfileSum sum(parts.front());
  for (const Profile& part : std::span(parts).subspan(1)) sum.add(part);
  const Profile& merged = sum.profile();
  CHECK(merged.run().duration_ns == 8040 * ms);
  CHECK(totals(merged, "wall") == totals(profile_of(whole), "wall"));
  CHECK(frames_section(merged).starts_with("Frames: 500;"));
  const FrameSeries& series = merged.frames().begin()->second;
  CHECK(series.slowest.front().number == 250);
  CHECK(series.slowest.front().sampled_ns > 50 * ms);
  CHECK(merged.timeline().markers().size() == 500);
}

TEST_CASE("a frame that outlasts rotations keeps its time, but not all the code that it ran") {
  std::vector<Phase> phases{{{"longest"}, 200 * ms}};
  for (int i = 0; i < 3900; ++i) phases.push_back({{"chunk " + std::to_string(i)}, 2 * ms});
  const TempDir dir;
  Simulation simulation("--trace-rotate=1 --trace-out=" + dir.file("%t.pb.gz"), std::move(phases));
  simulation.frames.mark();
  simulation.run(7500 * ms);
  simulation.frames.mark();
  const Profile profile = profile_of(simulation);
  // Besides those that were kept: the last second's, which wait for a mark, and this file's own.
  CHECK(profile.functions().size() < FrameSeries::activities_kept + 1000);
  const MarkedFrame& frame = profile.frames().begin()->second.slowest.at(0);
  CHECK(frame.sampled_ns == within(5 * ms, 7500 * ms));
  CHECK(frame.activities.at(0).time_ns == within(5 * ms, 200 * ms));
}

}  // namespace
}  // namespace vmprof::test
