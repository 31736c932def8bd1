"""`vmprof diff`, on invented runs. bench/diff_alarms.py tries it on real ones."""

import random
import re

import invented_profile
import pytest
from invented_profile import COLLECTOR, At, Function
from invented_stream import Stream

SHARES = {"parse": 0.25, "sift": 0.2, "move": 0.15, "draw": 0.1, "hash": 0.1, "sort": 0.08,
          "emit": 0.07, "load": 0.05}
TYPES = [("samples", "count"), ("cpu", "nanoseconds")]
MAIN = At(Function("main", "app.lua"))


@pytest.fixture
def write(tmp_path):
    """write(name, {stack or location: samples})"""

    def write_profile(name, counts, comments=()):
        samples = [([MAIN, *([at] if isinstance(at, At) else at)], [n, n * 10**6], {})
                   for at, n in counts.items()]
        (tmp_path / name).parent.mkdir(exist_ok=True)
        invented_profile.write(tmp_path / name, samples, TYPES, comments)
        return name

    return write_profile


@pytest.fixture
def simulate(write):
    """A run with sampling noise, at a speed, with each function off by `jitter` and a factor."""
    chance = random.Random(7)

    def write_run(name, speed=1.0, jitter=0.0, samples=100_000, **factors):
        means = {function: samples * share * speed * factors.get(function, 1)
                 * chance.gauss(1, jitter) for function, share in SHARES.items()}
        return write(name, {code(function, "app.lua", 1): round(chance.gauss(mean, mean**0.5))
                            for function, mean in means.items()})

    return write_run


def section(text, title):
    """The functions of the table with this title."""
    table = re.search(rf"^{title}\n.*\n((?:.+\n)*)", text, re.MULTILINE)
    return re.findall(r"^ +[-+].*\d \w+  (\S+)", table[1], re.MULTILINE) if table else []


def test_changes_are_ranked(ask, simulate):
    text = ask("diff", simulate("old"), simulate("new", sift=1.5, load=2, move=0.5))
    assert (section(text, "Slower"), section(text, "Faster")) == (["sift", "load"], ["move"])
    assert text.endswith("Beyond the noise: 2 functions are slower; 1 function is faster.\n")


def test_an_error_names_the_folder_of_a_rotated_run(run, vmprof, simulate, tmp_path):
    simulate("old/whole.pb.gz")
    for part in (1, 2):
        invented_profile.write(tmp_path / f"old/{part}.pb.gz", [([MAIN], [1], {})], TYPES[:1],
                               ["#vmprof.rotation.id=7", f"#vmprof.rotation.part={part}"])
    failed = run(vmprof, "diff", "old", simulate("new"), "--type=cpu")
    assert "old has no cpu, unlike the other runs" in failed.stderr


def test_a_regression_of_a_tenth_fails_a_lower_threshold_only(run, vmprof, simulate):
    files = simulate("old"), simulate("new", sift=1.1)
    failed = run(vmprof, "diff", *files, "--fail-above=5")
    assert failed.returncode == 1 and section(failed.stdout, "Slower") == ["sift"]
    assert re.fullmatch(r"vmprof: past --fail-above=5: sift changed by \+\d+.\d%"
                        r"(, where [-+]\d.\d% was expected)?\n", failed.stderr)
    assert run(vmprof, "diff", *files, "--fail-above=15%").returncode == 0
    assert run(vmprof, "diff", *reversed(files), "--fail-above=0").returncode == 0


def test_identical_runs_on_an_unsteady_machine_raise_no_alarm(ask, simulate):
    speeds = random.Random(1)
    alarms = 0
    for pair in range(20):
        samples = 1000 * 2 ** (pair % 6)
        files = [simulate(name, speeds.uniform(1, 1.6), 0.04, samples) for name in "ab"]
        alarms += "No change is beyond the noise" not in ask("diff", *files)
    assert alarms <= 1


def test_a_slower_machine_hides_no_regression(ask, simulate):
    text = ask("diff", simulate("old"), simulate("new", speed=1.3, sift=1.5))
    assert section(text, "Slower") == ["sift"] and re.search(r"common: \+(29|30)", text)


def test_several_runs_tell_what_one_cannot(ask, simulate):
    for run in range(12):
        simulate(f"old/{run}.pb.gz", jitter=0.04, samples=3000)
        simulate(f"new/{run}.pb.gz", jitter=0.04, samples=3000, sift=1.12)
    assert section(ask("diff", "old/0.pb.gz", "new/0.pb.gz"), "Slower") == []
    assert section(ask("diff", "old", "new"), "Slower") == ["sift"]


def test_all_being_slower_counts_only_beyond_the_machines_noise(run, vmprof, simulate):
    def status(speed, *flags):
        files = simulate("old"), simulate("new", speed=speed)
        return run(vmprof, "diff", *files, "--fail-above=5", *flags).returncode

    assert (status(1.1), status(1.1, "--noise=1")) == (0, 1)
    assert (status(3), status(3, "--normalize")) == (1, 0)


def test_work_in_one_burst_is_less_certain_than_work_spread_out(ask, tmp_path):
    for name, sift in ("old", 4000), ("new", 6000):
        amounts = {"parse": 4000, "sift": sift, "move": 4000, "draw": 4000}
        bursts, spread = Stream(tmp_path / f"{name}-bursts"), Stream(tmp_path / f"{name}-spread")
        for function, amount in amounts.items():
            bursts.flush({function: amount})
            spread.flush({each: whole // 4 for each, whole in amounts.items()})
    assert section(ask("diff", "old-spread", "new-spread"), "Slower") == ["sift"]
    assert section(ask("diff", "old-bursts", "new-bursts"), "Unsure.*") == ["sift"]


def test_a_change_spread_over_callees_is_charged_to_their_caller(ask, write):
    def counts(each):
        leaves = {(At(Function("layout")), At(Function(f"rule_{n}"))): each for n in range(40)}
        return leaves | {At(Function(f"other_{n}")): 2000 for n in range(6)}

    text = ask("diff", write("old", counts(50)), write("new", counts(100)))
    assert section(text, "Slower, with what they call") == ["layout"]


GC = At(Function("[gc]", kind=COLLECTOR))


def collecting(first, second, above=()):
    """Two callers that do the same work in every run, and set off this much collecting."""
    counts = {At(Function(f"other_{n}")): 2000 for n in range(4)}
    for name, collected in ("first", first), ("second", second):
        caller = At(Function(name))
        counts |= {(caller, At(Function(f"{name}_{n}"))): 500 for n in range(3)}
        counts[caller, GC, *above] = collected
    return counts


@pytest.mark.parametrize("above", [(), (At(Function("finalize")),)], ids=["itself", "finalizer"])
def test_collections_that_move_between_callers_fail_nothing(ask, write, above):
    files = write("old", collecting(3000, 100, above)), write("new", collecting(100, 3000, above))
    assert ask("diff", *files, "--fail-above=0").endswith("0%\n\nNo change is beyond the noise.\n")


def test_more_collecting_is_the_collectors_change_alone(run, vmprof, write):
    files = write("old", collecting(1000, 1000)), write("new", collecting(100, 4000))
    done = run(vmprof, "diff", *files, "--fail-above=5")
    assert done.returncode == 1 and "[gc] changed by +105.0%" in done.stderr
    assert section(done.stdout, "Slower") == ["[gc]"]
    assert "first" not in done.stdout and "second" not in done.stdout


@pytest.mark.parametrize("flags", [[], ["--normalize"]])
def test_a_rows_change_is_its_new_amount_less_its_old(ask, write, flags):
    def counts(steady, others):
        return {At(Function("steady")): steady} | {At(Function(f"f{n}")): others for n in range(40)}

    text = ask("diff", write("old", counts(800, 700)), write("new", counts(810, 910)), *flags)
    assert re.search(r"\+10.0 ms +\+1.[23]% +\+(29|30).\d% +±\d+% +800 ms +810 ms  steady", text)
    assert re.search(r"\+210 ms +\+30.0% .* 700 ms +910 ms  f", text)


def test_other_sample_types_that_changed_are_named(ask, tmp_path):
    types = [*TYPES, ("wall", "nanoseconds"), ("alloc_space", "bytes"),
             ("vmprof.alloc_samples", "count")]
    for name, blocks in ("old", 1024), ("new", 4096):
        samples = [([MAIN, At(Function(function))], [900, 9 * 10**8, 9 * 10**8, n << 20, n], {})
                   for function, n in {"f": 1024, "g": 1024, "h": 1024, "grown": blocks}.items()]
        invented_profile.write(tmp_path / name, samples, types)
    assert " ".join(ask("diff", "old", "new", "--fail-above=5").split()).endswith(
        "No change is beyond the noise. Another type changed: alloc_space went from 4.00 GiB to "
        "7.00 GiB, +75.0%; the whole program is larger; 1 function is larger. "
        "See --type=alloc_space.")
    assert "Another type" not in ask("diff", "old", "new", "--type=alloc")


def code(name, file, first_line, text=""):
    return At(Function(name, file, first_line), first_line + 1, text)


OWN_SLOWER = "Your own code, with the libraries that it calls: slower"


def in_gems(index):
    """Four functions of an application, whose cost is all in gems."""
    def gem(name):
        return code(name, f"/usr/lib/ruby/gems/3.1.0/gems/{name}-1.0/lib/{name}.rb", 1)

    counts = {}
    for name in "index", "show", "edit", "create":
        caller = code(name, f"/srv/shop/{name}.rb", 1, f"{name}_all()")
        for part in "orm", "views":
            counts[caller, gem(f"{part}_{name}")] = index if name == "index" else 2000
    return counts


def test_where_the_cost_is_in_libraries_the_users_own_functions_lead(run, vmprof, write):
    done = run(vmprof, "diff", write("old", in_gems(2000)), write("new", in_gems(4000)),
               "--fail-above=5")
    assert done.stdout.split("\n\n")[1].startswith(OWN_SLOWER)
    assert section(done.stdout, OWN_SLOWER) == ["index"]
    assert re.search(r"4.00 s +8.00 s  index .*\n +mostly  index_all\(\)", done.stdout)
    assert sorted(section(done.stdout, "Slower")) == ["orm_index", "views_index"]
    assert done.stdout.endswith("3 functions are slower (1 of your own).\n")
    assert "index changed by +100.0%" in done.stderr


def test_trace_own_says_which_functions_are_the_users(ask, write):
    files = write("old", in_gems(2000)), write("new", in_gems(4000))
    assert section(ask("diff", *files, "--trace-own=*/orm_index.rb"), OWN_SLOWER) == ["orm_index"]
    assert "Your own code" not in ask("diff", *files, "--trace-own=*.rb")


def test_runs_that_disagree_on_the_users_code_move_no_cost(ask, write):
    files = [write(name, in_gems(2000), [f"#vmprof.own={glob}"])
             for name, glob in (("old", "*/index.rb"), ("new", "*/show.rb"))]
    assert "disagree on which code is your own" in ask("diff", *files, "--fail-above=0")
    assert "disagree" not in ask("diff", *files, "--trace-own=/srv/*")


@pytest.mark.parametrize("old, new", [
    ([("f", "a.lua", 1), ("g", "a.lua", 9)], [("f", "a.lua", 9), ("g", "a.lua", 30)]),
    ([("f", "v1/a.lua", 1), ("f", "v1/b.lua", 1)], [("f", "v2/a.lua", 5), ("f", "v2/b.lua", 1)]),
    ([("f", "old.lua", 1), ("g", "old.lua", 9)], [("f", "new.lua", 1), ("g", "new.lua", 9)]),
    ([("f", "a.lua", 1), ("f", "a.lua", 9)], [("f", "a.lua", 9), ("f", "a.lua", 17)]),
    ([("f", "a.lua", 1, "x()"), ("f", "a.lua", 9, "y()")],
     [("f", "a.lua", 9, "x()"), ("f", "a.lua", 1, "y()")]),
    ([("<anonymous:1>", "a.lua", 1, "x()"), ("<anonymous:9>", "a.lua", 9, "y()")],
     [("<anonymous:9>", "a.lua", 9, "x()"), ("<anonymous:17>", "a.lua", 17, "y()")]),
    ([("f", "a.lua", 1, "x()"), ("g", "a.lua", 9, "y()")],
     [("renamed", "a.lua", 4, "x()"), ("g", "a.lua", 12, "y()")]),
], ids=["moved", "checkout", "file renamed", "namesakes", "swapped", "anonymous", "renamed"])
def test_functions_are_matched(ask, write, old, new):
    files = [write(name, {code(*first): 9000, code(*second): 1000})
             for name, (first, second) in (("old", old), ("new", new))]
    assert ask("diff", *files).endswith("+0.0%\n\nNo change is beyond the noise.\n")


def test_a_new_function_and_the_line_to_blame(ask, write):
    steady = {code("f", "a.lua", 1, "x()"): 5000, code("g", "a.lua", 9, "y()"): 5000}
    grown = steady | {code("h", "a.lua", 20, "z()"): 900}
    text = ask("diff", write("old", steady), write("new", grown))
    assert re.search(r"\+900 ms +new +0 ns +900 ms  h  a.lua:20\n +mostly  z\(\)", text)


def test_the_flame_graph_has_the_mean_of_each_side(ask, write, tmp_path):
    for name, samples in ("old/1.pb.gz", 100), ("old/2.pb.gz", 300), ("new/1.pb.gz", 700):
        write(name, {code("f", "a.lua", 1): samples})
    ask("diff", "old", "new", "-o", "d.html")
    page = (tmp_path / "d.html").read_text()
    sums = [sum(map(int, re.search(rf'"{key}":\[(.*?)]', page)[1].split(",")))
            for key in ("before", "values")]
    assert sums == [200 * 10**6, 700 * 10**6]


def test_our_folded_text_is_not_taken_for_samples(ask, refusal, simulate):
    ask("report", simulate("old"), "-o", "new.folded")
    assert "pass --unit=ns" in refusal("diff", "old", "new.folded")
    assert "+0.0%" in ask("diff", "old", "new.folded", "--unit=ns")


@pytest.mark.parametrize("words, cause", [
    ("old", "needs two profiles"),
    ("old old old", "one file too many"),
    ("old empty", "empty has no samples of CPU"),
    ("old text", "cannot compare"),
    ("old old -o d.json", ".html or a .txt"),
    ("old old --fail-above=-1", "--fail-above takes a number"),
    ("old old --focus=nothing", "no function or file matches"),
])
def test_a_mistake_is_not_a_verdict(refusal, simulate, write, tmp_path, words, cause):
    simulate("old")
    write("empty", {})
    (tmp_path / "text").write_text("a 1\n")
    if "text" in words:
        invented_profile.write(tmp_path / "old", [([MAIN], [1], {})])
    assert cause in refusal("diff", *words.split())
