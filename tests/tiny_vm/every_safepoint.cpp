// Linked around the example VM, this plays the sampler; run it with --trace-paused.
//
// Every safepoint gives a deferred sample, an immediate one and a line in backtraces.txt, all with
// the same random weight. The three agree in their sums only if they agreed at each safepoint.
#include <cstdlib>
#include <fstream>
#include <random>

#include "vmprof/runtime/mutator.hpp"

extern "C" {
#include "tiny_vm/vm.h"
}

namespace {

// Long enough for frames to end and move before they are walked.
constexpr int safepoints_per_naming = 40;

void request(vmprof_mutator* mutator, const vmprof::Weight& weight) {
  static_cast<vmprof::Mutator*>(mutator)->request(weight);
}

void write_backtrace(const Vm& vm, bool in_collector, std::int64_t weight) {
  static std::ofstream file("backtraces.txt");
  file << weight << ' ' << (vm.task != nullptr ? vm.task->entry->name : "-");
  if (in_collector) file << " [gc]:0";
  for (const Frame* frame = vm.top; frame != nullptr; frame = frame->caller) {
    const Function& function = *frame->function;
    file << ' ' << function.name << ':' << (function.native != nullptr ? 0 : frame->pc + 1);
  }
  file << (vm.top == nullptr ? " [host]:0\n" : "\n");
}

}  // namespace

extern "C" {

decltype(take_sample) __real_take_sample;
decltype(vmprof_attach) __real_vmprof_attach;
decltype(vmprof_mark_referenced_cells) __real_vmprof_mark_referenced_cells;

void __wrap_take_sample(Vm* vm, bool in_collector) {
  static std::minstd_rand random;
  static int safepoints = 0;
  const auto weight = static_cast<std::int64_t>(random());
  write_backtrace(*vm, in_collector, weight);
  for (const bool walks_now : {false, true}) {
    const char* walk = walks_now ? "immediate" : "deferred";
    vmprof_set_labels(vm->mutator, vmprof_labels_with(vm->profiler, 0, "walk", walk));
    vm->walks_now = walks_now;
    request(vm->mutator, {.cpu_ns = weight, .rounds = 1});
    __real_take_sample(vm, in_collector);
  }
  // Empties the small ring, as the sampler would, but leaves the samples unnamed.
  __real_vmprof_mark_referenced_cells(
      vm->profiler, [](void*, vmprof_cell cell) { return cell; }, nullptr);
  if (++safepoints % safepoints_per_naming == 0) vmprof_name_samples(vm->profiler);
  request(vm->mutator, {});  // so that the next safepoint comes here too
  interrupt(vm);
}

vmprof_mutator* __wrap_vmprof_attach(vmprof_profiler* profiler, const char* name, void* context) {
  vmprof_mutator* mutator = __real_vmprof_attach(profiler, name, context);
  request(mutator, {});
  return mutator;
}

void __wrap_vmprof_mark_referenced_cells(vmprof_profiler* profiler, vmprof_visit_fn visit,
                                         void* context) {
  if (std::getenv("SKIP_MARKING") == nullptr) {
    __real_vmprof_mark_referenced_cells(profiler, visit, context);
  }
}
}
