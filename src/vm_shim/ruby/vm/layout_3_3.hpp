// All that the shim knows of the private layout of Ruby 3.3 and 3.4, which install no header for
// it: the heads of a few structures. Ruby's API alone would neither tell a block from its method,
// nor show where a thread is between safepoints.
#pragma once

#include <ruby.h>

#include <cstddef>

// Exported for Ruby's own extensions.
extern "C" std::size_t rb_gc_obj_slot_size(VALUE object);

namespace vmprof::ruby::layout {

// rb_control_frame_t
struct Frame {
  const VALUE* pc;
  const VALUE* stack_pointer;
  const void* code;
  VALUE self;
  const VALUE* environment;
  const void* block_code;
  const void* jit_return;

  [[nodiscard]] bool is_script() const { return (environment[0] & c_flag) == 0 && pc != nullptr; }
  [[nodiscard]] bool is_method() const { return (environment[0] & kind_mask) == method_kind; }
  [[nodiscard]] bool is_c_method() const { return (environment[0] & kind_mask) == c_method_kind; }
  // Only of a C method.
  [[nodiscard]] VALUE method_entry() const { return environment[-2]; }

  static constexpr VALUE c_flag = 0x80;
  static constexpr VALUE kind_mask = 0x7fff0001;
  static constexpr VALUE method_kind = 0x11110001;
  static constexpr VALUE c_method_kind = 0x55550001;
};

// rb_execution_context_t: a fiber's stack. Frames grow down from its end.
struct Context {
  const VALUE* stack;
  std::size_t stack_words;
  const Frame* top;

  // The outermost frame is a dummy.
  [[nodiscard]] const Frame* end() const {
    return reinterpret_cast<const Frame*>(stack + stack_words) - 1;
  }
};

// rb_thread_t
struct ThreadHead {
  const void* next;
  const void* previous;
  VALUE self;
  const void* ractor;
  const void* vm;
  const void* native_thread;
  const Context* context;
};

// rb_callable_method_entry_t. rb_profile_frame_classpath would give the owner, but it allocates.
struct MethodEntry {
  VALUE flags;
  VALUE defined_class;
  const void* definition;
  ID called_id;
  VALUE owner;
};

inline const ThreadHead* head_of(VALUE thread) {
  return static_cast<const ThreadHead*>(RTYPEDDATA_DATA(thread));
}

// Null for any other of the VM's internal objects.
inline const MethodEntry* as_method_entry(VALUE internal) {
  constexpr VALUE type_mask = 0x0f;
  constexpr VALUE method_entry_type = 6;
  const auto* entry = reinterpret_cast<const MethodEntry*>(internal);
  return ((entry->flags >> RUBY_FL_USHIFT) & type_mask) == method_entry_type ? entry : nullptr;
}

// Whether the running Ruby agrees. A debug build, for one, has larger frames. Call it from a C
// method.
inline bool is_as_expected() {
  const VALUE thread = rb_thread_current();
  if (head_of(thread)->self != thread) return false;
  const Context& context = *head_of(thread)->context;
  const auto top = reinterpret_cast<VALUE>(context.top);
  const auto end = reinterpret_cast<VALUE>(context.end());
  if (top < reinterpret_cast<VALUE>(context.stack) || top >= end) return false;
  VALUE innermost = 0;
  int line = 0;
  return (end - top) % sizeof(Frame) == 0 && context.top->is_c_method() &&
         rb_profile_frames(0, 1, &innermost, &line) == 1 &&
         innermost == context.top->method_entry();
}

}  // namespace vmprof::ruby::layout
