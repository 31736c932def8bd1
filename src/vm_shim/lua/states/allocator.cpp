#include "vm_shim/lua/states/allocator.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "vm_shim/lua/sampling/allocation.hpp"
#include "vm_shim/lua/sampling/arming.hpp"
#include "vm_shim/lua/states/world.hpp"
#include "vm_shim/lua/vm/calibration.hpp"
#include "vm_shim/lua/vm/memory.hpp"
#include "vm_shim/lua/vm/own_code.hpp"

namespace vmprof::lua {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

std::array<AllocatorSlot, max_wrapped_allocators> slots;
std::array<std::atomic<std::uint32_t>, 1024> generations{};

std::atomic<std::uint32_t>& generation_counter(const void* prototype) {
  return generations[address_of(prototype) / 16 % generations.size()];
}

// Or another block of that size that happens to look like one.
bool is_prototype(const void* block, std::size_t size) {
  return size == sizeof(Prototype) &&
         static_cast<const ObjectHeader*>(block)->tag == tag::prototype;
}

// Hosts and libraries borrow a state's allocator for other uses, on other threads too.
bool is_running_elsewhere(State& state) {
  const std::scoped_lock lock(World::get().lock());
  const Thread* owner = state.owner;
  return owner != nullptr && owner->is_on_stack(peek(state.main->error_jump));
}

void attend(AllocatorSlot& slot, State& state) {
  if (state.owner != current_thread || current_thread == nullptr) {
    if (is_running_elsewhere(state)) return;
    World::get().adopt(state);
  }
  if (slot.quiet_for.load(relaxed) == current_thread) return;
  // First, so that it cannot undo a request for the next event.
  slot.quiet_for = current_thread;
  current_thread->last_stack_pointer.store(address_of(__builtin_frame_address(0)), relaxed);
  current_thread->pass_event();
}

void before_free(State& state, void* block, std::size_t size) {
  if (state.slot->has_unnamed_samples()) {
    // If the sampler holds the lock, it is about to do this itself.
    const std::scoped_lock lock(state.lock);
    name_samples_of(state);
  }
  if (size == calibration().coroutine_bytes) {
    const Edit edit(state);
    state.coroutines.erase(address_of(block) + calibration().coroutine_offset);
  } else if (is_prototype(block, size)) {
    generation_counter(block).fetch_add(1, relaxed);
    vmprof_forget_cell(World::get().profiler(), block);
  }
}

void after_new_coroutine(State& state, void* block) {
  // Zeroed, it reads as having no frames until Lua has set it up.
  std::memset(block, 0, calibration().coroutine_bytes);
  const Edit edit(state);
  state.coroutines.put({address_of(block) + calibration().coroutine_offset, 0});
  // The guard must catch up before the main coroutine hands over to this one, perhaps for good.
  if (!state.is_tracked()) arm(state.main);
}

// If the shim runs out of memory it misses a thread or a coroutine, and Lua goes on.
template <typename Work>
bool unnoticed(Work&& work) {
  const int saved_errno = errno;
  bool succeeded = true;
  try {
    work();
  } catch (const std::exception&) {
    succeeded = false;
  }
  errno = saved_errno;
  return succeeded;
}

[[gnu::noinline]] void* allocate_slowly(void* context, void* block, std::size_t old_size,
                                        std::size_t size, AllocatorSlot& slot) {
  State* state = slot.state;
  if (state == nullptr) return slot.host.load()(context, block, old_size, size);
  unnoticed([&] { attend(slot, *state); });
  if (block != nullptr && size == 0) unnoticed([&] { before_free(*state, block, old_size); });
  void* result = slot.host.load()(context, block, old_size, size);
  if (block == nullptr && old_size == LUA_TTHREAD && size == slot.coroutine_bytes &&
      result != nullptr) {
    unnoticed([&] { after_new_coroutine(*state, result); });
  }
  return result;
}

[[gnu::always_inline]] inline bool needs_attention(const void* block, std::size_t old_size,
                                                   std::size_t size, const AllocatorSlot& slot) {
  if (slot.quiet_for.load(relaxed) != current_thread) return true;
  if (block == nullptr) return old_size == LUA_TTHREAD;  // for a new object, its type
  return size == 0 && (slot.has_unnamed_samples() || is_prototype(block, old_size) ||
                       old_size == slot.coroutine_bytes.load(relaxed));
}

[[gnu::always_inline]] inline void* forward(void* context, void* block, std::size_t old_size,
                                            std::size_t size, AllocatorSlot& slot) {
  slot.last_made_an_object.store(block == nullptr && old_size != 0, relaxed);
  if (needs_attention(block, old_size, size, slot)) [[unlikely]] {
    return allocate_slowly(context, block, old_size, size, slot);
  }
  if (!slot.host_is_plain_realloc.load(relaxed)) {
    return slot.host.load(relaxed)(context, block, old_size, size);
  }
  // Doing its work here saves about the jump that the wrapper adds.
  if (size != 0) return block == nullptr ? std::malloc(size) : std::realloc(block, size);
  if (block != nullptr) std::free(block);
  return nullptr;
}

[[gnu::noinline]] void* allocate_sampled(void* context, void* block, std::size_t old_size,
                                         std::size_t size, AllocatorSlot& slot) {
  Thread& thread = *current_thread;
  vmprof_profiler* profiler = World::get().profiler();
  const std::uint32_t depth = vmprof_allocation_begin(profiler, thread.mutator, size);
  if (depth == 0) return forward(context, block, old_size, size, slot);
  // First, since the block may be the stack itself.
  vmprof_allocation allocation{};
  unnoticed(
      [&] { allocation = describe_allocation(thread, block == nullptr ? old_size : 0, depth); });
  allocation.struct_size = sizeof allocation;
  allocation.address = forward(context, block, old_size, size, slot);
  vmprof_allocation_commit(profiler, thread.mutator, &allocation);
  return allocation.address;
}

[[gnu::always_inline]] inline void* count_and_forward(void* context, void* block,
                                                      std::size_t old_size, std::size_t size,
                                                      AllocatorSlot& slot) {
  const Thread* thread = current_thread;
  if (size != 0 && thread != nullptr && vmprof_count_allocation(thread->mutator, size) != 0) {
    return allocate_sampled(context, block, old_size, size, slot);
  }
  return forward(context, block, old_size, size, slot);
}

[[gnu::noinline]] void* note_free(void* context, void* block, std::size_t old_size,
                                  std::size_t size, AllocatorSlot& slot) {
  vmprof_allocation_freed(World::get().profiler(), block);
  return count_and_forward(context, block, old_size, size, slot);
}

// Every way out is a tail call, so the common ones need no stack frame.
[[gnu::always_inline]] inline void* allocate(void* context, void* block, std::size_t old_size,
                                             std::size_t size, AllocatorSlot& slot) {
  const std::uint8_t channels = slot.memory_channels.load(relaxed);
  if (channels == 0) [[likely]]
    return forward(context, block, old_size, size, slot);
  if (block != nullptr && (channels & VMPROF_CHANNEL_HEAP) != 0) {
    return note_free(context, block, old_size, size, slot);
  }
  return count_and_forward(context, block, old_size, size, slot);
}

[[gnu::noinline]] void* allocate_shared(void* context, void* block, std::size_t old_size,
                                        std::size_t size, AllocatorSlot& slot) {
  return allocate(context, block, old_size, size, slot);
}

std::uint8_t memory_channels(std::uint32_t channels) {
  return static_cast<std::uint8_t>(channels & (VMPROF_CHANNEL_ALLOC | VMPROF_CHANNEL_HEAP));
}

template <std::size_t index>
void* wrapper(void* context, void* block, std::size_t old_size, std::size_t size) {
  // Most programs have a state or two. Copies for those save them a jump.
  if constexpr (index < 2) return allocate(context, block, old_size, size, slots[index]);
  return allocate_shared(context, block, old_size, size, slots[index]);
}

template <std::size_t... indices>
constexpr std::array<lua_Alloc, sizeof...(indices)> make_wrappers(std::index_sequence<indices...>) {
  return {wrapper<indices>...};
}

constexpr auto wrappers = make_wrappers(std::make_index_sequence<max_wrapped_allocators>());

void wrap(State& state) {
  lua_Alloc host = state.global->allocate;
  if (const auto* ours = std::ranges::find(wrappers, host); ours != wrappers.end()) {
    host = slots[static_cast<std::size_t>(ours - wrappers.begin())].host;
  }
  // A host may keep a wrapper for ever, so a slot never changes its allocator.
  const auto is_usable = [&](const AllocatorSlot& slot) {
    return (slot.state == nullptr || slot.state == &state) &&
           (slot.host == nullptr || slot.host == host);
  };
  auto* const slot = std::ranges::find_if(slots, is_usable);
  if (slot == slots.end()) throw std::length_error("more than 1024 Lua states are attached");
  if (state.slot != nullptr && state.slot->state == &state) state.slot->state = nullptr;
  slot->host = host;
  slot->host_is_plain_realloc = host == plain_allocator();
  slot->coroutine_bytes = calibration().coroutine_bytes;
  slot->quiet_for = slot;
  slot->memory_channels = memory_channels(vmprof_channels(World::get().profiler()));
  slot->state = &state;
  state.slot = slot;
  lua_setallocf(reinterpret_cast<lua_State*>(state.main),
                wrappers[static_cast<std::size_t>(slot - slots.begin())],
                state.global->allocator_context);
}

CoroutineSet list_coroutines(const State& state) {
  CoroutineSet coroutines;
  const Global& global = *state.global;
  for (Address object :
       {global.objects, global.objects_with_finalizer, global.objects_to_finalize}) {
    for (ObjectHeader header{}; object != 0; object = header.next) {
      DirectMemory{}.read(object, header);
      if (header.tag != tag::coroutine || object == address_of(state.main)) continue;
      const CoroutineSet::Entry* known = state.coroutines.find(object);
      coroutines.put({object, known == nullptr ? 0 : known->labels});
    }
  }
  return coroutines;
}

}  // namespace

void track_allocations(State& state, bool is_wrapper_reached) {
  state.coroutines = list_coroutines(state);
  if (!is_wrapper_reached) wrap(state);
  state.trusted_allocator = state.global->allocate;
}

bool reaches_wrapper(State& state) {
  // Only the wrapper sets this, and only for a call that looks like making an object.
  state.slot->last_made_an_object = false;
  const Global& global = *state.global;
  void* block = global.allocate(global.allocator_context, nullptr, LUA_TSTRING, 1);
  const bool is_reached = state.slot->last_made_an_object;
  if (block != nullptr) global.allocate(global.allocator_context, block, 1, 0);
  return is_reached || block == nullptr;
}

void name_samples_of(const State& state) {
  AllocatorSlot& slot = *state.slot;
  const std::uint32_t taken = slot.samples_taken;
  if (taken == slot.samples_named) return;
  vmprof_name_samples(World::get().profiler());
  slot.samples_named.store(taken, std::memory_order_release);
}

void watch_memory(void* /*context*/, std::uint32_t channels) {
  const std::scoped_lock lock(World::get().lock());
  for (AllocatorSlot& slot : slots) {
    if (slot.host == nullptr) break;  // slots are taken in order
    slot.memory_channels = memory_channels(channels);
  }
}

std::uint32_t generation_of(vmprof_cell prototype) {
  return generation_counter(prototype).load(relaxed);
}

void end_all_generations() {
  for (auto& generation : generations) generation.fetch_add(1, relaxed);
}

}  // namespace vmprof::lua
