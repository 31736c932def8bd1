#include "vm_shim/lua/states/world.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "vm_shim/lua/sampling/arming.hpp"
#include "vm_shim/lua/states/allocator.hpp"
#include "vm_shim/lua/states/generations.hpp"
#include "vm_shim/lua/states/release.hpp"
#include "vm_shim/lua_common/retainers/walks.hpp"
#include "vmprof/system/guarded.hpp"
#include "vmprof/system/initial_stack.hpp"

namespace vmprof::lua {
namespace {

// A thread that goes round a few states keeps them all, and any other only the one that it runs.
constexpr std::size_t most_states_kept = 4;
// More than one, so that those which had to be kept for a while are let go later.
constexpr std::size_t releases_tried = 4;

template <typename Item>
void make_room(std::vector<Item>& items, std::size_t count) {
  if (items.capacity() < count) items.reserve(2 * count);
}

// Reuses a spare record, or makes one. `spares` has room for them all, so giving back cannot fail.
template <typename Record>
Record& take_record(std::deque<Record>& records, std::vector<Record*>& spares) {
  if (spares.empty()) {
    make_room(spares, records.size() + 1);
    return records.emplace_back();
  }
  Record& record = *spares.back();
  spares.pop_back();
  return record;
}

void identify(Thread& thread) {
  thread.tid = gettid();
  thread.pulses.bind_to(gettid());
  thread.is_wanted = false;
  thread.signal = Thread::Signal::none;
  thread.quiet_since_ns = Thread::not_quiet;
  thread.resume_slot = 0;
}

void find_stack(Thread& thread) {
  thread.last_stack_pointer = address_of(__builtin_frame_address(0));
  thread.stack = stack_of_this_thread();
}

}  // namespace

// Racing threads each make one, and all but the first discard theirs. A lock here would stay held
// in a child that was forked meanwhile.
World& World::get_or_create(vmprof_vm vm, const ThreadEvents& events) {
  if (World* existing = instance) return *existing;
  prepare_thread_to_throw();
  std::unique_ptr<World> world(new World);
  world->events_ = events;
  const auto on_thread_end = [](void* thread) { get().end_thread(*static_cast<Thread*>(thread)); };
  if (pthread_key_create(&world->thread_end_key_, on_thread_end) != 0) throw std::bad_alloc();
  vm.context = world.get();
  vm.before_fork = [](void* self) { static_cast<World*>(self)->lock_for_fork(); };
  vm.after_fork = [](void* self, int is_child) {
    static_cast<World*>(self)->unlock_after_fork(is_child != 0);
  };
  world->profiler_ = vmprof_new(&vm);
  World* first = nullptr;
  if (world->profiler_ != nullptr && instance.compare_exchange_strong(first, world.get())) {
    return *world.release();
  }
  if (world->profiler_ != nullptr) vmprof_free(world->profiler_);
  pthread_key_delete(world->thread_end_key_);
  if (first == nullptr) throw std::bad_alloc();
  return *first;
}

std::unique_lock<std::mutex> World::lock_for_mutator() {
  std::unique_lock lock(lock_, std::try_to_lock);
  if (lock) return lock;
  Thread* thread = current_thread;
  if (thread != nullptr) thread->is_held_up = true;
  lock.lock();
  if (thread != nullptr) thread->is_held_up = false;
  return lock;
}

State* World::find(const Global* global) {
  const std::unique_lock lock = lock_for_mutator();
  const auto found = states_by_global_.find(global);
  return found == states_by_global_.end() ? nullptr : found->second;
}

State& World::add(Global* global, const std::function<void(State&)>& prepare) {
  const std::unique_lock lock = lock_for_mutator();
  make_room(states_, states_.size() + 1);
  State& state = take_record(state_records_, spare_states_);
  try {
    states_by_global_.emplace(global, &state);
    const Edit edit(state);
    state.global = global;
    state.main = main_of(global);
    state.main_labels = 0;
    state.bypassed = State::Bypassed::never;
    state.released_by = nullptr;
    state.is_walk_due = false;
    state.habits.resumes_coroutines = state.habits.sets_hook = false;
    prepare(state);
  } catch (...) {
    states_by_global_.erase(global);
    state.coroutines = {};
    state.global = nullptr;
    spare_states_.push_back(&state);
    throw;
  }
  state.recency.open(global->registry.payload);
  state.index = states_.size();
  states_.push_back(&state);
  return state;
}

void World::disown(State& state) {
  Thread* owner = state.owner;
  if (owner == nullptr) return;
  State* previous = state.previous_of_owner;
  State* next = state.next_of_owner;
  (previous != nullptr ? previous->next_of_owner : owner->first_state) = next;
  if (next != nullptr) next->previous_of_owner = previous;
  wait_for_reader(owner);
  state.owner = nullptr;
  state.slot->want_attention();
}

void World::remove(State& state) {
  const std::unique_lock lock = lock_for_mutator();
  disown(state);
  states_.back()->index = state.index;
  states_[state.index] = states_.back();
  states_.pop_back();
  states_by_global_.erase(state.global);
  const Edit edit(state);
  // Forgetting makes every other state's functions be named again.
  if (state.recency.was_ever_sampled()) vmprof_function_freeing(profiler_, nullptr);
  end_all_generations();
  state.recency.close();
  release_slots(state);
  state.coroutines = {};
  state.global = nullptr;
  spare_states_.push_back(&state);
}

void World::release_surplus(Thread& thread, std::size_t kept) {
  State* state = thread.first_state;
  for (std::size_t i = 0; state != nullptr && i < kept + releases_tried; ++i) {
    State* next = state->next_of_owner;
    if (i >= kept && prepare_release(thread, *state)) {
      disown(*state);
      state->released_by = &thread;
      state->released_at = thread.adoptions;
    }
    state = next;
  }
}

void World::transfer(State& state, Thread& thread) {
  if (state.global == nullptr) return;  // closed meanwhile, and its allocator is still borrowed
  disown(state);
  if (has_foreign_hook(state.main)) state.habits.sets_hook = true;
  const bool is_back = std::exchange(state.released_by, nullptr) == &thread &&
                       thread.adoptions - state.released_at < most_states_kept;
  ++thread.adoptions;
  State* last_run = thread.first_state;
  state.owner = &thread;
  state.previous_of_owner = nullptr;
  state.next_of_owner = last_run;
  thread.first_state = &state;
  if (last_run == nullptr) return;
  last_run->previous_of_owner = &state;
  release_surplus(thread, is_back ? most_states_kept : 1);
}

void World::adopt(State& state) {
  Thread& thread = current_thread != nullptr ? *current_thread : begin_thread();
  const std::unique_lock lock = lock_for_mutator();
  transfer(state, thread);
}

bool World::adopt_unless_running(State& state) {
  std::unique_lock lock = lock_for_mutator();
  const Thread* owner = state.owner;
  if (owner != nullptr && owner->stack.contains(peek(state.main->error_jump))) return false;
  if (current_thread != nullptr) {
    transfer(state, *current_thread);
  } else {
    lock.unlock();
    adopt(state);
  }
  return true;
}

Thread& World::begin_thread() {
  note_new_thread();
  prepare_thread_to_throw();
  std::unique_lock lock(lock_);
  Thread& thread = take_record(thread_records_, spare_threads_);
  identify(thread);
  find_stack(thread);
  thread.mutator = nullptr;
  events_.on_begin(thread);
  lock.unlock();
  vmprof_mutator* mutator = vmprof_attach(profiler_, nullptr, &thread);
  lock.lock();
  if (mutator == nullptr) {
    spare_threads_.push_back(&thread);
    throw std::bad_alloc();
  }
  thread.mutator = mutator;
  pthread_setspecific(thread_end_key_, &thread);
  current_thread = &thread;
  return thread;
}

void World::end_thread(Thread& thread) {
  current_thread = nullptr;
  vmprof_detach(profiler_, thread.mutator);
  const std::scoped_lock lock(lock_);
  while (State* state = thread.first_state) {
    prepare_release(thread, *state);
    disown(*state);
    const std::scoped_lock state_lock(state->lock);
    events_.on_orphaned(*state);
  }
  spare_threads_.push_back(&thread);
}

void World::lock_for_fork() {
  lock_.lock();
  for (State& state : state_records_) state.lock.lock();
}

void World::unlock_after_fork(bool in_child) {
  if (in_child) {
    for (Thread& thread : thread_records_) thread.is_reading = false;
    if (current_thread != nullptr) identify(*current_thread);
  }
  for (State& state : state_records_) state.lock.unlock();
  for (State* state : states_) {
    if (in_child && state->owner != current_thread) disown(*state);
  }
  lock_.unlock();
}

}  // namespace vmprof::lua
