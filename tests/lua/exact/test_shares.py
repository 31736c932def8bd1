"""Time lands where it was spent. Scripts measure their own parts with the thread's CPU clock.

Runs are short and the machine may be busy, so the tolerances are wide. Each is well inside the
error of the fault that its test is about.
"""

import pytest
from pprof import names, percent, total, within

FAST = ("--trace-rate=4000", "--trace-budget=off")
PRELUDE = """local cpu = require("clocks").cpu local spent = {} \
local function timed(name, f, ...) local start = cpu() f(...) \
spent[name] = (spent[name] or 0) + cpu() - start end \
local function tell() for name, seconds in pairs(spent) do print(name, seconds) end end \
local function spin(n) local x = 0 for i = 1, n do x = x + i % 7 end end """
CHAIN = "x = x * 1.0001 + 0.5 x = x * 0.9999 - 0.5 "


def told(run):
    return {name: float(seconds) for name, seconds in map(str.split, run.stdout.splitlines())}


def assert_shares(run, points):
    truth = told(run)
    seen = {name: total(run.samples, within(name)) / 1e9 for name in truth}
    assert sum(seen.values()) == pytest.approx(sum(truth.values()), rel=0.1)
    for name, seconds in truth.items():
        assert 100 * seen[name] / sum(seen.values()) == pytest.approx(
            100 * seconds / sum(truth.values()), abs=points), name


def test_functions_library_calls_and_the_collector(profile):
    assert_shares(profile(PRELUDE + """
        local live, text = {}, ("ab"):rep(500)
        for i = 1, 50000 do live[i] = { i } end
        collectgarbage("stop")
        for _ = 1, 100 do
          timed("spin", spin, 400000)
          timed("string.find", string.find, text, ".-c")
          timed("collectgarbage", collectgarbage)
        end
        tell()
    """, *FAST), points=6)


# One iteration makes a stretch of nanoseconds, which the guard ends; 3,000 one of microseconds,
# which the sampler copies; 3,000,000 one that it signals.
@pytest.mark.parametrize("iterations", [1, 3000, 3000000])
def test_the_line_that_ran_is_named_however_near_the_next_call_is(profile, iterations):
    samples = profile(f"""local function stretch(x) for _ = 1, {iterations} do
          {CHAIN * 4}
          {CHAIN * 12}
        end return x end
        local x = 1.5
        for _ = 1, {9000000 // iterations} do x = stretch(x) end
    """, *FAST).samples
    body = [s for s in samples if names(s)[0] == "stretch" and s.frames[0].line in (2, 3)]
    assert total(body) > 0.7 * total(samples)
    assert percent(body, lambda s: s.frames[0].line == 3) == pytest.approx(75, abs=15)


def test_a_function_that_ends_in_a_tail_call_keeps_its_time(profile):
    samples = profile(f"""
        local function cheap(x) return x end
        local function dear(x) {CHAIN * 16} return cheap(x) end
        local x = 1.5
        for _ = 1, 4000000 do x = dear(x) end
    """, *FAST).samples
    assert percent(samples, within("dear")) > 70


def test_a_loop_in_step_with_the_rate(profile):
    assert_shares(profile(PRELUDE + """
        local wall = require("clocks").wall
        local function early(deadline) while wall() < deadline do end end
        local function late(deadline) while wall() < deadline do end end
        local start = wall()
        for frame = 0, 4000 do
          timed("early", early, start + (frame + 0.3) / 4000)
          timed("late", late, start + (frame + 1) / 4000)
        end
        tell()
    """, *FAST), points=8)


def test_a_hundred_thousand_coroutines_make_one_tree(profile):
    run = profile(PRELUDE + """
        local function actor() while true do coroutine.yield() spin(7500) end end
        local actors = {}
        for i = 1, 100000 do actors[i] = coroutine.create(actor) coroutine.resume(actors[i]) end
        local function schedule() for i = 1, #actors, 5 do coroutine.resume(actors[i]) end end
        schedule()
    """, *FAST)
    scheduled = [s for s in run.samples if "schedule" in names(s)]
    assert percent(scheduled, within("spin")) > 80
    assert {tuple(names(s)[:4]) for s in scheduled if names(s)[0] == "spin"} == {
        ("spin", "actor", "coroutine.resume", "schedule")}


@pytest.mark.parametrize("mode", ["incremental", "generational"])
def test_collections_that_allocation_triggers(profile, mode):
    # The same allocations, timed with the collector stopped, are the measure.
    run = profile(PRELUDE + f"""
        local ring = {{}}
        local function churn(from, to) for i = from, to do ring[i % 50000] = {{ i }} end end
        local function automatic() churn(1, 300000) end
        local function by_hand()
          collectgarbage("stop")
          for i = 0, 29 do
            timed("mutator", churn, i * 10000 + 1, i * 10000 + 10000)
            if i % 3 == 0 then collectgarbage() end
          end
          collectgarbage("restart")
        end
        collectgarbage("{mode}")
        for _ = 1, 8 do timed("both", automatic) by_hand() end
        tell()
    """, *FAST)
    truth = told(run)
    automatic = [s for s in run.samples if "automatic" in names(s)]
    collecting = [s for s in automatic if names(s)[0] == "[gc]"]
    assert 100 * total(collecting) / total(automatic) == pytest.approx(
        100 * (1 - truth["mutator"] / truth["both"]), abs=15)
    assert {"mark", "sweep"} <= {s.labels["gc_phase"] for s in collecting}
    assert percent(collecting, lambda s: names(s)[1] == "churn") > 95


@pytest.mark.parametrize("mode", ["incremental", "generational"])
def test_unpaid_debt_is_not_taken_for_collecting(profile, mode):
    samples = profile(PRELUDE + f"""
        collectgarbage("{mode}")
        local numbers = {{}}
        for i = 1, 300000 do numbers[i] = i * 7919 % 100003 end
        table.sort(numbers)
        spin(10000000)
    """, *FAST).samples
    assert percent(samples, within("[gc]")) < 5


def test_finalizers_are_under_the_collector(profile):
    run = profile(PRELUDE + """
        local function finalize() spin(1000000) end
        local function plain() spin(1000000) end
        local meta = { __gc = function() timed("finalize", finalize) end }
        for _ = 1, 80 do
          setmetatable({}, meta)
          collectgarbage()
          timed("plain", plain)
        end
        tell()
    """, *FAST)
    assert_shares(run, points=8)
    finalizing = [s for s in run.samples if "finalize" in names(s)]
    assert all("[gc]" in names(s) and s.labels["gc_phase"] == "finalize" for s in finalizing)


def test_blocked_time_lands_on_the_call_that_blocked(profile):
    samples = profile(PRELUDE + """
        local function wait() io.popen("sleep 0.5"):read("a") end
        wait()
        spin(20000000)
    """, "--trace=cpu,wall").samples
    waiting = [s for s in samples if names(s)[:2] == ["file:read", "wait"]]
    assert total(waiting, kind="wall") > 0.4e9
    assert percent(waiting, lambda s: s.labels["state"] == "io", kind="wall") > 95
    assert total(waiting) < 0.02e9
