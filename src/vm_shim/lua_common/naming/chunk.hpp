// Where a function came from. Lua names a chunk "@file", "=anything", or by its text. Some hosts,
// such as lighttpd, name one by a bare path, which Lua takes for its text.
#pragma once

#include <cstdint>
#include <string>

#include "vm_shim/lua_common/vm/api.hpp"

namespace vmprof::lua {

class Chunk {
 public:
  enum class Kind : std::uint8_t { file, label, bare_path, text };

  explicit Chunk(Address source);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_text() const { return kind_ == Kind::text; }
  // As a profile shows it.
  [[nodiscard]] std::string file() const;
  // Of a chunk that is_text(). Empty if there is no such line.
  [[nodiscard]] std::string line(std::int32_t number) const;

 private:
  std::string text_;
  Kind kind_;
};

}  // namespace vmprof::lua
