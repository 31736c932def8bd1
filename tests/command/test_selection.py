"""The flags of `vmprof report` that choose part of a profile, and its annotated source."""

import re

import invented_profile
import pytest
from invented_profile import BUILTIN, COLLECTOR, At, Function

SOURCE = """\
local function step(n)
  -- one body
  local x = n * n
  return tostring(x)
end
step(3)
"""
STEP = Function("step", "src/game.lua", 1)
MAIN = At(Function("main", "src/game.lua"), 6, "step(3)")
MULTIPLIES = At(STEP, 3, "local x = n * n", 1, "MUL")
CALLS = At(STEP, 4, "return tostring(x)", 5, "CALL")
TYPES = [("samples", "count"), ("cpu", "nanoseconds"), ("wall", "nanoseconds"),
         ("alloc_objects", "count"), ("alloc_space", "bytes")]
SAMPLES = [
    ([MAIN, MULTIPLIES], [5, 500, 500, 0, 0], {"thread": "main", "route": "/a"}),
    ([MAIN, CALLS, At(Function("tostring", kind=BUILTIN))], [3, 300, 300, 2, 64],
     {"thread": "worker 1", "route": "/b"}),
    ([MAIN, At(Function("[gc]", kind=COLLECTOR))], [2, 200, 200, 0, 0], {"thread": "worker 2"}),
    ([MAIN, At(Function("Array#[]", "lib/array.rb", 9))], [9, 0, 900, 0, 0], {"thread": "main"}),
]
OWN, BUILT_IN, GC = {"main;step": 500}, {"main;step;tostring": 300}, {"main;[gc]": 200}


@pytest.fixture(autouse=True)
def game(tmp_path):
    invented_profile.write(tmp_path / "p.pb.gz", SAMPLES, TYPES)


@pytest.mark.parametrize("flags, expected", [
    (["--type=alloc"], {"main;step;tostring": 64}),
    (["--type=alloc_objects"], {"main;step;tostring": 2}),
    (["--type=wall", "--thread", "main"], OWN | {"main;Array#[]": 900}),
    (["--thread=worker*"], BUILT_IN | GC),
    (["--thread=main", "--thread=worker 2"], OWN | GC),
    (["--label=route=/a", "--label=route=/b"], OWN | BUILT_IN),
    (["--label=route=*", "--thread=worker*"], BUILT_IN),
    (["--label=route="], GC),
    (["--label=opcode=MUL"], OWN),
    (["--focus=^st.p$"], OWN | BUILT_IN),
    (["--focus=[gc]"], GC),
    (["--focus=Array#[]", "--type=wall"], {"main;Array#[]": 900}),
    (["--focus=lib/", "--type=samples"], {"main;Array#[]": 9}),
    (["--focus=step", "--ignore=string|gc"], OWN),
    (["--hide=tostring", "--hide=[gc]"], {"main;step": 800, "main": 200}),
    (["--hide=."], {"[hidden]": 1000}),
])
def test_selection(folded, flags, expected):
    assert folded(*flags, "p.pb.gz") == expected


def test_the_report_says_what_was_selected(ask):
    report = ask("report", "p.pb.gz", "--focus=step")
    assert report.startswith("vmprof: 800 ns of CPU; 8 samples")
    assert "Selected with --focus=step: 80.0% of 1.00 us of CPU." in report


@pytest.mark.parametrize("flags, cause", [
    ("--type=heap", "no sample type 'heap'; the profile has samples, cpu, wall, alloc_objects"),
    ("--thread=mian", "no sample has thread=mian; the profile has main, worker 1, worker 2"),
    ("--label=user=7", "no sample has the label 'user'; the profile has route, thread"),
    ("--label=route", "takes KEY=VALUE"),
    ("--focus=stpe", "did you mean step?"),
    ("--focus=(step", "not a regular expression"),
    ("--focus=step --ignore=main", "no sample passes --focus=step --ignore=main"),
    ("--fcous=step", "did you mean --focus?"),
    ("--from=1", "--trace=cpu,timeline"),
    ("--from=2 --to=1", "--from is the lesser"),
    ("--to=nan", "--to takes a number"),
    ("--list=nothing", "no function or file matches 'nothing'"),
    ("--list=step -o p.folded", "must end in .txt"),
])
def test_a_selection_of_nothing_says_why(refusal, flags, cause):
    assert cause in refusal("report", "p.pb.gz", *flags.split())


PHASES = """
local function first() local stop = os.clock() + 0.1 while os.clock() < stop do end end
local function second() local stop = os.clock() + 0.1 while os.clock() < stop do end end
first()
second()
"""


def test_time_ranges_divide_the_run(ask, folded, tmp_path):
    (tmp_path / "phases.lua").write_text(PHASES)
    ask("run", "--trace=cpu,wall,timeline", "--trace-report=none", "--trace-out=t.pb.gz",
        "phases.lua")
    whole = folded("t.pb.gz", "--type=wall")
    # However slow the machine, half of the first phase lies before this.
    cut = sum(amount for chain, amount in whole.items() if "first" in chain) / 2e9
    early, late = (folded("t.pb.gz", "--type=wall", f"{flag}={cut}") for flag in ("--to", "--from"))
    assert not any("second" in chain for chain in early)
    assert any("second" in chain for chain in late)
    assert {chain: early.get(chain, 0) + late.get(chain, 0) for chain in whole} == whole
    assert sum(folded("t.pb.gz", "--from=0").values()) == sum(folded("t.pb.gz").values())


def rows(listing):
    return [" ".join(line.split()) for line in listing.split("total   line\n")[1].splitlines()]


def test_a_listing_has_the_whole_function(ask, tmp_path):
    (tmp_path / "moved").mkdir()
    (tmp_path / "moved/game.lua").write_text(SOURCE)
    listing = ask("report", "p.pb.gz", "--list=step", "--source-dir=moved")
    assert "step (src/game.lua:1): self 500 ns (50.0%), total 800 ns (80.0%)" in listing
    assert rows(listing) == ["1 local function step(n)", "2 -- one body",
                             "50.0% 50.0% 3 local x = n * n", "50.0% pc 1 MUL",
                             "30.0% 4 return tostring(x)", "5 end"]


@pytest.mark.parametrize("text, warning", [(None, "was not found"), ("\n" + SOURCE, "has changed")])
def test_without_its_file_a_listing_has_the_sampled_lines(ask, tmp_path, text, warning):
    if text:
        (tmp_path / "src").mkdir()
        (tmp_path / "src/game.lua").write_text(text)
    listing = ask("report", "p.pb.gz", "--list=step", "--trace-report=1,0,0")
    assert warning in listing
    assert rows(listing) == ["50.0% 50.0% 3 local x = n * n", "30.0% 4 return tostring(x)"]


def test_a_function_without_lines_lists_those_that_call_it(ask):
    listing = ask("report", "p.pb.gz", "--list=tostring")
    assert re.search(r"30.0% +at src/game.lua:4 +return tostring\(x\)", listing)
