#include "vm_shim/lua/vm/linkage.hpp"

#include <cstdlib>

#include "vm_shim/common/segments.hpp"
#include "vm_shim/lua_common/vm/own_code.hpp"

namespace vmprof::lua {
namespace {

// A block that has just been freed is the next of its size, if both come from one heap.
bool shares_heap(lua_Alloc allocator) {
  constexpr std::size_t size = 1000;
  void* theirs = allocator(nullptr, nullptr, 0, size);
  const Address freed = address_of(theirs);
  allocator(nullptr, theirs, size, 0);
  void* volatile ours = std::malloc(size);
  const bool is_same = freed != 0 && address_of(ours) == freed;
  std::free(ours);
  return is_same;
}

}  // namespace

lua_Alloc find_plain_allocator() {
  lua_State* L = luaL_newstate == nullptr ? nullptr : luaL_newstate();
  if (L == nullptr) return nullptr;
  const lua_Alloc stock = lua_getallocf(L, nullptr);
  lua_close(L);
  // A host that builds Lua into itself may have given it another realloc.
  const bool is_plain =
      is_nothing_but_lua(segment_around(address_of(stock)).file) && shares_heap(stock);
  return is_plain ? stock : nullptr;
}

bool is_debug_library_interposed() {
  return &::luaopen_debug != nullptr &&
         segment_around(address_of(&::luaopen_debug)).file.starts_with("libvmprof");
}

}  // namespace vmprof::lua
