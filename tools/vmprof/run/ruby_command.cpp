#include "run/ruby_command.hpp"

#include "vmprof/profile/error.hpp"

namespace vmprof {

Command prepare_ruby_command(Command command) {
  std::vector<std::string>& words = command.words;
  if (words[0].ends_with(".rb") && !(command.after_separator && is_program(words[0]))) {
    if (!is_program("ruby")) {
      throw Error("there is no ruby on PATH; name it, as in: vmprof run -- RUBY SCRIPT");
    }
    words.insert(words.begin(), "ruby");
  }
  const bool names_script = words.size() > 1 && !words[1].starts_with('-');
  if (names_script && (words[0] == "ruby" || words[0].ends_with("/ruby"))) check_readable(words[1]);
  return command;
}

}  // namespace vmprof
