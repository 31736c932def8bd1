#pragma once

#include <string>
#include <vector>

namespace vmprof {

// What the user asked `vmprof run` to run.
struct Command {
  std::vector<std::string> words;
  bool after_separator = false;  // it followed a "--"
};

// Whether execvp would find an executable file by this name.
[[nodiscard]] bool is_program(const std::string& name);

// Throws Error unless the script can be read.
void check_readable(const std::string& script);

// Replaces this process. Throws Error if it cannot.
[[noreturn]] void execute(std::vector<std::string> words);

}  // namespace vmprof
