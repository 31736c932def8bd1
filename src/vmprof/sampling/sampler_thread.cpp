#include "vmprof/sampling/sampler_thread.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <system_error>

#include "vmprof/profile/error.hpp"
#include "vmprof/runtime/clock.hpp"
#include "vmprof/runtime/scheduling.hpp"

namespace vmprof {

void Doorbell::wait(std::optional<std::int64_t> duration_ns) {
  if (!duration_ns) {
    sem_wait(&semaphore_);
    return;
  }
  const std::int64_t deadline_ns = system_clock().now_ns() + *duration_ns;
  const timespec deadline{deadline_ns / ns_per_second, deadline_ns % ns_per_second};
  sem_clockwait(&semaphore_, CLOCK_MONOTONIC, &deadline);
}

SamplerThread::SamplerThread(Doorbell& doorbell, Step step)
    : doorbell_(doorbell), step_(std::move(step)) {
  // The thread inherits a full mask, so that none of the host's signals is delivered to it.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto start = [](void* self) -> void* {
    static_cast<SamplerThread*>(self)->run();
    return nullptr;
  };
  const int failure = pthread_create(&thread_, nullptr, start, this);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (failure != 0) {
    throw Error("cannot start the sampler thread: " + std::generic_category().message(failure));
  }
}

void SamplerThread::join() {
  if (is_ending_.exchange(true)) return;
  doorbell_.ring();
  pthread_join(thread_, nullptr);
}

void SamplerThread::run() {
  prctl(PR_SET_NAME, "vmprof");
  // The default slack of 50 microseconds would line wake-ups up with the host's own timers.
  prctl(PR_SET_TIMERSLACK, 1UL);
  ask_for_prompt_wakeups();
  while (!is_ending_) {
    const std::optional<std::int64_t> wait_ns = step_();
    if (wait_ns == finished) return;
    doorbell_.wait(wait_ns);
  }
}

}  // namespace vmprof
