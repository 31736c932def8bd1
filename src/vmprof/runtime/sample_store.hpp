// Keeps samples from capture until they are named, and the profile that they go into.
//
// One lock covers reading the rings, naming, marking and the profile. So a cell is never named
// while it is being marked, and every cell that a sample holds is in a ring or in `pending_`.
// Source lines and native frames come from other threads. Only source_line() waits for one under
// the lock, and briefly.
#pragma once

#include <pthread.h>

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "vmprof/runtime/mutator.hpp"
#include "vmprof/runtime/slow_alarm.hpp"
#include "vmprof/runtime/unwinding_queue.hpp"
#include "vmprof/system/brief_mutex.hpp"

namespace vmprof {

// Thread-safe.
class SampleStore {
 public:
  // Frames that may wait to be named. Past it, a sample keeps its time and loses its stack.
  static constexpr std::size_t max_pending_frames = 1 << 18;
  // Likewise, words of C stacks. Past it, a sample loses only the callers of its native leaf.
  static constexpr std::size_t max_pending_words = 1 << 22;

  SampleStore(const vmprof_vm& vm, std::shared_ptr<Host> host, LabelSets& label_sets);

  // Replaces the profile with an empty one. No request may be open.
  void begin(const RecordingRules& rules);
  // These throw if there has been no profile.
  void with_profile(const std::function<void(Profile&)>& use);
  void with_aggregator(const std::function<void(Aggregator&)>& use);
  std::shared_ptr<const Profile> snapshot();

  void note(const std::string& text);
  // Until the next begin().
  void add_observer(SampleObserver& observer);

  // Swaps the profile for an empty one, and returns the old. Under the lock, `carry_over` copies
  // what must live on. It changes nothing itself but returns steps that cannot fail, so that
  // running out of memory leaves no id pointing into the wrong profile.
  using Commit = std::function<void()>;
  using CarryOver = std::function<std::vector<Commit>(Translator&, Aggregator& next)>;
  std::shared_ptr<Aggregator> rotate(const CarryOver& carry_over);

  void add(Mutator& mutator);
  // Closes its handshake and takes its last samples. Returns the CPU time that its lanes were over
  // or short, if that is no unanswered request's.
  std::int64_t close(Mutator& mutator);
  // Also ends the collections that it has left open.
  void remove(Mutator& mutator);

  // For the sampler: empties the rings, and names if the VM allows that on any thread. Returns
  // whether source lines or native frames are still to come.
  bool collect();
  // Adds to the mutator's last sample, once for each round in `weight`. False if there is none, or
  // that one was lost.
  bool repeat(Mutator& mutator, const Weight& weight, std::int64_t end_ns);
  // Counts time that no sample could take.
  void lose(Mutator& mutator, const std::string& reason, const Weight& weight);

  // Takes a sample that did not come through the ring. `use` runs under the lock once it is named.
  using Use = std::function<void(Aggregator&, NamedStack)>;
  void submit(Mutator& mutator, RawSample sample, Use use);

  // The time up to which samples of time are in the profile, or have been waited for long enough.
  std::int64_t named_until_ns(std::int64_t now_ns);
  // Visits, under the lock, each mutator and the stack of its last sample of time, which may be
  // empty.
  void visit_last_stacks(const std::function<void(const Profile&, Mutator&, NamedStack&)>& visit);
  // Only under the lock. The thread need not be a mutator.
  [[nodiscard]] ThreadName thread_name(pid_t tid) const;

  void name_samples();
  // Waits, without the lock, for the native frames and source lines of what has been named. At the
  // end of a profile, samples whose native frames have stalled go in without them.
  void settle(bool is_end = false);
  // For exit, whose caller may have interrupted the lock's holder.
  void name_samples_unless_locked();
  bool has_unnamed();
  void give_up_unnamed();

  // The life of cells: these are in sample_store_cells.cpp.
  void mark(vmprof_visit_fn visit, void* context);
  // A VM that says which mutator collects need not mark. The two calls must agree on that.
  void begin_collection(Mutator* collector);
  void end_collection(Mutator* collector);
  // Whether the caller is inside a naming callback, and so holds the lock. That is a mistake.
  bool is_called_by_naming();
  void forget(vmprof_cell cell);
  void name_and_forget(vmprof_cell cell);

  // Samples that wait for their frames: these are in sample_store_tickets.cpp.
  void redeem(Mutator& mutator, std::uint32_t ticket, std::span<const vmprof_frame> frames,
              vmprof_cell task);

  // `use` runs under the lock, with the aggregator if there is one.
  void with_captures(const std::function<void(Captures&, Aggregator*)>& use);
  [[nodiscard]] bool has_captures() const { return captures_.is_any_open(); }

  void note_unseen_free();
  void hide_code(std::uintptr_t first, std::uintptr_t last);
  // Only from a naming callback, whose caller holds the lock.
  const char* source_line(const char* file, std::int32_t line);

  MutatorNews& news() { return *news_; }
  SlowAlarm& slow_alarm() { return slow_alarm_; }
  Worker& source_worker() { return sources_.worker(); }
  std::mutex& fork_lock() { return mutex_.without_spinning(); }
  // For a forked child, where freeing the parent's profile would copy all of its pages.
  void abandon_profile() noexcept;

 private:
  // Counts the time that a host's thread spends in its scope, waits included.
  class Stall {
   public:
    explicit Stall(MutatorNews& news) : news_(news) {}
    ~Stall();

   private:
    MutatorNews& news_;
    std::int64_t began_ns_ = monotonic_ns();
  };

  struct Track : NamingHistory {
    BuiltinFrameCache beneath_builtin{};
    std::size_t last_pending = 0;       // where its last sample of time is, if that still waits
    bool is_last_lost = false;          // its last sample of time found no room to wait
    std::vector<RawSample> ticketed{};  // without frames as yet
  };
  struct Pending {
    RawSample sample;
    std::shared_ptr<Track> track;
    Use use{};  // none for a sample of time
  };

  void drain(Mutator& mutator, const std::shared_ptr<Track>& track) noexcept;
  bool extend_last(const std::shared_ptr<Track>& track, const Weight& weight, std::int64_t end_ns);
  void hold(Pending pending);
  void hold_ticketed(Track& track, RawSample sample);
  void limit_words(RawSample& sample);
  Weight drop_ticketed(Track& track) noexcept;
  void drain_all() noexcept;
  void name(Pending& pending);
  void name_or_lose(Pending& pending) noexcept;
  void clear_pending() noexcept;
  void name_pending() noexcept;
  void name_pending_of(Mutator& mutator);
  void name_or_remind();
  void forget_locked(vmprof_cell cell);
  void lose_to_memory(const Weight& weight) noexcept;
  void count_lost_to_memory();
  Job exchange_with_readers(bool is_awaited);

  const vmprof_vm& vm_;
  LabelSets& label_sets_;
  SourceReader sources_;
  const std::shared_ptr<MutatorNews> news_ = std::make_shared<MutatorNews>();
  SlowAlarm slow_alarm_;

  std::atomic<pthread_t> naming_thread_{0};
  BriefMutex mutex_;
  Captures captures_;
  std::shared_ptr<Aggregator> aggregator_;
  RecordingRules rules_;
  HiddenCode hidden_;
  std::optional<BoundedStack> scratch_;
  std::unordered_map<Mutator*, std::shared_ptr<Track>> tracks_;
  std::unordered_set<Mutator*> with_cached_frames_;
  std::vector<Pending> pending_;
  std::size_t pending_frames_ = 0;
  std::size_t pending_words_ = 0;
  std::size_t ticketed_words_ = 0;
  std::int64_t named_at_ns_ = 0;
  std::size_t pending_marked_ = 0;  // so many, from the first, are safe in this collection
  UnwindingQueue unwinding_{news_->mistakes};
  Weight lost_to_memory_;  // until there is room to count it
  int collections_ = 0;    // under way
  bool has_ever_marked_ = false;
  bool owes_marking_ = false;  // since the last collection began
};

}  // namespace vmprof
