#include "vmprof/channels/memory/heap_walk.hpp"

#include <algorithm>
#include <queue>
#include <utility>

#include "vmprof/system/guarded.hpp"

namespace vmprof {
namespace {

// A longer key is more likely to be somebody's data than a name.
constexpr std::size_t longest_key = 32;
constexpr std::size_t longest_name = 200;
// Each round may let a chain of weak keys advance by as little as one.
constexpr int most_rounds_of_repeats = 100;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_identifier(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, [](char letter) {
    return is_digit(letter) || letter == '_' || (letter & 0x80) != 0 ||
           ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
  });
}

}  // namespace

HeapWalk::HeapWalk(const vmprof_vm& vm, void* heap, const NameRules& rules, Targets& targets,
                   HeapPaths& paths)
    : vm_(vm), heap_(heap), rules_(rules), targets_(targets), paths_(paths) {
  for (const auto& [cell, target] : targets) sampled_.insert(cell);
}

void HeapWalk::run() {
  search();
  seen_ = {};
  prune();
  is_naming_ = true;
  follow();
}

void HeapWalk::list(vmprof_cell cell) {
  vm_.list_references(heap_, cell, reinterpret_cast<vmprof_references*>(this));
  if (has_failed_) throw std::bad_alloc();
}

void HeapWalk::enqueue(vmprof_cell cell, std::uint8_t flags) noexcept {
  has_failed_ |= !guarded([&] {
    if (((flags & is_leaf) != 0 && !sampled_.contains(cell)) || !seen_.insert(cell)) return;
    cells_.push_back(cell);
    flags_.push_back(flags);
    kin_.push_back(true);
  });
}

bool HeapWalk::add(vmprof_cell cell) noexcept {
  if (is_naming_) return match(cell);
  enqueue(cell, 0);
  return false;
}

bool HeapWalk::add_leaf(vmprof_cell cell) noexcept {
  if (is_naming_) return match(cell);
  enqueue(cell, is_leaf);
  return false;
}

bool HeapWalk::add_while(vmprof_cell cell, vmprof_cell key) noexcept {
  bool is_kept = true;
  if (!is_naming_) has_failed_ |= !guarded([&] { is_kept = seen_.contains(key); });
  lacks_key_ |= !is_kept;
  return is_kept && add(cell);
}

void HeapWalk::search() {
  constexpr std::size_t lookahead = 8;
  std::vector<vmprof_cell> waiting{nullptr};  // the roots, at first
  std::size_t next = 0;
  for (int round = 0; !waiting.empty() && round < most_rounds_of_repeats; ++round) {
    for (vmprof_cell cell : std::exchange(waiting, {})) {
      cells_.push_back(cell);
      flags_.push_back(is_repeat);
    }
    const std::size_t known = cells_.size();
    for (; next < cells_.size(); ++next) {
      if (next + lookahead < cells_.size()) __builtin_prefetch(cells_[next + lookahead]);
      if ((flags_[next] & is_leaf) == 0) list(cells_[next]);
      kin_.push_back(false);
      if (std::exchange(lacks_key_, false)) waiting.push_back(cells_[next]);
    }
    if (cells_.size() == known) break;
  }
}

// The queue shrinks as the kept cells grow, so the two share their memory.
void HeapWalk::prune() {
  struct Kept {
    std::size_t index;  // in the search
    std::size_t place;  // among those kept, from the last
    double bytes;
  };
  std::deque<vmprof_cell> kept_cells;
  std::deque<std::uint8_t> kept_flags;
  std::deque<Kept> orphans;  // whose parents are yet to come, the last first
  std::queue<std::size_t> repeats;
  std::unordered_map<vmprof_cell, double> bytes_of_repeats;
  std::size_t first_child = cells_.size();
  for (; !cells_.empty(); cells_.pop_back(), flags_.pop_back()) {
    const std::size_t index = cells_.size() - 1;
    vmprof_cell cell = cells_.back();
    std::uint8_t flags = flags_.back();
    if ((flags & is_repeat) != 0) repeats.push(index);
    for (kin_.pop_back(); !kin_.empty() && kin_.back(); kin_.pop_back()) {
      for (--first_child; !repeats.empty() && repeats.front() == first_child; repeats.pop())
        --first_child;
    }
    double bytes = 0;
    auto child = orphans.begin();
    for (; child != orphans.end() && child->index >= first_child; ++child) bytes += child->bytes;
    if (child != orphans.begin()) {
      flags |= has_children;
      kept_flags[orphans.front().place] |= is_last_child;
    }
    for (auto count = child - orphans.begin(); count > 0; --count, orphans.pop_front()) {
      const double share = orphans.front().bytes / bytes;
      kept_flags[orphans.front().place] |=
          (share >= 0.05 ? is_notable : 0) | (share >= 0.25 ? is_large : 0);
    }
    if ((flags & is_repeat) == 0) {
      if (sampled_.contains(cell)) bytes += targets_.at(cell).bytes;
      if (!bytes_of_repeats.empty() && bytes_of_repeats.contains(cell))
        bytes += bytes_of_repeats[cell];
    }
    if (bytes == 0) continue;
    if ((flags & is_repeat) != 0) {
      bytes_of_repeats[cell] += bytes;
      repeated_[cell];
    } else {
      orphans.push_back({index, kept_cells.size(), bytes});
    }
    kept_cells.push_back(cell);
    kept_flags.push_back(flags);
  }
  std::ranges::reverse(kept_cells);
  std::ranges::reverse(kept_flags);
  cells_ = std::move(kept_cells);
  flags_ = std::move(kept_flags);
}

bool HeapWalk::match(vmprof_cell cell) noexcept {
  ++references_;
  if (edges_.size() == child_count_ || cells_[first_child_ + edges_.size()] != cell) return false;
  edges_.emplace_back();  // within its capacity
  return true;
}

void HeapWalk::name(vmprof_step_kind kind, std::string_view name, const char* file) noexcept {
  if (edges_.empty()) return;
  Edge& edge = edges_.back();
  has_failed_ |= !guarded([&] { edge.name = name.substr(0, longest_name); });
  edge.is_named = true;
  edge.kind = kind;
  if (rules_.redact.empty()) return;
  const std::size_t punctuation = std::min(edge.name.find_first_not_of(".:@$"), edge.name.size());
  edge.is_redacted =
      rules_.redacts(edge.name.c_str() + punctuation) || (file != nullptr && rules_.redacts(file));
  if (edge.name.size() < punctuation + 2 || edge.name[punctuation] != '"') return;
  has_failed_ |= !guarded([&] {
    const std::string unquoted =
        edge.name.substr(punctuation + 1, edge.name.size() - punctuation - 2);
    edge.is_redacted |= rules_.redacts(unquoted.c_str());
  });
}

// A key keeps its name unless it looks made up, or its table is used as a collection.
bool HeapWalk::is_one_of_many(const Edge& edge, std::uint8_t flags) const {
  constexpr std::size_t many_children = 16;
  constexpr std::size_t many_references = 1000;
  const auto digits = std::ranges::count_if(edge.name, is_digit);
  const bool is_text =
      std::ranges::all_of(edge.name, [](unsigned char letter) { return letter >= ' '; });
  return edge.name.empty() || edge.name.size() > longest_key || !is_text || digits >= 3 ||
         (digits > 0 && references_ > 2 * many_children && (flags & is_large) == 0) ||
         (child_count_ >= many_children && (flags & is_notable) == 0) ||
         (references_ >= many_references && (flags & is_large) == 0);
}

HeapWalk::Place HeapWalk::place_of_child(Place place, const Edge& edge, std::uint8_t flags) {
  if (!edge.is_named || place.is_redacted) return place;
  const Turn turn{place, edge.kind, flags, child_count_, references_};
  if (turn == last_turn_ && edge.name == last_name_ && !edge.is_redacted) return last_place_;
  const bool is_key = edge.kind == VMPROF_STEP_FIELD || edge.kind == VMPROF_STEP_INDEX;
  const bool is_element = is_key && is_one_of_many(edge, flags);
  step_.clear();
  if (is_element) {
    step_ = HeapPaths::any_element;
  } else if (edge.is_redacted) {
    step_.append(HeapPaths::link).append(redacted_name);
    place.is_redacted = true;
  } else if (edge.kind == VMPROF_STEP_FIELD) {
    const bool is_plain = is_identifier(edge.name);
    step_.append(is_plain ? "." : "[\"").append(edge.name).append(is_plain ? "" : "\"]");
  } else if (edge.kind == VMPROF_STEP_INDEX) {
    step_.append("[").append(edge.name).append("]");
  } else {
    step_.append(edge.kind == VMPROF_STEP_MEMBER ? "" : HeapPaths::link).append(edge.name);
  }
  place.path = paths_.append(place.path, step_);
  if (is_element && (flags & is_large) == 0 && place.holder_length == 0)
    place.holder_length = static_cast<std::uint32_t>(paths_.length(place.path));
  if (edge.is_redacted) return place;
  last_turn_ = turn;
  last_name_ = edge.name;
  return last_place_ = place;
}

void HeapWalk::follow() {
  std::queue<Place> places;  // of the children that have yet to have their turn
  for (std::size_t index = 0; index < cells_.size(); ++index) {
    vmprof_cell cell = cells_[index];
    Place place;
    if ((flags_[index] & is_repeat) != 0) {
      place = repeated_.at(cell);
    } else {
      place = places.front();
      places.pop();
      if (sampled_.contains(cell)) targets_.at(cell).place = place;
      if (repeated_.size() > 1 && repeated_.contains(cell)) repeated_[cell] = place;
    }
    if ((flags_[index] & has_children) == 0) continue;
    while ((flags_[first_child_] & is_repeat) != 0) ++first_child_;
    for (child_count_ = 1; (flags_[first_child_ + child_count_ - 1] & is_last_child) == 0;)
      ++child_count_;
    references_ = 0;
    edges_.clear();
    edges_.reserve(child_count_);
    list(cell);
    edges_.resize(child_count_);
    for (const Edge& edge : edges_)
      places.push(place_of_child(place, edge, flags_[first_child_++]));
  }
}

}  // namespace vmprof
