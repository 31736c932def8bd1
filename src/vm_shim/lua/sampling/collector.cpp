#include "vm_shim/lua/sampling/collector.hpp"

#include "vm_shim/lua/sampling/stack_walk.hpp"
#include "vm_shim/lua/vm/objects.hpp"

namespace vmprof::lua {
namespace {

bool is_flagged(const Global& global) {
  const std::uint8_t state = peek(global.gc_state);
  if (peek(global.is_in_gc_step) != 0 || state == gc_state::atomic) return true;
  // Generational collections raise no flag, but they rest only in `propagate`. A major one sweeps
  // as an incremental collector with no cursor.
  if (peek(global.is_generational) != 0) return state != gc_state::propagate;
  return state == gc_state::first_sweep && peek(global.sweep_cursor) == 0;
}

// The flag falls for an instant between two steps, and the first part of a generational collection
// shows only as unpaid debt. Debt can also stand for long, since a growing table runs up some
// without asking for a collection. So it counts only where a collection is about to be asked for.
bool is_paying_debt(const State& state, const Chain& chain) {
  const Global& global = *state.global;
  if (peek(global.debt_bytes) <= 0 || peek(global.gc_stop) != 0) return false;
  CopiedMemory memory;
  Top top;
  if (!find_top(chain.links(), false, memory, memory, top) || peek(global.debt_bytes) <= 0) {
    return false;
  }
  if (top.links.empty() || top.links[0].state != &state) return false;
  if (!top.is_script()) return state.slot->last_made_an_object;
  const auto last = copy_item<Instruction>(top.call.saved_pc, -1);
  const Opcode opcode = opcode_of(last.value_or(0));
  return opcode == Opcode::extra_argument || opcode == Opcode::concat || opcode == Opcode::closure;
}

}  // namespace

vmprof_gc_phase phase_of(const Global& global) {
  const std::uint8_t state = peek(global.gc_state);
  if (state == gc_state::finalize) return VMPROF_GC_FINALIZE;
  if (state >= gc_state::first_sweep && state <= gc_state::last_sweep) return VMPROF_GC_SWEEP;
  // A generational collection does all its marking in what it calls the atomic state.
  const bool is_atomic = state == gc_state::atomic && peek(global.is_in_gc_step) != 0;
  return is_atomic ? VMPROF_GC_ATOMIC : VMPROF_GC_MARK;
}

vmprof_gc_phase find_gc_phase(const Thread& thread, const Chain& chain) {
  vmprof_gc_phase phase = VMPROF_GC_UNKNOWN;
  for_each_state(thread, [&](const State& state) {
    if (state.is_being_edited || !is_within_reach(thread, peek(state.main->error_jump))) return;
    // Finalizers show in the stack itself.
    if ((peek(state.global->gc_stop) & Global::stopped_for_finalizer) != 0) return;
    if (is_flagged(*state.global) || is_paying_debt(state, chain)) phase = phase_of(*state.global);
  });
  return phase;
}

}  // namespace vmprof::lua
