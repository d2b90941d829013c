local tandem = require("tandem")

local game = {}

function game.save() return "" end

function game.load() end

function game:step(step)
  if step.catch_up then print(("catch_up %d"):format(step.frame)) end
  for _, command in ipairs(step.commands) do
    print(("command %d %s"):format(command.seat, command.data))
    self.done = true
  end
end

function love.run()
  local button, state = 0, 0
  for i = 0, 999 do
    button = tandem.button_set(button, math.floor(i * i / 7) % 3 == 0)
    if i % 9 < 6 then
      state = tandem.button_update(state, i % 97 > 0 and string.char(9, (button - (i % 31 == 0 and 6 or 0)) % 256), 2)
      print(("%d %d %d"):format(state, tandem.button_pressed(state) and 1 or 0, tandem.button_held(state) and 1 or 0))
    end
  end

  local peer, sent = tandem.start({ "--listen", "127.0.0.1:0" }), false
  peer:call("host", { game = "inputs/1", players = 1, record = "lua.replay" })
  while not game.done do
    peer:wait()
    if peer:advance(game, { "" }).status == "playing" and not sent then
      peer:call("send_command", { data = tandem.encode("buy") })
      sent = true
    end
  end
  peer:call("leave")
  peer:call("replay", { game = "inputs/1", file = "lua.replay" })
  peer:call("seek", { frame = 1 })
  repeat until peer:advance(game, {}).frame == 1
  peer:close()
  return function() return 0 end
end
