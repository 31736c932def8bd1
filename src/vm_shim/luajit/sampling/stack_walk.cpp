#include "vm_shim/luajit/sampling/stack_walk.hpp"

#include "vm_shim/common/labels_frame.hpp"
#include "vm_shim/luajit/states/aborts.hpp"
#include "vm_shim/luajit/states/world.hpp"
#include "vm_shim/luajit/vm/calibration.hpp"
#include "vmprof/system/guarded.hpp"

namespace vmprof::luajit {
namespace {

// From afar the stack pointer is unknown, but seldom further than this below the last one seen.
constexpr Address stack_slack = 32 << 10;
// A fiber's stack may end anywhere, and another's may follow it. So an entry counts only if it is
// this near, and its resumer only if that is the interpreter.
constexpr Address fiber_stack_bytes = 256 << 10;
constexpr Address adjacent_entry_bytes = 160;

class Walking {
 public:
  explicit Walking(State& state) : state_(state) { ++state.walks; }
  ~Walking() { --state_.walks; }
  Walking(const Walking&) = delete;
  Walking& operator=(const Walking&) = delete;

 private:
  State& state_;
};

vmprof_labels labels_of_interpreted(const Call& call, const State& state, const Global& global) {
  const World::FixedLabels& fixed = World::get().labels();
  if ((global.dispatch_mode & Global::jit_is_on) == 0) return fixed.jit_is_off;
  if ((call.prototype_flags & Prototype::never_compiled) != 0) return fixed.never_compiled;
  const auto abort = state.aborts.find(address_of(call.frame.cell));
  if (abort != state.aborts.end()) return abort->second.labels;
  const bool is_blacklisted = (call.prototype_flags & Prototype::has_blacklisted_code) != 0;
  return is_blacklisted ? fixed.blacklisted : fixed.interpreted;
}

}  // namespace

StackWalk::Sink StackWalk::into_sample(vmprof_mutator* mutator) {
  return {[](void* context, std::span<const vmprof_frame> frames) {
            vmprof_sample_push(static_cast<vmprof_mutator*>(context), frames.data(), frames.size());
          },
          mutator};
}

StackWalk::StackWalk(Thread& thread, Scratch& scratch, const Processor& processor, Sink sink)
    : thread_(thread), scratch_(scratch), processor_(processor), sink_(sink) {
  const bool is_from_afar = processor.stack == 0;
  const Address position = is_from_afar ? thread.last_stack_pointer.load() : processor.stack;
  is_on_other_stack_ = !thread.stack.contains(position);
  if (is_from_afar || is_on_other_stack_) reader_ = Reader(scratch.pages);
  range_ = {position, is_on_other_stack_ ? position + fiber_stack_bytes : thread.stack.end};
  if (is_from_afar) range_.low -= stack_slack;
}

std::optional<Entry> StackWalk::find_innermost() {
  if (calibration().is_in_interpreter(processor_.pc)) {
    if (std::optional<Entry> entry = entry_at(reader_, processor_.stack)) return entry;
  }
  // A trace leaves no sign of itself on the C stack, so the VMs that it could be of are asked.
  std::optional<Entry> innermost;
  const auto ask = [&](const State* state) {
    const Address global = state != nullptr ? state->key.load() : 0;
    if (global == 0) return;
    const Address low =
        processor_.stack != 0 || is_on_other_stack_ ? range_.low : thread_.stack.begin;
    const Address high = innermost ? innermost->coroutine.c_frame() : range_.high;
    if (std::optional<Entry> entry = find_last_entry(global, {low, high})) innermost = entry;
  };
  ask(World::get().find(processor_.dispatch - calibration().dispatch));
  for (std::size_t i = 0; i < Thread::states_kept && !innermost; ++i) ask(thread_.recent_states[i]);

  if (!innermost && is_on_other_stack_) return {};
  const Address high = innermost ? innermost->coroutine.c_frame() : range_.high;
  const std::optional<Entry> nested = find_calling_entry(reader_, {range_.low, high});
  return nested ? nested : innermost;
}

bool StackWalk::run() {
  bool is_innermost = true;
  for (std::optional<Entry> entry = find_innermost(); entry;
       entry = find_calling_entry(reader_, range_)) {
    range_.low = entry->coroutine.c_frame();
    // A VM that is not attached is the host's business, like any other C.
    if (State* state = World::get().find(entry->coroutine.global)) {
      const Walking walking(*state);
      if (state->is_being_edited || !add_coroutine(*entry, *state, is_innermost)) return false;
    }
    is_innermost = false;
    if (is_on_other_stack_) {
      thread_.has_used_other_stack.store(true, std::memory_order_relaxed);
      range_.high = range_.low + adjacent_entry_bytes;
    }
  }
  if (is_innermost) add_collector_of_host();
  flush();
  return true;
}

bool StackWalk::add_coroutine(const Entry& entry, State& state, bool is_innermost) {
  state.has_unnamed_samples = true;
  state.recency.note_sample();
  if (is_innermost && processor_.stack != 0) thread_.note_running(state);
  if (reader_.is_in_place() && (state.is_shared || entry.coroutine.stack == state.moved_block)) {
    reader_ = Reader(scratch_.pages);
  }
  // The state of a VM that another thread has entered since is that thread's.
  if (state.is_shared && is_innermost) {
    const std::optional<Entry> last = find_last_entry(entry.coroutine.global, {1, UINTPTR_MAX});
    is_innermost = !last || last->address == entry.address;
  }
  const auto global = reader_.read<Global>(entry.coroutine.global);
  // Any other allocator may move the stack without the wrapper's knowledge.
  if (reader_.is_in_place() && global.allocate != state.wrapper) reader_ = Reader(scratch_.pages);
  Frames frames(reader_, scratch_.memo, entry);
  std::optional<Call> call;
  if (!is_innermost) {
    call = frames.call_at(entry.coroutine.base, frames.saved_instruction());
  } else if (const auto top = find_top(reader_, scratch_.memo, frames, entry, processor_)) {
    add_top(*top, state, global);
    running_state_ = &state;
    tier_ = top->tier;
    if (top->is_above_trace)
      c_frame_beneath_trace_ = with_lua_frame(reader_, entry.coroutine.c_frame());
    call = top->call;
  }
  if (!call) return false;

  const std::uint8_t hook_bits = Global::in_hook | Global::in_event | Global::in_finalizer;
  bool is_in_hook = (global.hook_flags & hook_bits) == Global::in_hook;
  bool is_finalizer = false;
  vmprof_cell first_function = nullptr;
  while (!frames.is_bottom(call->base)) {
    if (call->is_script()) first_function = call->frame.cell;
    if (call->frame.kind != no_function)
      add(is_event_handler(call->frame) ? compiler_frame : call->frame);
    Frames::Entered entered{};
    if (!frames.step_out(*call, entered)) return false;
    if (entered == Frames::Entered::as_finalizer &&
        (global.hook_flags & Global::in_finalizer) != 0) {
      add(collector_frame(GcState::finalize));
      is_finalizer = true;
    } else if (entered == Frames::Entered::from_c && call->is_script() && is_in_hook) {
      add({nullptr, 0, VMPROF_FRAME_HOOK, 0});
      is_in_hook = false;
    }
  }
  range_.low = frames.last_c_frame();
  // Newer builds run finalizers and events on a coroutine that is kept for them.
  const bool is_task = entry.address != global.main && !is_finalizer;
  if (task_ == nullptr && is_task) task_ = first_function;
  const auto labelled = state.coroutine_labels.find(entry.address);
  const vmprof_labels labels = labelled != state.coroutine_labels.end() ? labelled->second : 0;
  if (const auto frame = labels_frame(reinterpret_cast<void*>(entry.address), labels)) add(*frame);
  return true;
}

void StackWalk::add_top(const Top& top, const State& state, const Global& global) {
  if (top.work.kind != no_function) add(top.work);
  const World::FixedLabels& fixed = World::get().labels();
  if (top.tier == Tier::compiled) add_labels(fixed.compiled);
  if (top.tier == Tier::compiling) add_labels(fixed.compiling);
  if (top.tier == Tier::interpreted) add_labels(labels_of_interpreted(top.call, state, global));
}

// A collection frees, so the VM that a host collects is the last that it has allocated from.
void StackWalk::add_collector_of_host() {
  const State* state = processor_.pc != 0 ? allocating_state.load() : nullptr;
  Global global{};
  if (state == nullptr || !CopiedMemory{}.read(state->key, global)) return;
  if (global.vm_state == collecting && state->last_allocator == &thread_)
    add(collector_frame(global.gc_state));
}

void StackWalk::add(const vmprof_frame& frame) {
  if (batch_size_ == batch_.size()) flush();
  batch_[batch_size_++] = frame;
}

void StackWalk::add_labels(vmprof_labels labels) { add({nullptr, labels, VMPROF_FRAME_LABELS, 0}); }

void StackWalk::flush() {
  sink_.push(sink_.context, {batch_.data(), std::exchange(batch_size_, 0)});
}

// The interpreter's unwind table holds for all of its code, given the entry as the stack pointer.
void StackWalk::tell_where_unwinding_resumes(vmprof_mutator* mutator) const {
  if (c_frame_beneath_trace_ == 0) return;
  vmprof_sample_resume_at(mutator, calibration().interpreter_begin, c_frame_beneath_trace_);
}

vmprof_allocation describe_allocation(Thread& thread) {
  std::vector<vmprof_frame>& frames = thread.scratch->allocation_frames;
  frames.clear();
  const auto append = [](void* context, std::span<const vmprof_frame> more) {
    auto& all = *static_cast<std::vector<vmprof_frame>*>(context);
    all.insert(all.end(), more.begin(), more.end());
  };
  const Processor processor{.stack = address_of(__builtin_frame_address(0))};
  StackWalk walk(thread, *thread.scratch, processor, {append, &frames});
  bool is_whole = false;
  guarded([&] { is_whole = walk.run(); });
  if (!is_whole) frames.assign(1, {nullptr, 0, no_function, 0});
  vmprof_allocation allocation{};
  allocation.frames = frames.data();
  allocation.frame_count = frames.size();
  allocation.task = walk.task();
  return allocation;
}

}  // namespace vmprof::luajit
