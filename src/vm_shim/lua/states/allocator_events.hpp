// What the shim learns from a state's allocator: coroutines come and go, functions die, and the
// state moves to another thread.
#pragma once

#include "vm_shim/lua/states/records.hpp"

namespace vmprof::lua {

// Or another block of that size that happens to look like one.
inline bool is_prototype(const void* block, std::size_t size) {
  return size == sizeof(Prototype) &&
         static_cast<const ObjectHeader*>(block)->tag == tag::prototype;
}

// Whether the call makes a coroutine, or frees one or a prototype.
[[gnu::always_inline]] inline bool concerns_tracked_object(const void* block, std::size_t old_size,
                                                           std::size_t size,
                                                           const AllocatorSlot& slot) {
  if (block == nullptr) return old_size == LUA_TTHREAD;  // for a new object, its type
  return size == 0 && (is_prototype(block, old_size) ||
                       old_size == slot.coroutine_bytes.load(std::memory_order_relaxed));
}

// Calls the host's allocator, and takes note of the call.
void* allocate_attentively(void* context, void* block, std::size_t old_size, std::size_t size,
                           AllocatorSlot& slot);

// Lets the state free its functions again. Under its lock.
void name_samples_of(const State& state);

}  // namespace vmprof::lua
