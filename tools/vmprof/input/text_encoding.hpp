// Text files as editors and shells save them.
#pragma once

#include <string>
#include <string_view>

namespace vmprof {

// Judged by the start. No pprof message passes, since its first fields hold small bytes.
[[nodiscard]] bool looks_like_text(std::string_view bytes);

// Converts UTF-16, and drops a byte order mark and any padding at the end. Other bytes stay.
[[nodiscard]] std::string decode_text(std::string bytes);

// The bytes themselves if they are UTF-8, or not Windows-1252 either.
[[nodiscard]] std::string from_legacy_encoding(std::string_view bytes);

// Removes the first line from `text`. It may end in LF, CRLF or CR.
std::string_view take_line(std::string_view& text);

[[nodiscard]] std::string_view trim_blanks(std::string_view text);

}  // namespace vmprof
