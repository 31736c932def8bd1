#include <cstdint>
#include <string>

#include "input/profile_reader.hpp"
#include "read_and_use.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace vmprof;
  for (const char* unit : {"samples", "ms"}) {
    read_and_use(
        [&] { return decode_profile({std::string(data, data + size)}, folded_unit(unit)); });
  }
  return 0;
}
