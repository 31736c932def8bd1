#include "run/launch_environment.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "vm_shim/launch/protocol.h"
#include "vm_shim/lua/launch/protocol.h"
#include "vmprof/profile/error.hpp"

namespace vmprof {
namespace {

void set_variable(const std::string& name, const std::string& value) {
  if (setenv(name.c_str(), value.c_str(), 1) != 0) throw Error("cannot set " + name);
}

// Last, because a sanitizer's runtime insists on being first.
void append_entry(const std::string& list, const std::string& entry, char separator = ':') {
  const char* entries = std::getenv(list.c_str());
  set_variable(list, entries == nullptr ? entry : fmt::format("{}{}{}", entries, separator, entry));
  set_variable(VMPROF_LAUNCH_ADDED_TO + list, entry);
}

// The loader's variables have no quoting. LD_PRELOAD splits at colons and spaces, LD_LIBRARY_PATH
// at colons and semicolons, and both expand $.
void preload(const std::filesystem::path& library) {
  const std::string folder = library.parent_path();
  if (const auto at = folder.find_first_of(":;$"); at != std::string::npos) {
    throw Error(fmt::format("cannot preload from {}: move vmprof to a path without '{}'", folder,
                            folder[at]));
  }
  if (folder.find(' ') == std::string::npos) {
    append_entry("LD_PRELOAD", library);
    return;
  }
  // An empty entry ahead of ours would mean the working directory.
  const char* search_path = std::getenv("LD_LIBRARY_PATH");
  if (search_path != nullptr && *search_path == '\0') unsetenv("LD_LIBRARY_PATH");
  append_entry("LD_LIBRARY_PATH", folder);
  append_entry("LD_PRELOAD", library.filename());
}

// RUBYOPT has no quoting either, and splits at white space.
void require_in_ruby(const std::filesystem::path& file) {
  if (file.string().find_first_of(" \t\n\v\f\r") == std::string::npos) {
    append_entry("RUBYOPT", "-r" + file.string(), ' ');
    return;
  }
  const std::filesystem::path folder = file.parent_path().parent_path();
  append_entry("RUBYLIB", folder);
  append_entry("RUBYOPT", "-r" + file.lexically_relative(folder).string(), ' ');
}

}  // namespace

void set_launch_environment(const Options& options, const Installation& installation,
                            const WatcherAddress& watcher) {
  preload(installation.lua_preload);
  set_variable(VMPROF_LAUNCH_LUA_MODULE, installation.lua_module);
  if (!installation.ruby_launcher.empty()) require_in_ruby(installation.ruby_launcher);
  set_variable(VMPROF_LAUNCH_FLAGS, to_flags(options));
  set_variable(VMPROF_LAUNCH_WATCHER, watcher.name);
  set_variable(VMPROF_LAUNCH_KEY, watcher.key);
  if (is_per_process(options)) {
    set_variable(VMPROF_LAUNCH_EVERY_PROCESS, "1");
  } else {
    unsetenv(VMPROF_LAUNCH_EVERY_PROCESS);
  }
}

}  // namespace vmprof
