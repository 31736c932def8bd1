// The coroutines that are active on one thread: the one running, its resumer, and so on.
//
// Lua does not record who resumed whom. But each active coroutine has a protected call on the C
// stack, which gives their order, and its address is saved there, which finds it among any number.
#pragma once

#include <algorithm>
#include <array>

#include "vm_shim/lua/states/liveness.hpp"
#include "vm_shim/lua/states/records.hpp"
#include "vm_shim/lua/vm/memory.hpp"

namespace vmprof::lua {

// Safe in a signal handler. Its user holds the states' locks, or is Reading.
class Chain {
 public:
  struct Link {
    Coroutine* coroutine;
    State* state;
    Address position;  // on the C stack
  };

  // Finds the main coroutines, all the others of a state that has few, and the last one resumed.
  // `alive` is one that the caller knows to be, which saves the proof.
  void find_quickly(Thread& thread, Coroutine* alive = nullptr);
  // On the thread itself, which is at `stack_pointer`.
  void find_here(Thread& thread, Address stack_pointer, PagedMemory& memory,
                 Coroutine* alive = nullptr);
  // For a signal handler: true if the thread has one state, whose main coroutine is itself running
  // bytecode. That is then the whole chain, and no other coroutine need be proved alive.
  bool find_main_alone(Thread& thread, Address stack_pointer);
  // From the sampler.
  void find_from_afar(Thread& thread, PagedMemory& memory);
  // For a caller that knows which one is running.
  void put_innermost(Coroutine* coroutine, State& state);

  [[nodiscard]] std::span<const Link> links() const {
    return {links_.data(), size_};
  }  // inner first
  // What find_quickly() tried, active or not, as far as there was room.
  [[nodiscard]] std::span<Coroutine* const> likely() const {
    return {likely_.data(), likely_count_};
  }
  // If so, the sampler sets the time aside, and the next pulse that finds the same takes it.
  [[nodiscard]] bool is_unguardable(const Thread& thread) const;
  [[nodiscard]] bool needs_scan() const { return needs_scan_; }
  [[nodiscard]] Coroutine* innermost() const { return size_ == 0 ? nullptr : links_[0].coroutine; }

 private:
  [[nodiscard]] bool has(const Coroutine* coroutine) const;
  void consider(const Thread& thread, State& state, Coroutine* coroutine);
  void insert(Link link);
  void consider_word(Thread& thread, Address at, Address word);
  void scan_here(Thread& thread, Address stack_pointer, PagedMemory& memory);
  void scan_copy(Thread& thread, Address begin, Address end, PagedMemory& memory);
  [[nodiscard]] Address scan_end(const Thread& thread, Address begin) const;

  std::array<Link, 256> links_;  // Lua allows 200 nested C calls
  std::size_t size_ = 0;
  std::array<Coroutine*, 256> likely_;
  std::size_t likely_count_ = 0;
  bool needs_scan_ = false;
};

// Whether a protected call at this address can be the thread's, if perhaps on a fiber's stack.
bool is_within_reach(const Thread& thread, Address error_jump);

// Visits the coroutines that find_quickly() tries: the main one, and others that have frames.
template <typename Visit>
void for_each_likely_coroutine(const Thread& thread, State& state, Visit&& visit,
                               Coroutine* alive = nullptr) {
  visit(state.main);
  if (!state.can_use_coroutines()) return;
  std::array<Address, max_coroutines_proved> listed;
  std::size_t count = 0;
  if (state.coroutines.is_small()) {
    for (const CoroutineSet::Entry& entry : state.coroutines.slots()) {
      if (entry.coroutine != 0) listed[count++] = entry.coroutine;
    }
  } else if (const Address slot = thread.resume_slot; slot != 0) {
    const Address word = stack_word(slot);
    if (state.coroutines.find(word) != nullptr) listed[count++] = word;
  }
  auto* const unproved_end = std::remove(listed.begin(), listed.begin() + count, address_of(alive));
  if (alive != nullptr && unproved_end != listed.begin() + count) visit(alive);
  for (const Address proved : keep_living(state, {listed.begin(), unproved_end})) {
    visit(reinterpret_cast<Coroutine*>(proved));
  }
}

}  // namespace vmprof::lua
