#include "input/text_encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "vmprof/profile/error.hpp"
#include "vmprof/profile/utf8.hpp"

namespace vmprof {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";
constexpr std::string_view padding = "\0\x1a"sv;  // Ctrl-Z ends a file that DOS tools joined
constexpr std::size_t sniffed_bytes = 512;

// Null for anything else. Without a mark, it takes a start in ASCII.
const char* utf16_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF")) return "UTF-16BE";
  constexpr std::size_t least_bytes = 6;
  const auto is_ascii_at = [&](std::size_t parity) {
    for (std::size_t at = 0; at < least_bytes; at += 2) {
      if (static_cast<signed char>(bytes[at + parity]) < '\t' || bytes[at + 1 - parity] != 0) {
        return false;
      }
    }
    return true;
  };
  if (bytes.size() < least_bytes) return nullptr;
  return is_ascii_at(0) ? "UTF-16LE" : is_ascii_at(1) ? "UTF-16BE" : nullptr;
}

std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string text;
  char* in = const_cast<char*>(bytes.data());
  std::size_t unread = bytes.size();
  for (std::size_t before = 0; unread > 0 && unread != before;) {
    std::array<char, 4096> buffer;
    char* out = buffer.data();
    std::size_t room = buffer.size();
    before = unread;
    iconv(converter, &in, &unread, &out, &room);
    text.append(buffer.data(), out);
  }
  iconv_close(converter);
  return unread == 0 ? std::optional(std::move(text)) : std::nullopt;
}

}  // namespace

bool looks_like_text(std::string_view bytes) {
  if (utf16_encoding(bytes) != nullptr) return true;
  const std::string_view start =
      bytes.substr(0, std::min(sniffed_bytes, bytes.find_last_not_of(padding) + 1));
  return !start.empty() &&
         std::ranges::none_of(start, [](unsigned char byte) { return byte < '\t'; });
}

std::string decode_text(std::string bytes) {
  if (const char* encoding = utf16_encoding(bytes)) {
    std::optional<std::string> text = to_utf8(bytes, encoding);
    if (!text) throw Error("it is damaged (its UTF-16 text is not valid)");
    bytes = std::move(*text);
  }
  if (bytes.starts_with(utf8_mark)) bytes.erase(0, utf8_mark.size());
  bytes.erase(bytes.find_last_not_of(padding) + 1);
  return bytes;
}

std::string from_legacy_encoding(std::string_view bytes) {
  if (is_valid_utf8(bytes)) return std::string(bytes);
  return to_utf8(bytes, "CP1252").value_or(std::string(bytes));
}

std::string_view take_line(std::string_view& text) {
  const auto end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  std::string_view line(text.begin(), end);
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  // Files that were joined keep their marks.
  if (line.starts_with(utf8_mark)) line.remove_prefix(utf8_mark.size());
  return line;
}

std::string_view trim_blanks(std::string_view text) {
  for (std::size_t before = 0; text.size() != before;) {
    before = text.size();
    for (const std::string_view blank : {" "sv, "\t"sv, "\f"sv, "\u00a0"sv}) {
      while (text.starts_with(blank)) text.remove_prefix(blank.size());
      while (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

}  // namespace vmprof
