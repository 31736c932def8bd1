// What naming asks of a VM's objects. The shims for Lua and for LuaJIT each answer from their own
// layout. The state may be running, and a stale address gives an empty result.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "vm_shim/common/safe_reads.hpp"
#include "vm_shim/lua_common/vm/common_api.hpp"
#include "vmprof/vmprof.h"

namespace vmprof::lua {

template <typename T>
std::vector<T> copy_array(Address from, std::int64_t count) {
  constexpr std::int64_t max_count = 1 << 22;
  if (count <= 0 || count > max_count) return {};
  std::vector<T> items(static_cast<std::size_t>(count));
  if (!copy_bytes(from, items.data(), items.size() * sizeof(T))) return {};
  return items;
}

// How many constants, locals and the like are read of one function, to bound the cost of naming.
inline constexpr std::int64_t most_parts = 64;

template <typename T>
std::vector<T> copy_first(Address from, std::int64_t count) {
  return copy_array<T>(from, std::min(count, most_parts));
}

template <typename T>
std::optional<T> copy_item(Address array, std::int64_t index) {
  T item{};
  if (!CopiedMemory{}.read(array + static_cast<Address>(index) * sizeof(T), item)) return {};
  return item;
}

// Zeros if it cannot be read. Whatever calibration is in doubt of, it copies.
template <typename T>
T copy_of(Address at) {
  return copy_item<T>(at, 0).value_or(T{});
}

std::string copy_string(Address string, std::size_t max_size = 256);

// An entry of a table.
struct Field {
  enum class Kind : std::uint8_t { other, table, function };

  Address key = 0;  // a string, or 0 in the array part
  Address value = 0;
  Kind kind = Kind::other;
  std::uint8_t tag = 0;  // the VM's own
};

// The entries with short string keys. A huge table gives none.
std::vector<Field> copy_fields(Address table);
// The start of the array part.
std::vector<Field> copy_first_items(Address table);

// The indices of the fields that hold the function which this frame is of.
std::vector<std::size_t> find_function(const std::vector<Field>& fields,
                                       const vmprof_frame& wanted);

// False in a Lua whose tables are not as expected.
bool can_read_tables();

struct FunctionFacts {
  Address source = 0;  // the chunk's name
  std::int32_t first_line = 0;
  std::int32_t last_line = 0;
  Address code = 0;
  std::int64_t code_size = 0;  // in words of 32 bits
  bool is_chunk = false;
  bool is_builtin = false;  // so `source` is its own name
};

std::optional<FunctionFacts> function_facts(Address prototype);
std::vector<std::string> parameter_names(Address prototype);
// The first few. Those that the compiler adds have no name, or one in parentheses.
std::vector<std::string> local_names(Address prototype);

// What a function's instructions refer to by number. All is the same in every run.
struct FunctionParts {
  std::vector<std::string> strings;
  std::vector<std::uint64_t> numbers;  // stand for all other constants, and for upvalues' places
  std::vector<std::string> upvalue_names;
  std::vector<Address> children;  // the prototypes of the functions that it defines
};

FunctionParts function_parts(Address prototype);
// Empty for a constant of another type.
std::string string_constant(Address prototype, std::uint32_t index);
// Clears what the VM changes in an instruction as the program runs.
std::uint32_t lasting_part(std::uint32_t instruction);

// Fills in the offset, the line and the opcode.
void describe_offset(Address prototype, vmprof_instruction_info& out);

// The variable or field in which the instruction at `offset` found the function that it calls.
// Empty if it is no call, or calls the result of an expression.
std::string call_site_name(Address prototype, std::uint32_t offset);

// The name of a builtin that needs no search, or null.
const char* known_builtin_name(const vmprof_frame& frame);
bool is_never_unloaded(Address function);

}  // namespace vmprof::lua
