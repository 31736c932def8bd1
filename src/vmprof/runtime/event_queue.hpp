// Events on their way from any thread to a collector's step.
#pragma once

#include <concurrentqueue/concurrentqueue.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <span>

namespace vmprof {

// Each thread's events keep their order. A forked child must leave the queue alone and make
// another, since a thread that is gone may have been halfway through a push.
template <typename Event>
class EventQueue {
 public:
  explicit EventQueue(std::size_t capacity) : capacity_(capacity) {}

  // Takes no lock, but may allocate. False if the event was dropped.
  bool push(const Event& event) {
    if (size_.fetch_add(1, std::memory_order_relaxed) < capacity_ && queue_.enqueue(event)) {
      return true;
    }
    size_.fetch_sub(1, std::memory_order_relaxed);
    return false;
  }

  // For one reader. It takes no more than were there, so that a fast writer cannot hold it.
  template <typename Take>
  void drain(Take take) {
    for (std::size_t left = size_.load(std::memory_order_relaxed); left > 0;) {
      std::array<Event, 256> batch;
      const std::size_t count =
          queue_.try_dequeue_bulk(batch.begin(), std::min(left, batch.size()));
      if (count == 0) return;
      size_.fetch_sub(count, std::memory_order_relaxed);
      left -= count;
      take(std::span<const Event>(batch.data(), count));
    }
  }

 private:
  const std::size_t capacity_;
  std::atomic<std::size_t> size_{0};
  moodycamel::ConcurrentQueue<Event> queue_;
};

}  // namespace vmprof
