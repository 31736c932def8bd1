// Every attached state, and which thread runs it.
//
// Locks, outermost first: the profiler's (held around the sampler's callbacks), the world's, and
// the states'. Naming takes neither, and is the only blocking vmprof function called under them.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "vm_shim/lua/states/records.hpp"

namespace vmprof::lua {

// What sampling must do as threads come and go.
struct ThreadEvents {
  void (*on_begin)(Thread& thread);
  void (*on_orphaned)(State& state);  // under the state's lock
};

class World {
 public:
  // Throws if memory runs out.
  static World& create(const vmprof_vm& vm, const ThreadEvents& events);
  // Only after create().
  static World& get() { return *instance; }

  [[nodiscard]] vmprof_profiler* profiler() const { return profiler_; }
  std::mutex& lock() { return lock_; }
  // Under the lock.
  [[nodiscard]] const std::vector<State*>& states() const { return states_; }

  State* find(const Global* global);
  // The state is not sampled until it is adopted.
  State& add(Global* global, const std::function<void(State&)>& prepare);
  void remove(State& state);
  // Makes the calling thread the state's owner, and a mutator if it is none yet.
  void adopt(State& state);

  // For naming, which may not take the world's lock.
  std::vector<Address> registries();

 private:
  World() = default;
  static inline World* instance = nullptr;

  Thread& begin_thread();
  void end_thread(Thread& thread);
  static void disown(State& state);
  void lock_for_fork();
  void unlock_after_fork(bool in_child);

  vmprof_profiler* profiler_ = nullptr;
  ThreadEvents events_{};
  pthread_key_t thread_end_key_{};

  std::mutex lock_;
  std::deque<State> state_records_;
  std::vector<State*> states_;
  std::vector<State*> spare_states_;
  std::deque<Thread> thread_records_;
  std::vector<Thread*> spare_threads_;

  std::mutex registries_lock_;
  std::vector<Address> registries_;
};

}  // namespace vmprof::lua
