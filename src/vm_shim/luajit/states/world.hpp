// Every attached VM, and every thread that has run one.
//
// Locks, outermost first: the profiler's, which it holds around the sampler's callbacks and those
// for a fork; the world's; the profiler's lock for naming.
#pragma once

#include <deque>
#include <mutex>

#include "vm_shim/luajit/states/records.hpp"
#include "vmprof/system/brief_mutex.hpp"

namespace vmprof::luajit {

class World {
 public:
  // The labels that need no abort to make. Safe in a signal handler.
  struct FixedLabels {
    vmprof_labels interpreted = 0;
    vmprof_labels compiled = 0;
    vmprof_labels compiling = 0;
    vmprof_labels jit_is_off = 0;
    vmprof_labels never_compiled = 0;
    vmprof_labels blacklisted = 0;
  };

  // Throws if memory runs out.
  static World& get_or_create(vmprof_vm (*callbacks)());
  // Only after that.
  static World& get() { return *instance; }

  [[nodiscard]] vmprof_profiler* profiler() const { return profiler_; }
  [[nodiscard]] const FixedLabels& labels() const { return labels_; }
  // The sampler holds it while it reads a thread from afar.
  BriefMutex& lock() { return lock_; }

  // Null unless it is the Global of an attached VM. Safe in a signal handler.
  [[nodiscard]] State* find(Address global) const {
    State* state = global == 0 ? nullptr : bucket_of(global).load();
    while (state != nullptr && state->key != global) state = state->next_in_bucket;
    return state;
  }

  // False if the system refuses the executable memory that a state's wrapper needs.
  bool reserve_state();
  // Wraps its allocator. Samples find it from then on.
  State& add(Global& global);
  // Has its last samples named, and its functions forgotten.
  void remove(State& state);

  // Under the lock, so none of them closes meanwhile.
  template <typename Visit>
  void for_each_attached(Visit visit) {
    const std::scoped_lock lock(lock_);
    for (std::vector<State>& batch : state_batches_) {
      for (State& state : batch) {
        if (state.key != 0) visit(state);
      }
    }
  }

  // The calling thread's, which becomes a mutator if it is none yet.
  Thread& own_thread();

  // Whether a VM is running on the stack of a thread that is no mutator. Each call looks at a few.
  bool finds_unknown_thread();

  // Before the VM frees anything that a sample of it may need.
  void name_samples_of(State& state);

 private:
  using Bucket = std::atomic<State*>;

  World() = default;
  static inline constinit std::atomic<World*> instance{nullptr};

  Bucket& bucket_of(Address global) const {
    return buckets_[(global * 0x9E3779B97F4A7C15U >> 32) % buckets_.size()];
  }
  bool has_unused_state();
  void end_thread(Thread& thread);
  void after_fork(bool is_child);

  vmprof_profiler* profiler_ = nullptr;
  FixedLabels labels_;
  pthread_key_t thread_end_key_{};

  BriefMutex lock_;
  // A record stays in its bucket for good, so a reader needs no lock.
  mutable std::array<Bucket, 512> buckets_{};
  std::deque<std::vector<State>> state_batches_;
  std::span<State> unused_states_;
  std::size_t next_to_look_at_ = 0;
  std::deque<Thread> threads_;
  std::vector<Thread*> spare_threads_;
};

void wait_for_walks(const State& state);

// The right to change a state's maps. The lock keeps a fork from catching them half changed.
class Edit {
 public:
  explicit Edit(State& state) : state_(state) {
    state.is_being_edited = true;
    wait_for_walks(state);
  }
  ~Edit() { state_.is_being_edited = false; }
  Edit(const Edit&) = delete;
  Edit& operator=(const Edit&) = delete;

 private:
  std::scoped_lock<BriefMutex> lock_{World::get().lock()};
  State& state_;
};

}  // namespace vmprof::luajit
