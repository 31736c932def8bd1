#include "vmprof/runtime/clock.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "vmprof/runtime/scheduling.hpp"
#include "vmprof/runtime/wait_state.hpp"

namespace vmprof {
namespace {

std::int64_t read_clock(clockid_t clock) {
  timespec time{};
  return clock_gettime(clock, &time) == 0 ? time.tv_sec * ns_per_second + time.tv_nsec : -1;
}

class SystemClock final : public Clock {
 public:
  [[nodiscard]] std::int64_t now_ns() const override { return read_clock(CLOCK_MONOTONIC); }
  [[nodiscard]] std::int64_t cpu_ns(const ThreadHandle& thread) const override {
    return read_clock(thread.cpu_clock);
  }
  [[nodiscard]] std::int64_t runnable_ns(pid_t tid) const override { return read_runnable_ns(tid); }
  [[nodiscard]] vmprof_thread_state wait_state(const ThreadHandle& thread) const override {
    return read_wait_state(thread.tid);
  }
  [[nodiscard]] bool shares_processor(const ThreadHandle& thread) const override {
    const int processor = read_last_processor(thread.tid);
    return processor < 0 || processor == sched_getcpu();
  }
  void leave_processor() const override { move_to_another_processor(); }
};

}  // namespace

ThreadHandle ThreadHandle::current() {
  ThreadHandle thread{.tid = gettid()};
  pthread_getcpuclockid(pthread_self(), &thread.cpu_clock);
  return thread;
}

// The kernel's encoding of a thread's CPU clock, which libc offers only for a pthread_t.
ThreadHandle ThreadHandle::of(pid_t tid) {
  return {.tid = tid, .cpu_clock = static_cast<clockid_t>(~static_cast<unsigned>(tid) << 3U | 6U)};
}

void ThreadHandle::find_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
  void* begin = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &begin, &size);
  pthread_attr_destroy(&attributes);
  stack_begin = reinterpret_cast<std::uintptr_t>(begin);
  stack_end = stack_begin + size;
}

const Clock& system_clock() {
  // Never destroyed: the sampler thread may read it while the process exits.
  static const auto* const clock = new SystemClock;
  return *clock;
}

}  // namespace vmprof
