#include "vmprof/runtime/source_files.hpp"

#include <sys/stat.h>

#include <cstdio>
#include <memory>

#include "vmprof/runtime/clock.hpp"

namespace vmprof {
namespace {

constexpr std::size_t max_file_bytes = 16 << 20;
constexpr std::size_t max_cached_bytes = 2 << 20;
constexpr std::size_t bytes_per_entry = 256;

// Only regular files count: reading a pipe or a terminal would take the program's input.
bool is_readable_script(const std::string& path, struct stat& status) {
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         static_cast<std::size_t>(status.st_size) <= max_file_bytes;
}

std::string read_file(const std::string& path, std::size_t size) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return {};
  std::string bytes(size, '\0');
  bytes.resize(std::fread(bytes.data(), 1, size, file.get()));
  return bytes;
}

// Ends each line with a null, whether it ended in LF, CRLF or CR.
std::vector<std::uint32_t> split_lines(std::string& bytes) {
  std::vector<std::uint32_t> starts;
  std::size_t at = bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  while (at < bytes.size()) {
    starts.push_back(static_cast<std::uint32_t>(at));
    while (at < bytes.size() && bytes[at] != '\n' && bytes[at] != '\r') ++at;
    if (at == bytes.size()) break;
    const bool is_crlf = bytes[at] == '\r' && bytes[at + 1] == '\n';
    bytes[at] = '\0';
    at += is_crlf ? 2 : 1;
  }
  return starts;
}

}  // namespace

SourceFiles::SourceFiles(Host& host) : host_(host) {
  std::error_code ignored;
  first_directory_ = std::filesystem::current_path(ignored);
}

const SourceFiles::Text& SourceFiles::load(const std::string& file) {
  struct stat status{};
  std::string path = file;
  bool on_disk = is_readable_script(path, status);
  if (!on_disk) {
    path = first_directory_ / file;
    on_disk = is_readable_script(path, status);
  }
  // A script that is edited and loaded again must not keep its old lines.
  const std::int64_t modified_ns =
      on_disk ? status.st_mtim.tv_sec * ns_per_second + status.st_mtim.tv_nsec : 0;
  const auto known = texts_.find(file);
  if (known != texts_.end() && known->second.modified_ns == modified_ns) return known->second;

  if (cached_bytes_ > max_cached_bytes) {
    texts_.clear();
    cached_bytes_ = 0;
  }
  Text text{{}, {}, modified_ns};
  if (auto packed = host_.read_source(file)) {
    text.bytes = std::move(*packed);
  } else if (on_disk) {
    text.bytes = read_file(path, static_cast<std::size_t>(status.st_size));
  }
  text.line_starts = split_lines(text.bytes);
  cached_bytes_ += text.bytes.size() + file.size() + bytes_per_entry;
  return texts_.insert_or_assign(file, std::move(text)).first->second;
}

const char* SourceFiles::line(const std::string& file, std::int32_t number) {
  if (number <= 0 || file.empty()) return nullptr;
  const Text& text = load(file);
  const auto index = static_cast<std::size_t>(number) - 1;
  return index < text.line_starts.size() ? &text.bytes[text.line_starts[index]] : nullptr;
}

}  // namespace vmprof
