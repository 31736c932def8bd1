// A game loop that calls a Lua script sixty times a second. Any --trace flag profiles it:
//   game-loop --trace=cpu,wall examples/game_loop/game.lua [frames]
#include <vmprof/vmprof_lua.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <lua.hpp>
#include <memory>
#include <thread>

namespace {

constexpr std::chrono::microseconds frame_time{16'667};

bool call(lua_State* L, const char* function, long frame) {
  lua_getglobal(L, function);
  lua_pushinteger(L, frame);
  return lua_pcall(L, 1, 0, 0) == LUA_OK;
}

bool play(lua_State* L, long frames) {
  auto next_frame = std::chrono::steady_clock::now();
  for (long frame = 1; frame <= frames; ++frame) {
    vmprof_tick(vmprof_lua_profiler());  // for the report's section on frames
    if (!call(L, "update", frame) || !call(L, "draw", frame)) return false;
    std::this_thread::sleep_until(next_frame += frame_time);
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  const std::unique_ptr<lua_State, decltype(&lua_close)> state(luaL_newstate(), lua_close);
  lua_State* L = state.get();
  luaL_openlibs(L);

  // All that profiling takes. It removes its flags from argv, and the report comes at exit.
  if (vmprof_lua_attach(L, &argc, argv) == VMPROF_ERROR) {
    std::fprintf(stderr, "game-loop: %s\n", vmprof_error());
    return 2;
  }

  if (argc < 2) {
    std::fputs("usage: game-loop [--trace...] SCRIPT [FRAMES]\n", stderr);
    return 2;
  }
  const long frames = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 180;
  if (luaL_dofile(L, argv[1]) != LUA_OK || !play(L, frames)) {
    std::fprintf(stderr, "game-loop: %s\n", lua_tostring(L, -1));
    return 1;
  }
  return 0;
}
