#include "vm_shim/lua/vm/memory.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

namespace vmprof::lua {
namespace {

std::atomic<bool> is_direct_copy_forbidden{false};

// The thread's id, because the process's stops working once the main thread has ended.
long read_own_memory(const iovec& to, std::span<const iovec> from) {
  return syscall(SYS_process_vm_readv, gettid(), &to, 1, from.data(), from.size(), 0);
}

// Slower, for sandboxes that forbid process_vm_readv.
bool copy_through_pipe(Address from, void* to, std::size_t size) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return false;
  std::size_t done = 0;
  while (done < size) {
    const long written = syscall(SYS_write, ends[1], from + done, size - done);
    if (written <= 0) break;
    if (read(ends[0], static_cast<char*>(to) + done, size - done) != written) break;
    done += static_cast<std::size_t>(written);
  }
  close(ends[0]);
  close(ends[1]);
  return done == size;
}

}  // namespace

bool copy_bytes(Address from, void* to, std::size_t size) {
  if (!is_direct_copy_forbidden.load(std::memory_order_relaxed)) {
    const iovec source{reinterpret_cast<void*>(from), size};
    const long copied = read_own_memory({to, size}, {&source, 1});
    if (copied >= 0 || errno == EFAULT || errno == ENOMEM) return copied == static_cast<long>(size);
    is_direct_copy_forbidden = true;
  }
  return copy_through_pipe(from, to, size);
}

bool copy_words(std::span<Address> words) {
  bool are_readable = true;
  while (!words.empty()) {
    std::array<iovec, 64> sources;
    const std::size_t count = std::min(words.size(), sources.size());
    for (std::size_t i = 0; i < count; ++i) {
      sources[i] = {reinterpret_cast<void*>(words[i]), sizeof(Address)};
    }
    const long bytes =
        is_direct_copy_forbidden
            ? 0
            : read_own_memory({words.data(), count * sizeof(Address)}, {sources.data(), count});
    if (bytes < long{sizeof(Address)} &&
        !copy_bytes(address_of(sources[0].iov_base), words.data(), sizeof(Address))) {
      words[0] = 0;
      are_readable = false;
    }
    words = words.subspan(static_cast<std::size_t>(std::max(1L, bytes / long{sizeof(Address)})));
  }
  return are_readable;
}

const PagedMemory::Page* PagedMemory::page_at(Address start) {
  if (start == 0) return nullptr;
  for (std::size_t i = 0; i < page_count; ++i) {
    if (addresses_[i] == start) return &pages_[i];
  }
  const std::size_t slot = next_++ % page_count;
  addresses_[slot] = copy_bytes(start, &pages_[slot], page_size) ? start : 0;
  return addresses_[slot] == start ? &pages_[slot] : nullptr;
}

bool PagedMemory::read_bytes(Address from, void* to, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const std::size_t within = (from + done) % page_size;
    const Page* page = page_at(from + done - within);
    if (page == nullptr) return false;
    const std::size_t part = std::min(size - done, page_size - within);
    std::memcpy(static_cast<char*>(to) + done, reinterpret_cast<const char*>(page) + within, part);
    done += part;
  }
  return true;
}

}  // namespace vmprof::lua
