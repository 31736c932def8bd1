#include "vmprof/runtime/mutator.hpp"

#include <sched.h>

#include <utility>

#include "vmprof/profile/error.hpp"

namespace vmprof {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

void add(std::atomic<std::int64_t>& total, std::int64_t amount) {
  total.store(total.load(relaxed) + amount, relaxed);
}

}  // namespace

Mutator::Mutator(const Clock& clock, ThreadHandle thread, std::string name, void* context)
    : vmprof_mutator{}, clock_(clock), thread_(thread), name_(std::move(name)), context_(context) {}

void Mutator::prepare(std::uint32_t depth) {
  if (std::atomic_ref(handshake).load() != 0) throw Error("a sample was begun and never ended");
  if (!buffers_ || buffers_->stack.depth() != depth) buffers_ = std::make_unique<Buffers>(depth);
}

Weight Mutator::close() {
  // The wait is bounded, because the holder may be the caller's own interrupted code.
  const std::int64_t deadline = system_clock().now_ns() + ns_per_second;
  const std::atomic_ref word(handshake);
  for (;;) {
    std::uint32_t unclaimed = word.load() & ~claimed;
    if (word.compare_exchange_strong(unclaimed, 0)) break;
    if (system_clock().now_ns() > deadline) return {};
    sched_yield();
  }
  Weight left = owed();
  taken_ += left;
  for (Weight& lane : lanes_) left += std::exchange(lane, {});
  return left;
}

void Mutator::reset_after_fork() {
  handshake = 0;
  thread_ = ThreadHandle::current();
  buffers_.reset();
  close();
}

void Mutator::request(const Weight& weight) {
  add(account_.cpu_ns, weight.cpu_ns);
  add(account_.rounds, weight.rounds);
  for (std::size_t i = 0; i < thread_state_count; ++i) add(account_.wall_ns[i], weight.wall_ns[i]);
  std::atomic_ref(handshake).fetch_or(requested, std::memory_order_release);
}

bool Mutator::is_answered() const {
  return (__atomic_load_n(&handshake, __ATOMIC_ACQUIRE) & (requested | claimed)) == 0;
}

std::uint32_t Mutator::claim(std::uint32_t wanted, std::uint32_t lane) {
  const std::atomic_ref word(handshake);
  std::uint32_t seen = word.load(relaxed);
  do {
    if ((seen & wanted) == 0 || (seen & claimed) != 0) return 0;
  } while (!word.compare_exchange_weak(seen, seen | claimed, std::memory_order_acquire));
  lane_ = lane;
  claimed_at_ns_ = clock_.now_ns();
  buffers_->stack.clear();
  return buffers_->stack.depth();
}

void Mutator::release(std::uint32_t clear, std::uint32_t set) {
  add_cost(clock_.now_ns() - claimed_at_ns_);
  const std::atomic_ref word(handshake);
  std::uint32_t seen = word.load(relaxed);
  while (!word.compare_exchange_weak(seen, (seen & ~(clear | claimed)) | set,
                                     std::memory_order_release)) {
  }
}

Weight Mutator::owed() const {
  Weight weight{.cpu_ns = account_.cpu_ns.load(relaxed) - taken_.cpu_ns,
                .rounds = account_.rounds.load(relaxed) - taken_.rounds};
  for (std::size_t i = 0; i < thread_state_count; ++i) {
    weight.wall_ns[i] = account_.wall_ns[i].load(relaxed) - taken_.wall_ns[i];
  }
  return weight;
}

void Mutator::commit(vmprof_cell task) {
  const bool deferred = lane_ != no_lane;
  const SampleHeader header{.weight = deferred ? lanes_[lane_] : owed(),
                            .time_ns = claimed_at_ns_,
                            .task = task,
                            .labels = labels_.load(relaxed)};
  if (!buffers_->ring.push(header, buffers_->stack.finish())) {
    overflows_.fetch_add(1, relaxed);  // the time stays in the account for the next sample
  } else if (deferred) {
    lanes_[lane_] = {};
  } else {
    taken_ += header.weight;
  }
  release(deferred ? lane_bit(lane_) : requested, 0);
}

void Mutator::defer(std::uint32_t lane) {
  const Weight weight = owed();
  lanes_[lane] += weight;
  taken_ += weight;
  release(requested, lane_bit(lane));
}

}  // namespace vmprof
