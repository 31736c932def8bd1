#include "vm_shim/ruby/vm/methods.h"

#include <ruby.h>

#include "vm_shim/common/safe_reads.hpp"
#include "vm_shim/ruby/vm/exported.hpp"
#include "vm_shim/ruby/vm/series.hpp"

namespace {

static_assert(VMPROF_RB_TYPE_SHIFT == static_cast<int>(RUBY_FL_USHIFT) &&
              VMPROF_RB_LOOKED_UP_FLAG == static_cast<int>(RUBY_FL_USER8));

const VALUE* words_of(VALUE address) { return reinterpret_cast<const VALUE*>(address); }

bool has_type(VALUE internal_object, VALUE type) {
  return internal_object != 0 &&
         (words_of(internal_object)[0] >> VMPROF_RB_TYPE_SHIFT & 0x0f) == type;
}

const vmprof_rb_method_entry& entry_of(VALUE method) {
  return *reinterpret_cast<const vmprof_rb_method_entry*>(method);
}

// 0 unless the environment is a method's own. Once it has a `$~`, that holds the entry.
VALUE method_in(const VALUE* environment) {
  VALUE held = environment[-2];
  if (has_type(held, VMPROF_RB_SPECIAL_VARIABLES_TYPE)) held = words_of(held)[1];
  return vmprof_rb_is_method_entry(held) ? held : 0;
}

// The class or module in whose body a `def` was.
VALUE home_of(const vmprof_rb_definition& definition) {
  const auto* scope = static_cast<const VALUE*>(definition.details[1]);
  return scope == nullptr ? Qnil : scope[VMPROF_RB_SCOPE_CLASS_WORD];
}

const VALUE* enclosing(const VALUE* environment) {
  constexpr VALUE tag_bits = 3;
  return words_of(environment[-1] & ~tag_bits);
}

// The collector may have freed the object, or its whole page, or be about to.
bool is_live_method_entry(VALUE word) {
  if (RB_SPECIAL_CONST_P(word)) return false;
#if VMPROF_RUBY_SINCE(3, 4)
  return rb_gc_pointer_to_heap_p(word) && RB_BUILTIN_TYPE(word) == T_IMEMO &&
         vmprof_rb_is_method_entry(word) && rb_objspace_garbage_object_p(word) == 0;
#else
  VALUE flags = 0;
  return vmprof::shim::copy_bytes(word, &flags, sizeof flags) && (flags & RUBY_T_MASK) == T_IMEMO &&
         vmprof_rb_is_method_entry(word) && rb_objspace_markable_object_p(word) != 0;
#endif
}

}  // namespace

vmprof_cell vmprof_rb_script_cell(const void* code, const VALUE* environment,
                                  vmprof_rb_body_fn cell_for) {
  vmprof_rb_body body{reinterpret_cast<VALUE>(code), 0, 0, -1};
  for (;; environment = enclosing(environment)) {
    body.method = method_in(environment);
    if (body.method != 0 || (environment[0] & VMPROF_RB_OUTERMOST_FLAG) != 0) break;
    const VALUE kind = environment[0] & VMPROF_RB_KIND_MASK;
    if (kind == VMPROF_RB_BLOCK_KIND) ++body.blocks;
    if (kind == VMPROF_RB_EVAL_KIND && body.blocks_in_eval < 0) body.blocks_in_eval = body.blocks;
  }
  if (body.method != 0) {
    const vmprof_rb_definition& definition = *entry_of(body.method).definition;
    if (definition.type == VMPROF_RB_DEF_TYPE && definition.details[0] == code) {
      return reinterpret_cast<vmprof_cell>(body.method);
    }
  }
  return cell_for(&body);
}

// The second kind comes of giving define_method a proc that is written in C, such as
// Method#to_proc's.
vmprof_cell vmprof_rb_native_cell(const VALUE* environment) {
  const bool is_method = (environment[0] & VMPROF_RB_KIND_MASK) == VMPROF_RB_C_METHOD_KIND ||
                         (environment[0] & VMPROF_RB_DEFINED_METHOD_FLAG) != 0;
  return is_method ? reinterpret_cast<vmprof_cell>(method_in(environment)) : nullptr;
}

vmprof_cell vmprof_rb_returned_cell(const void* c_method) {
  const auto word = reinterpret_cast<VALUE>(c_method);
  const bool is_c_method = is_live_method_entry(word) && vmprof_rb_c_function_of(word) != 0;
  return is_c_method ? reinterpret_cast<vmprof_cell>(word) : nullptr;
}

bool vmprof_rb_is_method_entry(VALUE internal_object) {
  return has_type(internal_object, VMPROF_RB_METHOD_ENTRY_TYPE);
}

uintptr_t vmprof_rb_c_function_of(VALUE method) {
  const vmprof_rb_definition& definition = *entry_of(method).definition;
  return definition.type == VMPROF_RB_C_TYPE ? reinterpret_cast<uintptr_t>(definition.details[0])
                                             : 0;
}

// An alias of a module's method runs as an entry that has the alias's name and the module for its
// owner, whichever class made the alias. Unlike the module's own, no look-up has ever found it.
vmprof_rb_method_name vmprof_rb_name_of(VALUE method) {
  const vmprof_rb_method_entry& entry = entry_of(method);
  const vmprof_rb_definition& definition = *entry.definition;
  const bool is_sure = entry.called_id == definition.original_id ||
                       !RB_TYPE_P(entry.owner, T_MODULE) ||
                       (entry.flags & VMPROF_RB_LOOKED_UP_FLAG) != 0;
  if (is_sure) return {entry.owner, entry.called_id};
  // The module may itself have taken the method from another, with define_method.
  const VALUE home = definition.type == VMPROF_RB_DEF_TYPE ? home_of(definition) : Qnil;
  return {RB_TYPE_P(home, T_MODULE) ? home : entry.owner, definition.original_id};
}

vmprof_rb_method_name vmprof_rb_original_name_of(VALUE method) {
  const vmprof_rb_method_entry& entry = entry_of(method);
  return {entry.defined_class, entry.definition->original_id};
}
