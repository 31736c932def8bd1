/* Turns a program's text into functions. README.md describes the language. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes.h"
#include "vm.h"

enum { max_words = max_operands + 3, max_variables = 64 };

static const struct {
  const char* name;
  int min_operands, max_operands;
  bool has_result;
} syntax[] = {
    [OP_COPY] = {"copy", 1, 1, true},        [OP_ADD] = {"add", 2, 2, true},
    [OP_SUB] = {"sub", 2, 2, true},          [OP_MUL] = {"mul", 2, 2, true},
    [OP_DIV] = {"div", 2, 2, true},          [OP_LESS] = {"less", 2, 2, true},
    [OP_PAIR] = {"pair", 2, 2, true},        [OP_FIRST] = {"first", 1, 1, true},
    [OP_REST] = {"rest", 1, 1, true},        [OP_JUMP] = {"jump", 1, 1, false},
    [OP_JUMP_IF] = {"jump_if", 2, 2, false}, [OP_CALL] = {"call", 1, max_operands, true},
    [OP_SPAWN] = {"spawn", 2, 2, false},     [OP_RETURN] = {"return", 1, 1, false},
};

/* A line that is not empty. */
typedef struct {
  int number;
  int word_count;
  char words[max_words][max_name_size];
} Line;

/* A function that is being translated. */
typedef struct {
  Vm* vm;
  Function* function;
  const Line *body, *end;
  const char* variables[max_variables];
} Scope;

const char* opcode_name(Opcode opcode) { return syntax[opcode].name; }

static bool same(const char* a, const char* b) { return strcmp(a, b) == 0; }
static bool is_header(const Line* line) { return same(line->words[0], "function"); }
static bool is_label(const Line* line) { return same(line->words[0], "label"); }

static bool reject(Vm* vm, const Line* line, const char* reason, const char* word) {
  snprintf(vm->error, sizeof vm->error, "%s:%d: %s '%s'", vm->path, line->number, reason, word);
  return false;
}

Function* find_function(const Vm* vm, const char* name) {
  for (int i = 0; i < vm->function_count; ++i) {
    if (same(vm->functions[i].name, name)) return &vm->functions[i];
  }
  return NULL;
}

static int find_variable(const Scope* scope, const char* name) {
  for (int slot = 0; slot < scope->function->slot_count; ++slot) {
    if (same(scope->variables[slot], name)) return slot;
  }
  return no_slot;
}

static bool add_variable(Scope* scope, const Line* line, const char* name) {
  if (find_variable(scope, name) != no_slot) return reject(scope->vm, line, "a second", name);
  if (!isalpha((unsigned char)name[0])) return reject(scope->vm, line, "not a name:", name);
  if (scope->function->slot_count == max_variables) {
    return reject(scope->vm, line, "too many variables at", name);
  }
  scope->variables[scope->function->slot_count++] = name;
  return true;
}

static bool check_label(const Scope* scope, const Line* line) {
  if (line->word_count != 2) return reject(scope->vm, line, "one name must follow", "label");
  for (const Line* at = scope->body; at < line; ++at) {
    if (is_label(at) && same(at->words[1], line->words[1])) {
      return reject(scope->vm, line, "a second label", line->words[1]);
    }
  }
  return true;
}

static bool read_label(const Scope* scope, const Line* line, const char* word, Operand* out) {
  *out = (Operand){no_slot, {NULL, 0}};
  for (const Line* at = scope->body; at < scope->end; ++at) {
    if (is_label(at) && same(at->words[1], word)) return true;
    out->constant.number += !is_label(at);
  }
  return reject(scope->vm, line, "unknown label", word);
}

static bool read_operand(const Scope* scope, const Line* line, const char* word, Operand* out) {
  *out = (Operand){find_variable(scope, word), {(Cell*)find_function(scope->vm, word), 0}};
  if (out->slot != no_slot || out->constant.cell) return true;
  char* end = NULL;
  errno = 0;
  out->constant.number = strtoll(word, &end, 10);
  if (*end) return reject(scope->vm, line, "unknown name", word);
  return errno == 0 || reject(scope->vm, line, "too large a number:", word);
}

static bool read_instruction(Scope* scope, const Line* line, Instruction* out) {
  const bool assigns = same(line->words[1], "=");
  const int first = assigns ? 3 : 1;
  const char* name = line->words[first - 1];
  int opcode = 0;
  while (opcode <= OP_RETURN && !same(syntax[opcode].name, name)) ++opcode;
  if (opcode > OP_RETURN) return reject(scope->vm, line, "unknown instruction", name);
  const int count = line->word_count - first;
  if (count < syntax[opcode].min_operands || count > syntax[opcode].max_operands) {
    return reject(scope->vm, line, "wrong number of operands for", name);
  }
  *out = (Instruction){
      .opcode = (Opcode)opcode, .line = line->number, .target = no_slot, .operand_count = count};
  for (int i = 0; i < count; ++i) {
    const bool is_destination = (opcode == OP_JUMP || opcode == OP_JUMP_IF) && i == count - 1;
    if (!(is_destination ? read_label : read_operand)(scope, line, line->words[first + i],
                                                      &out->operands[i])) {
      return false;
    }
  }
  if (!assigns) return true;
  if (!syntax[opcode].has_result) return reject(scope->vm, line, "no result comes from", name);
  const char* target = line->words[0];
  if (find_variable(scope, target) == no_slot && !add_variable(scope, line, target)) return false;
  out->target = find_variable(scope, target);
  return true;
}

static bool read_function(Vm* vm, const Line* header, const Line* end_of_file) {
  Scope scope = {vm, find_function(vm, header->words[1]), header + 1, header + 1, {NULL}};
  while (scope.end < end_of_file && !is_header(scope.end)) ++scope.end;
  for (int i = 2; i < header->word_count; ++i) {
    if (!add_variable(&scope, header, header->words[i])) return false;
  }
  Instruction* next = scope.function->code = or_exit(calloc(scope.end - header, sizeof *next));
  for (const Line* line = scope.body; line < scope.end; ++line) {
    const bool is_valid =
        is_label(line) ? check_label(&scope, line) : read_instruction(&scope, line, next++);
    if (!is_valid) return false;
  }
  /* A function that runs off its end returns 0. */
  *next = (Instruction){OP_RETURN, scope.end[-1].number, no_slot, 1, {{no_slot, {NULL, 0}}}};
  return true;
}

/* All are declared before any is read, so that a function can call a later one. */
static bool declare_functions(Vm* vm, const Line* lines, const Line* end) {
  vm->functions = or_exit(calloc(native_count + (end - lines), sizeof(Function)));
  memcpy(vm->functions, natives, native_count * sizeof(Function));
  vm->function_count = native_count;
  for (const Line* line = lines; line < end; ++line) {
    if (!is_header(line) && line == lines) return reject(vm, line, "expected", "function");
    if (!is_header(line)) continue;
    const char* name = line->words[1];
    if (!isalpha((unsigned char)name[0])) return reject(vm, line, "not a name:", name);
    if (find_function(vm, name)) return reject(vm, line, "a second function", name);
    if (line->word_count - 2 >= max_operands) return reject(vm, line, "too many parameters:", name);
    Function* function = &vm->functions[vm->function_count++];
    *function = (Function){.line = line->number, .parameter_count = line->word_count - 2};
    memcpy(function->name, name, max_name_size);
  }
  return true;
}

static bool split(Vm* vm, char* text, Line* line) {
  text[strcspn(text, "#")] = '\0';
  for (char* word = strtok(text, " \t\r\n"); word; word = strtok(NULL, " \t\r\n")) {
    if (line->word_count == max_words) return reject(vm, line, "too many words at", word);
    if (strlen(word) >= max_name_size) return reject(vm, line, "too long a word:", word);
    memcpy(line->words[line->word_count++], word, strlen(word) + 1);
  }
  return true;
}

bool load_program(Vm* vm, const char* path) {
  TINY_LOADER_LOAD_START(path);
  vm->path = path;
  FILE* file = fopen(path, "r");
  Line* lines = or_exit(calloc(1, sizeof(Line)));
  size_t count = 0, text_size = 0;
  char* text = NULL;
  bool is_valid = file != NULL;
  for (int number = 1; is_valid && getline(&text, &text_size, file) >= 0; ++number) {
    lines = or_exit(realloc(lines, (count + 1) * sizeof(Line)));
    lines[count] = (Line){.number = number};
    is_valid = split(vm, text, &lines[count]);
    count += lines[count].word_count > 0;
  }
  if (!file || ferror(file)) {
    snprintf(vm->error, sizeof vm->error, "%s: %s", path, strerror(errno));
    is_valid = false;
  }
  is_valid = is_valid && declare_functions(vm, lines, lines + count);
  for (size_t i = 0; is_valid && i < count; ++i) {
    if (!is_header(&lines[i])) continue;
    TINY_LOADER_COMPILE_START(lines[i].words[1], lines[i].number);
    is_valid = read_function(vm, &lines[i], lines + count);
    TINY_LOADER_COMPILE_END(lines[i].words[1], lines[i].number);
  }
  if (file) fclose(file);
  free(text);
  free(lines);
  TINY_LOADER_LOAD_END(path);
  return is_valid;
}

void free_program(Vm* vm) {
  for (int i = 0; i < vm->function_count; ++i) free(vm->functions[i].code);
  free(vm->functions);
}
