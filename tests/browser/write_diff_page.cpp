// The differential page alone, without the command's statistics.
// usage: write-diff-page OLD NEW >PAGE
#include <unistd.h>

#include <cstdio>
#include <exception>

#include "vmprof/output/html.hpp"
#include "vmprof/output/output_file.hpp"
#include "vmprof/output/pprof_reader.hpp"
#include "vmprof/profile/profile.hpp"

int main(int argc, char** argv) {
  using vmprof::read_pprof;
  if (argc != 3) return 2;
  try {
    vmprof::write_all(STDOUT_FILENO,
                      vmprof::render_html_diff(read_pprof(argv[1]), read_pprof(argv[2])));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
