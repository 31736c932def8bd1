// Events on their way from any thread to a collector's step.
#pragma once

#include <concurrentqueue/concurrentqueue.h>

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
  bool push(const Event& event) { return has_room() && queue_.enqueue(event); }

  // For a writer in a hurry. Asking for room reads what other threads write, so it asks only when
  // `allowance`, which is its own and starts at 0, has run out.
  bool push(const Event& event, int& allowance) {
    if (allowance == 0 && has_room()) allowance = 256;
    if (allowance == 0) return false;
    --allowance;
    return queue_.enqueue(event);
  }

  // For one reader. It takes all that were there, even a quiet thread's behind a flood. Writers
  // that outpace it are refused until it has caught up, so that they cannot hold it.
  template <typename Take>
  void drain(Take take) {
    struct Reopening {
      std::atomic<bool>& is_closed;
      ~Reopening() { is_closed.store(false, std::memory_order_relaxed); }
    } const reopening{is_closed_};
    std::array<Event, 256> batch;
    for (std::size_t taken = 0, count = batch.size(); count == batch.size(); taken += count) {
      if (taken > capacity_) is_closed_.store(true, std::memory_order_relaxed);
      count = queue_.try_dequeue_bulk(batch.begin(), batch.size());
      if (count > 0) take(std::span<const Event>(batch.data(), count));
    }
  }

 private:
  [[nodiscard]] bool has_room() const {
    return !is_closed_.load(std::memory_order_relaxed) && queue_.size_approx() < capacity_;
  }

  const std::size_t capacity_;
  std::atomic<bool> is_closed_{false};
  moodycamel::ConcurrentQueue<Event> queue_;
};

}  // namespace vmprof
