-- The game of docs/sdk.md: love sdk/lua host|CODE [side-car flags]
-- TANDEM_LIBRARY may give the path of libtandem, to use in place of the side-car.

local tandem = require("tandem")

local COIN, AT, SCORE = 1, 2, 4 -- positions in the state
local CELLS = 5

local game = { state = { 0, 0, 0, 0, 0 }, replayed = 0, over = false }

function game:setup(seed)
  print("seed " .. seed)
  self.state[COIN] = tonumber(seed:sub(-2), 16)
end

function game:save() return string.char(unpack(self.state)) end

function game:load(state) self.state = { state:byte(1, -1) } end

function game:step(step)
  local state = self.state
  if step.replay then self.replayed = self.replayed + 1 end
  for seat = 0, 1 do
    local pad = step.inputs[seat + 1]
    if pad and #pad > 0 then
      state[AT + seat] = (state[AT + seat] + pad:byte()) % CELLS
      if state[AT + seat] == state[COIN] % CELLS then
        state[SCORE + seat] = (state[SCORE + seat] + 1) % 256
        state[COIN] = (state[COIN] * 13 + 7) % 256
      end
    end
  end
end

function game:finished(frame)
  print(("finished %d %s %d %d"):format(frame, tandem.crc32(self:save()), unpack(self.state, SCORE)))
  self.state, self.over = { 0, 0, 0, 0, 0 }, true
end

local peer, must_finish

function love.load(args)
  io.stdout:setvbuf("line")
  local code = assert(args[1], "usage: love sdk/lua host|CODE [side-car flags]")
  peer = tandem.start({ unpack(args, 2) }, { library = os.getenv("TANDEM_LIBRARY") })
  must_finish = code ~= "host"
  if code == "host" then
    print("code " .. peer:call("host", { game = "coins/1", players = 2, min_players = 1, input_delay = 1 }).code)
  else
    peer:call("join", { game = "coins/1", code = code })
  end
end

function love.update()
  peer:wait()
  local tick = peer:advance(game, { string.char(love.math.random(0, 2)) })
  for _, event in ipairs(tick.events) do print("event " .. event.type) end
  if game.over then
    print("replayed " .. game.replayed)
    love.event.quit()
  elseif tick.status == "ended" then
    love.event.quit(1)
  elseif must_finish and tick.status == "playing" then
    peer:call("finish", { frame = tick.frame + 180 })
    must_finish = false
  end
end

function love.draw()
  local state = game.state
  love.graphics.circle("fill", 40 + 60 * (state[COIN] % CELLS), 60, 10)
  for seat = 0, 1 do
    love.graphics.print(state[SCORE + seat], 32 + 60 * state[AT + seat], 20 + 66 * seat)
  end
end

function love.quit() peer:close() end

-- In place of LÖVE's error screen, which would wait for a key. The peer is closed when it is collected.
function love.errorhandler(problem)
  io.stderr:write("error ", tostring(problem), "\n")
  return function() return 1 end
end
