// The exec family. libc's members call the kernel directly, and not each other, so each is here.
// The exception is execveat, which glibc has only from 2.34.
#include <dlfcn.h>
#include <stdarg.h>
#include <unistd.h>

#include "vm_shim/launch/departures.h"
#include "vm_shim/launch/relaunch.h"

typedef int (*Exec)(const char* program, char* const* words, char* const* environment);

static Exec _Atomic next_execve;
static Exec _Atomic next_execvpe;
static __typeof__(&fexecve) _Atomic next_fexecve;

// Another library's constructor may come first.
__attribute__((constructor)) static void prepare_exec(void) {
  if (next_execve != NULL) return;
  VMPROF_FIND_NEXT(fexecve);
  VMPROF_FIND_NEXT(execvpe);
  VMPROF_FIND_NEXT(execve);
}

static struct Relaunch before_exec(char* const* environment) {
  prepare_exec();
  return vmprof_depart(vmprof_execs, 0) ? vmprof_prepare_relaunch(environment)
                                        : (struct Relaunch){environment, 0};
}

static int after_failure(struct Relaunch relaunch, int result) {
  vmprof_drop_relaunch(relaunch);
  vmprof_depart(vmprof_stays, 0);
  return result;
}

static int exec_list(Exec exec, const char* program, const char* first, va_list rest,
                     bool has_environment) {
  va_list counted;
  va_copy(counted, rest);
  size_t count = 1;
  for (const char* word = first; word != NULL; word = va_arg(counted, const char*)) ++count;
  va_end(counted);
  char* words[count];
  words[0] = (char*)first;
  for (size_t i = 1; i < count; ++i) words[i] = va_arg(rest, char*);
  return exec(program, words, has_environment ? va_arg(rest, char* const*) : environ);
}

static int exec_path(const char* path, char* const* words, char* const* environment) {
  const struct Relaunch relaunch = before_exec(environment);
  return after_failure(relaunch, next_execve(path, words, relaunch.environment));
}

static int exec_found(const char* name, char* const* words, char* const* environment) {
  const struct Relaunch relaunch = before_exec(environment);
  return after_failure(relaunch, next_execvpe(name, words, relaunch.environment));
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.

VMPROF_EXPORT int execve(const char* path, char* const words[], char* const environment[]) {
  return exec_path(path, words, environment);
}

VMPROF_EXPORT int execvpe(const char* name, char* const words[], char* const environment[]) {
  return exec_found(name, words, environment);
}

VMPROF_EXPORT int execv(const char* path, char* const words[]) {
  return exec_path(path, words, environ);
}

VMPROF_EXPORT int execvp(const char* name, char* const words[]) {
  return exec_found(name, words, environ);
}

VMPROF_EXPORT int fexecve(int file, char* const words[], char* const environment[]) {
  const struct Relaunch relaunch = before_exec(environment);
  return after_failure(relaunch, next_fexecve(file, words, relaunch.environment));
}

#define DEFINE_EXEC_OF_LIST(name, exec, has_environment)                       \
  VMPROF_EXPORT int name(const char* program, const char* first, ...) {        \
    va_list rest;                                                              \
    va_start(rest, first);                                                     \
    const int result = exec_list(exec, program, first, rest, has_environment); \
    va_end(rest);                                                              \
    return result;                                                             \
  }

DEFINE_EXEC_OF_LIST(execl, exec_path, false)
DEFINE_EXEC_OF_LIST(execle, exec_path, true)
DEFINE_EXEC_OF_LIST(execlp, exec_found, false)

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
