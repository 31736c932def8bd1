// Collects a callstack of any depth in fixed memory, keeping both of its ends.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "vmprof/vmprof.h"

namespace vmprof {

class BoundedStack {
 public:
  static constexpr std::uint32_t max_label_sets = 16;
  // What finish() may return beyond `depth`: the omission marker and the label sets.
  static constexpr std::uint32_t max_extra_frames = 1 + max_label_sets;

  explicit BoundedStack(std::uint32_t depth);

  [[nodiscard]] std::uint32_t depth() const { return depth_; }
  [[nodiscard]] bool has_inner_room() const { return size_ < middle_; }
  void clear();
  // Innermost first. None of these allocate.
  void push(std::span<const vmprof_frame> frames);
  // The stack, followed by its label sets. Call clear() before pushing again.
  std::span<const vmprof_frame> finish();

 private:
  std::uint32_t depth_;
  // The inner half in order; then the outer half as a circle, whose oldest frame is at `next_`.
  // It is left uninitialized, so that a thread pays only for the pages that its stacks fill.
  std::unique_ptr<vmprof_frame[]> frames_;
  std::vector<vmprof_frame> label_sets_;
  std::uint32_t size_ = 0;
  std::uint32_t middle_ = 0;  // where the outer half starts
  std::uint32_t next_ = 0;
  std::uint32_t omitted_ = 0;
};

// As the VM's `walk` sees it.
inline vmprof_stack* handle_of(BoundedStack& stack) {
  return reinterpret_cast<vmprof_stack*>(&stack);
}

inline BoundedStack& stack_of(vmprof_stack* handle) {
  return *reinterpret_cast<BoundedStack*>(handle);
}

}  // namespace vmprof
