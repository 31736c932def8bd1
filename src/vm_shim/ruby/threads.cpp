#include "vm_shim/ruby/threads.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "vm_shim/ruby/capture.hpp"
#include "vm_shim/ruby/profiler.hpp"

namespace vmprof::ruby {
namespace {

// Threads are mostly named as they begin.
constexpr std::int64_t first_name_check_ns = 5'000'000;
constexpr std::int64_t name_check_interval_ns = 500'000'000;

std::string kernel_name_of(pid_t tid) {
  const std::string path = "/proc/self/task/" + std::to_string(tid) + "/comm";
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return {};
  std::array<char, 32> line{};
  const ssize_t size = read(fd, line.data(), line.size());
  close(fd);
  return size > 0 ? std::string(line.data(), static_cast<std::size_t>(size) - 1) : std::string();
}

}  // namespace

Threads& threads() {
  static auto* const instance = new Threads;  // Ruby's hooks may run while the process exits
  return *instance;
}

Thread* Threads::find(VALUE object) const {
  const auto found = all_.find(object);
  return found == all_.end() ? nullptr : found->second.get();
}

void Threads::attach(VALUE object, pid_t tid, std::string name) {
  // Ruby reuses the native threads of those that have ended.
  detach_ended();
  if (all_.contains(object)) return;
  auto thread = std::make_unique<Thread>();
  thread->object = object;
  thread->tid = tid;
  thread->kernel_name = kernel_name_of(tid);
  thread->next_name_check_ns = now_ns() + first_name_check_ns;
  if (name.empty()) {
    name = object == rb_thread_main() ? "main" : "thread #" + std::to_string(++unnamed_count_);
  }
  Thread& listed = *thread;
  std::unique_lock gate(gate_);
  all_.emplace(object, std::move(thread));
  gate.unlock();
  vmprof_mutator* mutator = vmprof_attach_thread(profiler(), tid, name.c_str(), &listed);
  gate.lock();
  listed.mutator = mutator;
  if (mutator == nullptr) all_.erase(object);
}

void Threads::detach(VALUE object) {
  Thread* thread = find(object);
  if (thread == nullptr) return;
  answer(*thread);
  last_current_ = nullptr;
  std::unique_lock gate(gate_);
  const Map::node_type unlisted = all_.extract(object);
  vmprof_mutator* mutator = std::exchange(thread->mutator, nullptr);
  gate.unlock();
  vmprof_detach(profiler(), mutator);
}

void Threads::detach_ended() {
  for (auto next = all_.begin(); next != all_.end();) {
    const VALUE object = (next++)->first;
    if (vmprof_rb_thread_state(object) == VMPROF_ENDED) detach(object);
  }
}

void Threads::keep_only(pid_t tid_in_parent) {
  last_current_ = nullptr;
  std::erase_if(all_, [&](const auto& entry) { return entry.second->tid != tid_in_parent; });
  for (const auto& [object, thread] : all_) thread->tid = gettid();
}

void follow_name(Thread& thread) {
  const std::int64_t time_ns = now_ns();
  if (time_ns < thread.next_name_check_ns) return;
  thread.next_name_check_ns = time_ns + name_check_interval_ns;
  std::string name = kernel_name_of(thread.tid);
  if (name.empty() || name == thread.kernel_name) return;
  vmprof_set_labels(thread.mutator, vmprof_labels_with(profiler(), 0, "thread", name.c_str()));
  thread.kernel_name = std::move(name);
}

}  // namespace vmprof::ruby
