// The causal channel's calls, from real threads.
#include <doctest/doctest.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <thread>

#include "core/toy_vm.hpp"
#include "vmprof/vmprof.hpp"

TEST_CASE("a thread that is no mutator pauses, keeps its errno, and is let go at a stop") {
  static std::atomic<int> pauses;
  pauses = 0;
  vmprof_vm vm = vmprof::test::toy_vm();
  vm.without_vm_lock = [](void*, void (*pause)(void*), void* argument) {
    ++pauses;
    pause(argument);
    errno = EINTR;
  };
  const vmprof::ScopedProfiler profiler(vm);
  REQUIRE(vmprof_configure(profiler, "--trace-speedups=100 --trace-report=none") == VMPROF_OK);

  std::atomic<bool> is_done = false;
  std::atomic<bool> has_kept_errno = true;
  std::thread worker([&] {
    while (!is_done) {
      errno = EDOM;
      const vmprof::ScopedProgress job(profiler, "job");
      vmprof_wake(profiler);
      {
        const vmprof::ScopedWait wait(profiler, VMPROF_WAIT_OTHER);
      }
      if (errno != EDOM) has_kept_errno = false;
    }
  });

  const vmprof::ScopedMutator mutator(profiler);
  vmprof::test::ToyFunction spin{"spin"};
  for (int profile = 1; profile <= 2; ++profile) {
    CHECK(vmprof_start(profiler) == VMPROF_OK);
    const int before = pauses;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    while (pauses == before && std::chrono::steady_clock::now() < deadline) {
      vmprof::test::safepoint(mutator, {spin.at()});
    }
    CHECK(pauses > before);
    CHECK(vmprof_stop(profiler) == VMPROF_OK);
  }
  is_done = true;
  worker.join();
  CHECK(has_kept_errno);
}
