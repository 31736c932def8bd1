-- Writes and reads a document with dkjson, for arg[1] seconds of CPU time.
local json = require "dkjson"

local function tree(depth)
  if depth == 0 then return {1, 2.5, "a \"leaf\"", true} end
  return {name = "level " .. depth, left = tree(depth - 1), right = {tree(depth - 1)}}
end

local document = tree(5)
while os.clock() < tonumber(arg[1]) do
  assert(json.decode(json.encode(document, {indent = true})))
end
