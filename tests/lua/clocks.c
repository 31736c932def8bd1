/* The Lua module `clocks`, with which a script measures itself: cpu() and wall(), in seconds. */
#define _POSIX_C_SOURCE 200809L
#include <lauxlib.h>
#include <time.h>

static int read_clock(lua_State* L) {
  struct timespec now;
  clock_gettime((clockid_t)lua_tointeger(L, lua_upvalueindex(1)), &now);
  lua_pushnumber(L, (double)now.tv_sec + (double)now.tv_nsec / 1e9);
  return 1;
}

static void add_clock(lua_State* L, const char* name, clockid_t clock) {
  lua_pushinteger(L, clock);
  lua_pushcclosure(L, read_clock, 1);
  lua_setfield(L, -2, name);
}

int luaopen_clocks(lua_State* L) {
  lua_newtable(L);
  add_clock(L, "cpu", CLOCK_THREAD_CPUTIME_ID);
  add_clock(L, "wall", CLOCK_MONOTONIC);
  return 1;
}
