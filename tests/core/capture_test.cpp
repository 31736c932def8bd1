// From the request to the ring: the bounded stack, the ring and the handshake.
#include <doctest/doctest.h>

#include <vector>

#include "core/recording.hpp"
#include "support/property.hpp"
#include "support/tolerance.hpp"
#include "vmprof/profile/error.hpp"

namespace vmprof::test {
namespace {

// A frame is its offset; an omission is its count, negated.
using Outline = std::vector<int>;

Outline outline(std::span<const vmprof_frame> frames) {
  Outline numbers;
  for (const vmprof_frame& frame : frames) {
    const auto offset = static_cast<int>(frame.offset);
    numbers.push_back(frame.kind == VMPROF_FRAME_OMITTED ? -offset : offset);
  }
  return numbers;
}

std::vector<vmprof_frame> numbered_frames(int first, int end,
                                          std::uint16_t kind = VMPROF_FRAME_SCRIPT) {
  std::vector<vmprof_frame> frames;
  for (int i = first; i < end; ++i) {
    frames.push_back({nullptr, static_cast<std::uint32_t>(i), kind, 0});
  }
  return frames;
}

Outline both_ends(int height, int depth) {
  Outline kept;
  for (int i = 0; i < height; ++i) {
    if (height > depth && i == depth / 2) {
      kept.push_back(depth - height);
      i += height - depth;
    }
    kept.push_back(i);
  }
  return kept;
}

TEST_CASE("a bounded stack keeps both ends, whether it or the VM skips the middle") {
  check_property(
      [] {
        const int depth = draw_between(8, 21);
        BoundedStack stack(static_cast<std::uint32_t>(depth));
        for (int reuse = 0; reuse < 3; ++reuse) {
          const int height = draw_between(0, 70);
          const int inner = draw_between(depth / 2, depth + 5);
          const int outer = draw_between(depth - depth / 2, depth + 5);
          const int skipped = draw_between(0, 1) * std::max(0, height - inner - outer);
          const int split = std::min(inner, height);
          const vmprof_frame omission{nullptr, static_cast<std::uint32_t>(skipped),
                                      VMPROF_FRAME_OMITTED, 0};
          stack.clear();
          stack.push(numbered_frames(0, split));
          if (skipped > 0) stack.push({&omission, 1});
          stack.push(numbered_frames(split + skipped, height));
          RC_ASSERT(outline(stack.finish()) == both_ends(height, depth));
        }
      },
      200);
}

TEST_CASE("label sets follow the stack, take none of its depth, and the inner ones are kept") {
  BoundedStack stack(8);
  stack.push(numbered_frames(0, 2));
  stack.push(numbered_frames(100, 140, VMPROF_FRAME_LABELS));
  stack.push(numbered_frames(2, 11));
  Outline expected{0, 1, 2, 3, -3, 7, 8, 9, 10};
  for (int set = 100; set < 116; ++set) expected.push_back(set);
  CHECK(outline(stack.finish()) == expected);
}

TEST_CASE("the ring returns samples whole and in order as it wraps around") {
  SampleRing ring(5);
  RawSample sample;
  for (int first = 0; first < 90; first += 3) {
    for (int i = first; i < first + 3; ++i) {
      REQUIRE(ring.push({.weight = {}, .time_ns = i}, numbered_frames(i, i + i % 6)));
    }
    for (int i = first; i < first + 3; ++i) {
      REQUIRE(ring.pop(sample));
      CHECK(sample.header.time_ns == i);
      CHECK(outline(sample.frames) == outline(numbered_frames(i, i + i % 6)));
    }
    CHECK_FALSE(ring.pop(sample));
  }
}

TEST_CASE("a sample that does not fit leaves nothing in the ring") {
  SampleRing ring(2);
  CHECK_FALSE(ring.push({}, numbered_frames(0, 1000)));
  REQUIRE(ring.push({}, numbered_frames(7, 9)));
  RawSample sample;
  REQUIRE(ring.pop(sample));
  CHECK(outline(sample.frames) == Outline{7, 8});
  CHECK_FALSE(ring.pop(sample));
}

struct Handshake : Recording {
  ToyFunction first{"first"};
  ToyFunction second{"second"};

  void commit(ToyFunction& function) {
    const vmprof_frame frame = function.at();
    vmprof_sample_push(&mutator, &frame, 1);
    vmprof_sample_commit(&mutator, nullptr);
  }

  void defer(std::uint32_t lane, std::int64_t cpu_ns) {
    request(cpu_ns);
    REQUIRE(vmprof_sample_begin(&mutator) != 0);
    vmprof_sample_defer(&mutator, lane);
  }
};

TEST_CASE_FIXTURE(Handshake, "a request has one holder and one answer") {
  CHECK(vmprof_poll(&mutator) == 0);
  CHECK(vmprof_sample_begin(&mutator) == 0);
  request();
  CHECK(vmprof_poll(&mutator) == 1);
  CHECK(vmprof_sample_begin(&mutator) == 256);
  CHECK(vmprof_sample_begin(&mutator) == 0);
  CHECK_FALSE(mutator.is_sampled());
  commit(first);
  CHECK(mutator.is_sampled());
  CHECK(vmprof_poll(&mutator) == 0);
}

TEST_CASE_FIXTURE(Handshake, "a late answer takes all the time since the last one") {
  for (const int cpu_ns : {100, 20, 3}) request(cpu_ns);
  safepoint(&mutator, {first.at()});
  sample({second.at()});
  CHECK(cpu() == Totals{{"first", 123}, {"second", 1}});
  CHECK(totals(store, "samples") == Totals{{"first", 1}, {"second", 1}});
}

TEST_CASE_FIXTURE(Handshake, "a full ring is counted, and the next sample takes the time") {
  for (int i = 0; i < 67; ++i) sample({first.at()});
  CHECK(cpu() == Totals{{"first", 64}});
  sample({second.at()});
  CHECK(cpu() == Totals{{"first", 64}, {"second", 4}});
  CHECK(lost("ring full") == 3);
}

TEST_CASE_FIXTURE(Handshake, "cancelling drops the frames and leaves the request open") {
  request(5);
  REQUIRE(vmprof_sample_begin(&mutator) != 0);
  const vmprof_frame dropped = first.at();
  vmprof_sample_push(&mutator, &dropped, 1);
  vmprof_sample_cancel(&mutator);
  CHECK(safepoint(&mutator, {second.at()}));
  CHECK(cpu() == Totals{{"second", 5}});
}

TEST_CASE_FIXTURE(Handshake, "each lane keeps its own time") {
  defer(0, 1);
  defer(3, 20);
  defer(0, 300);
  CHECK(vmprof_poll(&mutator) == 0);
  CHECK(vmprof_sample_begin_deferred(&mutator, 1, 0) == 0);
  request(4000);
  REQUIRE(vmprof_sample_begin_deferred(&mutator, 0, 0) != 0);
  commit(first);
  CHECK(vmprof_sample_begin_deferred(&mutator, 0, 0) == 0);
  REQUIRE(vmprof_sample_begin_deferred(&mutator, 3, 0) != 0);
  commit(second);
  CHECK(safepoint(&mutator, {}));
  CHECK(cpu() == Totals{{"first", 301}, {"second", 20}, {"[host]", 4000}});
}

TEST_CASE_FIXTURE(Handshake, "closing withdraws everything, and counts its time once") {
  sample({first.at()});
  defer(2, 20);
  request(300);
  store.close(mutator);
  store.close(mutator);
  CHECK(vmprof_sample_begin(&mutator) == 0);
  CHECK(vmprof_sample_begin_deferred(&mutator, 2, 0) == 0);
  sample({second.at()});
  CHECK(cpu() == Totals{{"first", 1}, {"second", 1}, {"[unknown]", 320}});
  CHECK(lost("unanswered") == 2);
}

TEST_CASE_FIXTURE(Handshake, "closing hands back what a lane's samples were over or short") {
  for (const std::int64_t deferred_ns : {900, 20}) {
    const std::int64_t before_ns = cpu().sum();
    defer(0, deferred_ns);
    REQUIRE(vmprof_sample_begin_deferred(&mutator, 0, 100) != 0);
    commit(first);
    const std::int64_t unsettled_ns = store.close(mutator);
    CHECK(unsettled_ns == (deferred_ns == 900 ? 700 : -70));
    CHECK(cpu().sum() - before_ns + unsettled_ns == deferred_ns);
  }
  CHECK(lost("unanswered") == 0);
}

TEST_CASE_FIXTURE(Handshake, "a VM's own timers share out a lane by their periods") {
  // The periods are a fifth short of the time that passes, as when a timer is replaced early.
  constexpr std::int64_t ms = 1'000'000;
  vmprof_set_own_timer(&mutator, 1);
  for (int turn = 0; turn < 1000; ++turn) {
    defer(0, 10 * ms);
    for (const int period_ms : {1, 1, 1, 1, 4}) {
      REQUIRE(vmprof_sample_begin_deferred(&mutator, 0, period_ms * ms) != 0);
      commit(period_ms == 1 ? first : second);
    }
    store.collect();
  }
  CHECK(cpu()["first"] == within_percent(3, 5000 * ms));
  CHECK(cpu()["second"] == within_percent(3, 5000 * ms));
}

TEST_CASE_FIXTURE(Handshake, "an older sample never stands for one that was not recorded") {
  sample({first.at()});
  SUBCASE("deferred") { defer(0, 1); }
  SUBCASE("the ring was full") {
    for (int i = 0; i < 64; ++i) sample({first.at()});
  }
  SUBCASE("too many wait to be named") {
    vm.names_on_request = 1;
    const std::vector<vmprof_frame> deep(256, first.at());
    while (lost("never named") == 0) {
      request();
      REQUIRE(vmprof_sample_begin(&mutator) != 0);
      vmprof_sample_push(&mutator, deep.data(), deep.size());
      vmprof_sample_commit(&mutator, nullptr);
      store.collect();
    }
    store.give_up_unnamed();
  }
  const auto repeats = [&] {
    return mutator.is_sampled() && store.repeat(mutator, {.cpu_ns = 100, .rounds = 1}, 0);
  };
  CHECK_FALSE(repeats());
  store.collect();
  sample({second.at()});
  CHECK(repeats());
  CHECK(cpu()["second"] > 100);
}

TEST_CASE_FIXTURE(Handshake, "samples that are named during another's collection make room") {
  const std::vector<vmprof_frame> deep(256, first.at());
  store.begin_collection(nullptr);
  for (std::size_t frames = 0; frames < 2 * SampleStore::max_pending_frames; frames += 256) {
    request();
    REQUIRE(vmprof_sample_begin(&mutator) != 0);
    vmprof_sample_push(&mutator, deep.data(), deep.size());
    vmprof_sample_commit(&mutator, nullptr);
    mutator.begin_collecting(vm, VMPROF_GC_MARK, {});
    store.begin_collection(&mutator);
    store.end_collection(&mutator);
    mutator.end_collecting(vm, {});
  }
  store.end_collection(nullptr);
  CHECK(lost("never named") == 0);
}

TEST_CASE_FIXTURE(Handshake, "a repeat is a sample, even while the first waits to be named") {
  vm.names_on_request = 1;
  sample({first.at()});
  for (int round = 1; round <= 2; ++round) {
    for (int i = 0; i < 3; ++i) REQUIRE(store.repeat(mutator, {.cpu_ns = 10, .rounds = 1}, 0));
    CHECK(totals(store, "samples") == Totals{{"first", 1 + 3 * round}});
    CHECK(cpu() == Totals{{"first", 1 + 30 * round}});
  }
}

TEST_CASE_FIXTURE(Handshake, "a holder's buffers are not replaced under it") {
  request();
  REQUIRE(vmprof_sample_begin(&mutator) != 0);
  CHECK_THROWS_AS(mutator.prepare(8), Error);
}

TEST_CASE_FIXTURE(Handshake, "samples that the VM never lets be named keep their time") {
  vm.names_on_request = 1;
  sample({first.at()});
  store.collect();
  store.give_up_unnamed();
  CHECK(cpu() == Totals{{"[unknown]", 1}});
  CHECK(lost("never named") == 1);
}

}  // namespace
}  // namespace vmprof::test
