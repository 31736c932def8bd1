#pragma once

#include <filesystem>

namespace vmprof {

// The libraries that go with this executable.
struct Installation {
  std::filesystem::path lua_preload;
  std::filesystem::path lua_module;
  std::filesystem::path ruby_launcher;  // empty in a build without Ruby
};

// Looks relative to the executable, so a build folder or an installed tree may be moved.
// Throws Error if they are missing.
[[nodiscard]] Installation find_installation();

}  // namespace vmprof
