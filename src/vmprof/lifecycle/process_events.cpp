#include "vmprof/lifecycle/process_events.hpp"

#include <pthread.h>

#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <vector>

namespace vmprof {
namespace {

struct Observers {
  std::mutex mutex;
  std::vector<ProcessObserver*> list;
};

Observers& observers();

void before_fork() {
  observers().mutex.lock();
  for (ProcessObserver* observer : observers().list) observer->before_fork();
}

template <bool in_child>
void after_fork() {
  const int saved_errno = errno;
  for (ProcessObserver* observer : observers().list) observer->after_fork(in_child);
  observers().mutex.unlock();
  errno = saved_errno;
}

void at_exit() {
  const std::scoped_lock lock(observers().mutex);
  for (ProcessObserver* observer : observers().list) observer->at_exit();
}

// Never destroyed, since other threads run on while the process exits.
Observers& observers() {
  static Observers* const all = [] {
    auto* created = new Observers;
    pthread_atfork(before_fork, after_fork<false>, after_fork<true>);
    std::atexit(at_exit);
    return created;
  }();
  return *all;
}

}  // namespace

void observe_process(ProcessObserver& observer) {
  const std::scoped_lock lock(observers().mutex);
  observers().list.push_back(&observer);
}

void stop_observing_process(ProcessObserver& observer) {
  const std::scoped_lock lock(observers().mutex);
  std::erase(observers().list, &observer);
}

}  // namespace vmprof
