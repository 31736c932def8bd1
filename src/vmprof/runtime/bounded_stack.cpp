#include "vmprof/runtime/bounded_stack.hpp"

#include <algorithm>

namespace vmprof {

BoundedStack::BoundedStack(std::uint32_t depth)
    : depth_(depth),
      frames_(std::make_unique_for_overwrite<vmprof_frame[]>(depth + max_extra_frames)) {
  label_sets_.reserve(max_label_sets);
  clear();
}

void BoundedStack::clear() {
  size_ = omitted_ = 0;
  next_ = middle_ = depth_ / 2;
  label_sets_.clear();
}

void BoundedStack::push(std::span<const vmprof_frame> frames) {
  // Most batches are plain frames that fit, and go in as one copy.
  const auto is_marker = [](const vmprof_frame& frame) {
    return frame.kind == VMPROF_FRAME_OMITTED || frame.kind == VMPROF_FRAME_LABELS;
  };
  if (frames.size() <= depth_ - size_ && std::ranges::none_of(frames, is_marker)) {
    std::ranges::copy(frames, frames_.get() + size_);
    size_ += static_cast<std::uint32_t>(frames.size());
    return;
  }
  for (const vmprof_frame& frame : frames) {
    if (frame.kind == VMPROF_FRAME_OMITTED) {
      omitted_ += frame.offset;
      if (size_ < middle_) next_ = middle_ = size_;
    } else if (frame.kind == VMPROF_FRAME_LABELS) {
      if (label_sets_.size() < max_label_sets) label_sets_.push_back(frame);
    } else if (size_ < depth_) {
      frames_[size_++] = frame;
    } else {
      frames_[next_] = frame;
      next_ = next_ + 1 == depth_ ? middle_ : next_ + 1;
      ++omitted_;
    }
  }
}

std::span<const vmprof_frame> BoundedStack::finish() {
  vmprof_frame* end = frames_.get() + size_;
  if (omitted_ > 0) {
    vmprof_frame* middle = frames_.get() + middle_;
    if (size_ == depth_) std::rotate(middle, frames_.get() + next_, end);
    std::copy_backward(middle, end, end + 1);
    *middle = {nullptr, omitted_, VMPROF_FRAME_OMITTED, 0};
    ++end;
  }
  end = std::copy(label_sets_.begin(), label_sets_.end(), end);
  return {frames_.get(), end};
}

}  // namespace vmprof
