// The program's own labels. A set is a small number, so a sample can carry it at no cost.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "vmprof/vmprof.h"

namespace vmprof {

// Thread-safe.
class LabelSets {
 public:
  using Set = std::map<std::string, std::string>;

  static constexpr std::size_t max_values_per_key = 1000;
  static constexpr std::size_t max_sets = 16384;
  static constexpr std::size_t max_keys_per_set = 32;
  static constexpr std::size_t max_text_bytes = 256;
  static constexpr const char* overflow_key = "labels";
  static constexpr const char* overflow_value = "[other]";

  // A null `value` removes the key. Past the limits, the value is `[other]`; where even the key
  // has no room, the set says `labels=[other]`.
  vmprof_labels with(vmprof_labels base, const char* key, const char* value);
  [[nodiscard]] Set get(vmprof_labels labels);

  std::mutex& fork_lock() { return mutex_; }

 private:
  [[nodiscard]] Set copy_of(vmprof_labels labels) const;
  bool admits(const std::string& key, const std::string& value);
  vmprof_labels number(Set set);

  std::mutex mutex_;
  std::map<Set, vmprof_labels> ids_;
  std::vector<const Set*> sets_;  // by id, less one
  std::map<std::string, std::set<std::string>> values_by_key_;
};

}  // namespace vmprof
