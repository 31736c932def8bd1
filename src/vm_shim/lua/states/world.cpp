#include "vm_shim/lua/states/world.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "vm_shim/lua/states/allocator.hpp"

namespace vmprof::lua {
namespace {

// Reuses a spare record, or makes one. `spares` has room for them all, so giving back cannot fail.
template <typename Record>
Record& take_record(std::deque<Record>& records, std::vector<Record*>& spares) {
  if (spares.empty()) {
    spares.reserve(records.size() + 1);
    return records.emplace_back();
  }
  Record& record = *spares.back();
  spares.pop_back();
  return record;
}

void identify(Thread& thread) {
  thread.tid = gettid();
  pthread_getcpuclockid(pthread_self(), &thread.cpu_clock);
  thread.tick_timer.reset();
  thread.tick_set_ns = 0;
  thread.is_wanted = false;
  thread.signal = Thread::Signal::none;
  thread.quiet_since_ns = Thread::not_quiet;
  thread.resume_slot = 0;
}

void find_stack(Thread& thread) {
  thread.last_stack_pointer = address_of(__builtin_frame_address(0));
  void* begin = nullptr;
  std::size_t size = 0;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &begin, &size);
    pthread_attr_destroy(&attributes);
  }
  thread.stack_begin = address_of(begin);
  thread.stack_end = thread.stack_begin + size;
}

}  // namespace

World& World::create(const vmprof_vm& vm, const ThreadEvents& events) {
  std::unique_ptr<World> world(new World);
  world->events_ = events;
  const auto on_thread_end = [](void* thread) { get().end_thread(*static_cast<Thread*>(thread)); };
  if (pthread_key_create(&world->thread_end_key_, on_thread_end) != 0) throw std::bad_alloc();
  instance = world.release();
  // Before the profiler's own handlers, so that these locks are taken after its, and given up
  // first.
  pthread_atfork([] { get().lock_for_fork(); }, [] { get().unlock_after_fork(false); },
                 [] { get().unlock_after_fork(true); });
  instance->profiler_ = vmprof_new(&vm);
  if (instance->profiler_ == nullptr) throw std::bad_alloc();
  return *instance;
}

State* World::find(const Global* global) {
  const std::scoped_lock lock(lock_);
  const auto found = std::ranges::find(states_, global, &State::global);
  return found == states_.end() ? nullptr : *found;
}

State& World::add(Global* global, const std::function<void(State&)>& prepare) {
  const std::scoped_lock lock(lock_, registries_lock_);
  states_.reserve(states_.size() + 1);
  registries_.reserve(registries_.size() + 1);
  State& state = take_record(state_records_, spare_states_);
  try {
    const Edit edit(state);
    state.global = global;
    state.main = global->main;
    state.main_labels = 0;
    prepare(state);
  } catch (...) {
    spare_states_.push_back(&state);
    throw;
  }
  states_.push_back(&state);
  registries_.push_back(global->registry.payload);
  return state;
}

void World::disown(State& state) {
  Thread* owner = state.owner;
  if (owner == nullptr) return;
  std::atomic<State*>* link = &owner->first_state;
  while (*link != &state) link = &link->load()->next_of_owner;
  *link = state.next_of_owner.load();
  wait_for_reader(owner);
  state.owner = nullptr;
  state.slot->want_attention();
}

void World::remove(State& state) {
  const std::scoped_lock lock(lock_, registries_lock_);
  disown(state);
  std::erase(states_, &state);
  std::erase(registries_, state.global->registry.payload);
  const Edit edit(state);
  release_slots(state);
  state.coroutines = {};
  state.global = nullptr;
  spare_states_.push_back(&state);
}

void World::adopt(State& state) {
  Thread& thread = current_thread != nullptr ? *current_thread : begin_thread();
  const std::scoped_lock lock(lock_);
  if (state.global == nullptr) return;  // closed meanwhile, and its allocator is still borrowed
  disown(state);
  state.owner = &thread;
  state.next_of_owner = thread.first_state.load();
  thread.first_state = &state;
}

Thread& World::begin_thread() {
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
    disown(*state);
    const std::scoped_lock state_lock(state->lock);
    events_.on_orphaned(*state);
  }
  spare_threads_.push_back(&thread);
}

std::vector<Address> World::registries() {
  const std::scoped_lock lock(registries_lock_);
  return registries_;
}

void World::lock_for_fork() {
  lock_.lock();
  registries_lock_.lock();
  for (State* state : states_) state->lock.lock();
}

void World::unlock_after_fork(bool in_child) {
  if (in_child) {
    for (Thread& thread : thread_records_) thread.is_reading = false;
    if (current_thread != nullptr) identify(*current_thread);
  }
  for (State* state : states_) {
    state->lock.unlock();
    if (in_child && state->owner != current_thread) disown(*state);
  }
  registries_lock_.unlock();
  lock_.unlock();
}

}  // namespace vmprof::lua
