-- Uses all of the module, and leaves its profile in saved.pb.gz.
local vmprof = require "vmprof"

local function spin() for _ = 1, 100000 do end end

local function spin_until_reported(text)
  repeat spin() until vmprof.report():find(text, 1, true)
end

assert(vmprof.VERSION:match("^1%.%d+%.%d+$"))
assert(vmprof.is_started() == false and vmprof.stop() == false)
assert(not pcall(vmprof.start, "--trace=x"))
assert(vmprof.start("--trace=cpu,probes,causal --trace-report=none") == true)
assert(vmprof.start() == false and vmprof.is_started() == true)
assert(vmprof.pause() == true and vmprof.resume() == true)

vmprof.tick()
do
  local _ <close> = vmprof.label("level", "cave")
  local _ <close> = vmprof.zone("physics")
  spin_until_reported("spin")
end
local task = coroutine.create(spin_until_reported)
vmprof.label(task, "task", "player")
vmprof.label(task, "level", "hill")
assert(coroutine.resume(task, "hill"))
vmprof.label("level", nil)
assert(select(2, vmprof.zone("physics", math.modf, 1.5)) == 0.5)
vmprof.tick()

vmprof.progress()
vmprof.progress("turn")
vmprof.progress_begin("request")
vmprof.progress_end("request")
vmprof.progress_begin()
vmprof.progress_end()
for _, kind in ipairs { "lock", "queue", "condition", "sleep", "io" } do
  vmprof.wait_begin(kind)
  vmprof.wait_end(false)
end
vmprof.wake()

assert(vmprof.stop() == true)
assert(vmprof.save("saved.pb.gz") == true)
