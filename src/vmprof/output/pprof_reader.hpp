#pragma once

#include <cstddef>
#include <string>

#include "vmprof/profile/profile.hpp"

namespace vmprof {

inline constexpr std::size_t max_pprof_bytes = std::size_t{1} << 30;

// Reads any producer's pprof file, gzipped or not. One of ours with a torn tail is read up to its
// last whole flush, and gains a note. Every other fault is an Error that names the file, as is
// inflating to more than `max_bytes`.
Profile read_pprof(const std::string& path, std::size_t max_bytes = max_pprof_bytes);

}  // namespace vmprof
