/* Time, lines and the collector. It includes all of Duktape, because it reads its structs. */
#include <vmprof/vmprof.h>

static vmprof_profiler* profiler;
static vmprof_mutator* mutator; /* NULL while profiling is off */

#include "hooked_duktape.h"

static DUK_NOINLINE void duk__js_execute_bytecode_inner(duk_hthread* thread, duk_activation* act) {
  mutator ? run(thread, act, 1) : run(thread, act, 0);
}

static const char* text_of(duk_heap* heap, duk_hobject* function, duk_small_uint_t key) {
  duk_tval* text = duk_hobject_find_entry_tval_ptr_stridx(heap, function, key);
  return text && DUK_TVAL_IS_STRING(text) ? (char*)DUK_HSTRING_GET_DATA(text->v.hstring) : NULL;
}

static int32_t line_of(duk_heap* heap, duk_hobject* function, uint32_t pc) {
  duk_tval* lines = duk_hobject_find_entry_tval_ptr_stridx(heap, function, DUK_STRIDX_INT_PC2LINE);
  return lines ? (int32_t)duk__hobject_pc2line_query_raw(NULL, (void*)lines->v.hbuffer, pc) : 0;
}

static void name_function(void* heap, const vmprof_frame* frame, const vmprof_frame* caller,
                          vmprof_function_info* out) {
  out->name = text_of(heap, frame->cell, DUK_STRIDX_NAME);
  out->file = text_of(heap, frame->cell, DUK_STRIDX_FILE_NAME);
  out->first_line = line_of(heap, frame->cell, 0);
  /* Only the `native` channel needs this line. */
  if (frame->kind == VMPROF_FRAME_NATIVE) out->code = (uintptr_t)((duk_hnatfunc*)frame->cell)->func;
}

static void name_pc(void* heap, vmprof_cell function, uint32_t pc, vmprof_instruction_info* out) {
  out->line = line_of(heap, function, pc);
  out->opcode = opcode_names[DUK_DEC_OP(((duk_hcompfunc*)function)->bytecode[pc])];
}

/* A frame has no offset until its call has been set up. */
static vmprof_cell walk(void* heap, void* unused, vmprof_stack* stack) {
  for (duk_hthread* thread = ((duk_heap*)heap)->curr_thread; thread; thread = thread->resumer)
    for (duk_activation* at = thread->callstack_curr; at; at = at->parent)
      vmprof_add_frame(
          stack, DUK_HOBJECT_IS_NATFUNC(at->func) ? VMPROF_FRAME_NATIVE : VMPROF_FRAME_SCRIPT,
          at->func, at->curr_pc ? duk_hthread_get_act_prev_pc(thread, at) : VMPROF_NO_OFFSET);
  return NULL;
}

/* Names are properties, which only the VM's own thread may read. */
static vmprof_status start_profiling(duk_heap* heap, int* argc, char** argv) {
  vmprof_vm vm = {sizeof vm, heap, name_function, name_pc, .walk = walk, .names_on_request = 1};
  return vmprof_launch(&vm, argc, argv, &profiler, &mutator);
}
