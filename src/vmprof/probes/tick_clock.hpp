// A clock that is cheap enough to read twice in each span: the processor's counter where the kernel
// itself keeps time by it, and otherwise the monotonic clock.
#pragma once

#include <atomic>
#include <cstdint>

#include "vmprof/runtime/clock.hpp"
#include "vmprof/runtime/processor.hpp"

namespace vmprof {

class TickClock {
 public:
  // Takes a quarter of a millisecond, for a first estimate of the rate.
  TickClock();

  // On any thread.
  [[nodiscard]] std::int64_t ticks() const {
    return uses_counter_ ? read_cycle_counter() : system_clock().now_ns();
  }
  [[nodiscard]] std::int64_t length_ns(std::int64_t ticks) const {
    const double ns = static_cast<double>(ticks) * ns_per_tick_.load(std::memory_order_relaxed);
    return ticks > 0 ? static_cast<std::int64_t>(ns) : 0;
  }

  // For one thread at a time. time_ns is on the monotonic clock, for ticks near a synchronize().
  void synchronize();
  [[nodiscard]] std::int64_t time_ns(std::int64_t ticks) const {
    return latest_.ns - length_ns(latest_.ticks - ticks) + length_ns(ticks - latest_.ticks);
  }

 private:
  struct Reading {
    std::int64_t ticks = 0;
    std::int64_t ns = 0;
  };

  [[nodiscard]] Reading read_both() const;

  const bool uses_counter_;
  std::atomic<double> ns_per_tick_{1};
  Reading first_;
  Reading latest_;
  bool is_calibrated_ = false;
};

}  // namespace vmprof
