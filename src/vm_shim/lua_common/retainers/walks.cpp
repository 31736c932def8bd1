#include "vm_shim/lua_common/retainers/walks.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "vm_shim/lua_common/retainers/whereabouts.hpp"
#include "vm_shim/lua_common/shim.hpp"
#include "vmprof/system/guarded.hpp"

namespace vmprof::lua {
namespace {

constexpr const char* layout_note =
    "This Lua's objects are not laid out as vmprof expects, so there are no retainers.";
constexpr const char* hook_note =
    "A Lua state has a debug hook, and so cannot be asked for its retainers from outside. Call "
    "vmprof.save from a script instead.";
constexpr const char* several_note =
    "The program has several Lua states. One that ran no script just after it was asked has the "
    "retainers of its last walk, or none, and the rest of its memory is counted as garbage.";
constexpr const char* skipped_note =
    "A Lua state could not be walked safely from where the profile was taken. It has the retainers "
    "of its last walk, or none, and the rest of its memory is counted as garbage.";

struct OwnThread {
  void* calling_heap = nullptr;
  Caller::Purpose purpose = Caller::Purpose::profile;
  bool has_run_lua = false;
  WalkMemo* memo = nullptr;  // during a walk
};

constinit thread_local OwnThread own __attribute__((tls_model("initial-exec")));
constinit std::atomic<std::size_t> lua_threads{0};
// The process in which a thread is walking states that nobody runs. A forked child is another.
constinit std::atomic<pid_t> visiting_process{0};

// A state that nobody runs may be taken up by another thread at any instant, unless the program has
// only ever had one for Lua. A second then waits in note_new_thread.
void walk_own_heaps(void* calling_heap, bool is_at_rest) {
  const std::vector<Heap> heaps = list_heaps();
  const bool may_be_alone = own.has_run_lua && lua_threads == 1;
  if (may_be_alone) visiting_process = getpid();
  const bool is_alone = may_be_alone && lua_threads == 1;
  bool has_skipped = false;
  for (const auto& [heap, runner] : heaps) {
    const bool is_own =
        runner == Heap::Runner::this_thread || (is_alone && runner == Heap::Runner::none_seen);
    if (heap == calling_heap || (is_at_rest && is_own)) {
      walk_heap(heap);
    } else {
      has_skipped = true;
    }
  }
  if (may_be_alone) visiting_process = 0;
  if (has_skipped) vmprof_note(own_profiler(), skipped_note);
}

void answer(vmprof_occasion occasion) {
  if (occasion != VMPROF_IN_CALL && occasion != VMPROF_AT_EXIT) {
    if (ask_for_walks() > 1) vmprof_note(own_profiler(), several_note);
    return;
  }
  void* calling_heap = std::exchange(own.calling_heap, nullptr);
  if (calling_heap != nullptr && occasion == VMPROF_IN_CALL) {
    return own.purpose == Caller::Purpose::closing ? walk_heap(calling_heap)
                                                   : walk_own_heaps(calling_heap, true);
  }
  if (lua_threads == 0) return;
  const Whereabouts place = find_whereabouts(heap_check(), lua_code());
  // A signal handler may take no lock, even to leave a note.
  if (place == Whereabouts::unknown && occasion == VMPROF_AT_EXIT) return;
  walk_own_heaps(nullptr, place == Whereabouts::at_rest);
}

}  // namespace

void list_references(void* heap, vmprof_cell cell, vmprof_references* out) {
  // A host may call vmprof_find_retainers, but cannot know what to pass.
  if (own.memo == nullptr) return;
  References references(out, *own.memo);
  list_object(references, heap, address_of(cell));
}

void retainers_due(void* /*context*/, vmprof_occasion occasion) {
  guarded([&] { answer(occasion); });
}

void walk_heap(void* heap) {
  if (!heap_check().has_passed) return vmprof_note(own_profiler(), layout_note);
  WalkMemo memo;
  own.memo = &memo;
  vmprof_find_retainers(own_profiler(), heap);
  own.memo = nullptr;
}

void note_hook_in_the_way() { vmprof_note(own_profiler(), hook_note); }

void note_new_thread() {
  if (std::exchange(own.has_run_lua, true)) return;
  ++lua_threads;
  while (visiting_process == getpid()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

Caller::Caller(lua_State* L, Purpose purpose) {
  // Before any state is attached, not even the layout of a coroutine has been checked.
  own.calling_heap = lua_threads != 0 ? heap_of(L) : nullptr;
  own.purpose = purpose;
}

Caller::~Caller() { own.calling_heap = nullptr; }

}  // namespace vmprof::lua
