"""LuaJIT's hosts behave as they do unprofiled."""

import os

import pprof
import pytest
from pprof import percent, within
from sanitizers import allocates_after_fork
from tolerance import stretch_by_cpu_timer

STRESS_SECONDS = float(os.environ.get("VMPROF_TEST_STRESS_SECONDS", 2))
# It allocates nothing once it has been compiled.
BUSY = """
local function busy(seconds)
  local stop = require("clocks").cpu() + seconds
  repeat for _ = 1, 100000 do end until require("clocks").cpu() > stop
end
"""


def test_traces_are_flushed_and_code_is_reloaded_and_collected(stressed):
    outcome = stressed(f"""
        local cpu, round = require("clocks").cpu, 0
        local source = [[
          local function inlined(t, i, ...) return {{ t[1] + i, select("#", ...) }} end
          return function(count)
            local t = {{ 0 }}
            for i = 1, count do t = select(2, pcall(inlined, t, i, i)) end
            return t[1]
          end]]
        repeat
          round = round + 1
          assert(load(source, "=code" .. round % 50)()(2000) == 2001000)
          work.churn(round)
          if round % 7 == 0 then jit.flush() end
        until cpu() > {STRESS_SECONDS}
        print "done" """, "--trace=cpu,wall,alloc,heap", timeout=STRESS_SECONDS * 3 + 60)
    assert outcome.stdout == "done\n" and "could not be read" not in outcome.stderr
    assert percent(outcome.samples, within("[unknown]")) < 5
    for sample in outcome.samples:
        assert all(frame.line <= 7 for frame in sample.frames if frame.file.startswith("code"))


def test_no_blocking_call_is_cut_short_from_c_or_through_the_ffi(stressed):
    outcome = stressed("""
        local ffi, blocking, cut_short = require "ffi", require "blocking", 0
        ffi.cdef "int usleep(unsigned);"
        local function through_ffi()
          for round = 1, 3000 do
            for _ = 1, round % 100 * 1000 do end
            cut_short = cut_short - ffi.C.usleep(20)
          end
        end
        through_ffi()
        local names = { "poll", "select", "nanosleep", "epoll_wait", "ppoll", "write", "read" }
        for _, name in ipairs(names) do
          for round = 1, 50 do
            for _ = 1, round * 10000 do end
            if not blocking.call(name) then cut_short = cut_short + 1 end
          end
        end
        print(cut_short)""", "--trace=cpu,wall")
    assert outcome.stdout == "0\n"


def test_a_trace_may_be_aborted_with_no_lua_function_on_the_stack(unchanged):
    unchanged("""
        local function tail_calls(x) return math.floor(x) end
        for i = 1, 1000 do coroutine.wrap(tail_calls)(i) end
        work.spin(0.03)
        print "done" """)


def test_a_stack_overflows_as_it_would_and_quietly(unchanged):
    outcome = unchanged("""
        local function down(n) return 1 + down(n + 1) end
        for _ = 1, 200 do assert(not pcall(down, 1)) end
        work.spin(0.05)
        print "done" """)
    assert "VM handler failed" not in outcome.stderr


def test_slow_walks_leave_the_program_its_time(stressed):
    outcome = stressed("""
        local function bottom() for _ = 1, 2e8 do end end
        local function dive(depth)
          if depth == 0 then bottom() else xpcall(pcall, print, dive, depth - 1) end
        end
        dive(4000)
        print "done" """, timeout=30)
    assert outcome.stdout == "done\n"


def test_a_scripts_line_hook_gets_every_event(unchanged):
    unchanged("""
        local lines = 0
        local function count() lines = lines + 1 end
        debug.sethook(count, "l")
        for _ = 1, 300000 do
          lines = lines + 0
        end
        print(lines, debug.gethook() == count)""")


@pytest.mark.parametrize("call", ["perf_event_open", "process_vm_readv"])
def test_a_denied_system_call_loses_no_time(started_late, seconds_in, call):
    outcome = started_late(f"require('process').deny '{call}'", BUSY + "busy(0.5)")
    assert seconds_in(outcome.samples, "busy") == stretch_by_cpu_timer(0.5)
    assert "perf_event_paranoid" in outcome.stderr or call != "perf_event_open"


def test_a_host_that_takes_the_signal_later_keeps_it(stressed, seconds_in):
    outcome = stressed(BUSY + """
        local signals = require "signals"
        work.spin(0.1)
        signals.handle(signals.URG)
        busy(0.3)
        signals.take_count()
        busy(0.2)
        print(signals.take_count())""")
    assert outcome.stdout == "0\n"
    assert seconds_in(outcome.samples, "busy") == stretch_by_cpu_timer(0.5)


def test_with_no_signal_the_time_is_reported_as_lost(started_late):
    outcome = started_late("require('signals').block()", BUSY + "busy(0.1)")
    assert "its running time is lost" in outcome.stderr
    assert percent(outcome.samples, within("[unknown]")) == 100


@allocates_after_fork
def test_a_forked_child_has_timers_and_a_profile_of_its_own(stressed, seconds_in, tmp_path):
    outcome = stressed(BUSY + """
        local process = require "process"
        work.spin(0.05)
        local child = process.fork()
        if child == 0 then busy(0.3) os.exit(7, true) end
        print(process.wait(child))""", "--trace-out=%p.pprof")
    assert outcome.stdout == "7\n" and seconds_in(outcome.samples, "busy") == 0
    times = sorted(seconds_in(pprof.read(path), "busy") for path in tmp_path.glob("*.pprof"))
    assert times == [0, stretch_by_cpu_timer(0.3)]


def test_each_vm_on_each_thread_has_its_own_time(stressed, seconds_in):
    outcome = stressed("""
        local threads = {}
        for _, name in ipairs { "first", "second", "third" } do
          local source = "local function %s() require('work').spin(0.25) end "
            .. "return function() %s() end"
          threads[#threads + 1] = host.spawn(host.open(source:format(name, name)), name)
        end
        for _, thread in ipairs(threads) do host.join(thread) end""", host="host")
    for name in ["first", "second", "third"]:
        own = [sample for sample in outcome.samples if sample.labels["thread"].startswith(name)]
        assert seconds_in(own, name) == seconds_in(outcome.samples, name)
        assert seconds_in(own, name) == stretch_by_cpu_timer(0.25)


# The second thread is given the stack of the first, which has ended.
AN_EARLIER_THREAD = """
    host.join(host.spawn(host.open [[
      return function() for _ = 1, 1e4 do kept = {} end end]], "seen"))"""


@pytest.mark.parametrize("before", ["", AN_EARLIER_THREAD], ids=["alone", "after another"])
def test_a_thread_that_never_allocates_is_reported_as_missing(stressed, before):
    outcome = stressed("work.spin(0.1)" + before + """
        host.join(host.spawn(host.open [[
          local cpu = require("clocks").cpu
          jit.off()
          return function() repeat until cpu() > 0.5 end]], "unseen"))""", host="host")
    assert "its time is missing" in outcome.stderr


@pytest.mark.parametrize("kind", ["chaining", "bypassing"])
def test_an_allocator_that_goes_round_the_wrapper_is_reported(stressed, kind):
    outcome = stressed(f"""
        host.replace_allocator "{kind}"
        local cpu = require("clocks").cpu
        repeat work.churn(7) until cpu() > 0.3""", host="host")
    assert ("bypasses vmprof's" in outcome.stderr) == (kind == "bypassing")


def test_native_reaches_into_a_call_from_a_trace_and_out_to_the_host(stressed):
    outcome = stressed("""
        local ffi = require "ffi"
        ffi.cdef "long random(void); int poll(void*, unsigned long, int);"
        local function draws() for _ = 1, 1e7 do ffi.C.random() end end
        local function waits()
          for i = 1, 300 do ffi.C.poll(nil, 0, math.floor(i / 300) * 100) end
        end
        draws()
        waits()""", "--trace=cpu,wall,native", "--trace-rate=2000", host="host")
    for caller, callee in [("draws", "random"), ("waits", "poll")]:
        def reaches_both(sample):
            stack = " < ".join(pprof.names(sample))
            return f"{callee} < FFI call < {caller} < main chunk < call_or_exit < main" in stack

        assert percent(list(filter(within(caller), outcome.samples)), reaches_both, "wall") > 30


def test_a_closed_vm_gives_its_arena_back(stressed):
    outcome = stressed("""
        local ffi = require "ffi"
        ffi.cdef [[void* luaL_newstate(void); void luaL_openlibs(void*); void lua_close(void*);
                   int luaL_loadstring(void*, const char*); int lua_pcall(void*, int, int, int);]]
        local function mapped_pages()
          for _ = 1, 300 do
            local state = ffi.C.luaL_newstate()
            ffi.C.luaL_openlibs(state)
            ffi.C.luaL_loadstring(state, "require('vmprof').start()")
            assert(ffi.C.lua_pcall(state, 0, 0, 0) == 0)
            ffi.C.lua_close(state)
          end
          return io.open("/proc/self/statm"):read "*n"
        end
        print(mapped_pages(), mapped_pages(), mapped_pages(), mapped_pages())""")
    pages = [int(count) for count in outcome.stdout.split()]
    # An arena has 32 pages. A thread of vmprof's may get its own from malloc in any one turn.
    assert min(after - before for before, after in zip(pages, pages[1:])) < 300 * 8
