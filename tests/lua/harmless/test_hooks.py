"""Debug hooks and stack limits work as they do unprofiled."""

import pytest
from luas import SUFFIX, VERSION, once
from sanitizers import measures
from tolerance import stretch_by_cpu_timer, stretches

HOOKED = """
local function leaf(n) return n + 1 end
local function tail(n) return leaf(n) end
local function hooked()
  local n = 0
  for _ = 1, 40000 do
    n = tail(n)
    n = math.abs(n)
  end
end
"""

SCRIPT_HOOKS = {"line": '"l"', "call": '"c"', "return": '"r"', "count": '"", 7', "all": '"crl", 7'}
C_HOOKS = {"call": 1, "call and return": 3, "line": 4, "count": 8}


@pytest.mark.parametrize("kind", SCRIPT_HOOKS)
def test_a_scripts_hook_gets_every_event(unchanged, kind):
    unchanged(f"""{HOOKED}
        local events = 0
        local function hook() events = events + 1 end
        work.spin(0.05)
        debug.sethook(hook, {SCRIPT_HOOKS[kind]})
        hooked()
        print(events, debug.gethook() == hook, select(2, debug.gethook()))
        debug.sethook()
        print(debug.gethook())""")


@pytest.mark.parametrize("kind", C_HOOKS)
def test_a_c_hook_that_is_set_and_restored_gets_every_event(unchanged, seconds_in, kind):
    outcome = unchanged(f"""
        local count, events = require("hooks").count, 0
        local function short() for _ = 1, 10 do math.abs(1) end end
        for _ = 1, 50000 do events = events + count({C_HOOKS[kind]}, 7, short) end
        print(events, debug.gethook())
        local function afterwards() work.spin(0.2) end
        afterwards()""")
    assert seconds_in(outcome.samples, "afterwards") == stretches(0.2)


def test_a_hook_set_before_the_start_stays(started_late, seconds_in):
    outcome = started_late(
        HOOKED + 'local calls = 0 debug.sethook(function() calls = calls + 1 end, "c")',
        """
        calls = 0
        hooked()
        print(calls)
        local function later() work.spin(1.5) end
        later()""",
    )
    assert outcome.stdout == f"{1 + 3 * 40000}\n"
    assert seconds_in(outcome.samples, "later") == stretch_by_cpu_timer(1.5)


@pytest.mark.parametrize(
    "kind", [pytest.param("line", marks=once), pytest.param("call", marks=once), "count"])
@measures
def test_time_is_attributed_under_a_hook(stressed, seconds_in, kind):
    outcome = stressed(f"""
        local function heavy() work.spin(2) end
        local function light() work.spin(1) end
        debug.sethook(function() end, {SCRIPT_HOOKS[kind]})
        heavy()
        light()""")
    # Only the kernel's tick sees beneath a hook.
    assert seconds_in(outcome.samples, "heavy") == stretch_by_cpu_timer(2)
    assert seconds_in(outcome.samples, "light") == stretch_by_cpu_timer(1)


@pytest.mark.parametrize("runner", ["toggle()", "coroutine.wrap(toggle)()"])
def test_a_hook_toggled_in_a_tight_loop_is_always_the_scripts(unchanged, runner):
    unchanged(f"""
        local events, wrong = 0, 0
        local function hook() events = events + 1 end
        local function toggle()
          for _ = 1, 200000 do
            debug.sethook(hook, "l")
            local found, mask, count = debug.gethook()
            debug.sethook()
            if found ~= hook or mask ~= "l" or count ~= 0 then wrong = wrong + 1 end
            if debug.gethook() ~= nil then wrong = wrong + 1 end
          end
        end
        {runner}
        print(events, wrong)""")


def test_a_coroutine_has_its_own_hook_and_inherits_no_other(unchanged):
    unchanged("""
        local events, inherited = 0, 0
        local function body() for _ = 1, 20 do coroutine.yield() end end
        for _ = 1, 5000 do
          local thread = coroutine.create(body)
          coroutine.resume(thread)
          if debug.gethook(thread) ~= nil then inherited = inherited + 1 end
          debug.sethook(thread, function() events = events + 1 end, "cr")
          while coroutine.resume(thread) do end
          debug.sethook(thread) -- Lua 5.1 would show it for the next coroutine at this address
        end
        print(events, inherited)""")


# A suspended coroutine stays armed, so a debug.gethook that is not wrapped always shows the guard.
ASKS_FOR_HOOK = """
local gethook = %s.gethook
local suspended = coroutine.create(function() coroutine.yield() end)
coroutine.resume(suspended)
for _ = 1, 2e7 do end
print((gethook(suspended)))
"""


@pytest.mark.parametrize("library", ["debug", "open_debug()"])
def test_a_debug_library_opened_by_itself_shows_no_hook(
    run, vmprof, hosts, stress, tmp_path, library
):
    (tmp_path / "script.lua").write_text(ASKS_FOR_HOOK % library)
    done = run(vmprof, "run", *stress, "--", hosts / f"plain-host{SUFFIX}", "script.lua")
    assert (done.returncode, done.stdout) == (0, "nil\n"), done.stderr


@pytest.mark.parametrize("way", ["required", "direct"])
def test_a_debug_library_opened_after_attaching_shows_no_hook(stressed, way):
    source = f"host.run_in_sandbox('{way}', [[{ASKS_FOR_HOOK % 'debug'}]])"
    assert stressed(source, host="host").stdout == "nil\n"


def test_a_yielding_hook_preempts_at_the_same_places(unchanged, seconds_in):
    outcome = unchanged(f"""{HOOKED}
        local thread, slices = coroutine.create(function() for _ = 1, 20 do hooked() end end), 0
        require("hooks").preempt(thread, 1000)
        while coroutine.resume(thread) do slices = slices + 1 end
        print(slices)""")
    assert seconds_in(outcome.samples, "hooked") > seconds_in(outcome.samples, "main chunk") / 2


def test_a_hook_set_by_a_signal_handler_is_never_lost(unchanged):
    unchanged("""
        local interrupt_in, cpu, lost = require("hooks").interrupt_in, require("clocks").cpu, 0
        local function nothing() end
        local function wait(round)
          local stop = cpu() + 0.5
          interrupt_in(20 + round % 100)
          repeat for _ = 1, 2000 do nothing() end until cpu() > stop
        end
        for round = 1, 4000 do
          if pcall(wait, round) then lost = lost + 1 end
        end
        print(lost)""")


OVERFLOWS = {
    "Lua stack": """
        local function dive(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
          depth = depth + 1
          return 1 + dive()
        end""",
    "C stack": 'local function dive() depth = depth + 1 string.gsub("x", "x", dive) end',
    "coroutines": "local function dive() depth = depth + 1 coroutine.wrap(dive)() end",
}
# Each is enough for thousands of samples.
OVERFLOW_COUNTS = {"Lua stack": 3, "C stack": 1000, "coroutines": 150}


@pytest.mark.parametrize("kind", OVERFLOWS)
def test_a_stack_overflows_at_the_same_depth(unchanged, kind):
    unchanged(f"""
        local depth
        {OVERFLOWS[kind]}
        for _ = 1, {OVERFLOW_COUNTS[kind]} do
          depth = 0
          local _, message = pcall(dive)
          print(depth, message:sub(-30))
        end""")


def test_the_last_slot_of_the_stack_stays_usable(unchanged):
    """Frames of one slot fill it exactly, and Lua then moves it once more, which takes a while.

    Lua 5.1's stack is so small that one dive can end before the first sample.
    """
    source = """
        local depth = 0
        local function dive() depth = depth + 1 return 1 + dive() end
        for _ = 1, _VERSION == "Lua 5.1" and 100 or 1 do
          pcall(dive)
          print(depth)
        end"""
    unchanged(source, "--trace-rate=1000", "--trace-budget=2")


def test_a_very_deep_stack_makes_progress(run_script, stressed):
    depth = 15000 if VERSION == "5.1" else 150000  # near each one's limit
    source = f"""
        local cpu = require("clocks").cpu
        local function nothing() end
        local function bottom()
          local start, batches = cpu(), 0
          repeat
            for _ = 1, 500000 do nothing() end
            batches = batches + 1
          until cpu() > start + 0.3
          print((cpu() - start) / batches)
        end
        local function dive(depth)
          if depth == 0 then bottom() else dive(depth - 1) end
        end
        dive({depth})"""
    outcome = stressed(source)
    # Wide enough for an unoptimized, sanitized profiler that never thins out.
    assert float(outcome.stdout) < 100 * float(run_script(source).stdout)
    stacks = [[frame.name for frame in sample.frames] for sample in outcome.samples]
    deepest = [stack for stack in stacks if "bottom" in stack]
    assert deepest and all("main chunk" in stack for stack in deepest)
