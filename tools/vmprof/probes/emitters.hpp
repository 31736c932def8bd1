// What `vmprof probes` writes.
#pragma once

#include <string>

#include "probes/provider.hpp"

namespace vmprof {

// A probe that is not selected keeps its macros, which compile to nothing.
[[nodiscard]] std::string emit_header(const Provider& provider);
[[nodiscard]] std::string emit_provider(const Provider& provider);

// `binary` is the program or library that holds the probes. If it is empty, bpftrace takes it as
// the script's argument, and the others look in the traced program.
[[nodiscard]] std::string emit_bpftrace(const Provider& provider, const std::string& binary);
[[nodiscard]] std::string emit_stap(const Provider& provider, const std::string& binary);
[[nodiscard]] std::string emit_dtrace(const Provider& provider, const std::string& binary);

// A C comment of one line, which no text can end early.
[[nodiscard]] std::string comment_of(std::string_view text);
// "gc.sweep(int: Cells freed)", as such a comment.
[[nodiscard]] std::string comment_of(const DeclaredProbe& probe);

}  // namespace vmprof
