#include "run/command.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <ranges>

#include "vmprof/io/file_io.hpp"
#include "vmprof/profile/error.hpp"

namespace vmprof {
namespace {

bool is_executable_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

bool is_path(const std::string& name) { return name.find('/') != std::string::npos; }

}  // namespace

bool is_program(const std::string& name) {
  if (is_path(name)) return is_executable_file(name);
  const char* search_path = std::getenv("PATH");
  const std::string_view folders = search_path != nullptr ? search_path : "/bin:/usr/bin";
  for (const auto folder : std::views::split(folders, ':')) {
    if (is_executable_file(std::filesystem::path(folder.begin(), folder.end()) / name)) return true;
  }
  return false;
}

// Without opening it: the script may be a pipe.
void check_readable(const std::string& script) {
  int failure = access(script.c_str(), R_OK) == 0 ? 0 : errno;
  if (failure == 0 && std::filesystem::is_directory(script)) failure = EISDIR;
  if (failure != 0) throw_file_error("read", script, failure);
}

void execute(std::vector<std::string> words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());

  const int failure = errno;
  const char* cause = std::strerror(failure);
  if (failure == ENOENT && is_program(words[0])) {
    cause = "its interpreter is missing";
  } else if (failure == ENOENT && !is_path(words[0])) {
    cause = is_executable_file(words[0]) ? "command not found; for the one here, put ./ before it"
                                         : "command not found";
  }
  throw Error(fmt::format("cannot run {}: {}", words[0], cause));
}

}  // namespace vmprof
