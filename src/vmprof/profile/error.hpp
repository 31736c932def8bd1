#pragma once

#include <stdexcept>

namespace vmprof {

// A failure whose message is fit to show a user: one line that names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace vmprof
