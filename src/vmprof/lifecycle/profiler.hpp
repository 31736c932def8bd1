// Starts and stops sessions, and keeps the mutators that outlive them.
//
// Locks, outermost first: `control_` (start and stop, held while the thread is joined), `mutex_`
// (the session and the mutators, held by the sampler thread during a step), a VM's own locks, the
// recorder's, and then the leaves: label sets, messages and host.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "vmprof/causal/causal_channel.hpp"
#include "vmprof/lifecycle/inbox.hpp"
#include "vmprof/lifecycle/process_events.hpp"
#include "vmprof/lifecycle/session.hpp"
#include "vmprof/memory/memory_channels.hpp"
#include "vmprof/probes/probe_channel.hpp"
#include "vmprof/timeline/frame_marks.hpp"
#include "vmprof/timeline/timeline_channel.hpp"

namespace vmprof {

// Thread-safe. Failures are exceptions.
class Profiler : private ProcessObserver {
 public:
  explicit Profiler(const vmprof_vm& vm, const Clock& clock = system_clock());
  virtual ~Profiler();

  Host& host() { return host_; }
  LabelSets& label_sets() { return label_sets_; }
  Recorder& recorder() { return recorder_; }
  Messages& messages() { return messages_; }
  MemoryChannels& memory() { return memory_; }
  FrameMarks& frames() { return frames_; }
  CausalChannel& causal() { return causal_; }

  // Changes the options of the next start, wholly or not at all. Returns whether they ask for one.
  bool configure(const std::function<void(Options&)>& change);
  void stop_on_termination() { stops_on_termination_ = true; }

  // These return false where there is nothing to do.
  bool start();
  bool set_paused(bool paused);
  bool stop();
  [[nodiscard]] bool is_started() const { return inbox_.is_started; }
  [[nodiscard]] std::uint32_t channels() const { return is_started() ? channels_.load() : 0; }

  // Names what is pending, and returns the options of the profile that the recorder holds.
  Options bring_up_to_date();

  Mutator& attach(const char* name, void* context);
  Mutator& attach(const ThreadHandle& thread, const char* name, void* context);
  void detach(Mutator& mutator);

 private:
  void begin_session(const Options& options);
  bool end_session();
  void announce_channels();
  void end_thread();
  std::optional<std::int64_t> step() noexcept;
  std::optional<std::int64_t> step_session();
  void restart_in_child();

  void before_fork() override;
  void after_fork(bool in_child) override;
  void at_exit() override;

  const vmprof_vm vm_;
  const Clock& clock_;
  Host host_;
  LabelSets label_sets_;
  Recorder recorder_{vm_, host_, label_sets_};
  MemoryChannels memory_{recorder_};
  TimelineChannel timeline_{recorder_};
  FrameMarks frames_{clock_, recorder_};
  ProbeChannel probes_{recorder_};
  CausalChannel causal_{vm_, clock_, recorder_};
  const std::vector<Collector*> collectors_{&memory_, &timeline_, &frames_, &probes_, &causal_};
  Messages messages_{host_, recorder_};
  Inbox inbox_;
  std::atomic<bool> stops_on_termination_{false};
  std::atomic<std::uint32_t> channels_{0};

  std::mutex control_;
  std::unique_ptr<SamplerThread> thread_;

  std::mutex mutex_;
  Options next_options_;
  Options last_options_;
  std::unique_ptr<Session> session_;
  std::vector<std::unique_ptr<Mutator>> mutators_;
  int unnamed_threads_ = 0;
  bool has_lost_mutators_ = false;  // the last one has detached
  pid_t forking_thread_ = 0;
  std::int64_t next_signal_check_ns_ = 0;
};

}  // namespace vmprof
