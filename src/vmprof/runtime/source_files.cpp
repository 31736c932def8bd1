#include "vmprof/runtime/source_files.hpp"

#include <optional>
#include <utility>

namespace vmprof {
namespace {

constexpr std::size_t max_cached_bytes = 1 << 20;
constexpr std::size_t bytes_per_entry = 256;

}  // namespace

SourceFiles::SourceFiles(Host& host) : host_(host) {
  std::error_code ignored;
  first_directory_ = std::filesystem::current_path(ignored);
}

const TextFile& SourceFiles::load(const std::string& file) {
  std::string path = file;
  std::optional<std::int64_t> modified_ns = TextFile::modified_ns(path);
  if (!modified_ns) {
    path = first_directory_ / file;
    modified_ns = TextFile::modified_ns(path);
  }
  // A script that is edited and loaded again must not keep its old lines.
  const auto known = texts_.find(file);
  if (known != texts_.end() && known->second.modified_ns == modified_ns) return known->second.lines;

  if (cached_bytes_ > max_cached_bytes) {
    texts_.clear();
    cached_bytes_ = 0;
  }
  Text text{{}, modified_ns};
  if (auto packed = host_.read_source(file)) {
    text.lines = TextFile(std::move(*packed));
  } else if (modified_ns) {
    text.lines = TextFile::read(path);
  }
  cached_bytes_ += text.lines.byte_count() + file.size() + bytes_per_entry;
  return texts_.insert_or_assign(file, std::move(text)).first->second.lines;
}

const char* SourceFiles::line(const std::string& file, std::int32_t number) {
  if (number <= 0 || file.empty()) return nullptr;
  return load(file).line(static_cast<std::size_t>(number));
}

}  // namespace vmprof
