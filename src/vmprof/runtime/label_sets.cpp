#include "vmprof/runtime/label_sets.hpp"

#include <cstring>

namespace vmprof {
namespace {

std::string bounded(const char* text) { return {text, strnlen(text, LabelSets::max_text_bytes)}; }

}  // namespace

LabelSets::Set LabelSets::copy_of(vmprof_labels labels) const {
  return labels == 0 || labels > sets_.size() ? Set{} : *sets_[labels - 1];
}

LabelSets::Set LabelSets::get(vmprof_labels labels) {
  const std::scoped_lock lock(mutex_);
  return copy_of(labels);
}

vmprof_labels LabelSets::with(vmprof_labels base, const char* key, const char* value) {
  const std::scoped_lock lock(mutex_);
  const std::string name = bounded(key);
  Set set = copy_of(base);
  if (value == nullptr) {
    set.erase(name);
  } else {
    set[name] = bounded(value);
  }
  if (set.empty()) return 0;
  if (const auto known = ids_.find(set); known != ids_.end()) return known->second;

  // The sets that say `[other]` have an allowance of their own, and after it nothing changes.
  if (sets_.size() >= 2 * max_sets) return base;
  if (value != nullptr) {
    std::set<std::string>& values = values_by_key_[name];
    if (values.size() < max_values_per_key) values.insert(set[name]);
    if (sets_.size() >= max_sets || !values.contains(set[name])) set[name] = "[other]";
  }
  const auto [entry, is_new] = ids_.emplace(set, static_cast<vmprof_labels>(sets_.size() + 1));
  if (is_new) sets_.push_back(&entry->first);
  return entry->second;
}

}  // namespace vmprof
