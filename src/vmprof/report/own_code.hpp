#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "vmprof/report/measure.hpp"

namespace vmprof {

// True of pcall, xpcall, require and their wrappers.
bool only_passes_control(const Profile& profile, const Function& function);

// Tells the user's own functions from those of libraries. Some are neither: builtins, native frames
// and code without a file. Their cost belongs to whoever called them.
class OwnCode {
 public:
  explicit OwnCode(const Profile& profile);

  [[nodiscard]] bool is_own(FunctionId id) const { return entries_[index_of(id)].is_own; }
  // The gem, rock or library. Empty for own code, and for what is neither.
  [[nodiscard]] std::string_view library(FunctionId id) const {
    return is_own(id) ? std::string_view() : entries_[index_of(id)].library;
  }
  // It only passes control on, and tells a reader nothing: pcall, xpcall, require, and the
  // interpreter's way into its scripts.
  [[nodiscard]] bool is_scaffolding(FunctionId id) const {
    return entries_[index_of(id)].is_scaffolding;
  }

  // The innermost function of the stack that is own code or a library's.
  [[nodiscard]] std::optional<FunctionId> responsible(const Callstack& stack) const;
  // The innermost of the stack's callers that is own code.
  [[nodiscard]] std::optional<LocationId> own_caller(const Callstack& stack) const;
  struct Split {
    std::int64_t in_own_code = 0;
    std::int64_t in_libraries = 0;
    // They cost more than own code does, and over a quarter of the whole.
    bool is_mostly_libraries = false;
  };
  [[nodiscard]] Split split(const Measure& measure) const;

  // What counts as own code, in printable words such as "the files under /srv/shop".
  [[nodiscard]] std::string describe() const;

 private:
  // Without --trace-own, the first of the others that finds sampled code is used.
  enum class Rule : std::uint8_t {
    globs,          // the files that match RunInfo::own_files
    start_folder,   // those under it, less vendored ones
    not_installed,  // those outside every folder that libraries are installed in
    command,        // those of the installed command that was run, such as rubocop
  };

  struct Entry {
    std::string library;  // of an own function too; empty for one that is neither
    bool is_own = false;
    bool is_scaffolding = false;
  };

  void apply(Rule rule);
  [[nodiscard]] bool fits_rule(std::string_view file, std::string_view library) const;
  [[nodiscard]] bool finds_sampled_code(const Measure& measure) const;
  [[nodiscard]] std::string busiest_command(const Measure& measure) const;

  const Profile* profile_;
  std::vector<Entry> entries_;
  Rule rule_ = Rule::globs;
  std::string command_;
};

}  // namespace vmprof
