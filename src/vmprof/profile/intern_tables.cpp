#include "vmprof/profile/intern_tables.hpp"

#include <array>

#include "vmprof/profile/hash.hpp"

namespace vmprof {
namespace {

// Field by field, as a struct's padding holds anything.
template <typename... Fields>
std::uint64_t hash_fields(Fields... fields) {
  const std::array words{static_cast<std::uint64_t>(fields)...};
  return hash_bytes(std::as_bytes(std::span(words)));
}

}  // namespace

std::uint64_t hash_of(std::string_view text) { return hash_bytes(std::as_bytes(std::span(text))); }

std::uint64_t hash_of(const Function& function) {
  return hash_fields(function.name, function.file, function.first_line, function.variant,
                     function.kind);
}

std::uint64_t hash_of(const Location& location) {
  return hash_fields(location.function, location.line, location.address, location.opcode);
}

std::uint64_t hash_of(std::span<const Label> labels) {
  static_assert(std::has_unique_object_representations_v<Label>);
  return hash_bytes(std::as_bytes(labels));
}

}  // namespace vmprof
