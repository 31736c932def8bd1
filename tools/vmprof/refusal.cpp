#include "refusal.hpp"

#include <cstdio>
#include <new>

#include "vmprof/profile/utf8.hpp"

namespace vmprof {

int refuse(const std::exception& error) {
  constexpr int refused_status = 2;
  const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  std::fprintf(stderr, "vmprof: %s\n",
               lacks_memory ? "out of memory" : printable(error.what()).c_str());
  return refused_status;
}

}  // namespace vmprof
