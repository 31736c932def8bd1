// Allocations and the live heap in each output.
#include <doctest/doctest.h>

#include <sstream>
#include <string>
#include <vector>

#include "input/pprof/pprof_reader.hpp"
#include "merging/merge.hpp"
#include "profile_fixtures.hpp"
#include "support/temp_dir.hpp"
#include "vmprof/formats/folded/folded.hpp"
#include "vmprof/formats/output_file.hpp"
#include "vmprof/formats/pprof/pprof_encoder.hpp"
#include "vmprof/io/gzip_appender.hpp"
#include "vmprof/io/terminal_text.hpp"

namespace vmprof::test {
namespace {

constexpr std::int64_t one_mib = 1 << 20;
constexpr std::size_t inuse_space = 4;  // in memory_types()

Profile heap_profile(const Limits& limits = {}) {
  const std::vector<SampleType> types = memory_types();
  return Profile({types.begin() + 3, types.end()}, limits);
}

Profile game_memory() {
  Profile profile(memory_types());
  allocate_in_game(profile);
  free_in_game(profile);
  return profile;
}

TEST_CASE("memory report: a known profile") {
  Profile profile = game_memory();
  profile.run().duration_ns = 2000 * one_ms;
  profile.run().rate_asked_hz = 1000;
  profile.run().counters = {{"sampling_cost_ns", 20 * one_ms}, {"allocation_costs_clamped", 0}};
  CHECK(render_report(profile, {}) == R"(vmprof: 100 MiB allocated and 15.0 MiB live after 2.00 s
  sampling cost: 20.0 ms, 1.0% of the wall time

Allocations: 100 MiB in 1,520,000 objects, estimated from 1,600 samples

     bytes   samples    self   total   function
  70.0 MiB     1,120   70.0%   70.0%   spawn  game.lua:20
  60.0 MiB       960             60.0%  from step < main chunk
  10.0 MiB       160             10.0%  from main chunk
  60.0 MiB       960             60.0%  line 21  local e = {pos = {}}
  10.0 MiB       160             10.0%  line 22  e.hit = function() end
  30.0 MiB       480   30.0%   30.0%   string.format
  30.0 MiB       480             30.0%  from step < main chunk
  30.0 MiB       480             30.0%  at game.lua:85  log(string.format('%d', n))

     bytes   samples    self   total   other functions, by total (without mere wrappers)
   100 MiB     1,600    0.0%  100.0%   main chunk  game.lua
  90.0 MiB     1,440    0.0%   90.0%   step  game.lua:80

Allocations by class
     bytes   samples   share        objects  class
  60.0 MiB       960   60.0%        960,000  table
  30.0 MiB       480   30.0%        240,000  string
  10.0 MiB       160   10.0%        320,000  closure

Live heap: 15.0 MiB in 320,000 objects, estimated from 240 samples

     bytes   samples    self   total   function
  15.0 MiB       240  100.0%  100.0%   spawn  game.lua:20
  10.0 MiB       160             66.7%  from step < main chunk
  5.00 MiB        80             33.3%  from main chunk
  10.0 MiB       160             66.7%  line 21  local e = {pos = {}}
  5.00 MiB        80             33.3%  line 22  e.hit = function() end

     bytes   samples    self   total   other functions, by total (without mere wrappers)
  15.0 MiB       240    0.0%  100.0%   main chunk  game.lua

Live heap by class
     bytes   samples   share        objects  class
  10.0 MiB       160   66.7%        160,000  table
  5.00 MiB        80   33.3%        160,000  closure
)");
}

TEST_CASE("memory report: the sections on time are as they were") {
  Profile profile = game_profile();
  merge(profile, game_memory());
  const std::string memory = render_report(game_memory(), {});
  CHECK(render_report(profile, {}) ==
        render_report(game_profile(), {}) + memory.substr(memory.find("\nAllocations:")));

  Profile idle = cpu_profile();
  merge(idle, game_memory());
  check_shows(idle, "warning: No CPU time was sampled");
}

TEST_CASE("memory report: says how far to trust it") {
  Profile profile(memory_types());
  check_shows(profile, "Allocations: no samples\n  warning: No allocation was sampled");
  add(profile, {{{"f"}}, {1, one_mib, 1, 1, one_mib, 1}});
  check_shows(profile,
              "Live heap: 1.00 MiB in 1 object, estimated from 1 sample\n  warning: There");
  add(profile, {{{"f"}}, {24, 24 * one_mib, 24, -1, -one_mib, -1}});
  check_shows(
      profile,
      "25 samples\n  warning: There are too few samples to trust: a share may be off by 20");
  check_shows(profile, "Live heap: no samples\n  warning: No sampled object is alive");

  profile.run().lost_samples = {{"queue full", 3}};
  profile.run().counters = {{"allocation_costs_clamped", 2}};
  check_shows(profile,
              "25.0 MiB allocated and 0 B live; 3 samples lost\n  lost: queue full 3\n"
              "  clamped: the cost of 2 allocation samples was implausibly high");
}

TEST_CASE("memory report: many classes get a few rows, and long text fits the page") {
  Profile profile = heap_profile();
  const Frame frame{std::string(900, 'n'), std::string(900, 'p'), 1, 2, 3, "ADD",
                    std::string(900, 's')};
  for (char name = 'a'; name < 'i'; ++name) {
    add(profile, {{frame, frame}, {10, one_mib, 2}, {{"class", std::string(900, name)}}});
  }
  check_shows(profile, "vmprof: 8.00 MiB live\n\nLive heap:");
  check_shows(profile, "  3.00 MiB         6   37.5%             30  (3 more)\n");
  std::istringstream lines(render_report(profile, {}));
  for (std::string line; std::getline(lines, line);) CHECK(columns_of(line) <= 120);
}

TEST_CASE("memory report: Go's heap profiles have no raw counts") {
  Profile profile({{"alloc_objects", "count"},
                   {"alloc_space", "bytes"},
                   {"inuse_objects", "count"},
                   {"inuse_space", "bytes"}});
  const Frame grow{.name = "main.grow",
                   .file = "m.go",
                   .line = 7,
                   .address = 0x4a10,
                   .kind = FunctionKind::native};
  add(profile, {{grow}, {2, 2 * one_mib, 0, 0}, {{"bytes", "1048576"}}});
  CHECK(render_report(profile, {}) == R"(vmprof: 2.00 MiB allocated and 0 B live

Allocations: 2.00 MiB in 2 objects

     bytes    self   total   function
  2.00 MiB  100.0%  100.0%   main.grow  m.go
  2.00 MiB            100.0%  line 7

Live heap: 0 B in 0 objects
)");
}

TEST_CASE("folded: holds cpu, else wall, else the live heap, else allocations") {
  std::vector<SampleType> types{{"cpu", "nanoseconds"},
                                {"wall", "nanoseconds"},
                                {"inuse_space", "bytes"},
                                {"alloc_space", "bytes"},
                                {"vmprof.alloc_samples", "count"}};
  std::vector<std::int64_t> values{1, 2, 3, 4, 5};
  for (const char* expected : {"f 1\n", "f 2\n", "f 3\n", "f 4\n"}) {
    Profile profile(types);
    add(profile, {{{"f"}}, values});
    CHECK(render_folded(profile) == expected);
    types.erase(types.begin());
    values.erase(values.begin());
  }
}

TEST_CASE("frees: a stream sums to its last whole flush, and so does a merge") {
  const TempDir dir;
  const std::string path = dir.file("stream.pb.gz");
  Profile profile(memory_types());
  PprofEncoder encoder;
  GzipAppender appender(path);
  std::size_t size_before_last = 0;
  for (const auto step : {allocate_in_game, free_in_game, allocate_in_game, free_in_game}) {
    size_before_last = read_file(path).size();
    step(profile);
    appender.append(encoder.encode_new(profile));
    CHECK(contents_of(read_pprof(path)) == contents_of(profile));
  }
  Profile merged = read_pprof(path);
  CHECK(merged.total(inuse_space) == 30 * one_mib);

  constexpr std::size_t trailer_bytes = 8;  // which the last flush overwrote
  write_file(dir.file("torn.pb.gz"), read_file(path).substr(0, size_before_last - trailer_bytes));
  const Profile torn = read_pprof(dir.file("torn.pb.gz"));
  CHECK(torn.total(inuse_space) == 115 * one_mib);
  check_shows(torn, "torn tail");

  Profile frees(memory_types());
  free_in_game(frees);
  merge(merged, torn);
  merge(merged, frees);
  CHECK(merged.total(inuse_space) == 60 * one_mib);
}

TEST_CASE("frees: a saved file leaves out what nets to zero, and gives the same report") {
  const TempDir dir;
  Profile profile = heap_profile();
  add(profile, {{{"kept"}}, {1, 64, 1}});
  add(profile, {{{"freed"}}, {1, 32, 1}, {{"class", "string"}}});
  add(profile, {{{"freed"}}, {-1, -32, -1}, {{"class", "string"}}});
  save(profile, dir.file("a.pprof"), {});
  const Profile read = read_pprof(dir.file("a.pprof"));
  CHECK(read.samples().site_count() == 1);
  CHECK(render_folded(read) == "kept 64\n");
  CHECK(render_report(read, {}) == render_report(profile, {}));
}

TEST_CASE("frees: past the limit on callstacks, each lands where its allocation did") {
  Profile profile = heap_profile({.stacks = 4});
  for (const std::int64_t sign : {1, -1}) {
    for (int i = 0; i < 10; ++i)
      add(profile, {{{std::to_string(i)}}, {sign, sign * (i + 1), sign}});
  }
  const Contents contents = contents_of(profile);
  CHECK(contents.size() == 6);
  for (const auto& [site, values] : contents) CHECK(values == std::vector<std::int64_t>(3));
}

}  // namespace
}  // namespace vmprof::test
