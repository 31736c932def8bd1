"""Vmprof.capture profiles one block, and labels follow the work that a block starts."""

import re

import pprof
import pytest
from tolerance import stretches

PRELUDE = """require "vmprof"
def first(seconds = 0.1) = Work.seconds(seconds)
def second(seconds = 0.1) = Work.seconds(seconds)
def third(seconds = 0.1) = Work.seconds(seconds)
def capture(name, **options, &) = Vmprof.capture(out: "#{name}.pb.gz", report: false, **options, &)
"""


@pytest.fixture
def script(run_ruby):
    def run_script(source, *launcher):
        done = run_ruby(PRELUDE + source, *launcher)
        assert done.returncode == 0, done.stderr
        return done

    return run_script


@pytest.fixture
def methods_in(tmp_path):
    """Which of the prelude's methods a file has."""
    return lambda name: {method[len("Object#"):]
                         for sample in pprof.read(tmp_path / f"{name}.pb.gz")
                         for method in pprof.names(sample)
                         if re.fullmatch("Object#(first|second|third)", method)}


def labels_under(samples, method, key):
    return {s.labels.get(key) for s in samples if f"Object#{method}" in pprof.names(s)}


def test_overlapping_captures_each_have_their_own_work(script, methods_in, tmp_path):
    done = script("""
        inside, go = Queue.new, Queue.new
        threads = %i[first second].map do |name|
          Thread.new { capture(name) { inside << true; go.pop; send(name, 0.3); name } }
        end
        2.times { inside.pop }
        2.times { go << true }
        third
        p threads.map(&:value), Vmprof.started?""")
    assert (done.stdout, done.stderr) == ("[:first, :second]\nfalse\n", "")
    assert (methods_in("first"), methods_in("second")) == ({"first"}, {"second"})
    seconds = sum(s.values["cpu"] for s in pprof.read(tmp_path / "first.pb.gz")) / 1e9
    assert seconds == stretches(0.3)


def test_a_capture_has_what_it_starts_and_what_is_captured_within_it(script, methods_in):
    script("""
        capture(:outer) do
          Thread.start { first }.join
          Enumerator.new { |values| values << second }.next
          capture(:inner) { third }
        end""")
    assert methods_in("outer") == {"first", "second", "third"}
    assert methods_in("inner") == {"third"}


def test_a_capture_prints_its_waits_and_its_zones(script):
    report = script("""
        def pause = sleep(0.2)
        Thread.new { loop { Vmprof.zone(:foreign) { sleep 0.01 } } }
        Vmprof.zone(:around) { Vmprof.capture { 7.times { Vmprof.zone(:step) {} }; pause } }
        """).stderr
    assert re.search(r"\d\d\d ms  sleeping  Kernel#sleep at script.rb:7", report), report
    assert re.search(r"^ +7 .* step$", report, re.M)
    assert "foreign" not in report and "around" not in report


def test_within_a_profile_both_are_whole(script, vmprof, methods_in):
    done = script("first; Vmprof.capture(out: 'part.pb.gz') { second(0.3) }; third",
                  vmprof, "run", "--trace-out=whole.pb.gz", "--trace-report=none", "--")
    assert methods_in("whole") == {"first", "second", "third"}
    assert methods_in("part") == {"second"}
    assert "lacks the channel wall" in " ".join(done.stderr.split())


@pytest.mark.parametrize("option", ["rate: 50", "budget: 1", "bytes: 4096", "depth: 16"])
def test_a_capture_says_when_the_profile_that_it_shares_overrules_it(script, option):
    done = script(f"Vmprof.profile(report: false) {{ Vmprof.capture({option}) {{ first }} }}")
    assert "decides the rates, the budget, the depth" in " ".join(done.stderr.split())


def test_a_capture_outlasts_the_rotations_of_the_profile_that_it_shares(script, methods_in):
    script("""
        Vmprof.profile(out: "part-%t.pb.gz", rotate: 1, report: false) do
          capture(:long) { first; sleep 1; second }
        end""")
    assert methods_in("long") == {"first", "second"}


def test_the_programs_own_profile_is_not_disturbed(script, methods_in):
    done = script("""
        Vmprof.profile(report: false) { first }
        capture(:one) { second; p [Vmprof.stop, Vmprof.pause] }
        Vmprof.save("kept.pb.gz")
        Vmprof.capture(out: "two.pb.gz") do
          first
          p Vmprof.start(out: "own.pb.gz", report: false)
          third
        end
        p Vmprof.stop""")
    assert done.stdout == "[false, false]\ntrue\ntrue\n"
    assert [methods_in(name) for name in ["kept", "one", "two", "own"]] == [
        {"first"}, {"second"}, {"first", "third"}, {"third"}]
    assert "paused, started or stopped" in " ".join(done.stderr.split())


def test_a_standing_profiler_captures_and_stands_by_again(script, vmprof, methods_in):
    done = script("%i[first second].each { |it| capture(it) { send(it) }; p Vmprof.started? }",
                  vmprof, "run", "--trace=none", "--trace-control", "--")
    assert done.stdout == "false\nfalse\n"
    assert (methods_in("first"), methods_in("second")) == ({"first"}, {"second"})


def test_other_channels(script, tmp_path):
    script("""
        Vmprof.capture(trace: %i[cpu alloc timeline], out: %w[c.pb.gz c.json], report: false) do
          Vmprof.zone(:making) { first; Array.new(200_000) { Object.new } }
        end""")
    objects = sum(s.values["alloc_objects"] for s in pprof.read(tmp_path / "c.pb.gz"))
    assert objects == pytest.approx(200_000, rel=0.5)
    timeline = (tmp_path / "c.json").read_text()
    assert '"making"' in timeline and "Object#first" in timeline


@pytest.mark.parametrize("options, cause", [
    ("trace: :heap", "cannot have the channel heap"),
    ("duration: 2", "cannot have --trace-duration"),
    ("out: 'nowhere/c.pb.gz'", "nowhere/c.pb.gz"),
    ("rat: 5", "--trace-rat"),
])
def test_a_mistake_is_raised_before_the_block_runs(script, options, cause):
    done = script(f"""
        begin
          Vmprof.capture({options}) {{ puts "ran" }}
        rescue Vmprof::Error => e
          puts e.message
        end
        p Vmprof.started?, Thread.current.keys""")
    assert cause in done.stdout and "ran" not in done.stdout.split()
    assert done.stdout.endswith("false\n[]\n")


def test_names_are_never_less_hidden_than_a_capture_asks(script):
    done = script("""
        Vmprof.start(report: false)
        puts((capture(:c, redact: "*.rb") { first } rescue $!.message))""")
    assert "--trace-redact" in done.stdout


def test_an_exception_a_kill_and_a_fork_end_it_cleanly(script, methods_in):
    done = script("""
        p((capture(:raised) { first; raise "no" } rescue $!.message))
        ready = Queue.new
        thread = Thread.new { capture(:killed) { second; ready << true; sleep } }
        ready.pop
        thread.kill.join
        child = capture(:forked) { third; fork.tap { |pid| first unless pid } }
        exit! 0 unless child
        p Process.wait2(child).last.success?, Vmprof.started?""")
    assert done.stdout == '"no"\ntrue\nfalse\n'
    assert [methods_in(name) for name in ["raised", "killed", "forked"]] == [
        {"first"}, {"second"}, {"third"}]


def test_many_threads_capture_at_once(script, tmp_path):
    done = script("""
        Array.new(6) do |number|
          Thread.new do
            15.times { capture(number) { Vmprof.zone(:step) { first(0.001) }; sleep rand / 500 } }
          end
        end.each(&:join)
        p Vmprof.started?""")
    assert (done.stdout, done.stderr) == ("false\n", "")
    assert len(list(tmp_path.glob("?.pb.gz"))) == 6


def test_profile_says_when_it_ignores_an_output(script, tmp_path):
    done = script("""
        Vmprof.profile(report: false) { Vmprof.profile {}; Vmprof.profile(out: "inner.pb.gz") {} }
        """)
    assert done.stderr.count("\n") == 1 and "Vmprof.capture" in done.stderr
    assert not (tmp_path / "inner.pb.gz").exists()


@pytest.mark.parametrize("start", [
    "Thread.new(1, key: 2) { |_, key:| first }.join",
    "Thread.fork { first }.join",
    "Class.new(Thread).start { first }.join",
    "Fiber.new { first }.resume",
    "Thread.new { Fiber.new { Thread.new { first }.join }.resume }.join",
])
def test_labels_follow(profile, start):
    samples, _, errors = profile(PRELUDE + f"""
        Vmprof.label(route: "x", task: "parent") {{ {start} }}
        {start.replace("first", "second")}""", "--trace-report=none")
    assert errors == ""
    assert labels_under(samples, "first", "route") == {"x"}
    assert "parent" not in labels_under(samples, "first", "task")
    assert labels_under(samples, "second", "route") == {None}


def test_labels_stop_following_when_their_block_ends(profile):
    samples = profile(PRELUDE + """
        def idle(seconds) = sleep(seconds)
        work, done, sleeper, helper = Queue.new, Queue.new
        older = Fiber.new { loop { Fiber.yield; third } }.tap(&:resume)
        Vmprof.label(app: "shop") do
          Vmprof.label(route: "x") do
            sleeper = Thread.new { idle(1000) }
            helper = Thread.new { Vmprof.label(own: 1) { first; done << true; work.pop; second } }
            done.pop
            older.resume
          end
          work << true
          helper.join
          sleep 1
        end""", "--trace=cpu,wall").samples
    for key, first, second in [("route", "x", None), ("app", "shop", "shop"), ("own", "1", "1")]:
        assert labels_under(samples, "first", key) == {first}
        assert labels_under(samples, "second", key) == {second}
    assert labels_under(samples, "third", "app") == {None}
    after = [s for s in samples if "Object#idle" in pprof.names(s) and "route" not in s.labels]
    assert sum(s.values["wall"] for s in after) > 0.8e9


def test_a_pools_thread_belongs_to_nobody(script, methods_in, tmp_path):
    (tmp_path / "thread_pool.rb").write_text("def in_pool(&) = Thread.new(&).join")
    script('require "./thread_pool"; capture(:c) { first; in_pool { second } }')
    assert methods_in("c") == {"first"}


def test_a_helper_can_drop_a_label_and_gets_none_from_outside_a_block(profile):
    samples = profile(PRELUDE + """
        Vmprof.label(route: "x") { Thread.new { Vmprof.label(route: nil) { first }; second }.join }
        Vmprof.label(route: "y")
        Thread.new { third }.join""").samples
    routes = [labels_under(samples, name, "route") for name in ["first", "second", "third"]]
    assert routes == [{None}, {"x"}, {None}]


@pytest.mark.parametrize("wrapper", [
    "Thread.prepend(Module.new { def initialize(...) = (print 'w'; super) })",
    "class Thread; alias plain initialize; def initialize(...) = (print 'w'; plain(...)); end",
])
@pytest.mark.parametrize("comes_first", [True, False])
def test_other_wrappers_of_threads_keep_working(profile, wrapper, comes_first):
    steps = [wrapper, "Vmprof.label(a: 1) {}"]
    samples, printed, _ = profile(PRELUDE + "\n".join(steps if comes_first else steps[::-1]) + """
        Vmprof.label(route: "x") { Thread.new { first }.join }""")
    assert printed == "w" and labels_under(samples, "first", "route") == {"x"}


def test_threads_still_start_in_a_ractor(script):
    done = script("""
        Warning[:experimental] = false
        Vmprof.label(a: 1) {}
        ractor = Ractor.new { [Thread.new { 1 }.value, Thread.start { 2 }.value] }
        p ractor.respond_to?(:value) ? ractor.value : ractor.take""")
    assert done.stdout == "[1, 2]\n"
