// The tables by which a thread of a Firefox profile names its stacks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "vmprof/io/json_writer.hpp"
#include "vmprof/profile/profile.hpp"
#include "vmprof/report/function_names.hpp"

namespace vmprof::firefox {

// Numbers keys in the order of their first use.
template <typename Key>
class Numbering {
 public:
  std::size_t operator[](const Key& key) {
    const auto [entry, is_new] = numbers_.try_emplace(key, keys_.size());
    if (is_new) keys_.push_back(key);
    return entry->second;
  }
  [[nodiscard]] const std::vector<Key>& keys() const { return keys_; }

 private:
  std::map<Key, std::size_t> numbers_;
  std::vector<Key> keys_;
};

// Shared by all threads.
class Categories {
 public:
  Categories();

  std::size_t operator[](std::string_view name) { return names_[name]; }
  void write(JsonWriter& json) const;

 private:
  Numbering<std::string_view> names_;
};

class ThreadTables {
 public:
  ThreadTables(const Profile& profile, const FunctionNames& names, Categories& categories)
      : profile_(profile), names_(names), categories_(categories) {}

  std::size_t stack(SiteId site);
  // The text must outlast this object.
  std::size_t string(std::string_view text) { return strings_[text]; }

  // Fields of the thread's object, after all that refer to them have been numbered.
  void write(JsonWriter& json);

 private:
  static constexpr std::size_t no_stack = SIZE_MAX;

  struct StackFrame {
    std::size_t function;
    std::int32_t line;
    std::size_t category;

    auto operator<=>(const StackFrame&) const = default;
  };

  std::size_t push(std::size_t caller, LocationId id, bool is_waiting);
  void write_stacks(JsonWriter& json) const;
  void write_frames(JsonWriter& json) const;
  void write_functions(JsonWriter& json);

  const Profile& profile_;
  const FunctionNames& names_;
  Categories& categories_;
  Numbering<std::string_view> strings_;
  Numbering<FunctionId> functions_;
  Numbering<StackFrame> frames_;
  Numbering<std::pair<std::size_t, std::size_t>> stacks_;  // the caller's stack, and a frame
  std::unordered_map<SiteId, std::size_t> stack_of_site_;
};

}  // namespace vmprof::firefox
