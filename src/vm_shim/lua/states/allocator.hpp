// Wraps a state's allocator, to see coroutines come and go, functions die, and the state move.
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

// Lets the state free memory again. Under its lock.
void name_samples_of(const State& state);

// The callback of vmprof_vm.
void watch_memory(void* context, std::uint32_t channels);

// Changes whenever a prototype at this address is freed.
std::uint32_t generation_of(vmprof_cell prototype);
void end_all_generations();

}  // namespace vmprof::lua
