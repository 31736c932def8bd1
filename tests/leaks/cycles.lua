-- Starts and stops from Lua, as census.py asks: cycles.lua FLAGS IDLE_FLAGS
local vmprof = require "vmprof"

local function work()
  local _ <close> = vmprof.label("key", "value")
  vmprof.tick()
  local deadline = os.clock() + 0.0005
  repeat
    coroutine.wrap(load "return ('x'):rep(20000)")()
  until os.clock() > deadline
  vmprof.progress("work")
  vmprof.tick()
end

for cycles in io.lines() do
  for _ = 1, tonumber(cycles) do
    assert(vmprof.start(arg[1]))
    vmprof.zone("work", work)
    assert(vmprof.stop())
  end
  assert(vmprof.start(arg[2]) and vmprof.stop())
  -- Each one also halves what is spare in the stack and in the table of strings.
  for _ = 1, 10 do collectgarbage() end
  print "done"
  io.stdout:flush()
end
