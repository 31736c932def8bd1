-- Five kinds of work, each about a fifth of the time, of which `sift` can be given more to do.
-- usage: diff_workload.lua mixed|phased ROUNDS [EXTRA_PERCENT]
local order, rounds, extra = arg[1], tonumber(arg[2]), tonumber(arg[3] or 0)

local function integrate(steps)
  local x, v = 1.0, 0.0
  for _ = 1, steps do
    v = v - x * 0.001
    x = x + v * 0.001
  end
  return x
end

local cells = {}
for i = 1, 4096 do cells[i] = i * 7919 % 4096 + 1 end

local function sift(steps)
  local kept = 0
  for i = 1, steps do
    if cells[i % 4096 + 1] > 2048 then kept = kept + 1 end
  end
  return kept
end

local function move(steps)
  local body = { x = 0, y = 0, dx = 1, dy = 2 }
  for _ = 1, steps do
    body.x, body.y = body.x + body.dx, body.y + body.dy
  end
  return body
end

local function checksum(steps)
  local sum = 0
  for i = 1, steps do sum = (sum << 5 ~ sum >> 3 ~ i) & 0xffffff end
  return sum
end

local function churn(steps)
  local last
  for i = 1, steps do last = { i } end
  return last
end

local jobs = {
  { integrate, 20000 },
  { sift, 200 * (100 + extra) },
  { move, 12000 },
  { checksum, 15000 },
  { churn, 2500 },
}

if order == "mixed" then
  for _ = 1, rounds do
    for _, job in ipairs(jobs) do job[1](job[2]) end
  end
else
  for _, job in ipairs(jobs) do
    for _ = 1, rounds do job[1](job[2]) end
  end
end
