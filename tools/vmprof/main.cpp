// `vmprof` itself serves only `run`, whose start every profiled program waits for. The rest of the
// command is vmprof-tools, whose libraries take several times as long to load as all of `run`.
#include <string>
#include <vector>

#include "installation.hpp"
#include "refusal.hpp"
#include "run/command.hpp"
#include "run/run_arguments.hpp"
#include "run/run_command.hpp"

int main(int argc, char** argv) {
  using namespace vmprof;
  try {
    std::vector<std::string> words(argv, argv + argc);
    if (words.size() > 1 && words[1] == "run") {
      const RunArguments arguments = split_run_arguments(std::span(words).subspan(2));
      if (!asks_for_help(arguments)) run_command(options_of(arguments), arguments.command);
      words = {words[0], "run", "--help"};
    }
    words.at(0) = find_tools();
    execute(words);
  } catch (const std::exception& error) {
    return refuse(error);
  }
}
