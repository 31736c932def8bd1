// The sample types, label and counter of the memory channels, to which outputs give a meaning.
#pragma once

#include <string_view>

namespace vmprof {

struct MemoryTypeNames {
  std::string_view objects;  // estimated; unit "count"
  std::string_view space;    // estimated; unit "bytes"
  std::string_view samples;  // the raw count behind both; other producers lack it
};

inline constexpr MemoryTypeNames alloc_types{"alloc_objects", "alloc_space",
                                             "vmprof.alloc_samples"};
inline constexpr MemoryTypeNames inuse_types{"inuse_objects", "inuse_space",
                                             "vmprof.inuse_samples"};

inline constexpr std::string_view class_label = "class";
inline constexpr std::string_view clamped_costs_counter = "allocation_costs_clamped";

}  // namespace vmprof
