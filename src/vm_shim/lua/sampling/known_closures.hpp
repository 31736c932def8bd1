// Saves the signal handler two system calls for a top frame that it has read before.
#pragma once

#include <array>

#include "vm_shim/lua/states/generations.hpp"
#include "vm_shim/lua/vm/memory.hpp"

namespace vmprof::lua {

// An ObjectMemory for read_frame, which never touches the closure. If another has taken its
// address, the frame's pc lies outside the remembered prototype, and the read fails.
class KnownClosures {
 public:
  void learn(Address closure, const void* prototype) {
    entries_[slot_of(closure)] = {closure, prototype, generation_of(prototype)};
  }

  bool read(Address from, Closure& closure) const {
    const Entry& entry = entries_[slot_of(from)];
    closure = {
        .next = 0, .tag = tag::lua_closure, .gray_list = 0, .body = address_of(entry.prototype)};
    return from != 0 && entry.closure == from && entry.generation == generation_of(entry.prototype);
  }

  // Its generation has just shown that it is alive.
  static bool read(Address from, Prototype& prototype) {
    return DirectMemory{}.read(from, prototype);
  }

 private:
  struct Entry {
    Address closure;
    const void* prototype;
    std::uint32_t generation;
  };

  static constexpr std::size_t capacity = 127;
  static std::size_t slot_of(Address closure) { return closure / 16 % capacity; }

  std::array<Entry, capacity> entries_{};
};

}  // namespace vmprof::lua
