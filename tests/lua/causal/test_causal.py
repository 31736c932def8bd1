import json
import re

import causal
import pytest

# It runs until it has this many rounds, however slow the machine is.
JOBS = """
local vmprof = require "vmprof"
local function work(n)
  for _ = 1, n do end
end
repeat
  for _ = 1, 200 do
    vmprof.progress_begin("job\\t<1>")
    work(20000)
    vmprof.progress_end("job\\t<1>")
  end
until tonumber(vmprof.report():match("would gain: (%d+)")) >= 3
"""


def test_every_output_has_the_rounds_and_runs_merge(profile, run, vmprof, tmp_path):
    done = profile(JOBS, "--trace-out=p.coz", "--trace-out=p.json", "--trace-target=script.lua:4")
    rounds = causal.rounds(done.path)
    assert {0, 25, 50} <= {each.speedup for each in rounds}
    assert all((each.delay > 0) == (each.speedup > 0) for each in rounds)
    section = causal.section(done.stderr)
    assert r"Throughput of job\t<1>, now one in" in section
    assert r"Latency of job\t<1>, now" in section
    assert re.search(r"not enough data \+.* script.lua:4 work for _ = 1, n do end", section)
    assert "too short for most verdicts" in section

    assert run(vmprof, "report", done.path).stdout == done.stderr
    merged = run(vmprof, "report", done.path, done.path, done.path).stdout
    assert f"gain: {3 * len(rounds)} rounds" in merged
    assert "worth it" in merged

    coz = (tmp_path / "p.coz").read_text()
    assert re.findall(r"^experiment\tselected=script.lua:4\t.*\tduration=(\d+)", coz, re.M) == [
        str(max(0, each.real - each.delay)) for each in rounds]
    assert "\nlatency-point\tname=job\\t‹1› (latency)\t" in coz
    threads = json.loads((tmp_path / "p.json").read_text())["threads"]
    (track,) = [thread for thread in threads if thread["name"] == "causal rounds"]
    assert track["markers"]["length"] == len(rounds)
    assert "script.lua:4 25% faster" in json.dumps(track)


@pytest.mark.parametrize(("source", "flag", "advice"), [
    ("", "--trace=causal", "No progress point was reached"),
    ("v.progress('a')", "--trace-progress=b", "'b' was never reached"),
    ("v.progress_begin('a')", "--trace=causal", "'a' began but never ended"),
    ("v.progress()", "--trace=causal", "'progress' was reached once, but in no round"),
    ("for _ = 1, 500 do v.progress() end", "--trace-target=nowhere", "No round was completed"),
])
def test_a_run_that_yields_nothing_says_what_to_do(profile, source, flag, advice):
    assert advice in causal.section(profile(f"local v = require 'vmprof' {source}", flag).stderr)


def test_without_the_channel_the_calls_do_nothing(profile):
    source = """local v = require "vmprof"
        v.progress() v.wait_begin("io") v.wait_end() v.wake() print(pcall(v.wait_begin, "nap"))"""
    done = profile(source)
    assert "invalid option 'nap'" in done.stdout
    assert "speedup" not in done.stderr


# The consumer never runs out of items, and spends its time in a call that nothing announces. So
# only its pauses keep the producer's line from seeming to matter.
BYSTANDER = """
local blocking, vmprof, clocks = require "blocking", require "vmprof", require "clocks"
function produce(item)
  local stop = clocks.cpu() + 1.3
  while item == 2 and clocks.cpu() < stop do for _ = 1, 50000 do end end
  if item == 2 then io.open("done", "w"):close() end
end
function consume()
  while not io.open("done") do
    assert(blocking.call("poll"), "interrupted")
    assert(blocking.keeps_errno(function() end), "errno changed")
    vmprof.progress()
  end
end
"""


def test_another_thread_really_pauses_and_notices_nothing_else(run, build_dir, tmp_path):
    (tmp_path / "s.lua").write_text(BYSTANDER)
    modules = f"{build_dir}/tests/lua/harmless/?.so;{build_dir}/tests/lua/?.so"
    done = run(build_dir / "examples/lua-pipeline", "--trace-target=s.lua:5", "--trace-speedups=75",
               "--trace-out=p.pb.gz", "s.lua", 0.5, env={"LUA_CPATH": modules})
    assert done.returncode == 0, done.stderr
    rounds = causal.rounds(tmp_path / "p.pb.gz")
    assert sum(each.delay for each in rounds) > 0
    # A poll takes a millisecond, so no more fit into a round's virtual time. Up to one tick of the
    # scheduler may be owed at either end.
    for each in rounds:
        assert each.points["progress"].visits <= (each.real - each.delay) / 1e6 + 20, each


def test_the_example_host_reports_its_queue(run, build_dir, source_dir, tmp_path):
    script = source_dir / "examples/pipeline/stages.lua"
    done = run(build_dir / "examples/lua-pipeline", "--trace=causal", "--trace-out=p.pb.gz", script,
               0.2)
    assert done.returncode == 0, done.stderr
    assert list(causal.counters(tmp_path / "p.pb.gz", "blocked_ns")) == ["queue"]
    assert causal.counters(tmp_path / "p.pb.gz", "visits")["item"] > 0
