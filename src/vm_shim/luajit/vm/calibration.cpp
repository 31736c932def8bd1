#include "vm_shim/luajit/vm/calibration.hpp"

#include <unwind.h>

#include <memory>
#include <numeric>
#include <string_view>

#include "vm_shim/common/publish_once.hpp"
#include "vm_shim/lua_common/naming/facts.hpp"
#include "vm_shim/lua_common/vm/own_code.hpp"
#include "vm_shim/luajit/vm/abort_reasons.hpp"
#include "vm_shim/luajit/vm/bytecode.hpp"
#include "vm_shim/luajit/vm/references.hpp"

namespace vmprof::luajit {
namespace {

// The Global, the compiler's state and the dispatch table are one block of about 6 KB.
constexpr Address most_global_bytes = 1 << 14;

// It calls its argument from a coroutine, and then runs a loop that inlines a function, and one
// that cannot be compiled.
constexpr std::string_view trial_source = R"(local look = ...
local function inlined(x)
  return x + 1
end
coroutine.wrap(function() look(inlined, "text") end)()
local sum = 0
for _ = 1, 200 do sum = inlined(sum) end
for _ = 1, 200 do sum = function() end end
)";
constexpr std::int32_t inlined_line = 2;

struct Trial {
  Calibration result;
  Address inlined = 0;

  bool expect(bool holds, const char* part) {
    if (!holds && result.mismatch == nullptr) result.mismatch = part;
    return result.mismatch == nullptr;
  }
};

// The distance from the Global to the first of its words that passes, or 0.
template <typename Test>
Address find_in_global(lua_State* L, Address begin, Address end, Test test) {
  for (Address offset = begin; offset < end; offset += sizeof(Address)) {
    if (test(inside(L)->global + offset)) return offset;
  }
  return 0;
}

// The whole interpreter is one function to an unwinder.
void find_interpreter(Trial& trial, Address within) {
  const auto start_of = [](Address pc) {
    return address_of(_Unwind_FindEnclosingFunction(reinterpret_cast<void*>(pc + 1)));
  };
  const Address begin = start_of(within);
  if (!trial.expect(begin != 0, "interpreter, which has no unwind table")) return;
  Address end = within + (1 << 20);
  while (within + 1 < end) {
    const Address middle = std::midpoint(within, end);
    (start_of(middle) == begin ? within : end) = middle;
  }
  trial.result.interpreter_begin = begin;
  trial.result.interpreter_end = end;
}

int never_panics(lua_State* /*L*/) { return 0; }

void find_parts_of_global(Trial& trial, lua_State* L) {
  Calibration& result = trial.result;
  constexpr Address from_panic_to_running = 16;

  lua_atpanic(L, never_panics);
  result.running =
      from_panic_to_running + find_in_global(L, sizeof(Global), most_global_bytes, [](Address at) {
        return copy_of<Address>(at) == address_of(never_panics);
      });
  trial.expect(copy_of<Running>(inside(L)->global + result.running).coroutine == address_of(L),
               "global state");
  // The interpreter begins with the code of the first opcode.
  result.dispatch = find_in_global(L, sizeof(Global), most_global_bytes, [&](Address at) {
    return copy_of<Address>(at) == result.interpreter_begin;
  });
  if (!trial.expect(result.dispatch > result.running, "dispatch table")) return;
  constexpr Address builtin_headers_bytes = 64 * instruction_bytes;
  result.global_end = result.dispatch;
  while (result.is_in_interpreter(copy_of<Address>(inside(L)->global + result.global_end))) {
    result.global_end += sizeof(Address);
  }
  result.global_end += builtin_headers_bytes;
}

void check_function(Trial& trial, lua_State* L) {
  const Closure closure = copy_of<Closure>(address_of(lua_topointer(L, 1)));
  const Prototype prototype = copy_of<Prototype>(closure.prototype());
  trial.inlined = closure.prototype();
  if (!trial.expect(closure.kind == Closure::script && prototype.is_whole_at(trial.inlined) &&
                        prototype.first_line == inlined_line && prototype.parameter_count == 1,
                    "functions")) {
    return;
  }
  trial.expect(copy_string(prototype.source) == "=trial", "strings");
  const auto code = copy_of<std::array<Instruction, 3>>(closure.code);
  trial.result.first_header_opcode = opcode_of(code[0]);
  trial.expect(is(code[1], "ADDVN") && is(code[2], "RET1") &&
                   (opcode_of(code[0]) == Opcode("BNOT").number ||
                    opcode_of(code[0]) == opcode_names.size()),
               "instructions");
}

[[gnu::noinline]] int look(lua_State* L) {
  Trial& trial = *static_cast<Trial*>(lua_touserdata(L, lua_upvalueindex(1)));
  const Address return_address = address_of(__builtin_return_address(0));
  const Coroutine& coroutine = *inside(L);
  const auto slots = copy_of<std::array<Value, 4>>(coroutine.base - 2 * value_bytes);
  trial.expect(holds(slots[0], Type::function) &&
                   copy_of<Closure>(object_in(slots[0])).function == address_of(look) &&
                   is(copy_of<Instruction>(slots[1] - instruction_bytes), "CALL") &&
                   slots[2] == value_of(address_of(lua_topointer(L, 1)), Type::function) &&
                   holds(slots[3], Type::string) &&
                   coroutine.end() - coroutine.stack_limit - 1 < Coroutine::spare_bytes &&
                   coroutine.end() == coroutine.stack + coroutine.stack_size * value_bytes,
               "Lua stack");
  trial.expect(copy_of<CFrame>(coroutine.c_frame()).coroutine == address_of(L) &&
                   copy_of<Address>(coroutine.c_frame() - sizeof(Address)) == return_address,
               "C stack");
  check_function(trial, L);
  find_interpreter(trial, return_address);
  if (trial.result.mismatch == nullptr) find_parts_of_global(trial, L);
  return 0;
}

bool run_trial(Trial& trial, lua_State* L) {
  if (luaL_loadbuffer(L, trial_source.data(), trial_source.size(), "=trial") != success)
    lua_error(L);
  lua_pushlightuserdata(L, &trial);
  lua_pushcclosure(L, look, 1);
  lua_call(L, 1, 0);
  return trial.result.mismatch == nullptr;
}

Trace first_trace(Address list) {
  const TraceList traces = copy_of<TraceList>(list);
  return traces.size < 2 ? Trace{}
                         : copy_of<Trace>(copy_of<Address>(traces.traces + sizeof(Address)));
}

// Whether a snapshot that follows a mark is at the start of the inlined function.
bool has_marked_call(const Trial& trial, const Trace& trace) {
  return std::ranges::any_of(
      copy_array<Snapshot>(trace.snapshots, trace.snapshot_count), [&](const Snapshot& snapshot) {
        const Address last_entry = snapshot.first_entry + snapshot.entry_count;
        const auto place = copy_of<std::uint64_t>(trace.map + last_entry * sizeof(SnapshotEntry));
        const auto before = copy_item<IrInstruction>(trace.ir, snapshot.first_ir - 1);
        return place >> 8 == code_of(trial.inlined) && (place & 0xFF) != 0 && before &&
               before->operation == IrInstruction::mark && snapshot.code_offset > 0 &&
               snapshot.code_offset < trace.code_size;
      });
}

void check_compiler(Trial& trial, lua_State* L) {
  Calibration& result = trial.result;
  Global& global = global_of(L);
  if (!trial.expect((global.dispatch_mode & Global::jit_is_on) != 0, "compiler, or has none"))
    return;
  // It is at the end of the compiler's state, or near it. The hot counters follow.
  constexpr Address counters_bytes = 64 * sizeof(std::uint16_t);
  const Address compiler_end = result.dispatch - counters_bytes;
  result.marking = find_in_global(L, compiler_end - 64, compiler_end, [](Address at) {
    return copy_of<Marking>(at).last_line == -1 && copy_of<Marking>(at).mode == Marking::none;
  });
  result.traces = find_in_global(L, result.running, result.marking, [](Address at) {
    const Trace trace = first_trace(at);
    return trace.header.type == Type::trace && trace.number == 1 && trace.link == 1 &&
           is(trace.start_instruction, "FORL");
  });
  result.penalties = find_in_global(L, result.traces, result.marking, [](Address at) {
    const auto penalty = copy_of<Penalty>(at);
    return penalty.error == unsupported_bytecode && is(copy_of<Instruction>(penalty.start), "FORL");
  });
  if (!trial.expect(result.marking != 0 && result.traces != 0 && result.penalties != 0, "compiler"))
    return;
  part_at<Marking>(global, result.marking).mode = Marking::functions;
  luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_FLUSH);
  run_trial(trial, L);
  trial.expect(has_marked_call(trial, first_trace(address_of(&global) + result.traces)),
               "snapshots");
}

void find_code(Calibration& result) {
  std::pair<Address, Address> known{result.interpreter_begin, result.interpreter_end};
  for (const Address function : result.builtins.functions()) {
    known = {std::min(known.first, function), std::max(known.second, function)};
  }
  result.own_code = find_own_code(known);
  result.executable_range = find_executable_code();
}

// It runs protected, in a state that has no libraries.
int rehearse_walk(lua_State* L) {
  Calibration& result = *static_cast<Calibration*>(lua_touserdata(L, 1));
  const Address global = inside(L)->global;
  const Value registry = value_of(address_of(lua_topointer(L, LUA_REGISTRYINDEX)), Type::table);
  result.registry = find_in_global(L, sizeof(Global), most_global_bytes,
                                   [&](Address at) { return copy_of<Value>(at) == registry; });
  lua_gc(L, LUA_GCSTOP, 0);
  const Address found = find_type_metatable(L, global);
  if (result.registry != 0 && found != 0) {
    result.roots = found - Roots::light_userdata * sizeof(Address);
    const auto list = [&](References& out, Address object) {
      list_references_of(out, result, global, object);
    };
    check_heap(L, std::cref(list), result.heap);
  }
  return 0;
}

// It runs protected.
int calibrate_in(lua_State* L) {
  Trial& trial = *static_cast<Trial*>(lua_touserdata(L, 1));
  const auto main = copy_of<Coroutine>(address_of(L));
  if (!trial.expect(main.header.type == Type::coroutine,
                    "objects, which lack 64-bit references (see LUAJIT_DISABLE_GC64)")) {
    return 0;
  }
  void* context = nullptr;
  const auto global = copy_of<Global>(main.global);
  if (!trial.expect(global.main == address_of(L) && global.allocate == lua_getallocf(L, &context),
                    "global state")) {
    return 0;
  }
  luaL_openlibs(L);
  if (run_trial(trial, L)) check_compiler(trial, L);
  if (trial.result.mismatch == nullptr) trial.result.builtins.learn(L);
  return 0;
}

Calibration calibrate() {
  Trial trial;
  if (!trial.expect(luaL_newstate != nullptr && luaL_openlibs != nullptr,
                    "libraries, which the program does not export")) {
    return trial.result;
  }
  const std::unique_ptr<lua_State, void (*)(lua_State*)> L(luaL_newstate(), lua_close);
  const int status = L ? lua_cpcall(L.get(), calibrate_in, &trial) : LUA_ERRMEM;
  if (status == LUA_ERRMEM) throw std::bad_alloc();
  if (trial.expect(status == success, "libraries")) find_code(trial.result);
  if (trial.result.mismatch != nullptr) return trial.result;
  const decltype(L) bare(luaL_newstate(), lua_close);
  if (!bare || lua_cpcall(bare.get(), rehearse_walk, &trial.result) == LUA_ERRMEM) {
    throw std::bad_alloc();
  }
  return trial.result;
}

}  // namespace

const Calibration& calibration() {
  static constinit std::atomic<const Calibration*> published{nullptr};
  return publish_once(published, calibrate);
}

}  // namespace vmprof::luajit
