-- Moons that pull on each other, with a log of their positions.
--   tools/run examples/orbits.lua [steps]
local System = {}
System.__index = System

function System.new(count)
  local system = setmetatable({ moons = {}, log = {} }, System)
  for i = 1, count do
    local angle, radius = i * 2.4, 1 + i / 4
    system.moons[i] = {
      name = "moon " .. i, mass = 0.001,
      x = radius * math.cos(angle), y = radius * math.sin(angle),
      vx = -math.sin(angle) / math.sqrt(radius), vy = math.cos(angle) / math.sqrt(radius),
    }
  end
  return system
end

function System:attract(dt)
  for _, a in ipairs(self.moons) do
    local pull = dt / (a.x * a.x + a.y * a.y) ^ 1.5
    local vx, vy = a.vx - a.x * pull, a.vy - a.y * pull
    for j = 1, #self.moons do
      local b = self.moons[j]
      local dx, dy = b.x - a.x, b.y - a.y
      local force = dt * b.mass / (dx * dx + dy * dy + 0.01) ^ 1.5
      vx, vy = vx + dx * force, vy + dy * force
    end
    a.vx, a.vy = vx, vy
  end
end

function System:move(dt)
  for _, moon in ipairs(self.moons) do
    moon.x, moon.y = moon.x + moon.vx * dt, moon.y + moon.vy * dt
  end
end

local function describe(moon)
  return string.format("%s at %.3f, %.3f", moon.name, moon.x, moon.y)
end

function System:record(step)
  local lines = {}
  for i, moon in ipairs(self.moons) do lines[i] = describe(moon) end
  self.log[step % 100 + 1] = table.concat(lines, "\n")
end

local function simulate(system, steps)
  for step = 1, steps do
    system:attract(0.01)
    system:move(0.01)
    system:record(step)
  end
end

local system = System.new(24)
simulate(system, tonumber(arg[1]) or 30000)
print(describe(system.moons[1]))
