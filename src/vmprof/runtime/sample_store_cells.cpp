// How samples keep up with cells that the VM moves or frees. Either it marks those that samples
// hold, or the samples are named first. Both ways, names that are cached by address are forgotten.
#include <algorithm>
#include <span>
#include <thread>

#include "vmprof/runtime/sample_store.hpp"

namespace vmprof {

void SampleStore::mark(vmprof_visit_fn visit, void* context) {
  const Stall stall(*news_);
  const std::scoped_lock lock(mutex_);
  has_ever_marked_ = true;
  forget_locked(nullptr);
  if (!aggregator_) return;
  const auto update = [&](vmprof_cell& cell) {
    if (cell != nullptr) cell = visit(context, cell);
  };
  const auto update_frame = [&](vmprof_frame& frame) {
    if (frame.kind <= VMPROF_FRAME_CHAIN) update(frame.cell);
  };
  drain_all();
  for (Mutator* mutator : with_cached_frames_) {
    const std::shared_ptr<Track>& track = tracks_.find(mutator)->second;
    // Read first: a frame that ends after this may have left a sample that needs its entry.
    const BuiltinTokens::Live live = mutator->builtin_tokens().live();
    drain(*mutator, track);
    track->beneath_builtin.keep_only(live, mutator->builtin_tokens().live());
    track->beneath_builtin.for_each_frame(update_frame);
  }
  for (Pending& pending : pending_) {
    update(pending.sample.header.task);
    update(pending.sample.class_cell);
    std::ranges::for_each(pending.sample.frames, update_frame);
  }
  pending_marked_ = pending_.size();
}

// While other threads collect their own heaps, only this mutator's cells are sure to be in place.
void SampleStore::name_pending_of(Mutator& mutator) {
  const auto own = tracks_.find(&mutator);
  if (own == tracks_.end()) return;
  forget_locked(nullptr);  // what they have freed may be in its heap by now
  const auto is_own = [&](const Pending& pending) { return pending.track == own->second; };
  for (Pending& pending : pending_) {
    if (!is_own(pending)) continue;
    pending_frames_ -= pending.sample.frames.size() + 1;
    pending_words_ -= pending.sample.native_words.size();
    name_or_lose(pending);
  }
  std::erase_if(pending_, is_own);
  for (std::size_t i = 0; i < pending_.size(); ++i) {
    if (!pending_[i].use) pending_[i].track->last_pending = i;
  }
}

void SampleStore::begin_collection(Mutator* collector) {
  const bool may_name = collector != nullptr;
  ++news_->collections;
  while (news_->walks_in_builtins > 0) std::this_thread::yield();
  const Stall stall(*news_);
  const std::scoped_lock lock(mutex_);
  if (may_name && !has_ever_marked_ && aggregator_) {
    drain_all();
    name_pending();
    if (collections_ > 0 && collector->open_collections() == 1) name_pending_of(*collector);
  }
  if (collections_++ > 0) return;
  pending_marked_ = 0;
  if (may_name) return;
  // A VM may forget just after the end, so the next beginning is the first that can tell.
  if (std::exchange(owes_marking_, true)) news_->mistakes.note(Mistake::never_marked);
}

void SampleStore::end_collection(Mutator* collector) {
  const std::scoped_lock lock(mutex_);
  if (collections_ == 0) return;
  if (collector != nullptr && !has_ever_marked_) forget_locked(nullptr);
  --collections_;
  ++news_->collections_ended;
  --news_->collections;
}

void SampleStore::forget_locked(vmprof_cell cell) {
  owes_marking_ = false;
  if (!aggregator_) return;
  if (rules_.inspector != nullptr) rules_.inspector->forget(cell);
  if (cell == nullptr) {
    aggregator_->names().forget_all();
  } else {
    aggregator_->names().forget(cell);
  }
}

void SampleStore::forget(vmprof_cell cell) {
  const std::scoped_lock lock(mutex_);
  forget_locked(cell);
}

void SampleStore::name_and_forget(vmprof_cell cell) {
  const Stall stall(*news_);
  const std::scoped_lock lock(mutex_);
  if (!aggregator_) return;
  drain_all();
  name_pending();
  // Nothing is named during a collection, whose finalizers may yet be sampled and then freed.
  constexpr std::uint16_t unknown_kind = UINT16_MAX;
  // Marking keeps a cell from the sweep, but not from a count of references that falls to zero.
  for (Pending& pending : std::span(pending_).subspan(cell == nullptr ? pending_marked_ : 0)) {
    if (cell == nullptr || pending.sample.header.task == cell) pending.sample.header.task = nullptr;
    for (vmprof_frame& frame : pending.sample.frames) {
      const bool is_freed = cell == nullptr || frame.cell == cell;
      if (is_freed && frame.kind <= VMPROF_FRAME_CHAIN) frame.kind = unknown_kind;
    }
  }
  forget_locked(cell);
}

}  // namespace vmprof
