// What a VM's callback fills in. The VM may have been built against a later header, in which the
// struct is longer, so it gets as much room as any header will ever need.
#pragma once

#include <array>
#include <cstddef>

namespace vmprof {

inline constexpr std::size_t longest_out_struct = 128;

template <typename Struct>
struct OutStruct {
  Struct known{};
  std::array<std::byte, longest_out_struct - sizeof(Struct)> room;  // never read
};

}  // namespace vmprof
