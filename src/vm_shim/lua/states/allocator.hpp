// Wraps a state's allocator. Every allocation passes through here, so the usual call takes a few
// instructions, and the rest go on to allocator_events.hpp.
#pragma once

#include "vm_shim/lua/states/records.hpp"

namespace vmprof::lua {

inline constexpr std::size_t max_wrapped_allocators = 1024;

// Wraps the state's present allocator, unless that already leads to its wrapper, and lists the
// coroutines. For the thread that runs the state, under the world's lock and an Edit.
// Throws if there is no slot or memory left.
void track_allocations(State& state, bool is_wrapper_reached);

// Whether a call of the state's present allocator reaches its wrapper. Hold no lock.
bool reaches_wrapper(State& state);

// The callback of vmprof_vm.
void watch_memory(void* context, std::uint32_t channels);

// For a state that is closing. Under the world's lock.
void release_slots(const State& state);

}  // namespace vmprof::lua
