// Files that others wrote, or read.
#include <doctest/doctest.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "input/pprof/pprof_reader.hpp"
#include "merging/merge.hpp"
#include "profile_fixtures.hpp"
#include "support/temp_dir.hpp"
#include "support/validate.hpp"
#include "vmprof/formats/folded/folded.hpp"
#include "vmprof/formats/output_file.hpp"
#include "vmprof/formats/pprof/pprof_encoder.hpp"
#include "vmprof/io/gzip_appender.hpp"
#include "vmprof/io/gzip_writer.hpp"
#include "vmprof/profile/error.hpp"
#include "vmprof/report/report.hpp"

namespace vmprof::test {
namespace {

using doctest::Contains;

// Protobuf fields whose tags, values and sizes each fit a byte.
std::string number(int field, int value) {
  return {static_cast<char>(field << 3), static_cast<char>(value)};
}
std::string nested(int field, const std::string& bytes) {
  return std::string{static_cast<char>(field << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

// Samples first and strings last, with an inlined call, a bare address and a numeric label.
std::string foreign_message() {
  std::string message =
      nested(2, number(1, 70) + number(1, 80) + number(2, 9) +
                    nested(3, number(1, 6) + number(3, 64))) +
      nested(4, number(1, 70) + number(3, 0x11) + nested(4, number(1, 5) + number(2, 3)) +
                    nested(4, number(1, 6) + number(2, 20))) +
      nested(4, number(1, 80) + number(2, 1) + number(3, 0x7f)) +
      nested(5, number(1, 5) + number(2, 3)) + nested(5, number(1, 6) + number(3, 4)) +
      nested(3, number(1, 1) + number(5, 5)) + nested(1, number(1, 1) + number(2, 2));
  for (const char* text : {"", "space", "bytes", "inlined", "outer", "libc.so", "size"}) {
    message += nested(6, text);
  }
  return message;
}

// What `go tool pprof` prints.
std::string go_pprof(const TempDir& dir, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"go", "tool", "pprof"});
  std::vector<char*> argv(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();
  const std::string log = dir.file("go.log");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 1, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, 1, 2);
  pid_t child = 0;
  int status = posix_spawnp(&child, "go", &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  REQUIRE_MESSAGE(status == 0, "this test needs Go (Debian's golang-go)");
  waitpid(child, &status, 0);
  REQUIRE_MESSAGE(status == 0, read_file(log));
  return read_file(log);
}

TEST_CASE("pprof reader: reads inlined lines, bare addresses and numeric labels") {
  const TempDir dir;
  const std::string message = foreign_message();
  for (const std::string& bytes :
       {message, gzip(message), gzip(message.substr(0, 9)) + gzip(message.substr(9))}) {
    write_file(dir.file("a"), bytes);
    const Profile profile = read_pprof(dir.file("a"));
    validate(profile);
    CHECK(render_folded(profile) == "0x7f (libc.so);outer;inlined 9\n");
    CHECK(contents_of(profile).begin()->first.ends_with("size=64 "));
    CHECK(render_report(profile, {}).starts_with(R"(vmprof: 9 B of space

   self   total   function
 100.0%  100.0%   inlined
           100.0%  from outer < 0x7f
           100.0%  line 3
)"));
  }
}

TEST_CASE("pprof reader: names the file and the fault") {
  const TempDir dir;
  const std::string path = dir.file("a");
  const auto refuses = [&](const std::string& bytes, const std::string& fault) {
    write_file(path, bytes);
    const std::string message = "cannot read " + path + ": " + fault;
    CHECK_THROWS_WITH_AS(read_pprof(path, 1 << 20), Contains(message.c_str()), Error);
  };
  CHECK_THROWS_WITH_AS(read_pprof(path), Contains("No such file"), Error);
  CHECK_THROWS_WITH_AS(read_pprof(dir.path()), Contains("Is a directory"), Error);

  const std::string good = foreign_message();
  refuses("", "it is empty");
  refuses("print('hello')\n", "it is not a pprof profile");
  refuses(gzip("print('hello')\n"), "it is not a pprof profile");
  refuses(good + number(2, 1), "it is not a pprof profile");
  refuses(gzip(good).substr(0, 40), "it is damaged (its gzip data is cut short)");
  refuses(good + nested(2, number(1, 99)), "it is damaged (it refers to a missing location)");
  refuses(good + nested(5, number(2, 99)), "it is damaged (it refers to a missing string)");
  refuses(good + nested(2, number(1, 70)), "it is damaged (a sample has too few values)");
  refuses(good + nested(6, "#vmprof.format=2") + number(13, 7), "it has format version 2");
  refuses(gzip(std::string(2 << 20, '\0')), "it inflates to more than the limit of 1.00 MiB");
  refuses(std::string(2 << 20, '\0'), "it is larger than the limit of 1.00 MiB");
}

TEST_CASE("pprof reader: any changed byte gives a valid profile or an Error") {
  const TempDir dir;
  const std::string good = foreign_message();
  int refused = 0;
  for (std::size_t at = 0; at < good.size(); ++at) {
    for (const int change : {0x01, 0x02, 0x08, 0x80, 0xff}) {
      std::string bytes = good;
      bytes[at] = static_cast<char>(bytes[at] ^ change);
      write_file(dir.file("a"), bytes);
      try {
        const Profile profile = read_pprof(dir.file("a"));
        CHECK_NOTHROW(validate(profile));
        CHECK(render_report(profile, {}).starts_with("vmprof: "));
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  CHECK(refused > 0);
}

TEST_CASE("go tool pprof: agrees on a stream's totals, and we read what it rewrites") {
  const TempDir dir;
  const std::string path = dir.file("a.pb.gz");
  Profile profile = game_profile();
  PprofEncoder encoder;
  GzipAppender appender(path);
  appender.append(encoder.encode_new(profile));
  merge(profile, game_profile());
  appender.append(encoder.encode_new(profile));

  const std::string top = go_pprof(dir, {"-top", "-unit=ms", path});
  CAPTURE(top);
  CHECK(top.starts_with("Type: cpu\n"));
  CHECK(top.find("vmprof") == std::string::npos);
  for (const char* line : {"Duration: 2.02s, Total samples = 2000ms",
                           "900ms 45.00% 45.00%      900ms 45.00%  advance\n",
                           "500ms 25.00% 70.00%      500ms 25.00%  walk\n",
                           "360ms 18.00% 88.00%      600ms 30.00%  string.format\n",
                           "240ms 12.00%   100%      240ms 12.00%  [gc]\n"}) {
    CHECK_MESSAGE(top.find(line) != std::string::npos, std::string(line));
  }

  go_pprof(dir, {"-proto", "-output=" + dir.file("b.pb.gz"), path});
  const Profile rewritten = read_pprof(dir.file("b.pb.gz"));
  CHECK(render_folded(rewritten) == render_folded(profile));
  const std::string report = render_report(rewritten, {});
  CHECK(report.find("2,000 samples at 1000 Hz, none lost; 12.0% in the") != std::string::npos);
  CHECK(report.find("35.0%  pc 47  MUL") != std::string::npos);
}

TEST_CASE("go tool pprof: agrees on the live heap after frees") {
  const TempDir dir;
  Profile profile(memory_types());
  PprofEncoder encoder;
  GzipAppender appender(dir.file("stream.pb.gz"));
  for (const auto step : {allocate_in_game, free_in_game}) {
    step(profile);
    appender.append(encoder.encode_new(profile));
  }
  save(profile, dir.file("whole.pb.gz"), {});
  CHECK(render_report(profile, {}).find("15.0 MiB       240  100.0%  100.0%   spawn") !=
        std::string::npos);

  const std::string top =
      go_pprof(dir, {"-sample_index=inuse_space", "-top", dir.file("whole.pb.gz")});
  CAPTURE(top);
  for (const char* line : {"100% of 15MB total", "15MB   100%   100%       15MB   100%  spawn\n",
                           "10MB 66.67%  step\n"}) {
    CHECK_MESSAGE(top.find(line) != std::string::npos, std::string(line));
  }
  CHECK(top.find("string.format") == std::string::npos);

  // Only bytes: whether a stream's frees cancel in the total depends on the version of pprof.
  const std::string streamed = go_pprof(dir, {"-top", dir.file("stream.pb.gz")});
  CAPTURE(streamed);
  CHECK(streamed.starts_with("Type: inuse_space\n"));
  CHECK(streamed.find("accounting for 15MB") != std::string::npos);
}

}  // namespace
}  // namespace vmprof::test
