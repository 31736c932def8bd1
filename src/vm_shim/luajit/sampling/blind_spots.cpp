#include "vm_shim/luajit/sampling/blind_spots.hpp"

#include "vm_shim/luajit/states/aborts.hpp"
#include "vm_shim/luajit/states/world.hpp"
#include "vm_shim/luajit/vm/calibration.hpp"
#include "vmprof/system/clocks.hpp"

namespace vmprof::luajit {
namespace {

constexpr std::int64_t look_interval_ns = 20'000'000;

constexpr const char* other_stack_warning =
    "LuaJIT runs on a C stack that the host allocated, as in a fiber, so a coroutine that is "
    "resumed from C is shown without its resumer, and some of its time may show as [host]";
constexpr const char* unmarked_warning =
    "jit.p has stopped while the program handles the `record` event itself, so from then on a "
    "trace's time goes to the function that it starts in";
constexpr const char* unknown_thread_warning =
    "a thread that has never allocated in LuaJIT is running a VM, and its time is missing until it "
    "does: have it call vmprof_lua_attach first";
constexpr const char* bypassed_warning =
    "the program has swapped in a Lua allocator that bypasses vmprof's, so a new function may be "
    "shown under the name of a freed one: have that allocator call the one from lua_getallocf";
constexpr const char* failed_walks_warning =
    "over a tenth of the samples found a Lua stack that could not be read, and their time went to "
    "the samples around them";

// The VM's bytes have changed since the last check, and the wrapper has heard nothing.
bool is_bypassed(Thread& thread, const State& state) {
  Global global{};
  const bool is_wrapped = state.key == 0 || state.is_shared ||
                          !CopiedMemory{}.read(state.key, global) ||
                          global.allocate == state.wrapper;
  const std::uint64_t before =
      std::exchange(thread.bytes_at_last_check, is_wrapped ? 0 : global.total_bytes);
  if (is_wrapped) return false;
  send_to_slow_path(thread);
  const bool has_heard = std::exchange(thread.has_allocated, false);
  // An allocation that the wrapper has passed on may be counted after that.
  thread.checks_bypassed = has_heard || before == 0
                               ? 0
                               : thread.checks_bypassed + (before != global.total_bytes ? 1 : 0);
  return thread.checks_bypassed > 1;
}

}  // namespace

void warn(const char* message) { vmprof_warn(World::get().profiler(), message); }

void send_to_slow_path(Thread& thread) {
  if (thread.allocating->exchange(nullptr) != nullptr) thread.has_allocated = true;
}

void warn_of_blind_spots(Thread& thread) {
  constexpr std::int64_t enough_walks = 200;
  if (thread.has_used_other_stack) warn(other_stack_warning);
  if (thread.walks > enough_walks && thread.failed_walks > thread.walks / 10)
    warn(failed_walks_warning);
  const State* state = thread.recent_states[0];
  if (state == nullptr) return;
  if (is_bypassed(thread, *state)) warn(bypassed_warning);
  const char* deafness = find_deafness(*state);
  if (deafness == nullptr) return;
  warn(deafness);
  Marking marking{0, Marking::functions};
  CopiedMemory{}.read(state->key + calibration().marking, marking);
  if (marking.mode == Marking::none && state->marking != Marking::none) warn(unmarked_warning);
}

void look_for_unknown_threads(void* /*context*/) {
  static constinit std::int64_t next_look_ns = 0;
  static constinit bool was_found = false;
  const std::int64_t now_ns = monotonic_ns();
  if (now_ns < next_look_ns) return;
  next_look_ns = now_ns + look_interval_ns;
  allow_reads_through_pipe();
  // Most threads allocate within moments, so once is not worth a word.
  if (World::get().finds_unknown_thread() && std::exchange(was_found, true))
    warn(unknown_thread_warning);
}

}  // namespace vmprof::luajit
