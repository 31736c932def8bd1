#include "vm_shim/luajit/states/world.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "vm_shim/lua_common/retainers/walks.hpp"
#include "vm_shim/lua_common/trampolines.hpp"
#include "vm_shim/luajit/states/aborts.hpp"
#include "vm_shim/luajit/states/allocator.hpp"
#include "vm_shim/luajit/vm/entries.hpp"
#include "vmprof/system/guarded.hpp"
#include "vmprof/system/initial_stack.hpp"

namespace vmprof::luajit {
namespace {

// Their wrappers fill a page.
constexpr std::size_t states_in_batch = 100;
// An idle sampler looks seldom, and each state that it looks at costs a few system calls.
constexpr std::size_t states_in_look = 8;

// A forked child inherits no timer.
void identify(Thread& thread) {
  thread.tid = gettid();
  thread.pulses.bind_to(thread.tid);
  thread.beats.forget();
  thread.beats_renewed_ns = thread.rounds_running = 0;
  thread.is_pulse_set = thread.is_resting = false;
}

World::FixedLabels make_labels(vmprof_profiler* profiler) {
  const auto tier = [&](const char* name) { return vmprof_labels_with(profiler, 0, "tier", name); };
  const vmprof_labels interpreted = tier("interpreted");
  const auto because = [&](const char* reason) {
    return vmprof_labels_with(profiler, interpreted, not_compiled_key, reason);
  };
  return {
      .interpreted = interpreted,
      .compiled = tier("compiled"),
      .compiling = tier("compiling"),
      .jit_is_off = because("the JIT is off"),
      .never_compiled = because("jit.off was called for this function"),
      .blacklisted = because("the compiler gave up on it, for a reason that vmprof did not see: "
                             "profile from the program's start")};
}

}  // namespace

// Racing threads each make one, and all but the first discard theirs. A lock here would stay held
// in a child that was forked meanwhile.
World& World::get_or_create(vmprof_vm (*callbacks)()) {
  if (World* existing = instance) return *existing;
  prepare_thread_to_throw();
  std::unique_ptr<World> world(new World);
  const auto on_thread_end = [](void* thread) { get().end_thread(*static_cast<Thread*>(thread)); };
  if (pthread_key_create(&world->thread_end_key_, on_thread_end) != 0) throw std::bad_alloc();
  vmprof_vm vm = callbacks();
  vm.context = world.get();
  vm.before_fork = [](void* self) { static_cast<World*>(self)->lock_.lock(); };
  vm.after_fork = [](void* self, int is_child) {
    static_cast<World*>(self)->after_fork(is_child != 0);
  };
  world->profiler_ = vmprof_new(&vm);
  world->labels_ = make_labels(world->profiler_);
  World* first = nullptr;
  if (world->profiler_ != nullptr && instance.compare_exchange_strong(first, world.get())) {
    return *world.release();
  }
  vmprof_free(world->profiler_);
  pthread_key_delete(world->thread_end_key_);
  if (first == nullptr) throw std::bad_alloc();
  return *first;
}

void World::after_fork(bool is_child) {
  if (is_child) {
    if (current_thread != nullptr) identify(*current_thread);
    for (std::vector<State>& batch : state_batches_) {
      for (State& state : batch) state.walks = 0;
    }
  }
  lock_.unlock();
}

bool World::has_unused_state() {
  if (!unused_states_.empty()) return true;
  std::vector<State> batch(states_in_batch);
  if (make_trampolines(std::span(batch), allocate).empty()) return false;
  unused_states_ = state_batches_.emplace_back(std::move(batch));
  if (state_batches_.size() == 1) give_compiled_wrapper(unused_states_.front());
  return true;
}

bool World::reserve_state() {
  const std::scoped_lock lock(lock_);
  return has_unused_state();
}

State& World::add(Global& global) {
  const std::scoped_lock lock(lock_);
  Bucket& bucket = bucket_of(address_of(&global));
  State* state = bucket;
  while (state != nullptr && (state->global != nullptr || state->host != global.allocate)) {
    state = state->next_in_bucket;
  }
  if (state == nullptr) {
    if (!has_unused_state()) throw std::bad_alloc();
    state = &unused_states_.front();
    unused_states_ = unused_states_.subspan(1);
    state->host = global.allocate;
    state->next_in_bucket = bucket;
    bucket = state;
  }
  state->global = &global;
  state->event_handlers = state->moved_block = 0;
  state->listening_debt_ns = 0;
  state->recording = {};
  state->last_allocator = current_thread;
  state->is_shared = state->is_walk_due = false;
  state->are_events_muted = false;
  state->marking = Marking::none;
  global.allocate = state->wrapper;
  state->key = address_of(&global);
  return *state;
}

void World::remove(State& state) {
  const Edit edit(state);
  state.key = 0;
  // Forgetting makes every other VM's functions be named again.
  if (state.recency.was_ever_sampled()) vmprof_function_freeing(profiler_, nullptr);
  state.has_unnamed_samples = false;
  state.recency.close();
  CodeMemo::forget_all();
  state.coroutine_labels = {};
  state.aborts = {};
  allocating_state = nullptr;
}

bool World::finds_unknown_thread() {
  const std::scoped_lock lock(lock_.without_spinning());
  const std::size_t used = state_batches_.size() * states_in_batch - unused_states_.size();
  for (std::size_t left = std::min(used, states_in_look); left > 0; --left) {
    const std::size_t index = next_to_look_at_++ % used;
    const Address global = state_batches_[index / states_in_batch][index % states_in_batch].key;
    const std::optional<Entry> entry =
        global == 0 ? std::nullopt : find_last_entry(global, {1, UINTPTR_MAX});
    const auto could_be_running_it = [&](const Thread& thread) {
      return thread.has_used_other_stack || thread.stack.contains(entry->coroutine.c_frame());
    };
    if (entry && std::ranges::none_of(threads_, could_be_running_it)) return true;
  }
  return false;
}

void World::name_samples_of(State& state) {
  {
    // The sampler may have raised the flag for a sample that it is yet to commit.
    const std::scoped_lock lock(lock_);
    state.has_unnamed_samples = false;
  }
  vmprof_name_samples(profiler_);
}

Thread& World::own_thread() {
  if (current_thread != nullptr) return *current_thread;
  note_new_thread();
  prepare_thread_to_throw();
  std::unique_lock lock(lock_);
  if (spare_threads_.empty()) {
    spare_threads_.reserve(2 * threads_.size() + 1);  // so that giving one back cannot fail
    auto scratch = std::make_unique<Scratch>();
    spare_threads_.push_back(&threads_.emplace_back());
    threads_.back().scratch = std::move(scratch);
  }
  Thread& thread = *spare_threads_.back();
  spare_threads_.pop_back();
  thread.stack = stack_of_this_thread();
  lock.unlock();

  identify(thread);
  thread.last_stack_pointer = address_of(__builtin_frame_address(0));
  thread.allocating = &allocating_state;
  thread.pulses.check_signal_mask(true);
  thread.mutator = vmprof_attach(profiler_, nullptr, &thread);
  if (thread.mutator == nullptr) {
    end_thread(thread);
    throw std::bad_alloc();
  }
  pthread_setspecific(thread_end_key_, &thread);
  return *(current_thread = &thread);
}

void World::end_thread(Thread& thread) {
  current_thread = nullptr;
  allocating_state = nullptr;
  vmprof_detach(profiler_, thread.mutator);
  thread.mutator = nullptr;
  thread.skipped_ns = 0;
  const std::scoped_lock lock(lock_);
  // A later thread may be given the same stack, and must not be taken for this one.
  thread.stack = {};
  thread.has_used_other_stack = false;
  spare_threads_.push_back(&thread);
}

void wait_for_walks(const State& state) {
  while (state.walks > 0) std::this_thread::yield();
}

}  // namespace vmprof::luajit
