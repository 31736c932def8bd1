/* The host that soak.py runs: soak-host [--trace flags] THREADS SCRIPT ARGUMENTS...
 *
 * Each thread runs the script in a Lua state of its own, with its number before the arguments. It
 * then prints its own books: its name, the script's nanoseconds of CPU and of wall time, the same
 * with attaching and ending, the bytes allocated, and the number that the script returned.
 */
#define _GNU_SOURCE
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <vmprof/vmprof_lua.h>

enum { most_threads = 64 };

typedef struct {
  long long cpu_ns;
  long long wall_ns;
} Times;

typedef struct {
  pthread_t thread;
  int number;
  char** script_and_arguments;
  long long allocated_bytes;
  Times before_attach, in_script;
  long long result;
} Worker;

/* A thread is profiled until its key of vmprof's is destroyed, which is before this later one. */
static pthread_key_t books_key;

static void fail(const char* cause) {
  fprintf(stderr, "soak-host: %s\n", cause);
  _Exit(1);
}

static long long clock_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static Times times_since(Times start) {
  return (Times){clock_ns(CLOCK_THREAD_CPUTIME_ID) - start.cpu_ns,
                 clock_ns(CLOCK_MONOTONIC) - start.wall_ns};
}

static int cpu_ns(lua_State* L) {
  lua_pushinteger(L, clock_ns(CLOCK_THREAD_CPUTIME_ID));
  return 1;
}

static int wall_ns(lua_State* L) {
  lua_pushinteger(L, clock_ns(CLOCK_MONOTONIC));
  return 1;
}

static int sleep_until(lua_State* L) {
  const lua_Integer ns = luaL_checkinteger(L, 1);
  const struct timespec until = {ns / 1000000000, ns % 1000000000};
  if (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) != 0) {
    return luaL_error(L, "a sleep was interrupted");
  }
  return 0;
}

static int open_host(lua_State* L) {
  static const luaL_Reg functions[] = {
      {"cpu_ns", cpu_ns}, {"wall_ns", wall_ns}, {"sleep_until", sleep_until}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}

static void* count_and_allocate(void* worker, void* block, size_t old_size, size_t size) {
  (void)old_size;
  ((Worker*)worker)->allocated_bytes += (long long)size;
  if (size != 0) return realloc(block, size);
  free(block);
  return NULL;
}

static lua_Integer run_script(lua_State* L, const Worker* worker) {
  if (luaL_loadfile(L, worker->script_and_arguments[0]) != LUA_OK) fail(lua_tostring(L, -1));
  lua_pushinteger(L, worker->number);
  for (char** word = worker->script_and_arguments + 1; *word != NULL; ++word) {
    lua_pushstring(L, *word);
  }
  if (lua_pcall(L, lua_gettop(L) - 1, 1, 0) != LUA_OK) fail(lua_tostring(L, -1));
  return lua_tointeger(L, -1);
}

static void print_books(void* argument) {
  const Worker* worker = argument;
  const Times least = worker->in_script, most = times_since(worker->before_attach);
  printf("soak-%d %lld %lld %lld %lld %lld %lld\n", worker->number, least.cpu_ns, least.wall_ns,
         most.cpu_ns, most.wall_ns, worker->allocated_bytes, worker->result);
}

static void* work(void* argument) {
  Worker* worker = argument;
  char name[16];
  snprintf(name, sizeof name, "soak-%d", worker->number);
  pthread_setname_np(pthread_self(), name);
  lua_State* L = lua_newstate(count_and_allocate, worker);
  if (L == NULL) fail("out of memory");
  luaL_openlibs(L);
  luaL_requiref(L, "host", open_host, 0);
  luaL_requiref(L, "vmprof", vmprof_lua_open, 0);
  lua_settop(L, 0);

  const Times zero = {0, 0};
  worker->before_attach = times_since(zero);
  if (vmprof_lua_attach(L, NULL, NULL) == VMPROF_ERROR) fail(vmprof_error());
  worker->allocated_bytes = 0;
  const Times before_script = times_since(zero);
  worker->result = run_script(L, worker);
  worker->in_script = times_since(before_script);
  lua_close(L);
  pthread_setspecific(books_key, worker);
  return NULL;
}

int main(int argc, char** argv) {
  vmprof_profiler* profiler = vmprof_lua_profiler();
  if (vmprof_take_flags(profiler, &argc, argv, NULL) == VMPROF_ERROR) fail(vmprof_error());
  const long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
  if (count < 1 || count > most_threads) fail("expected 1 to 64 threads, and a script");
  if (vmprof_start(profiler) == VMPROF_ERROR) fail(vmprof_error());

  if (pthread_key_create(&books_key, print_books) != 0) fail("no more keys");
  Worker workers[most_threads];
  for (int i = 0; i < count; ++i) {
    workers[i] = (Worker){.number = i + 1, .script_and_arguments = argv + 2};
    if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0) fail("no more threads");
  }
  for (int i = 0; i < count; ++i) pthread_join(workers[i].thread, NULL);
  if (vmprof_stop(profiler) == VMPROF_ERROR) fail(vmprof_error());
  return 0;
}
