#include "vm_shim/lua/sampling/chain.hpp"

#include <algorithm>

#include "vm_shim/lua/sampling/arming.hpp"
#include "vm_shim/lua/vm/frames.hpp"

namespace vmprof::lua {
namespace {

constexpr Address max_scan_bytes = 256 << 10;
// How far the scan goes where it has no landmark: above a host that resumes coroutines directly,
// and below the last position known to the sampler.
constexpr Address blind_scan_bytes = 16 << 10;
constexpr Address fiber_stack_bytes = 1 << 20;

bool is_active(const Coroutine* coroutine) {
  const Address call = peek(coroutine->call);
  return peek(coroutine->status) == success && call != 0 && call != base_of(coroutine);
}

}  // namespace

bool is_within_reach(const Thread& thread, Address error_jump) {
  if (error_jump == 0 || thread.stack.contains(error_jump)) return true;
  const Address last = thread.last_stack_pointer.load(std::memory_order_relaxed);
  return !thread.stack.contains(last) && error_jump - last + blind_scan_bytes < fiber_stack_bytes;
}

bool Chain::is_unguardable(const Thread& thread) const {
  bool may_run_unseen_coroutine = false;
  for_each_state(thread, [&](const State& state) {
    CopiedMemory memory;
    may_run_unseen_coroutine |= state.may_free_unseen() && is_in_c(memory, memory, state.main);
  });
  return may_run_unseen_coroutine || (innermost() != nullptr && !can_guard(innermost()));
}

void Chain::insert(Link link) {
  if (size_ == links_.size()) return;
  std::size_t at = size_++;
  for (; at > 0 && links_[at - 1].position > link.position; --at) links_[at] = links_[at - 1];
  links_[at] = link;
}

bool Chain::has(const Coroutine* coroutine) const {
  return std::ranges::find(links(), coroutine, &Link::coroutine) != links().end();
}

void Chain::consider(const Thread& thread, State& state, Coroutine* coroutine) {
  if (!is_active(coroutine) || peek(coroutine->global) != state.global) return;
  const Address error_jump = peek(coroutine->error_jump);
  if (!is_within_reach(thread, error_jump)) return;
  if (has(coroutine)) return;
  // Without a protected call, the main one was called by the host, and any other by a C function.
  const Address unprotected = coroutine == state.main ? UINTPTR_MAX : 1;
  insert({coroutine, &state, error_jump != 0 ? error_jump : unprotected});
}

void Chain::put_innermost(Coroutine* coroutine, State& state) {
  const auto is_it = [&](const Link& link) { return link.coroutine == coroutine; };
  size_ = static_cast<std::size_t>(std::remove_if(links_.data(), links_.data() + size_, is_it) -
                                   links_.data());
  insert({coroutine, &state, 0});
}

void Chain::find_quickly(Thread& thread, Coroutine* alive) {
  size_ = likely_count_ = 0;
  needs_scan_ = false;
  for_each_state(thread, [&](State& state) {
    if (state.is_being_edited) return;
    needs_scan_ = needs_scan_ || !state.coroutines.is_small();
    const auto try_one = [&](Coroutine* coroutine) {
      if (likely_count_ < likely_.size()) likely_[likely_count_++] = coroutine;
      consider(thread, state, coroutine);
    };
    for_each_likely_coroutine(thread, state, try_one, alive);
  });
}

void Chain::consider_word(Thread& thread, Address at, Address word) {
  for_each_state(thread, [&](State& state) {
    if (state.is_being_edited || state.coroutines.find(word) == nullptr ||
        !state.can_use_coroutines()) {
      return;
    }
    auto* coroutine = reinterpret_cast<Coroutine*>(word);
    if (!has(coroutine)) {
      Address listed = word;
      if (keep_living(state, {&listed, 1}).empty()) return;
      consider(thread, state, coroutine);
    }
    // The copy next to the protected call is rewritten by every resume from the same place.
    constexpr Address next_to = 64;
    if (coroutine == innermost() && thread.stack.contains(at) &&
        links_[0].position - at <= next_to) {
      thread.resume_slot.store(at, std::memory_order_relaxed);
    }
  });
}

Address Chain::scan_end(const Thread& thread, Address begin) const {
  Address end = begin + blind_scan_bytes;
  if (size_ > 0) {
    const Link& outermost = links_[size_ - 1];
    if (outermost.coroutine == outermost.state->main && outermost.position > begin) {
      end = std::min(outermost.position, begin + max_scan_bytes);
    }
  }
  return thread.stack.contains(begin) ? std::min(end, thread.stack.end) : end;
}

void Chain::scan_copy(Thread& thread, Address begin, Address end, PagedMemory& memory) {
  constexpr Address page_size = PagedMemory::page_size;
  for (Address start = begin - begin % page_size; start < end; start += page_size) {
    const PagedMemory::Page* page = memory.page_at(start);
    for (std::size_t i = 0; page != nullptr && i < page->size(); ++i) {
      const Address at = start + i * sizeof(Address);
      if (at >= begin && at < end) consider_word(thread, at, (*page)[i]);
    }
  }
}

void Chain::find_here(Thread& thread, Address stack_pointer, PagedMemory& memory,
                      Coroutine* alive) {
  find_quickly(thread, alive);
  if (needs_scan_) scan_here(thread, stack_pointer, memory);
  // If this search has shown a list to be stale, no later one will find that state's coroutines
  // until the guard has listed them again.
  for (const Link& link : links()) {
    if (!link.state->is_tracked()) arm(link.coroutine);
  }
}

void Chain::scan_here(Thread& thread, Address stack_pointer, PagedMemory& memory) {
  const Address end = scan_end(thread, stack_pointer);
  if (!thread.stack.contains(stack_pointer)) {  // a fiber's stack, which may end anywhere
    memory.clear();
    scan_copy(thread, stack_pointer, end, memory);
    return;
  }
  for (Address at = stack_pointer; at < end; at += sizeof(Address)) {
    consider_word(thread, at, stack_word(at));
  }
}

bool Chain::find_main_alone(Thread& thread, Address stack_pointer) {
  State* state = thread.first_state;
  if (state == nullptr || state->next_of_owner != nullptr || state->is_being_edited) return false;
  const Address error_jump = peek(state->main->error_jump);
  // This proves that no other thread is running it, so its top frame can be read in place.
  if (!thread.stack.contains(error_jump) || error_jump < stack_pointer) return false;
  DirectMemory memory;
  CopiedMemory objects;
  if (state->may_be_moving_frames() || peek(state->main->allows_hooks) == 0 ||
      is_in_c(memory, objects, state->main)) {
    return false;
  }
  size_ = likely_count_ = 0;
  needs_scan_ = false;
  insert({state->main, state, error_jump});
  return true;
}

void Chain::find_from_afar(Thread& thread, PagedMemory& memory) {
  find_quickly(thread);
  if (!needs_scan_) return;
  memory.clear();
  const Address last = thread.last_stack_pointer;
  Address begin = last - blind_scan_bytes / 2;
  scan_copy(thread, begin, scan_end(thread, last), memory);
  // The thread may have gone deeper since; follow its protected calls down.
  while (size_ > 0 && thread.stack.contains(links_[0].position) &&
         links_[0].position - blind_scan_bytes / 4 < begin) {
    const Address end = std::min(begin, links_[0].position);
    begin = links_[0].position - blind_scan_bytes / 2;
    scan_copy(thread, begin, end, memory);
  }
}

}  // namespace vmprof::lua
