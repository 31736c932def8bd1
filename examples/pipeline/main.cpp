// Two Lua states on two threads, with a queue between them: a host for the `causal` channel.
//   lua-pipeline --trace=causal examples/pipeline/stages.lua SECONDS [ARGUMENT]
// It prints how many items passed in a second.
#include <vmprof/vmprof_lua.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <lua.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vmprof/vmprof.hpp>

namespace {

using State = std::unique_ptr<lua_State, decltype(&lua_close)>;

// The calls to vmprof tell it who waits for whom.
class Queue {
 public:
  void push(std::optional<lua_Integer> item) {
    std::unique_lock lock = wait_until([&] { return items_.size() < capacity; });
    items_.push_back(item);
    changed_.notify_one();
  }

  std::optional<lua_Integer> pop() {
    std::unique_lock lock = wait_until([&] { return !items_.empty(); });
    const std::optional<lua_Integer> item = items_.front();
    items_.pop_front();
    changed_.notify_one();
    return item;
  }

 private:
  static constexpr std::size_t capacity = 4;

  template <typename Condition>
  std::unique_lock<std::mutex> wait_until(Condition is_ready) {
    vmprof_catch_up(profiler_);  // not needed, but a pause is better taken without the lock
    std::unique_lock lock(mutex_);
    if (!is_ready()) {
      const vmprof::ScopedWait wait(profiler_, VMPROF_WAIT_QUEUE);
      changed_.wait(lock, is_ready);
    }
    vmprof_wake(profiler_);
    return lock;
  }

  vmprof_profiler* profiler_ = vmprof_lua_profiler();
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::optional<lua_Integer>> items_;  // an empty one is the last
};

void check(lua_State* L, int status) {
  if (status == LUA_OK) return;
  std::fprintf(stderr, "lua-pipeline: %s\n", lua_tostring(L, -1));
  std::_Exit(1);
}

void load(lua_State* L, const char* script, const char* argument) {
  check(L, luaL_loadfile(L, script));
  lua_pushstring(L, argument);
  check(L, lua_pcall(L, 1, 0, 0));
}

lua_Integer call(lua_State* L, const char* stage, lua_Integer item) {
  lua_getglobal(L, stage);
  lua_pushinteger(L, item);
  check(L, lua_pcall(L, 1, 1, 0));
  const lua_Integer result = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return result;
}

State new_state() {
  State state(luaL_newstate(), lua_close);
  luaL_openlibs(state.get());
  return state;
}

}  // namespace

int main(int argc, char** argv) {
  const State producer = new_state();
  if (vmprof_lua_attach(producer.get(), &argc, argv) == VMPROF_ERROR) {
    std::fprintf(stderr, "lua-pipeline: %s\n", vmprof_error());
    return 2;
  }
  if (argc < 3) {
    std::fputs("usage: lua-pipeline [--trace...] SCRIPT SECONDS [ARGUMENT]\n", stderr);
    return 2;
  }
  const std::chrono::duration<double> length(std::strtod(argv[2], nullptr));
  load(producer.get(), argv[1], argv[3]);

  Queue queue;
  std::thread second_stage([&] {
    const State consumer = new_state();
    vmprof_lua_attach(consumer.get(), nullptr, nullptr);
    load(consumer.get(), argv[1], argv[3]);
    while (const std::optional<lua_Integer> item = queue.pop()) {
      call(consumer.get(), "consume", *item);
      vmprof_progress(vmprof_lua_profiler(), "item");
    }
  });

  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start);
  };
  lua_Integer items = 0;
  while (elapsed() < length) queue.push(call(producer.get(), "produce", ++items));
  queue.push(std::nullopt);
  second_stage.join();
  std::printf("%.1f\n", static_cast<double>(items) / elapsed().count());
  return 0;
}
