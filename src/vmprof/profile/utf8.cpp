#include "vmprof/profile/utf8.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace vmprof {
namespace {

bool continues_code_point(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

bool is_control(char32_t c) { return c < 0x20 || (c >= 0x7F && c <= 0x9F); }

bool reorders_or_breaks_lines(char32_t c) {
  return c == 0x061C || c == 0x200E || c == 0x200F || (c >= 0x2028 && c <= 0x202E) ||
         (c >= 0x2066 && c <= 0x2069);
}

std::string_view head(std::string_view valid, std::size_t max_bytes) {
  std::size_t end = std::min(max_bytes, valid.size());
  while (end < valid.size() && continues_code_point(valid[end])) --end;
  return valid.substr(0, end);
}

std::string_view tail(std::string_view valid, std::size_t max_bytes) {
  std::size_t start = valid.size() - std::min(max_bytes, valid.size());
  while (start < valid.size() && continues_code_point(valid[start])) ++start;
  return valid.substr(start);
}

std::string cut(std::string_view bytes, std::size_t max_bytes, std::size_t tail_bytes) {
  // Repair never shrinks text, so a character split here falls in the part that is dropped.
  const std::size_t window = std::min(bytes.size(), max_bytes + 4);
  std::string start = to_valid_utf8(bytes.substr(0, window));
  if (start.size() <= max_bytes) return start;
  const std::string end = to_valid_utf8(bytes.substr(bytes.size() - window));
  const std::size_t head_bytes = max_bytes - std::min(max_bytes, tail_bytes + ellipsis.size());
  return std::string(head(start, head_bytes)).append(ellipsis).append(tail(end, tail_bytes));
}

}  // namespace

CodePoint first_code_point(std::string_view text) {
  if (text.empty()) return {};
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xC0 || lead > 0xF4) return {};
  const std::size_t bytes = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (text.size() < bytes) return {};
  char32_t value = lead & (0x7FU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if (!continues_code_point(byte)) return {};
    value = value << 6 | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  constexpr std::array<char32_t, 5> least_of_length{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = value >= 0xD800 && value <= 0xDFFF;
  if (value < least_of_length[bytes] || value > 0x10FFFF || surrogate) return {};
  return {value, bytes};
}

bool is_valid_utf8(std::string_view text) {
  while (const std::size_t bytes = first_code_point(text).bytes) text.remove_prefix(bytes);
  return text.empty();
}

std::string to_valid_utf8(std::string_view bytes) {
  std::string valid;
  valid.reserve(bytes.size());
  while (!bytes.empty()) {
    const std::size_t length = first_code_point(bytes).bytes;
    if (length > 0) {
      valid += bytes.substr(0, length);
    } else {
      valid += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
    }
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return valid;
}

std::string printable(std::string_view bytes) {
  const std::string valid = to_valid_utf8(bytes);
  std::string text;
  for (std::string_view rest = valid; !rest.empty();) {
    const auto [c, length] = first_code_point(rest);
    if (c == '\n') {
      text += "\\n";
    } else if (c == '\t') {
      text += "\\t";
    } else if (is_control(c) || reorders_or_breaks_lines(c)) {
      const auto number = static_cast<std::uint32_t>(c);
      text += c < 0x80 ? fmt::format("\\x{:02x}", number) : fmt::format("\\u{:04x}", number);
    } else {
      text += rest.substr(0, length);
    }
    rest.remove_prefix(length);
  }
  return text;
}

std::string cut_middle(std::string_view bytes, std::size_t max_bytes) {
  return cut(bytes, max_bytes, max_bytes / 2);
}

std::string cut_end(std::string_view bytes, std::size_t max_bytes) {
  return cut(bytes, max_bytes, 0);
}

}  // namespace vmprof
