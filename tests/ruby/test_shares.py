"""Time lands where the program, by its own clocks, spent it."""

import pprof
import pytest
from pprof import names, total, within


def measured(result):
    return {name: int(ns) for name, ns in map(str.split, result.stdout.splitlines())}


def close_to(nanoseconds):
    return pytest.approx(nanoseconds, rel=0.1, abs=15e6)


def test_methods_c_methods_and_fibers_get_their_time(profile):
    source = """\
def script = Work.seconds(0.15)
def in_fiber = Work.seconds(0.1)
text = "ab" * 10_000_000
GC.disable
Work.measure("Object#script") { script }
Work.measure("String#tr!") { Work.seconds(0.15) { text.tr!("ab", "ba") } }
Fiber.new { Work.measure("Object#in_fiber") { in_fiber } }.resume
"""
    result = profile(source)
    for name, spent in measured(result).items():
        assert total(result.samples, within(name)) == close_to(spent), name


@pytest.mark.parametrize("loop", ["while (step += 1) < 20_000", "(1..20_000).each do"])
def test_lines_without_a_safepoint_get_their_time(profile, unsanitized, loop):
    unit = "sum = (sum * 31 + step) % 1009; "
    source = f"""\
def mix(sum, step)
  {loop}
    {unit * 10}
    {unit * 30}
  end
end
Work.seconds(0.4) {{ mix(0, 1) }}
"""
    samples = profile(source, "--trace-rate=5000").samples
    samples = [s for s in samples if names(s)[0].endswith("Object#mix")]
    # The loop's own line takes about 5%.
    for line, share in {3: 24, 4: 71}.items():
        on_line = pprof.percent(samples, lambda sample: sample.frames[0].line == line)
        assert on_line == pytest.approx(share, abs=8), line


def test_a_c_method_keeps_the_time_before_it_yields(profile):
    source = """\
text = "a" * 20_000_000 + "b1"
Work.measure("scan") { Work.seconds(0.2) { text.scan(/[b-z]\\d/) { nil } } }
"""
    result = profile(source)
    own = total(result.samples, lambda sample: names(sample)[0] == "String#scan")
    assert own == close_to(measured(result)["scan"])


def test_each_thread_gets_its_own_cpu_time(profile):
    source = """\
def heavy = Work.seconds(0.3)
def light = Work.seconds(0.1)
def unlocked = Work.seconds(0.15) { Zlib.deflate(NOISE) }
require "zlib"
NOISE = Random.new(1).bytes(2_000_000)
threads = %w[heavy light unlocked].map do |name|
  Thread.new { Work.measure("Object##{name}") { send(name) } }
end
threads.each(&:join)
"""
    result = profile(source)
    assert len(measured(result)) == 3
    for name, spent in measured(result).items():
        assert total(result.samples, within(name)) == close_to(spent), name


def test_each_wait_has_its_time_and_state(profile):
    source = """\
def sleeping = sleep(0.25)
def io = READER.read(1)
def queue = QUEUE.pop
def mutex = LOCK.synchronize { nil }
READER, WRITER = IO.pipe
QUEUE = Queue.new
LOCK = Mutex.new.lock
threads = %w[sleeping io queue mutex].map do |name|
  Thread.new { Work.measure(name, :wall) { send(name) } }
end
Thread.pass until threads.all?(&:stop?)
sleep 0.25
WRITER.write("x")
QUEUE << 1
LOCK.unlock
threads.each(&:join)
"""
    result = profile(source, "--trace=cpu,wall")
    states = {"sleeping": "sleeping", "io": "io", "queue": "lock", "mutex": "lock"}
    for name, state in states.items():
        samples = list(filter(within(f"Object#{name}"), result.samples))
        assert total(samples, kind="wall") == close_to(measured(result)[name]), name
        assert pprof.percent(samples, lambda s: s.labels["state"] == state, "wall") > 75, name
        assert total(samples) < 15e6


def test_waiting_for_the_vm_lock_is_a_state(profile):
    source = "Array.new(2) { Thread.new { Work.seconds(0.25) } }.each(&:join)"
    samples = list(filter(within("Work.seconds"), profile(source, "--trace=cpu,wall").samples))
    waiting = [sample for sample in samples if sample.labels["state"] == "vm_lock"]
    assert total(waiting, kind="wall") > 200e6
    assert total(waiting) == 0


def test_the_collector_has_its_time_by_phase(profile):
    # One stretch each, since a sampler that is kept waiting blurs every boundary.
    source = """\
def marks = Work.seconds(0.3) { GC.start }
def sweeps = GC.start
GC.disable
1_000_000.times { Array.new(5) }
sweeps
$kept = Array.new(200_000) { [[]] }
Work.measure("marks") { marks }
"""
    result = profile(source)
    assert "ring full" not in result.stderr
    in_gc = [sample for sample in result.samples if names(sample)[0] == "[gc]"]
    assert total(in_gc, within("Object#marks")) == close_to(measured(result)["marks"])
    for method, phase in {"Object#marks": "mark", "Object#sweeps": "sweep"}.items():
        samples = list(filter(within(method), in_gc))
        assert pprof.percent(samples, lambda s: s.labels["gc_phase"] == phase) > 50, phase
