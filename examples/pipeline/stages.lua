-- The first stage limits the pipeline. So a faster `parse` pays, and a faster `compress` does not,
-- however hot it is. The argument names a function whose work is really halved.
-- luacheck: globals produce consume
local steps = { parse = 120000, check = 60000, compress = 80000 }
local halved = ...
if steps[halved] then steps[halved] = steps[halved] // 2 end

local function parse(item)
  for i = 1, steps.parse do item = (item * 31 + i) & 0xffff end
  return item
end

local function check(item)
  for i = 1, steps.check do item = (item * 17 + i) & 0xffff end
  return item
end

local function compress(item)
  for i = 1, steps.compress do item = (item * 13 + i) & 0xffff end
  return item
end

function produce(item) return check(parse(item)) end
function consume(item) return compress(item) end
