// What the example VM's probes cost the thread that fires them. Each iteration is a start and an
// end.
#include <benchmark/benchmark.h>

#include <ctime>
#include <string_view>

#include "tiny_vm/probes.h"
#include "vmprof/vmprof.hpp"

namespace {

vmprof_profiler* profiler() {
  static const vmprof::ScopedProfiler scoped([] {
    vmprof_vm vm{};
    vm.struct_size = sizeof vm;
    vm.describe_function = [](void*, const vmprof_frame*, const vmprof_frame*,
                              vmprof_function_info*) {};
    return vm;
  }());
  return scoped;
}

void start_with(const char* channels) {
  vmprof_configure(profiler(), "--trace-report=none");
  vmprof_configure(profiler(), channels);
  vmprof_start(profiler());
}

void start_probes(const benchmark::State& /*state*/) { start_with("--trace=probes"); }
void start_timeline(const benchmark::State& /*state*/) { start_with("--trace=probes,timeline"); }
void stop(const benchmark::State& /*state*/) { vmprof_stop(profiler()); }

void empty_loop(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) benchmark::ClobberMemory();
}

void two_clock_reads(benchmark::State& state) {
  timespec time{};
  for ([[maybe_unused]] auto iteration : state) {
    clock_gettime(CLOCK_MONOTONIC, &time);
    clock_gettime(CLOCK_MONOTONIC, &time);
  }
}

void span(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    TINY_GC_COLLECT_START(state.iterations());
    benchmark::ClobberMemory();
    TINY_GC_COLLECT_END(state.iterations());
  }
}

void zone(benchmark::State& state) {
  constexpr std::string_view name = "update_physics";
  for ([[maybe_unused]] auto iteration : state) {
    vmprof_zone open;
    if (vmprof_zone_begin(&open, name.data(), name.size()) != 0) vmprof_zone_end(&open);
  }
}

BENCHMARK(empty_loop);
BENCHMARK(two_clock_reads);
BENCHMARK(span)->Name("idle_span");
BENCHMARK(span)->Name("timed_span")->Setup(start_probes)->Teardown(stop)->ThreadRange(1, 2);
BENCHMARK(span)->Name("timed_span_with_timeline")->Setup(start_timeline)->Teardown(stop);
BENCHMARK(zone)->Name("idle_zone");
BENCHMARK(zone)->Name("timed_zone")->Setup(start_probes)->Teardown(stop);

}  // namespace

BENCHMARK_MAIN();
