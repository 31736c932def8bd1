#include "vmprof/channels/native/elf_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <tuple>

namespace vmprof {
namespace {

// The one form of .eh_frame_hdr that linkers write.
struct IndexHeader {
  std::array<std::uint8_t, 4> encodings;
  std::int32_t tables;
  std::uint32_t count;
};
struct IndexEntry {
  std::int32_t function;  // relative to the header
  std::int32_t table;
};
constexpr std::array<std::uint8_t, 4> usual_encodings{
    1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4};

GElf_Phdr find_segment(Elf* elf, std::uint32_t type) {
  std::size_t count = 0;
  if (elf != nullptr) elfutils().elf_getphdrnum(elf, &count);
  for (std::size_t i = 0; i < count; ++i) {
    GElf_Phdr segment{};
    elfutils().gelf_getphdr(elf, static_cast<int>(i), &segment);
    if (segment.p_type == type) return segment;
  }
  return {};
}

struct Section {
  Elf_Scn* handle;
  GElf_Shdr header;
};

std::vector<Section> sections_of(Elf* elf) {
  std::vector<Section> sections;
  for (Elf_Scn* next = nullptr; (next = elfutils().elf_nextscn(elf, next)) != nullptr;) {
    sections.push_back({next, {}});
    elfutils().gelf_getshdr(next, &sections.back().header);
  }
  return sections;
}

}  // namespace

ElfFile::ElfFile(const std::string& path) : path_(path) {
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return;
  fstat(fd, &status_);
  elf_.reset(elfutils().elf_begin(fd, ELF_C_READ_MMAP, nullptr));
  if (elf_) elfutils().elf_cntl(elf_.get(), ELF_C_FDREAD);
  close(fd);
}

ElfFile::ElfFile(const void* image, std::size_t size)
    : image_(static_cast<const char*>(image), static_cast<const char*>(image) + size),
      elf_(elfutils().elf_memory(image_.data(), size)) {}

std::string ElfFile::build_id() const {
  const void* bytes = nullptr;
  const ssize_t size = elf_ ? elfutils().dwelf_elf_gnu_build_id(get(), &bytes) : 0;
  return size > 0 ? std::string(static_cast<const char*>(bytes), static_cast<std::size_t>(size))
                  : "";
}

bool ElfFile::was_overwritten() const {
  struct stat now{};
  if (!elf_ || stat(path_.c_str(), &now) != 0) return false;
  const auto version = [](const struct stat& status) {
    return std::tuple(status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  };
  return now.st_dev == status_.st_dev && now.st_ino == status_.st_ino &&
         version(now) != version(status_);
}

std::uintptr_t ElfFile::function_start(std::uintptr_t address) const {
  const GElf_Phdr segment = find_segment(get(), PT_GNU_EH_FRAME);
  if (segment.p_filesz < sizeof(IndexHeader) || segment.p_offset % alignof(IndexEntry) != 0)
    return 0;
  std::size_t file_size = 0;
  const char* file = elfutils().elf_rawfile(get(), &file_size);
  if (file == nullptr || segment.p_offset + segment.p_filesz > file_size) return 0;
  IndexHeader header{};
  std::memcpy(&header, file + segment.p_offset, sizeof header);
  if (header.encodings != usual_encodings ||
      header.count > (segment.p_filesz - sizeof header) / sizeof(IndexEntry)) {
    return 0;
  }
  const std::span entries(
      reinterpret_cast<const IndexEntry*>(file + segment.p_offset + sizeof header), header.count);
  const auto start_of = [&](const IndexEntry& entry) {
    return segment.p_vaddr + static_cast<std::uintptr_t>(std::intptr_t{entry.function});
  };
  const auto next = std::ranges::upper_bound(entries, address, {}, start_of);
  return next == entries.begin() ? 0 : start_of(next[-1]);
}

GElf_Shdr ElfFile::section(std::string_view name) const {
  const Elfutils& lib = elfutils();
  std::size_t names = 0;
  if (!elf_ || lib.elf_getshdrstrndx(get(), &names) != 0) return {};
  for (const auto& [section, header] : sections_of(get())) {
    const char* own_name = lib.elf_strptr(get(), names, header.sh_name);
    if (own_name != nullptr && own_name == name) return header;
  }
  return {};
}

void ElfFile::read_symbols() {
  const Elfutils& lib = elfutils();
  for (const auto& [section, header] : sections_of(get())) {
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) continue;
    Elf_Data* data = lib.elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int i = 0; lib.gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0) continue;
      const char* name = lib.elf_strptr(get(), header.sh_link, symbol.st_name);
      if (name != nullptr)
        symbols_.push_back({symbol.st_value, symbol.st_value + symbol.st_size, name});
    }
  }
  // Of a function's aliases the shortest comes last, and wins: `poll`, not `__GI___poll`.
  std::ranges::sort(symbols_, [](const Symbol& a, const Symbol& b) {
    if (a.begin != b.begin) return a.begin < b.begin;
    return std::tuple(std::strlen(a.name), std::string_view(a.name)) >
           std::tuple(std::strlen(b.name), std::string_view(b.name));
  });
}

const char* ElfFile::symbol_at(std::uintptr_t address) {
  if (elf_ && !has_read_symbols_) read_symbols();
  has_read_symbols_ = true;
  const auto next = std::ranges::upper_bound(symbols_, address, {}, &Symbol::begin);
  return next != symbols_.begin() && address < next[-1].end ? next[-1].name : nullptr;
}

}  // namespace vmprof
