-- sdk_calls_test.go runs this. calls.py does the same.

local tandem = require("tandem")

local args, logged = love.arg.parseGameArguments(arg), 0

local function nothing() end

-- Its state is its frame, so that a state from another room or the look-back is noticed.
local function new_game()
  local game = { frame = 0, finished = nothing }
  function game:save() return tostring(self.frame) end
  function game:load(state) self.frame = assert(tonumber(state)) end
  function game:step(step)
    assert(step.frame == self.frame)
    self.frame = self.frame + 1
  end
  return game
end

local function start()
  return tandem.start({ unpack(args, 2) }, { library = os.getenv("TANDEM_LIBRARY"), log = function() logged = logged + 1 end })
end

local function reason(...)
  local succeeded, problem = pcall(...)
  return succeeded and "none" or problem.reason
end

-- With nothing to do meanwhile, this loop is hot enough for LuaJIT to compile.
local function finish(peer, call, meanwhile)
  while true do
    local result = peer:poll(call)
    if result then return result end
    if meanwhile then meanwhile() end
  end
end

local function turn(peer, game)
  peer:wait()
  return peer:advance(game, { "" })
end

-- Stops where the client owes a checksum.
local function play(peer, game, frames, meanwhile)
  local last = game.frame + frames
  while true do
    for _, request in ipairs(turn(peer, game).requests) do
      if request["do"] == "save" and game.frame >= last then return end
    end
    if meanwhile then meanwhile() end
  end
end

local function wake(peer, meanwhile)
  return finish(peer, peer:begin("wake"), meanwhile).rejoined and "rejoined" or "same room"
end

local function begin_calls(peer)
  local joining = peer:begin("join", { game = "calls/1", code = "K7QX-M2PA-9TRD@" .. args[1] })
  for _ = 1, 1000 do assert(not peer:poll(joining)) end
  print("advance while joining: " .. reason(peer.advance, peer))
  peer:cancel(joining)
  print("the cancelled call: " .. reason(finish, peer, joining))
  print("a second poll: " .. reason(peer.poll, peer, joining))
  local calls = {}
  for i = 1, 64 do calls[i] = peer:begin("hello") end
  print("too many calls: " .. reason(peer.begin, peer, "hello"))
  for i = 64, 1, -1 do assert(finish(peer, calls[i]).features) end
end

local function play_alone(peer)
  local game, past = new_game(), new_game()
  finish(peer, peer:begin("host", { game = "calls/1", players = 1, look_back_ms = 2000 }))
  play(peer, game, 30)
  peer:call("look_back", { length_ms = 300 })
  while peer:advance_look_back(past).status ~= "ended" do turn(peer, game) end
  assert(0 < past.frame and past.frame < game.frame)
  print("the look-back: ended")
  play(peer, game, 1)
  peer:call("suspend")
  print("waking alone: " .. wake(peer))
  play(peer, game, 5)
  peer:call("leave")
end

local function play_as_guest(peer)
  local host, game, hosts = start(), new_game(), new_game()
  local left = false
  local function meanwhile()
    for _, event in ipairs(turn(host, hosts).events) do left = left or event.type == "left" end
  end
  local code = host:call("host", { game = "calls/1", players = 2, timeout_ms = 1000 }).code
  finish(peer, peer:begin("join", { game = "calls/1", code = code }), meanwhile)
  play(peer, game, 10, meanwhile)
  peer:call("suspend")
  repeat meanwhile() until left
  print("waking late: " .. wake(peer, meanwhile))
  play(peer, game, 10, meanwhile)
  peer:call("leave")
  host:close()
end

function love.run()
  io.stdout:setvbuf("line")
  print("a missing library: " .. reason(tandem.start, {}, { library = "./missing.so" }))
  local peer, game = start(), new_game()
  begin_calls(peer)
  play_alone(peer)
  play_as_guest(peer)
  peer:call("host", { game = "calls/1", players = 1, window = 0 })
  play(peer, game, 10)
  print("kept without a window: " .. (peer.room.saved[game.frame] and "some" or "none"))
  if logged > 0 then print("logged") end
  return function() return 0 end -- the collector closes the peer
end

function love.errorhandler(problem)
  io.stderr:write(tostring(problem), "\n", debug.traceback(), "\n")
  return function() return 1 end
end
