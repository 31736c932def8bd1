#include "vm_shim/lua/states/coroutine_set.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace vmprof::lua {

void CoroutineSet::resize(std::size_t capacity) {
  for (const Entry& entry : std::exchange(slots_, std::vector<Entry>(capacity))) {
    if (entry.coroutine != 0) slots_[slot_for(entry.coroutine)] = entry;
  }
}

void CoroutineSet::put(Entry entry) {
  // Shrinking happens here too, because erasing must not fail.
  const bool is_full = 2 * (size_ + 1) > slots_.size();
  if (is_full || (!is_small() && 64 * size_ < slots_.size())) {
    resize(std::max(smallest_capacity, std::bit_ceil(3 * size_)));
  }
  Entry& slot = slots_[slot_for(entry.coroutine)];
  if (slot.coroutine == 0) ++size_;
  slot = entry;
  lowest_ = std::min(lowest_, entry.coroutine);
  highest_ = std::max(highest_, entry.coroutine);
}

void CoroutineSet::erase(Address coroutine) noexcept {
  if (find(coroutine) == nullptr) return;
  --size_;
  // Later entries of the run move back, so that no search stops short at the hole.
  const std::size_t mask = slots_.size() - 1;
  std::size_t hole = slot_for(coroutine);
  for (std::size_t slot = (hole + 1) & mask; slots_[slot].coroutine != 0;
       slot = (slot + 1) & mask) {
    if (((slot - home_of(slots_[slot].coroutine)) & mask) >= ((slot - hole) & mask)) {
      slots_[hole] = slots_[slot];
      hole = slot;
    }
  }
  slots_[hole] = {};
}

}  // namespace vmprof::lua
