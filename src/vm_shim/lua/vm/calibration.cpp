#include "vm_shim/lua/vm/calibration.hpp"

#include <unwind.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <ranges>
#include <string_view>

#include "vm_shim/common/publish_once.hpp"
#include "vm_shim/lua/vm/call_list.hpp"
#include "vm_shim/lua/vm/debug_record.hpp"
#include "vm_shim/lua/vm/linkage.hpp"
#include "vm_shim/lua/vm/objects.hpp"
#include "vm_shim/lua/vm/references.hpp"
#include "vm_shim/lua_common/vm/own_code.hpp"
#include "vmprof/system/guarded.hpp"
#include "vmprof/system/processor.hpp"

namespace vmprof::lua {
namespace {

constexpr const char* chunk_name = "=calibration";
constexpr std::string_view probing_script = R"(local probe = ...
  return function(first, second)
    probe()
    probe()
  end)";
constexpr std::string_view learning_script = R"(local learn = ...
  learn(collectgarbage, coroutine and coroutine.wrap(function() end), ipairs and ipairs {},
        string and string.gmatch("", "")))";

// Everything is read by copying, since the layout is not yet trusted.
struct Trial {
  Calibration result;
  DebugRecord record;
  bool notes_blocks = false;
  std::vector<std::pair<Address, std::size_t>> blocks;
  int probes = 0;
  unsigned pc_candidates = ~0U;   // a bit for each register
  Address interpreter_value = 0;  // one that only the interpreter keeps in a register
  Address interpreter_address = 0;

  // The newest block that holds this address, and its size.
  [[nodiscard]] std::pair<Address, std::size_t> block_around(const void* inner) const {
    for (const auto& [start, size] : std::views::reverse(blocks)) {
      if (address_of(inner) - start < size) return {start, size};
    }
    return {0, 0};
  }

  void expect(bool holds, const char* part) {
    if (!holds && result.mismatch == nullptr) result.mismatch = part;
  }
};

Trial& trial_of(lua_State* L) {
  void* trial = nullptr;
  lua_getallocf(L, &trial);
  return *static_cast<Trial*>(trial);
}

void* allocate_for_trial(void* context, void* block, std::size_t /*old_size*/, std::size_t size) {
  if (size == 0) {
    std::free(block);
    return nullptr;
  }
  Trial& trial = *static_cast<Trial*>(context);
  if (block != nullptr || !trial.notes_blocks) return std::realloc(block, size);
  void* result = std::malloc(size);
  const Address caller = address_of(__builtin_return_address(0));
  const bool is_noted = guarded([&] {
    trial.blocks.emplace_back(address_of(result), size);
    if (!allocator_is_told_types) trial.result.allocation_sites.note(result, caller);
  });
  if (is_noted) return result;
  std::free(result);
  return nullptr;
}

template <typename T>
T copy_of(const void* address) {
  return lua::copy_of<T>(address_of(address));
}

// The interpreter is the outermost frame that has that value in a callee-saved register.
void find_pc_register(Trial& trial) {
  struct Search {
    Trial& trial;
    unsigned registers = 0;
  } search{trial};
  const auto visit = [](_Unwind_Context* frame, void* argument) {
    auto& [trial, registers] = *static_cast<Search*>(argument);
    unsigned found = 0;
    for (const int number : callee_saved_registers) {
      if (_Unwind_GetGR(frame, number) == trial.interpreter_value) found |= 1U << number;
    }
    if (found != 0) {
      registers = found;
      trial.interpreter_address = _Unwind_GetIP(frame);
    }
    return _URC_NO_REASON;
  };
  _Unwind_Backtrace(visit, &search);
  trial.pc_candidates &= search.registers;
}

// Every library's functions, and the interpreter, span nearly all of Lua's code.
void measure_code(Trial& trial) {
  const Address known = address_of(lua_checkstack.load());
  trial.result.code_range = {known, known};
  const auto include = [&range = trial.result.code_range](Address function) {
    constexpr Address larger_than_lua = 2 << 20;
    if (function - range.first + larger_than_lua > 2 * larger_than_lua) return;
    range = {std::min(range.first, function), std::max(range.second, function)};
  };
#define VMPROF_INCLUDE(function) include(address_of((function).load()));
  VMPROF_LUA_FUNCTIONS(VMPROF_INCLUDE)
  include(trial.result.collectgarbage);
  include(trial.interpreter_address);
}

void measure_interpreter(Trial& trial) {
  if (trial.pc_candidates == 0) return;
  const auto function_at = [](Address at) {
    return address_of(_Unwind_FindEnclosingFunction(reinterpret_cast<void*>(at)));
  };
  Calibration& result = trial.result;
  if (!saves_every_pc) result.pc_register = __builtin_ctz(trial.pc_candidates);
  result.interpreter_begin = function_at(trial.interpreter_address);
  result.interpreter_end = trial.interpreter_address;
  for (Address step = 1 << 17; step > 0; step /= 2) {
    if (function_at(result.interpreter_end + step) == result.interpreter_begin) {
      result.interpreter_end += step;
    }
  }
}

void check_prototype(Trial& trial, const vmprof_frame& frame, const lua_Debug& expected) {
  const auto prototype = copy_of<Prototype>(frame.cell);
  trial.expect(trial.block_around(frame.cell).second == sizeof(Prototype) &&
                   prototype.first_line == expected.linedefined &&
                   prototype.last_line == expected.lastlinedefined &&
                   prototype.parameter_count == 2 &&
                   line_at(prototype, frame.offset) == expected.currentline,
               "prototypes");
  trial.expect(copy_string(prototype.source) == chunk_name, "strings");
  trial.expect(is_any_of(copy_instruction(prototype, frame.offset).value_or(0), {"CALL"}),
               "opcodes");
}

void check_frames(Trial& trial, lua_State* L) {
  const auto coroutine = copy_of<Coroutine>(L);
  trial.record.fill(L, 0);
  const Address own_at = trial.record.call();
  trial.record.fill(L, 1);
  const Address caller_at = trial.record.call();
  CopiedMemory memory;
  Call own;
  Call caller;
  Address second = 0;
  std::uint32_t count = 0;
  trial.expect(coroutine.call == own_at && read_call(memory, inside(L), own_at, own) &&
                   read_call(memory, inside(L), caller_at, caller) && own.previous == caller_at &&
                   caller.previous == base_of(inside(L)) &&
                   runs_c(memory, memory, inside(L), own) &&
                   find_frame(memory, inside(L), 2, second) && second == own_at,
               "call frames");
  if (trial.result.mismatch != nullptr) return;
  SafepointMemory proven;
  trial.expect(count_frames(proven, inside(L), own_at, 2, count) && count == 2, "call frames");
  vmprof_frame frame{};
  trial.expect(read_frame(memory, memory, StackBounds(&coroutine), caller, frame), "closures");
  check_prototype(trial, frame, trial.record.fields());
  constexpr Address nearby = 1 << 16;
  // A sanitizer may keep locals away from the stack, but not in an uninstrumented Lua.
  trial.expect(coroutine.error_jump - address_of(__builtin_frame_address(0)) < nearby,
               "protected calls");
  trial.interpreter_value = saves_every_pc ? caller_at : caller.saved_pc;
}

int probe(lua_State* L) {
  Trial& trial = trial_of(L);
  ++trial.probes;
  const auto [block, size] = trial.block_around(L);
  trial.result.coroutine_offset = address_of(L) - block;
  trial.result.coroutine_bytes = size;
  check_frames(trial, L);
  find_pc_register(trial);
  return 0;
}

int learn(lua_State* L) {
  Calibration& result = trial_of(L).result;
  const auto function = [&](int index) { return address_of(lua_tocfunction(L, index)); };
  result.collectgarbage = function(1);
  result.iterators = {{function(2), "wrapped coroutine"},
                      {function(3), "ipairs iterator"},
                      {function(4), "string.gmatch iterator"}};
  return 0;
}

void check_hooks(Trial& trial, lua_State* L) {
  const lua_Hook hook = [](lua_State*, lua_Debug*) {};
  lua_sethook(L, hook, LUA_MASKRET, 1234);
  const auto coroutine = copy_of<Coroutine>(L);
  trial.expect(coroutine.hook == lua_gethook(L) && coroutine.hook_mask == lua_gethookmask(L) &&
                   coroutine.hook_period == lua_gethookcount(L) && coroutine.allows_hooks == 1,
               "hooks");
  lua_sethook(L, nullptr, 0, 0);
}

Global global_of(lua_State* L) { return copy_of<Global>(copy_of<Coroutine>(L).global); }

void check_global(Trial& trial, lua_State* L) {
  const Global* at = copy_of<Coroutine>(L).global;
  learn_where_main_is(at, inside(L));
  const Global global = global_of(L);
  trial.expect(global.allocate == allocate_for_trial &&
                   main_of(global, address_of(at)) == inside(L) &&
                   global.registry.payload == address_of(lua_topointer(L, LUA_REGISTRYINDEX)),
               "global state");
}

void check_collector(Trial& trial, lua_State* L) {
  trial.expect(is_gc_stopped(global_of(L)), "collector");
  lua_gc(L, LUA_GCRESTART, 0);
  lua_gc(L, LUA_GCCOLLECT, 0);
  const std::uint8_t white = global_of(L).white;
  lua_gc(L, LUA_GCCOLLECT, 0);
  const Global rested = global_of(L);
  const auto kibibytes = static_cast<std::size_t>(lua_gc(L, LUA_GCCOUNT, 0));
  trial.expect(white != 0 && rested.white != 0 && rested.white != white &&
                   rested.gc_state == gc_state::pause && !is_gc_stopped(rested) &&
                   debt_of(rested) < 0 && bytes_in_use(rested) / 1024 == kibibytes,
               "collector");
  lua_createtable(L, 0, 0);
  trial.expect(global_of(L).objects == address_of(lua_topointer(L, -1)), "collector");
#if LUA_VERSION_NUM >= 504
  lua_gc(L, LUA_GCGEN, 0, 0);
  trial.expect(rested.gc_kind == 0 && global_of(L).gc_kind == Global::generational, "collector");
#endif
}

bool has_readable_tables(lua_State* L) {
  lua_createtable(L, 0, 2);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "key");
  const Address table = address_of(lua_topointer(L, -1));
  const std::vector<Field> fields = copy_fields(table);
  return copy_item<Table>(table, 0).value_or(Table{}).log2_node_count == 1 && fields.size() == 1 &&
         fields[0].value == table && copy_string(fields[0].key) == "key";
}

void find_gethook(Trial& trial, lua_State* L) {
  if (luaopen_debug == nullptr) return;
  lua_pushcfunction(L, luaopen_debug);
  lua_call(L, 0, 1);
  if (!lua_istable(L, -1)) return;
  lua_getfield(L, -1, "gethook");
  trial.result.gethook = lua_tocfunction(L, -1);
}

// Leaves what the script returns.
void run_script(lua_State* L, std::string_view script, lua_CFunction argument) {
  if (luaL_loadbuffer(L, script.data(), script.size(), chunk_name) != success) lua_error(L);
  lua_pushcfunction(L, argument);
  lua_call(L, 1, 1);
}

// It also makes an object of every type, and needs no library.
void run_probes(Trial& trial, lua_State* L) {
  trial.notes_blocks = true;
  lua_State* coroutine = lua_newthread(L);
  run_script(L, probing_script, probe);
  lua_xmove(L, coroutine, 1);
  if (lua_pcall(coroutine, 0, 0, 0) != success) lua_error(L);
  push_userdata(L, 0);
  lua_pushliteral(L, "a new string");
  trial.notes_blocks = false;
}

void rehearse_walk(Calibration& result, lua_State* L) {
  const Address global = address_of(inside(L)->global);
  const Address found = find_type_metatable(L, global);
  if (found == 0) return;
  result.type_metatables = found - LUA_TLIGHTUSERDATA * sizeof(Address);
  const auto list = [&](References& out, Address object) {
    list_references_of(out, result, global, object);
  };
  check_heap(L, std::cref(list), result.heap);
}

int run_checks(lua_State* L) {
  Trial& trial = trial_of(L);
  lua_gc(L, LUA_GCSTOP, 0);
  run_probes(trial, L);
  check_global(trial, L);
  if (!allocator_is_told_types && trial.result.mismatch == nullptr) {
    const char* string = lua_tostring(L, -1);
    guarded([&] { trial.result.allocation_sites.learn(global_of(L), string); });
  }
  if (trial.result.mismatch == nullptr) rehearse_walk(trial.result, L);
  open_basic_libraries(L);
  run_script(L, learning_script, learn);
  find_gethook(trial, L);
  check_hooks(trial, L);
  check_collector(trial, L);
  trial.result.can_read_tables = has_readable_tables(L);
  return 0;
}

Calibration calibrate() {
  Trial trial;
  lua_State* L = new_state(allocate_for_trial, &trial);
  if (L == nullptr) throw std::bad_alloc();
  learn_build_limits(L);
  const bool has_run = push_function(L, run_checks) && lua_pcall(L, 0, 0, 0) == success;
  lua_close(L);
  trial.expect(has_run && trial.probes == 2, "compiler or standard library");
  if (trial.result.mismatch == nullptr) measure_interpreter(trial);
  measure_code(trial);
  trial.result.executable_range = find_executable_code();
  trial.result.is_debug_library_interposed = is_debug_library_interposed();
  trial.result.plain_allocator = find_plain_allocator();
  return trial.result;
}

}  // namespace

const Calibration& calibration() {
  static constinit std::atomic<const Calibration*> published{nullptr};
  return publish_once(published, calibrate);
}

}  // namespace vmprof::lua
