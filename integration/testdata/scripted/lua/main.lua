-- A game that sdk_rooms_test.go drives. That file describes the commands.

local tandem = require("tandem")

local function nothing() end

local function new_game(throws)
  local function save()
    if throws then error("thrown", 0) end
    return "state"
  end
  return { save = save, load = nothing, step = nothing, finished = nothing }
end

local function obey(peer, command, rest)
  local said = { "ok" }
  if command == "advance" or command == "throw" then
    local tick = peer:advance(new_game(command == "throw"), tonumber(rest) == 1 and { "" } or {})
    table.insert(said, tick.status)
    for _, request in ipairs(tick.requests) do table.insert(said, request["do"]) end
  else
    local params = {}
    for key, value in rest:gmatch("(%S+) (%S+)") do params[key] = value:find("^%d+$") and tonumber(value) or value end
    peer:call(command, params)
  end
  return table.concat(said, " ")
end

function love.run()
  io.stdout:setvbuf("line")
  local peer = tandem.start(love.arg.parseGameArguments(arg), { library = os.getenv("TANDEM_LIBRARY") })
  for line in io.lines() do
    local _, outcome = pcall(obey, peer, line:match("^(%S+) ?(.*)$"))
    print(type(outcome) == "table" and "error " .. outcome.reason or outcome)
  end
  peer:close()
  return function() return 0 end
end
