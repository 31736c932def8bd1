// Looking at a running thread disturbs it. A read of its context takes that cache line away, and
// the thread stalls at its next call, return or jump: a pc that was read next would mostly be at
// one of those. So the first look only tells which frames to copy. Once the thread has recovered,
// they and the context are all fetched at one moment.
#include "vm_shim/ruby/vm/spot.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "vm_shim/common/address.hpp"
#include "vm_shim/ruby/vm/methods.h"
#include "vmprof/system/clocks.hpp"

namespace {

using vmprof::shim::peek;

constexpr std::int64_t recovery_ns = 1000;
constexpr std::size_t copied_frames = 10;

// A context's frames by depth, from the outermost at 1. It may be torn, if the fiber is ending.
class FrameStack {
 public:
  FrameStack(const vmprof_rb_context_head& context, std::size_t frame_size)
      : frame_size_(frame_size),
        begin_(reinterpret_cast<std::uintptr_t>(peek(context.stack))),
        end_(begin_ + peek(context.stack_words) * sizeof(void*)) {}

  // 0 for an address outside the stack.
  [[nodiscard]] std::size_t depth_of(const void* frame) const {
    const auto address = reinterpret_cast<std::uintptr_t>(frame);
    return begin_ != 0 && address >= begin_ && address < end_ ? (end_ - address) / frame_size_ : 0;
  }
  [[nodiscard]] std::size_t capacity() const { return (end_ - begin_) / frame_size_; }
  [[nodiscard]] const vmprof_rb_frame_head* at(std::size_t depth) const {
    return reinterpret_cast<const vmprof_rb_frame_head*>(end_ - depth * frame_size_);
  }
  // Null unless the frame is a C method's. It reads only within the stack.
  [[nodiscard]] const void* c_method_at(std::size_t depth) const {
    const void* const* environment = peek(at(depth)->environment);
    const auto address = reinterpret_cast<std::uintptr_t>(environment);
    if (address < begin_ + 2 * sizeof(void*) || address >= end_) return nullptr;
    const void* method = peek(environment[-2]);
    const auto flags = reinterpret_cast<std::uintptr_t>(peek(environment[0]));
    return (flags & VMPROF_RB_KIND_MASK) == VMPROF_RB_C_METHOD_KIND ? method : nullptr;
  }

 private:
  std::size_t frame_size_;
  std::uintptr_t begin_;
  std::uintptr_t end_;
};

}  // namespace

// The frames may be half written or gone by now, so nothing in them is followed off the stack.
vmprof_rb_spot vmprof_rb_take_spot(void* context, size_t frame_size) {
  auto& head = *static_cast<vmprof_rb_context_head*>(context);
  const FrameStack stack(head, frame_size);
  const std::size_t guess = stack.depth_of(peek(head.top));
  if (guess == 0) return {};
  const std::size_t first = std::max(guess, copied_frames / 2 + 1) - copied_frames / 2;
  const std::size_t count = std::min(copied_frames, stack.capacity() + 1 - first);
  std::array<vmprof_rb_frame_head, copied_frames + 1> copies{};  // from the one beneath `first`
  const std::int64_t deadline_ns = vmprof::monotonic_ns() + recovery_ns;
  while (vmprof::monotonic_ns() < deadline_ns) {
  }

  for (std::size_t i = 0; i < count; ++i) {
    copies[i + 1].pc = peek(stack.at(first + i)->pc);
    copies[i + 1].code = peek(stack.at(first + i)->code);
  }
  __builtin_prefetch(&head.interrupts, 1);
  __builtin_prefetch(&head.top, 1);
  const void* top = peek(head.top);
  __atomic_fetch_or(&head.interrupts, VMPROF_RB_JOB_INTERRUPT, __ATOMIC_RELAXED);

  const std::size_t index = stack.depth_of(top) - first;
  if (index >= count) return {};
  const vmprof_rb_frame_head& frame = copies[index + 1];
  const vmprof_rb_frame_head& caller = copies[index];
  const void* method =
      frame.code == nullptr && index > 0 ? stack.c_method_at(first + index) : nullptr;
  // Once the caller has moved on, the method may be a later call's.
  if (method != nullptr && peek(stack.at(first + index - 1)->pc) != caller.pc) method = nullptr;
  return {top, frame.code, frame.pc, caller.code, caller.pc, method};
}

vmprof_rb_spot vmprof_rb_own_spot(const void* context, size_t frame_size) {
  const auto& head = *static_cast<const vmprof_rb_context_head*>(context);
  const FrameStack stack(head, frame_size);
  const std::size_t depth = stack.depth_of(head.top);
  if (depth < 2) return {};
  const vmprof_rb_frame_head* top = stack.at(depth);
  const vmprof_rb_frame_head* caller = stack.at(depth - 1);
  return {top, top->code, top->pc, caller->code, caller->pc, stack.c_method_at(depth)};
}

// Every return is a safepoint, but for that of a C method to a JIT's code. Any other frame is gone
// only if it was within nanoseconds of its end, or was the placeholder that Ruby pushes while it
// compiles.
vmprof_rb_spot vmprof_rb_check_spot(const void* context, size_t frame_size, vmprof_rb_spot spot) {
  const auto& head = *static_cast<const vmprof_rb_context_head*>(context);
  const FrameStack stack(head, frame_size);
  const std::size_t depth = stack.depth_of(spot.frame);
  const std::size_t top_depth = stack.depth_of(head.top);
  const void* const method = std::exchange(spot.c_method, nullptr);
  if (depth == 1) return spot;
  if (depth == 0 || depth > top_depth + 1) return {};
  const vmprof_rb_frame_head* caller = stack.at(depth - 1);
  if (caller->code != spot.caller_code) return {};
  const bool is_there =
      depth <= top_depth && stack.at(depth)->code == spot.code && caller->pc == spot.caller_pc;
  return is_there ? spot : vmprof_rb_spot{caller, spot.caller_code, spot.caller_pc, {}, {}, method};
}
