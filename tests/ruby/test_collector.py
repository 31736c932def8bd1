"""Samples hold Ruby's objects until they are named, whatever the collector does meanwhile."""

import pytest
from pprof import names

# Each method has a file and a line of its own, so a stale or reused address shows.
DYING_CODE = """\
{setup}
{rounds}.times do |round|
  owner = Class.new
  owner.class_eval("def m#{{round}} = 1.then {{ {work} }}", "f#{{round}}.rb", round + 1)
  owner.new.send("m#{{round}}")
  {between}
end
"""
VERIFY = "GC.verify_compaction_references(toward: :empty)"
MODES = {
    "stress": ("GC.stress = true", 6, "Work.seconds(0.004); +'x'", ""),
    "minor stress": ("GC.stress = 1", 20, "Work.seconds(0.003); +'x'", ""),
    "compact": ("", 25, "Work.seconds(0.003)", "GC.compact"),
    "move everything": ("", 8, "Work.seconds(0.005)", VERIFY),
    "auto_compact": ("GC.auto_compact = true", 25, "Work.seconds(0.003)", "GC.start"),
    "incremental": ("", 25, "Work.seconds(0.003) { [[]] }", "GC.start(immediate_mark: false)"),
}


@pytest.mark.parametrize("mode", MODES)
def test_dying_code_keeps_its_own_names(profile, mode):
    setup, rounds, work, between = MODES[mode]
    source = DYING_CODE.format(setup=setup, rounds=rounds, work=work, between=between)
    result = profile(source, "--trace=cpu,alloc,heap", "--trace-rate=5000")
    frames = {f for s in result.samples for f in s.frames if f.file.startswith("f")}
    assert len({frame.file for frame in frames}) > rounds / 2
    for frame in frames:
        round_ = int(frame.file[1:-3])
        is_definition = frame.name.endswith(("<main>", "<compiled>"))
        assert is_definition or frame.name.endswith(f"#<Class>#m{round_}")
        assert is_definition or frame.line == round_ + 1


def test_sampled_code_is_collected_within_two_cycles(profile):
    source = """\
alive = ObjectSpace::WeakMap.new
Thread.new do
  20.times do
    owner = Class.new
    owner.class_eval("def work = Work.seconds(0.002)")
    owner.new.work
    alive[owner] = true
  end
  Thread.main.wakeup
  sleep
end
sleep
2.times { GC.start }
puts alive.keys.size
"""
    result = profile(source, "--trace-rate=5000")
    assert any("#<Class>#work" in names(sample) for sample in result.samples)
    # Ruby's call caches and its scan of the machine stack keep the last few.
    assert int(result.stdout) <= 3


def test_a_heap_dump_may_run_code_between_objects(profile):
    source = """\
require "objspace"
Work.seconds(0.02)
plain = ObjectSpace.each_object(Object).select { _1.instance_of?(Object) }
GC.stress = 1
plain.each { ObjectSpace.reachable_objects_from(_1) }
GC.stress = false
File.open(File::NULL, "w") { ObjectSpace.dump_all(output: _1) }
puts "done"
"""
    assert profile(source, "--trace=cpu,heap").stdout == "done\n"
