-- One thread of soak-host. It loads, runs and drops distinct chunks, a few in each tick, and uses
-- all that a script can tell the profiler. It returns the number of chunks.
local host = require "host"
local vmprof = require "vmprof"

local thread, chunks, seconds, chunk_cpu_ns = ...
chunks, seconds, chunk_cpu_ns = tonumber(chunks), tonumber(seconds), tonumber(chunk_cpu_ns)

local chunks_per_tick = 4
-- It calls into libc and libm, so that `native` reads their debug information at the start, and not
-- whenever a rare sample first lands there.
local template = [[
local cpu_ns, deadline_ns = ...
local function work_ID()
  local sum = 0
  repeat
    for i = 1, 4000 do sum = sum + i // NUMBER end
    for i = 1, 200 do sum = sum + math.log(i) end
    sum = sum + #("ID"):rep(20):upper()
  until cpu_ns() > deadline_ns
  return {sum, ("ID"):rep(30), function() return sum end}
end
local result = work_ID()
return result
]]
-- A live heap that outlasts rotations, and keeps a few chunks alive with it.
local kept, kept_count = {}, 64 -- luacheck: ignore 241 (it is only written)

local function run_chunk(number)
  local deadline_ns = host.cpu_ns() + chunk_cpu_ns
  local id = thread .. "_" .. number
  local source = template:gsub("%u+", {ID = id, NUMBER = number})
  -- Lua names a chunk by its text unless it is given a name.
  local chunk = assert(load(source, number % 2 == 0 and "=chunk_" .. id or nil))
  local _ <close> = vmprof.label("request", id)
  local run = number % 3 == 0 and coroutine.wrap(chunk) or chunk
  local place = number % 20 == 0 and number // 20 % kept_count + 1 or 0
  kept[place] = vmprof.zone("chunk", run, host.cpu_ns, deadline_ns)
  vmprof.progress("chunks")
end

local start_ns = host.wall_ns()
vmprof.tick()
for number = 1, chunks do
  run_chunk(number)
  if number % chunks_per_tick == 0 or number == chunks then
    vmprof.wait_begin("sleep")
    host.sleep_until(start_ns + math.floor(1e9 * seconds * number / chunks))
    vmprof.wait_end(false)
  end
  -- The first thread's frame never ends.
  if thread > 1 then vmprof.tick() end
end
return chunks
