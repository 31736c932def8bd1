#include "vm_shim/ruby/placement.hpp"

#include <sched.h>

#include <atomic>

#include "vm_shim/ruby/profiler.hpp"

namespace vmprof::ruby {
namespace {

// On a full machine, the scheduler may put the sampler straight back.
constexpr std::int64_t move_interval_ns = 10'000'000;

std::atomic<int> processor_in_use{-1};
std::int64_t next_move_ns = 0;

}  // namespace

void note_processor_in_use() { processor_in_use.store(sched_getcpu(), std::memory_order_relaxed); }

void leave_processor_in_use() {
  const int own = sched_getcpu();
  if (own != processor_in_use.load(std::memory_order_relaxed) || now_ns() < next_move_ns) return;
  next_move_ns = now_ns() + move_interval_ns;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(own, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) {
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
}

}  // namespace vmprof::ruby
