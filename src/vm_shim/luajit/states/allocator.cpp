#include "vm_shim/luajit/states/allocator.hpp"

#include "vm_shim/luajit/sampling/stack_walk.hpp"
#include "vm_shim/luajit/states/aborts.hpp"
#include "vm_shim/luajit/states/heap_walks.hpp"
#include "vm_shim/luajit/states/world.hpp"
#include "vmprof/system/guarded.hpp"

namespace vmprof::luajit {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

constinit std::atomic<std::uint32_t> memory_channels{0};

// A block that is no object can look like one, which only costs some needless work.
[[gnu::always_inline]] inline bool may_be(Type type, const void* block, std::size_t size) {
  return size >= sizeof(Coroutine) && static_cast<const Header*>(block)->type == type;
}

// A sweep begins with the strings, and the names of functions are among them.
[[gnu::always_inline]] inline bool may_free_names(const State& state) {
  return state.has_unnamed_samples.load(relaxed) &&
         peek(state.global.load(relaxed)->gc_state) == GcState::sweep_strings;
}

[[gnu::always_inline]] inline bool is_plain_free(const void* block, std::size_t size,
                                                 const State& state) {
  return !may_be(Type::prototype, block, size) && !may_be(Type::coroutine, block, size) &&
         !may_free_names(state);
}

template <typename Map>
void erase_from(State& state, Map& map, const void* block) {
  if (!map.contains(address_of(block))) return;
  const Edit edit(state);
  map.erase(address_of(block));
}

void before_free(State& state, void* block, std::size_t size) {
  const bool is_prototype = size > sizeof(Prototype) && may_be(Type::prototype, block, size) &&
                            static_cast<const Prototype*>(block)->bytes == size;
  // A signal that lands after this cannot find what is being freed, since that is dead.
  if (may_free_names(state) || (is_prototype && state.has_unnamed_samples)) {
    World::get().name_samples_of(state);
  }
  if (is_prototype) {
    CodeMemo::forget_all();
    if (state.recency.was_ever_sampled()) vmprof_forget_cell(World::get().profiler(), block);
    forget_recording_of(state, address_of(block));
    erase_from(state, state.aborts, block);
  } else if (may_be(Type::coroutine, block, size)) {
    erase_from(state, state.coroutine_labels, block);
  }
}

// LuaJIT frees its arena only if it finds its own allocator in place, straight after the main
// coroutine's stack has been freed.
void end_with_main_stack(State& state, const void* block) {
  Global* global = state.global;
  if (global == nullptr) return;
  if (address_of(block) != reinterpret_cast<const Coroutine*>(global->main)->stack) return;
  if (global->allocate == state.wrapper) global->allocate = state.host;
  state.global = nullptr;
}

[[gnu::noinline]] void* resize(void* context, void* block, std::size_t old_size, std::size_t size,
                               State& state) {
  state.moved_block.store(address_of(block), relaxed);
  void* result = state.host(context, block, old_size, size);
  if (result == block || result == nullptr) state.moved_block.store(0, relaxed);
  if (result == nullptr || size >= Coroutine::full_stack_bytes) note_lack_of_stack(state, block);
  return result;
}

[[gnu::always_inline]] inline void* forward(void* context, void* block, std::size_t old_size,
                                            std::size_t size, State& state) {
  return block != nullptr && size != 0 ? resize(context, block, old_size, size, state)
                                       : state.host(context, block, old_size, size);
}

template <typename Work>
void while_busy(Thread& thread, Work work) {
  thread.is_busy = true;
  guarded(work);
  thread.is_busy = false;
}

[[gnu::noinline]] void* allocate_sampled(void* context, void* block, std::size_t old_size,
                                         std::size_t size, State& state) {
  Thread& thread = *current_thread;
  vmprof_profiler* profiler = World::get().profiler();
  if (vmprof_allocation_begin(profiler, thread.mutator, size) == 0) {
    return forward(context, block, old_size, size, state);
  }
  // First, since the block may be the stack itself.
  vmprof_allocation allocation{};
  while_busy(thread, [&] { allocation = describe_allocation(thread); });
  allocation.struct_size = sizeof allocation;
  allocation.address = forward(context, block, old_size, size, state);
  // If the block was the stack, the coroutine points at freed memory until this returns.
  while_busy(thread, [&] { vmprof_allocation_commit(profiler, thread.mutator, &allocation); });
  return allocation.address;
}

[[gnu::noinline]] void* allocate_in_full(void* context, void* block, std::size_t old_size,
                                         std::size_t size, State& state) {
  const bool is_free = block != nullptr && size == 0;
  const bool is_attached = state.key.load(relaxed) != 0;
  if (is_attached && allocating_state.load(relaxed) != &state)
    guarded([&] { note_own_thread(state); });
  if (is_free && !is_attached) {
    end_with_main_stack(state, block);
  } else if (is_free && !is_plain_free(block, old_size, state)) {
    guarded([&] { before_free(state, block, old_size); });
  }
  if (is_attached && size != 0 && state.is_walk_due.load(relaxed)) set_hook_for_walk(state);
  const std::uint32_t channels = memory_channels.load(relaxed);
  if (block != nullptr && (channels & VMPROF_CHANNEL_HEAP) != 0) {
    vmprof_allocation_freed(World::get().profiler(), block);
  }
  if (channels != 0 && size != 0 && is_attached && current_thread != nullptr &&
      vmprof_count_allocation(current_thread->mutator.load(relaxed), size) != 0) {
    return allocate_sampled(context, block, old_size, size, state);
  }
  return forward(context, block, old_size, size, state);
}

[[gnu::always_inline]] inline void* allocate_inline(void* context, void* block,
                                                    std::size_t old_size, std::size_t size,
                                                    State& state) {
  const bool is_plain = allocating_state.load(relaxed) == &state &&
                        memory_channels.load(relaxed) == 0 &&
                        (block == nullptr || (size == 0 && is_plain_free(block, old_size, state)));
  if (is_plain) [[likely]]
    return state.host(context, block, old_size, size);
  return allocate_in_full(context, block, old_size, size, state);
}

State* first_state = nullptr;

void* allocate_for_first(void* context, void* block, std::size_t old_size, std::size_t size) {
  return allocate_inline(context, block, old_size, size, *first_state);
}

}  // namespace

void* allocate(void* context, void* block, std::size_t old_size, std::size_t size, State& state) {
  return allocate_inline(context, block, old_size, size, state);
}

void give_compiled_wrapper(State& state) {
  first_state = &state;
  state.wrapper = allocate_for_first;
}

void note_own_thread(State& state) {
  Thread& thread = World::get().own_thread();
  thread.note_running(state);
  if (state.last_allocator.exchange(&thread) != &thread && !state.is_shared.exchange(true)) {
    wait_for_walks(state);
  }
  thread.last_stack_pointer.store(address_of(__builtin_frame_address(0)), relaxed);
  allocating_state.store(&state, relaxed);
  thread.pulses.check_signal_mask(false);
}

void watch_memory(void* /*context*/, std::uint32_t channels) {
  memory_channels = channels & (VMPROF_CHANNEL_ALLOC | VMPROF_CHANNEL_HEAP);
}

}  // namespace vmprof::luajit
