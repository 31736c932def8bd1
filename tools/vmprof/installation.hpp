#pragma once

#include <filesystem>

namespace vmprof {

// The libraries that go with this executable.
struct Installation {
  std::filesystem::path lua_preload;
  std::filesystem::path lua_module;
  std::filesystem::path ruby_launcher;  // empty in a build without Ruby
};

// These look relative to the executable, so a build folder or an installed tree may be moved.
// They throw Error for a file that is missing.
[[nodiscard]] Installation find_installation();
[[nodiscard]] std::filesystem::path find_tools();

}  // namespace vmprof
