#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "input/pprof/pprof_decoder.hpp"
#include "vmprof/profile/profile.hpp"

namespace vmprof::pprof {

// What a pprof file's string indices and ids stand for in the profile that is read from it. A
// stream's later flushes add to them. A fault is an Error or a protozero::exception.
class FileTables {
 public:
  FileTables(Profile& profile, Producer producer)
      : profile_(profile), is_ours_(producer == Producer::vmprof) {}

  // False unless the table begins with the empty string. It points into the message until
  // copy_strings(), and leaves the profile alone.
  [[nodiscard]] bool read_strings(std::string_view message);
  void copy_strings();
  // Adds the functions, locations and source lines to the profile.
  void read_code(std::string_view message);

  [[nodiscard]] std::string_view text(std::uint64_t index) const;
  StringId string(std::uint64_t index);
  [[nodiscard]] FunctionId function(std::uint64_t id) const;
  // At least one, innermost first.
  [[nodiscard]] const std::vector<LocationId>& frames(std::uint64_t location_id) const;

 private:
  void read_mapping(std::string_view message);
  void read_function(std::string_view message);
  [[nodiscard]] Location read_line(std::string_view message) const;
  void read_location(std::string_view message);
  void read_source_line(std::string_view message);

  Profile& profile_;
  bool is_ours_;
  FunctionKind foreign_kind_ = FunctionKind::native;

  std::vector<std::string_view> strings_;
  std::deque<std::string> copied_strings_;
  std::vector<StringId> string_ids_;  // interned on first use
  std::unordered_map<std::uint64_t, StringId> mapping_files_;
  std::unordered_map<std::uint64_t, FunctionId> functions_;
  std::unordered_map<std::uint64_t, std::vector<LocationId>> locations_;
};

// Adds to a profile that has the message's samples, which are `samples` in the file's order. Throws
// an Error or a protozero::exception.
void decode_times(std::string_view message, FileTables& tables, std::span<const SiteId> samples,
                  Profile& profile);

}  // namespace vmprof::pprof
