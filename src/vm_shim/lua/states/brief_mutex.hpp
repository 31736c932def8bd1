#pragma once

#include <mutex>

#include "vm_shim/lua/vm/processor.hpp"

namespace vmprof::lua {

// For a lock that is held for microseconds. Going to sleep on it would cost far more than waiting.
class BriefMutex {
 public:
  void lock() {
    constexpr int spins = 1000;
    for (int i = 0; i < spins; ++i) {
      if (mutex_.try_lock()) return;
      spin_pause();
    }
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

}  // namespace vmprof::lua
