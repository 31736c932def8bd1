-- A flock of birds, each steered by a coroutine. The host calls update and draw in every frame.
-- luacheck: globals update draw
local birds = {}

local function nearest(bird)
  local best, best_distance = nil, math.huge
  for _, other in ipairs(birds) do
    local distance = (other.x - bird.x) ^ 2 + (other.y - bird.y) ^ 2
    if other ~= bird and distance < best_distance then best, best_distance = other, distance end
  end
  return best
end

local function fly(bird)
  while true do
    local other = nearest(bird)
    local heading = math.atan(other.y - bird.y, other.x - bird.x) + 1.5
    bird.x, bird.y = (bird.x + math.cos(heading)) % 80, (bird.y + math.sin(heading)) % 24
    coroutine.yield()
  end
end

for i = 1, 200 do
  birds[i] = { x = i * 7 % 80, y = i * 5 % 24, steer = coroutine.wrap(fly) }
end

-- Too slow for one frame, as the report's section on frames shows.
local function save_game()
  local lines = {}
  for i, bird in ipairs(birds) do
    for j, other in ipairs(birds) do
      lines[#lines + 1] = ("%d %d %.3f %.3f"):format(i, j, other.x - bird.x, other.y - bird.y)
    end
  end
  return table.concat(lines, "\n")
end

function update(frame)
  for _, bird in ipairs(birds) do bird:steer() end
  if frame % 150 == 0 then save_game() end
end

function draw(frame)
  local rows = {}
  for y = 1, 25 do rows[y] = (" "):rep(81) end
  for _, bird in ipairs(birds) do
    local x, y = math.floor(bird.x) + 1, math.floor(bird.y) + 1
    rows[y] = rows[y]:sub(1, x - 1) .. "v" .. rows[y]:sub(x + 1)
  end
  if frame % 60 == 0 then print(("frame %d: %s"):format(frame, rows[12])) end
end
