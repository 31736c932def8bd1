#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "vmprof/profile/combination.hpp"

namespace vmprof {

// The profile that a link is sending, a part at a time.
class Replica {
 public:
  explicit Replica(std::string process = {}) : current_{nullptr, std::move(process)} {}

  // The first chunk of a part gives another profile. Throws an Error for one that does not fit.
  const Ingredient& apply(std::string_view chunk_bytes);
  void end_part() { growing_.reset(); }
  // Its profile is null until the first chunk.
  [[nodiscard]] const Ingredient& current() const { return current_; }

 private:
  std::shared_ptr<Profile> growing_;
  Ingredient current_;
};

}  // namespace vmprof
