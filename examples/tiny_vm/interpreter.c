/* Runs instructions, native functions and the queue of tasks. */
#include <stdio.h>

#include "probes.h"
#include "vm.h"

enum { max_depth = 1000000, max_callback_depth = 200 };

Outcome fail(Vm* vm, const char* reason) {
  const Frame* frame = vm->top;
  while (frame->function->native) frame = frame->caller;
  snprintf(vm->error, sizeof vm->error, "%s:%d: in %s: %s", vm->path,
           frame->function->code[frame->pc].line, vm->top->function->name, reason);
  return FAILED;
}

static Value operand(const Frame* frame, const Instruction* instruction, int index) {
  const Operand* source = &instruction->operands[index];
  return source->slot == no_slot ? source->constant : frame->slots[source->slot];
}

static Outcome set_result(Frame* frame, Value value) {
  const int target = frame->function->code[frame->pc].target;
  if (target != no_slot) frame->slots[target] = value;
  return DONE;
}

static void forget_cached_stack(Vm* vm) {
  if (vm->top->token) vmprof_native_end(vm->mutator, &vm->top->token);
}

static void pop_frame(Vm* vm) {
  forget_cached_stack(vm);
  vm->top = vm->top->caller;
}

static Outcome return_result(Vm* vm) {
  pop_frame(vm);
  return vm->top && !vm->top->function->native ? set_result(vm->top, vm->result) : DONE;
}

INTERPRETER static void push_frame(Vm* vm, Function* function) {
  Frame* frame = allocate(vm, CELL_FRAME, sizeof(Frame) + function->slot_count * sizeof(Value));
  frame->function = function;
  frame->caller = vm->top;
  frame->call_pc = vm->top ? vm->top->pc : 0;
  frame->depth = vm->top ? vm->top->depth + 1 : 1;
  frame->pc = function->native ? VMPROF_NO_OFFSET : 0;
  safepoint(vm, false); /* making the frame is the call's cost, not the callee's */
  vm->top = frame;
}

static Outcome check_call(Vm* vm, Value callee, int argument_count) {
  if (!callee.cell || callee.cell->kind != CELL_FUNCTION) return fail(vm, "not a function");
  if (((Function*)callee.cell)->parameter_count != argument_count) {
    return fail(vm, "wrong number of arguments");
  }
  return vm->top->depth < max_depth ? DONE : fail(vm, "calls are nested too deeply");
}

INTERPRETER static Outcome call(Vm* vm, const Instruction* instruction, Value callee) {
  if (check_call(vm, callee, instruction->operand_count - 1) == FAILED) return FAILED;
  push_frame(vm, (Function*)callee.cell);
  for (int i = 1; i < instruction->operand_count; ++i) {
    vm->top->slots[i - 1] = operand(vm->top->caller, instruction, i);
  }
  return DONE;
}

static void enqueue(Vm* vm, Task* task) {
  task->next = NULL;
  *(vm->task ? &vm->last_task->next : &vm->task) = task;
  vm->last_task = task;
}

INTERPRETER static void add_task(Vm* vm, Function* entry) {
  Task* task = allocate(vm, CELL_TASK, sizeof(Task));
  task->entry = entry;
  enqueue(vm, task);
}

INTERPRETER static Outcome spawn(Vm* vm, const Instruction* instruction, Value entry) {
  if (check_call(vm, entry, 1) == FAILED) return FAILED;
  if (((Function*)entry.cell)->native) return fail(vm, "a task cannot begin with a native");
  add_task(vm, (Function*)entry.cell);
  vm->last_task->argument = operand(vm->top, instruction, 1);
  return DONE;
}

INTERPRETER static Outcome make_pair(Vm* vm, const Instruction* instruction) {
  Pair* pair = allocate(vm, CELL_PAIR, sizeof(Pair));
  pair->first = operand(vm->top, instruction, 0);
  pair->rest = operand(vm->top, instruction, 1);
  return set_result(vm->top, (Value){&pair->cell, 0});
}

static Outcome calculate(Vm* vm, Opcode opcode, Value a, Value b) {
  if (a.cell || b.cell) return fail(vm, "not a number");
  if (opcode == OP_DIV && b.number == 0) return fail(vm, "division by zero");
  const uint64_t x = (uint64_t)a.number, y = (uint64_t)b.number; /* so that overflow wraps */
  uint64_t result = a.number < b.number;
  if (opcode == OP_ADD) result = x + y;
  if (opcode == OP_SUB) result = x - y;
  if (opcode == OP_MUL) result = x * y;
  if (opcode == OP_DIV) result = b.number == -1 ? -x : (uint64_t)(a.number / b.number);
  return set_result(vm->top, (Value){NULL, (int64_t)result});
}

INTERPRETER static Outcome run_instruction(Vm* vm) {
  Frame* frame = vm->top;
  frame->pc = frame->next_pc++;
  const Instruction* instruction = &frame->function->code[frame->pc];
  const Value a = operand(frame, instruction, 0);
  switch (instruction->opcode) {
    case OP_COPY:
      return set_result(frame, a);
    case OP_PAIR:
      return make_pair(vm, instruction);
    case OP_FIRST:
    case OP_REST:
      if (!a.cell || a.cell->kind != CELL_PAIR) return fail(vm, "not a pair");
      return set_result(
          frame, instruction->opcode == OP_FIRST ? ((Pair*)a.cell)->first : ((Pair*)a.cell)->rest);
    case OP_JUMP:
      frame->next_pc = (uint32_t)a.number;
      return DONE;
    case OP_JUMP_IF:
      if (a.cell || a.number) frame->next_pc = (uint32_t)operand(frame, instruction, 1).number;
      return DONE;
    case OP_CALL:
      return call(vm, instruction, a);
    case OP_SPAWN:
      return spawn(vm, instruction, a);
    case OP_RETURN:
      vm->result = a;
      return return_result(vm);
    default:
      return calculate(vm, instruction->opcode, a, operand(frame, instruction, 1));
  }
}

/* The fences keep the frames' changes outside the time in which a signal handler reads them. */
void set_in_native(Vm* vm, bool in_native) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  vm->in_native = in_native;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

INTERPRETER static Outcome run_native(Vm* vm) {
  vm->result = (Value){NULL, 0};
  set_in_native(vm, true);
  const Outcome outcome = vm->top->function->native(vm, vm->top->slots);
  set_in_native(vm, false);
  safepoint(vm, false); /* while the native is still there to be charged */
  if (outcome == DONE) return return_result(vm);
  if (outcome == FAILED) return FAILED;
  if (vm->callback_depth > 0) return fail(vm, "a callback cannot yield");
  forget_cached_stack(vm);
  return YIELDED;
}

/* Runs until only `base_depth` frames are left, or the task yields. */
INTERPRETER static Outcome run(Vm* vm, uint32_t base_depth) {
  Outcome outcome = DONE;
  while (outcome != YIELDED && vm->top && vm->top->depth > base_depth) {
    if (outcome == FAILED) {
      pop_frame(vm);
      continue;
    }
    safepoint(vm, false);
    outcome = vm->top->function->native ? run_native(vm) : run_instruction(vm);
  }
  return outcome;
}

INTERPRETER Outcome call_back(Vm* vm, Value callee, int64_t argument) {
  if (check_call(vm, callee, 1) == FAILED) return FAILED;
  if (vm->callback_depth == max_callback_depth) return fail(vm, "callbacks are nested too deeply");
  set_in_native(vm, false);
  push_frame(vm, (Function*)callee.cell);
  vm->top->slots[0].number = argument;
  TINY_TASK_CALLBACK_START(vm->callback_depth);
  ++vm->callback_depth;
  const Outcome outcome = run(vm, vm->top->depth - 1);
  --vm->callback_depth;
  TINY_TASK_CALLBACK_END(vm->callback_depth);
  set_in_native(vm, true);
  return outcome;
}

INTERPRETER bool run_program(Vm* vm, Function* entry) {
  add_task(vm, entry);
  while (vm->task) {
    TINY_TASK_RUN_START(vm->task->entry->name);
    vm->top = vm->task->suspended;
    if (!vm->top) {
      push_frame(vm, vm->task->entry);
      if (vm->task->entry->parameter_count > 0) vm->top->slots[0] = vm->task->argument;
    }
    const Outcome outcome = run(vm, 0);
    TINY_TASK_RUN_END(vm->task->entry->name);
    if (outcome == FAILED) return false;
    Task* task = vm->task;
    task->suspended = vm->top;
    vm->task = task->next;
    if (outcome == YIELDED) enqueue(vm, task);
  }
  return true;
}
