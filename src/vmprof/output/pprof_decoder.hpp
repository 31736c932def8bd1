#pragma once

#include <cstdint>
#include <string_view>

#include "vmprof/profile/profile.hpp"

namespace vmprof {

enum class Producer : std::uint8_t {
  vmprof,
  other,  // also a tool that rewrote one of our files, and so dropped our fields
};

// Decodes an uncompressed pprof message. An Error's text completes "cannot read FILE: ".
Profile decode_pprof(std::string_view message, Producer producer);

}  // namespace vmprof
