#include "vm_shim/lua_common/shim.hpp"

#include "vm_shim/lua/sampling/arming.hpp"
#include "vm_shim/lua/sampling/round.hpp"
#include "vm_shim/lua/sampling/signals.hpp"
#include "vm_shim/lua/sampling/watching.hpp"
#include "vm_shim/lua/states/allocator.hpp"
#include "vm_shim/lua/states/debug_library.hpp"
#include "vm_shim/lua/vm/calibration.hpp"
#include "vm_shim/lua_common/callbacks.hpp"
#include "vm_shim/lua_common/vm/own_code.hpp"
#include "vmprof/system/guarded.hpp"

namespace vmprof::lua {
namespace {

// A host that only ever calls C functions must not meet the guard at each of them for ever.
constexpr unsigned max_set_up_events = 1000;

vmprof_vm callbacks() {
  vmprof_vm vm = common_callbacks();
  vm.request = request_sample;
  vm.withdraw = withdraw_request;
  vm.each_round = watch_an_unowned_state;
  vm.thread_state = watch_idle_states;
  vm.watch = watch_resting_thread;
  vm.channels_changed = watch_memory;
  return vm;
}

// Only the thread that runs the state writes these, so it can read them without the lock.
vmprof_labels labels_in(const State& state, lua_State* L) {
  if (inside(L) == state.main) return state.main_labels;
  const CoroutineSet::Entry* entry = state.coroutines.find(address_of(L));
  return entry != nullptr ? entry->labels : 0;
}

}  // namespace

vmprof_profiler* own_profiler() {
  return (World::exists() ? World::get() : World::get_or_create(callbacks(), thread_events))
      .profiler();
}

std::string find_objection() {
  const char* part = calibration().mismatch;
  if (part == nullptr) return {};
  return "this Lua cannot be profiled: it differs from " + std::string(releases_known) +
         " in the private layout of its " + part;
}

bool may_be_closing(lua_State* L) { return may_be_closing(inside(L)); }

// True if the state has the debug library.
bool prepare_to_join(lua_State* L) { return hide_guard_from_scripts(L, 1); }

void join(lua_State* L, bool is_prepared) {
  const bool has_debug_library = is_prepared;
  Global* global = inside(L)->global;
  World& world = World::get();
  if (State* attached = world.find(global)) {
    if (has_debug_library) attached->lacks_debug_library = false;
    return;
  }
  // After that, the sampler notices if the host takes the signal.
  if (current_thread == nullptr || chosen_signal() == 0) choose_signal(on_signal);
  static constinit std::atomic<bool> has_attached_any{false};
  if (!has_attached_any.exchange(true)) hide_own_code(world.profiler(), calibration().code_range);

  State& state = world.add(global, track_allocations);
  state.lacks_debug_library = !has_debug_library;
  state.set_up_events_left = calibration().is_debug_library_interposed ? 0 : max_set_up_events;
  world.adopt(state);
  arm(state.main);  // in case another thread is about to take it
}

void leave(lua_State* L) {
  World& world = World::get();
  if (State* state = world.find(inside(L)->global)) {
    const Caller caller(L, Caller::Purpose::closing);
    vmprof_heap_closing(world.profiler());
    world.remove(*state);
  }
}

void on_profile_start(lua_State* /*L*/) {
  vmprof_profiler* profiler = own_profiler();
  if (!calibration().knows_running_instruction()) {
    vmprof_warn(profiler,
                "this build of Lua keeps its place in the code where vmprof cannot find it, so "
                "functions are timed exactly, but lines only roughly: build it with -O2");
  }
  if (is_signal_shared_with_go()) {
    vmprof_warn(profiler,
                "this is a Go program: vmprof shares a signal with it, and has its full precision. "
                "But Go runs no exit handlers, so the profile lacks its last moment. Without "
                "vmprof run, there is a report only after --trace-duration or vmprof.stop()");
  }
  if (!calibration().can_read_tables) {
    vmprof_warn(profiler,
                "this Lua lays out its tables in an unknown way, so a C function is shown by the "
                "name that its caller uses, such as rep, and not as string.rep");
  }
}

vmprof_labels labels_of_coroutine(lua_State* L) {
  const State* state = World::get().find(inside(L)->global);
  return state != nullptr ? labels_in(*state, L) : 0;
}

bool relabel_coroutine(lua_State* L, const std::function<vmprof_labels(vmprof_labels)>& change) {
  State* state = World::get().find(inside(L)->global);
  if (state == nullptr) return false;
  const bool is_main = inside(L) == state->main;
  const vmprof_labels labels = change(labels_in(*state, L));
  return guarded([&] {
    const Edit edit(*state);
    if (is_main) {
      state->main_labels = labels;
    } else {
      state->coroutines.put({address_of(L), labels});
    }
  });
}

}  // namespace vmprof::lua
