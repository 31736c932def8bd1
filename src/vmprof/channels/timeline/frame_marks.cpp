#include "vmprof/channels/timeline/frame_marks.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "vmprof/runtime/event_queue.hpp"
#include "vmprof/runtime/marked_frames.hpp"
#include "vmprof/threads/abandon.hpp"

namespace vmprof {
namespace {

constexpr std::size_t max_queued_marks = 1 << 16;
constexpr std::size_t max_threads = 256;
constexpr std::string_view threads_note =
    "Too many threads had a frame under way at once; the oldest of those frames were left out.";

}  // namespace

FrameMarks::FrameMarks(const ChannelContext& context)
    : clock_(context.clock),
      store_(context.store),
      queue_(std::make_unique<EventQueue<FrameMark>>(max_queued_marks)) {}

FrameMarks::~FrameMarks() = default;

void FrameMarks::mark() {
  const std::uint64_t epoch = epoch_.load(std::memory_order_acquire);
  if (epoch % 2 == 0 || queue_->push({clock_.now_ns(), epoch, gettid()})) return;
  epoch_ += 2;
  ++dropped_;
}

void FrameMarks::begin(const Options& options) {
  if (is_queue_abandoned_) {
    auto fresh = std::make_unique<EventQueue<FrameMark>>(max_queued_marks);
    abandon(std::exchange(queue_, std::move(fresh)).release());
    is_queue_abandoned_ = false;
  }
  queue_->drain([](std::span<const FrameMark>) {});
  has_timeline_ = options.channels.has<TimelineChannel>();
  dropped_ = 0;
  store_.with_aggregator([&](Aggregator&) { threads_.clear(); });
  store_.add_observer(*this);
}

void FrameMarks::set_running(bool is_running) {
  if (is_running != (epoch_ % 2 == 1)) ++epoch_;
}

void FrameMarks::after_fork(bool in_child) { is_queue_abandoned_ |= in_child; }

void FrameMarks::observe(Aggregator& /*aggregator*/, const TimedSample& sample) {
  if (const auto framed = threads_.find(sample.tid); framed != threads_.end()) {
    framed->second.add(sample);
  }
}

FramedThread& FrameMarks::thread_of(pid_t tid, Aggregator& aggregator) {
  if (const auto known = threads_.find(tid); known != threads_.end()) return known->second;
  if (threads_.size() >= max_threads) {
    const auto stalest = std::ranges::min_element(
        threads_, {}, [](const auto& entry) { return entry.second.last_mark_ns(); });
    stalest->second.settle(aggregator, store_.slow_alarm(), never);
    if (clock_.cpu_ns(ThreadHandle::of(stalest->first)) >= 0)
      aggregator.profile().run().notes.emplace(threads_note);
    threads_.erase(stalest);
  }
  const StringId name = aggregator.thread_label(store_.thread_name(tid)).value;
  return threads_.try_emplace(tid, tid, name, has_timeline_).first->second;
}

void FrameMarks::take_marks() {
  queue_->drain([&](std::span<const FrameMark> marks) {
    store_.with_aggregator([&](Aggregator& aggregator) {
      for (const FrameMark& mark : marks) {
        thread_of(mark.tid, aggregator).add(mark);
        newest_mark_ns_ = std::max(newest_mark_ns_, mark.time_ns);
      }
    });
  });
}

void FrameMarks::settle(std::int64_t until_ns) {
  store_.collect();
  settled_until_ns_ = std::min(until_ns, store_.named_until_ns(clock_.now_ns()));
  store_.with_aggregator([&](Aggregator& aggregator) {
    for (auto& [tid, thread] : threads_)
      thread.settle(aggregator, store_.slow_alarm(), settled_until_ns_);
    if (const std::int64_t dropped = dropped_.exchange(0); dropped > 0) {
      aggregator.count(dropped_marks_counter, dropped);
    }
  });
}

std::int64_t FrameMarks::step() {
  take_marks();
  if (newest_mark_ns_ <= settled_until_ns_) return never;
  const std::int64_t until_ns = clock_.now_ns() - answer_patience_ns;
  if (until_ns - settled_until_ns_ >= answer_patience_ns / 5) settle(until_ns);
  return answer_patience_ns;
}

void FrameMarks::update() {
  take_marks();
  if (newest_mark_ns_ > 0) settle(clock_.now_ns());
}

SampleStore::Commit FrameMarks::carry_over(Translator& translate, Aggregator& /*next*/) {
  std::map<pid_t, FramedThread> threads;
  for (const auto& [tid, thread] : threads_) threads.emplace(tid, thread.translated(translate));
  return [this, threads = std::move(threads)]() mutable { threads_.swap(threads); };
}

}  // namespace vmprof
