#include "vm_shim/lua_common/shim.hpp"

#include "vm_shim/lua_common/callbacks.hpp"
#include "vm_shim/lua_common/vm/own_code.hpp"
#include "vm_shim/luajit/sampling/blind_spots.hpp"
#include "vm_shim/luajit/sampling/interruption.hpp"
#include "vm_shim/luajit/sampling/round.hpp"
#include "vm_shim/luajit/states/aborts.hpp"
#include "vm_shim/luajit/states/allocator.hpp"
#include "vm_shim/luajit/states/world.hpp"
#include "vm_shim/luajit/vm/calibration.hpp"
#include "vmprof/system/guarded.hpp"

namespace vmprof::luajit {
namespace {

vmprof_vm callbacks() {
  vmprof_vm vm = lua::common_callbacks();
  vm.each_round = look_for_unknown_threads;
  vm.thread_state = keep_timers_going;
  vm.request = request_sample;
  vm.withdraw = stop_timers;
  vm.watch = watch_resting_thread;
  vm.channels_changed = watch_memory;
  return vm;
}

// Traces that were compiled in another mode are flushed, since their snapshots would mislead. Only
// C that was called from a finalizer could make that raise, and it is not let in.
void follow_wanted_detail(lua_State* L, State& state) {
  const vmprof_jit_detail detail = vmprof_wanted_jit_detail(own_profiler());
  state.marking = detail == VMPROF_JIT_OFF     ? Marking::none
                  : detail == VMPROF_JIT_LINES ? Marking::lines
                                               : Marking::functions;
  Marking& marking = part_at<Marking>(global_of(L), calibration().marking);
  if (marking.mode == state.marking) return;
  marking.mode = state.marking;
  luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_FLUSH);
}

}  // namespace
}  // namespace vmprof::luajit

namespace vmprof::lua {

using namespace luajit;

vmprof_profiler* own_profiler() { return World::get_or_create(callbacks).profiler(); }

std::string find_objection() {
  // First, because LuaJIT exits if it may not make a trace executable.
  if (!World::get().reserve_state()) {
    return "LuaJIT cannot be profiled without a little executable memory, which this system "
           "refuses (see SELinux's execmem, or systemd's MemoryDenyWriteExecute)";
  }
  const char* part = calibration().mismatch;
  if (part == nullptr) return {};
  return std::string("this LuaJIT cannot be profiled: it differs from LuaJIT 2.1 in its ") + part;
}

bool may_be_closing(lua_State* L) {
  return (global_of(L).hook_flags & (Global::in_finalizer | Global::in_event)) != 0;
}

bool prepare_to_join(lua_State* L) {
  install_event_handler(L);
  return true;
}

void join(lua_State* L, bool /*is_prepared*/) {
  World& world = World::get();
  State* state = world.find(inside(L)->global);
  if (state == nullptr) {
    // After that, the sampler notices if the host takes the signal.
    if (current_thread == nullptr || chosen_signal() == 0) choose_signal(on_signal);
    static constinit std::atomic<bool> has_attached_any{false};
    if (!has_attached_any.exchange(true)) hide_own_code(world.profiler(), calibration().own_code);
    world.own_thread();
    state = &world.add(global_of(L));
    state->recency.open(address_of(lua_topointer(L, LUA_REGISTRYINDEX)));
    follow_wanted_detail(L, *state);
  }
  note_own_thread(*state);
  listen_to_compiler(L, *state);
}

void leave(lua_State* L) {
  World& world = World::get();
  if (State* state = world.find(inside(L)->global)) {
    const Caller caller(L, Caller::Purpose::closing);
    vmprof_heap_closing(world.profiler());
    world.remove(*state);
  }
}

void on_profile_start(lua_State* L) {
  if (State* state = World::get().find(inside(L)->global)) follow_wanted_detail(L, *state);
  if ((vmprof_channels(own_profiler()) & VMPROF_CHANNEL_CAUSAL) != 0) {
    vmprof_refuse_causal(own_profiler(),
                         "compiled code has no place at which a thread could be delayed");
  }
}

vmprof_labels labels_of_coroutine(lua_State* L) {
  const State* state = World::get().find(inside(L)->global);
  if (state == nullptr) return 0;
  // Only the thread that runs the VM writes these, so it can read them without the lock.
  const auto found = state->coroutine_labels.find(address_of(L));
  return found != state->coroutine_labels.end() ? found->second : 0;
}

bool relabel_coroutine(lua_State* L, const std::function<vmprof_labels(vmprof_labels)>& change) {
  State* state = World::get().find(inside(L)->global);
  if (state == nullptr) return false;
  const vmprof_labels labels = change(labels_of_coroutine(L));
  return guarded([&] {
    const Edit edit(*state);
    state->coroutine_labels[address_of(L)] = labels;
  });
}

}  // namespace vmprof::lua
