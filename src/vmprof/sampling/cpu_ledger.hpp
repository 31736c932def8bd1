// Decides how much CPU time a sample stands for.
//
// Charging each sample the CPU time since the one before is biased around sleeps: the first sample
// after a wake-up would pay for the work before the sleep. So a sample that finds the thread
// running is charged its whole interval, and the difference from the thread's CPU clock is settled
// a little at a time.
#pragma once

#include <algorithm>
#include <cstdint>

namespace vmprof {

class CpuLedger {
 public:
  // A round that found the thread not running.
  void carry(std::int64_t used_ns) { balance_ns_ += used_ns; }

  // A round that found it running. `period_ns` is the mean interval that was intended.
  std::int64_t charge(std::int64_t used_ns, std::int64_t interval_ns, std::int64_t period_ns) {
    // After a suspend, the interval is huge and says nothing.
    const std::int64_t expected_ns = std::min(interval_ns, std::max(used_ns, 2 * period_ns));
    balance_ns_ += used_ns - expected_ns;
    const std::int64_t charged_ns = std::max<std::int64_t>(1, expected_ns + balance_ns_ / 8);
    balance_ns_ -= charged_ns - expected_ns;
    return charged_ns;
  }

 private:
  std::int64_t balance_ns_ = 0;  // used, less charged
};

}  // namespace vmprof
