"""The report explains a zone's slowest spans, however they interleave."""

import os
import re
import subprocess

import pytest

CHANNELS = "--trace=cpu,wall,probes"


def spans_of(report, zone="request"):
    """The text of each slow span, by the label `user`."""
    section = report.partition(f"Spans of {zone}:")[2].partition("\nSpans of")[0]
    return {re.search(r"user=(\w+)", span)[1]: span
            for span in re.split(r"\n(?=.* span at )", section)[1:]}


# One request is slow in itself. Another is suspended meanwhile, and is only a victim.
LUA_REQUESTS = """
local vmprof = require "vmprof"
local function rebuild_index() work.spin(0.4) end
local function request(user, body)
  return coroutine.wrap(function()
    local labelled, zone = vmprof.label("user", user), vmprof.zone("request")
    work.spin(0.002) body() zone:close() labelled:close()
  end)
end
for _ = 1, 30 do request("usual", function() end)() end
local victim = request("victim", coroutine.yield)
victim()
request("culprit", function() coroutine.wrap(function() rebuild_index() end)() end)()
victim()
"""
RUBY_FIBERS = """
require "vmprof"
def rebuild_index = Work.seconds(0.4)
def request(user) = Vmprof.label(user:) { Vmprof.zone("request") { Work.seconds(0.002); yield } }
30.times { request("usual") { nil } }
victim = Fiber.new { request("victim") { Fiber.yield } }
victim.resume
Fiber.new { request("culprit") { rebuild_index } }.resume
victim.resume
"""


@pytest.mark.parametrize("interpreter, name, source", [
    ("lua5.4", "script.lua", LUA_REQUESTS),
    ("luajit", "jit.script", LUA_REQUESTS.replace("local vmprof", """local work = {}
        function work.spin(seconds) local stop = os.clock() + seconds
          repeat for _ = 1, 1e4 do end until os.clock() > stop end local vmprof""")),
    ("ruby", "script.rb", RUBY_FIBERS),
], ids=["lua", "luajit", "ruby"])
def test_a_span_is_blamed_only_for_its_own_coroutine(recorded, ask, script,
                                                     interpreter, name, source):
    report = recorded(CHANNELS, "--", interpreter, script(source, name)).stderr
    spans = spans_of(report)
    assert "rebuild_index" in spans["culprit"] and "suspended" not in spans["culprit"], report
    assert "[suspended while other code ran]" in spans["victim"], report
    assert "rebuild_index" not in spans["victim"]
    assert spans_of(ask("report", "p.pb.gz").stdout) == spans


def test_the_advice_on_further_zones_lists_them_all(recorded, script):
    source = script("""
        local vmprof = require "vmprof"
        for number = 1, 22 do
          for turn = 1, 30 do
            local zone <close> = vmprof.zone("zone" .. number)
            if turn == 30 then work.spin(0.02) end
          end
        end""", "script.lua")
    brief = recorded(CHANNELS, "--", "lua5.4", source).stderr
    flag = re.search(r"had slow spans; (\S+) lists them", brief)[1]
    assert flag == "--trace-report=22,3,5"
    whole = recorded(CHANNELS, flag, "--", "lua5.4", source).stderr
    assert whole.count("Spans of zone") == 22


def test_threads_keep_their_spans_apart(recorded, script):
    source = RUBY_FIBERS.partition("victim =")[0] + """
def query = sleep(0.6)
threads = [Thread.new { request("waiter") { query } },
           Thread.new { request("culprit") { rebuild_index } }]
threads.each(&:join)
"""
    report = recorded(CHANNELS, script(source, "script.rb")).stderr
    spans = spans_of(report)
    assert "query" in spans["waiter"] and "rebuild_index" not in spans["waiter"], report
    assert "rebuild_index" in spans["culprit"] and "query" not in spans["culprit"], report


def test_a_span_is_explained_across_rotations(recorded, script):
    report = recorded(CHANNELS, "--trace-keep=4", script(LUA_REQUESTS.replace("0.4", "0.7"))).stderr
    seconds = re.search(r"([\d.]+) (m?s) +0  ", spans_of(report)["culprit"])
    assert float(seconds[1]) / (1000 if seconds[2] == "ms" else 1) > 0.55, report


@pytest.mark.parametrize("mark", ["vmprof.zone('request', handle)", "handle() vmprof.tick()"])
def test_waiting_for_a_processor_is_called_that(recorded, script, mark):
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    # The script lets them run for three of its turns.
    rivals = [subprocess.Popen([*pinned, "sh", "-c", "kill -STOP $$; while :; do :; done"])
              for _ in range(3)]
    pids = " ".join(str(rival.pid) for rival in rivals)
    source = f"""
        local vmprof = require "vmprof"
        local function handle() work.spin(0.05) end
        for turn = 1, 12 do
          if turn == 8 or turn == 11 then
            os.execute("kill -" .. (turn == 8 and "CONT" or "STOP") .. " {pids}")
          end
          {mark}
        end"""
    try:
        report = recorded(CHANNELS, "--", *pinned, "lua5.4", script(source)).stderr
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()
    slowest = report.partition("unusual in them")[2].splitlines()
    assert "[waiting for a processor]" in slowest[2], report


def test_causes_that_overlap_say_so(recorded, script):
    source = """
        local vmprof = require "vmprof"
        local function encode(seconds) work.spin(seconds) end
        local function audit() work.spin(0.2) encode(0.2) end
        for turn = 1, 20 do
          local _ <close> = vmprof.label("user", turn == 10 and "slow" or "usual")
          local _ <close> = vmprof.zone("request")
          encode(0.003)
          if turn == 10 then audit() encode(0.2) end
        end"""
    span = spans_of(recorded(CHANNELS, script(source)).stderr)["slow"]
    assert "audit" in span and "is also counted in" in span, span
