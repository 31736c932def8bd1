import re

GAME = """
local vmprof, clocks = require "vmprof", require "clocks"
local function spin(seconds)
  local stop = clocks.cpu() + seconds
  repeat for _ = 1, 500 do end until clocks.cpu() > stop
end
local function sort_index() spin(0.1) end
local function rebuild_index()
  sort_index()
  spin(0.1)
end
local function physics() spin(0.0005) end
local function update(frame)
  physics()
  if frame == 321 then %s end
end
rebuild_index()
vmprof.tick()
for frame = 1, 500 do
  update(frame)
  vmprof.tick()
end
"""


def first_cause(report, frame):
    """The rows beneath the frame's own."""
    return re.search(rf"frame {frame} at .*\n(.*\n.*\n.*)", report)[1]


def test_a_planted_stutter_is_named_and_the_file_says_the_same(profile, run, vmprof):
    profiled = profile(GAME % "rebuild_index()")
    assert "\nFrames: 500; median " in profiled.stderr
    usually = r"(0|[\d.]+ [nu]s)"  # a sample on the boundary may count towards the next frame
    cause = rf" +\d+ ms +{usually}  rebuild_index  script.lua:8\n +from update < main chunk"
    assert re.match(cause, first_cause(profiled.stderr, 321)), profiled.stderr
    assert run(vmprof, "report", profiled.path).stdout == profiled.stderr


# Which of its callees has the excess depends on the machine.
def test_a_usual_function_that_runs_far_more_is_named(profile):
    report = profile(GAME % "for _ = 1, 400 do physics() end").stderr
    assert re.match(r" +\d+ ms +[\d.]+ .s  .*\n +from (spin < )?physics < update",
                    first_cause(report, 321)), report


def test_marks_do_nothing_without_a_profile(run, lua, lua_env):
    done = run(lua, "-e", 'require("vmprof").tick()', env=lua_env)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_example_host_marks_its_frames(run, build_dir, source_dir):
    game = source_dir / "examples/game_loop/game.lua"
    done = run(build_dir / "examples/game-loop", "--trace", game, 20)
    assert "\nFrames: 19; median " in done.stderr
