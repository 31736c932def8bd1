#include "vmprof/runtime/label_sets.hpp"

#include <utility>

#include "vmprof/profile/utf8.hpp"

namespace vmprof {

LabelSets::Set LabelSets::copy_of(vmprof_labels labels) const {
  return labels == 0 || labels > sets_.size() ? Set{} : *sets_[labels - 1];
}

LabelSets::Set LabelSets::get(vmprof_labels labels) {
  const std::scoped_lock lock(mutex_);
  return copy_of(labels);
}

vmprof_labels LabelSets::with(vmprof_labels base, const char* key, const char* value) {
  const std::scoped_lock lock(mutex_);
  const std::string name = cut_middle(key, max_text_bytes);
  Set set = copy_of(base);
  if (value == nullptr) {
    set.erase(name);
  } else if (set.size() >= max_keys_per_set && !set.contains(name)) {
    set[overflow_key] = overflow_value;
    return number(std::move(set));
  } else {
    set[name] = cut_middle(value, max_text_bytes);
  }
  if (set.empty()) return 0;
  if (const auto known = ids_.find(set); known != ids_.end()) return known->second;
  if (value != nullptr && !admits(name, set[name])) set[name] = overflow_value;
  return number(std::move(set));
}

bool LabelSets::admits(const std::string& key, const std::string& value) {
  if (sets_.size() >= max_sets) return false;
  std::set<std::string>& values = values_by_key_[key];
  if (values.size() < max_values_per_key) values.insert(value);
  return values.contains(value);
}

// The sets that say `[other]` have an allowance of their own. After it, one set stands for all.
vmprof_labels LabelSets::number(Set set) {
  if (sets_.size() >= 2 * max_sets && !ids_.contains(set)) set = {{overflow_key, overflow_value}};
  if (sets_.size() == sets_.capacity())
    sets_.reserve(2 * sets_.size() + 1);  // before the id exists
  const auto [entry, is_new] =
      ids_.try_emplace(std::move(set), static_cast<vmprof_labels>(sets_.size() + 1));
  if (is_new) sets_.push_back(&entry->first);
  return entry->second;
}

}  // namespace vmprof
