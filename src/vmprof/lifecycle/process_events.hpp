// Carries every profiler through the process's forks and its exit.
#pragma once

namespace vmprof {

class ProcessObserver {
 public:
  // No lock may be held by a thread that the child lacks, so all are taken around a fork.
  virtual void before_fork() = 0;
  virtual void after_fork(bool in_child) = 0;
  virtual void at_exit() = 0;

 protected:
  ~ProcessObserver() = default;
};

void observe_process(ProcessObserver& observer);
void stop_observing_process(ProcessObserver& observer);

}  // namespace vmprof
