#include "vm_shim/lua_common/vm/own_code.hpp"

#include <sys/auxv.h>

#include "vm_shim/common/segments.hpp"

namespace vmprof::lua {

bool is_nothing_but_lua(std::string_view file) {
  if (file.starts_with("lib")) file.remove_prefix(3);
  if (file == "lua" || file == "luajit" || file.starts_with("luajit-")) return true;
  return file.starts_with("lua") && file.find_first_of("5.-", 3) == 3 &&
         (file[3] != '-' || file.substr(4).starts_with('5'));
}

std::pair<Address, Address> find_executable_code() {
  const Segment code = segment_around(getauxval(AT_ENTRY));
  return {code.begin, code.end};
}

std::pair<Address, Address> find_own_code(std::pair<Address, Address> known_functions) {
  const Segment lua = segment_around(known_functions.first);
  // A linker keeps an archive's members together.
  return is_nothing_but_lua(lua.file) ? std::pair(lua.begin, lua.end - 1) : known_functions;
}

void hide_own_code(vmprof_profiler* profiler, std::pair<Address, Address> known_functions) {
  if (const auto [first, last] = find_own_code(known_functions); first != 0) {
    vmprof_hide_code(profiler, first, last);
  }
  // The allocator wrapper and the guard are beneath some leaves.
  for (const Address own : {address_of(hide_own_code), address_of(vmprof_hide_code)}) {
    if (const Segment library = segment_around(own); library.file.starts_with("libvmprof")) {
      hide_segment(profiler, library);
    }
  }
}

}  // namespace vmprof::lua
