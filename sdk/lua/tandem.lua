-- Starts Tandem's side-car from LÖVE 11, and runs a game's rollback loop through it.
-- docs/sdk.md is the guide, and docs/sidecar.md lists the methods.
--
-- Lua has no two-way pipes, so the side-car is started with io.popen and reached by loopback TCP.
-- A failure raises a table with a `message` and a `reason`: the side-car's data.reason, no_sidecar or interrupted.

local bit = require("bit")
local socket = require("socket")
local utf8 = require("utf8")

local tandem = {}

-- Time enough for the side-car to deliver the last messages and leave.
local EXIT_SECONDS = 20

local Error = { __tostring = function(e) return e.reason .. ": " .. e.message end }

local function fail(reason, message)
  error(setmetatable({ reason = reason, message = message }, Error))
end

--- Bytes in parameters and results are base64.
function tandem.encode(bytes) return love.data.encode("string", "base64", bytes) end

function tandem.decode(text) return love.data.decode("string", "base64", text) end

local crc_table = {}
for i = 0, 255 do
  local crc = i
  for _ = 1, 8 do crc = bit.bxor(bit.rshift(crc, 1), bit.band(crc, 1) * 0xEDB88320) end
  crc_table[i] = crc
end

--- The default checksum, which all the clients share, as 8 hex digits.
function tandem.crc32(bytes)
  local crc = -1
  for i = 1, #bytes do
    crc = bit.bxor(bit.rshift(crc, 8), crc_table[bit.band(bit.bxor(crc, bytes:byte(i)), 255)])
  end
  return bit.tohex(bit.bnot(crc))
end

--- Stands for an empty JSON object in parameters, where {} is an empty list.
tandem.EMPTY = {}

local function escape(c) return ("\\u%04x"):format(c:byte()) end

local function to_json(value)
  if type(value) == "string" then return '"' .. value:gsub('[%z\1-\31"\\]', escape) .. '"' end
  if type(value) == "number" then return ("%.17g"):format(value) end
  if type(value) == "boolean" then return tostring(value) end
  local parts = {}
  if value ~= tandem.EMPTY and (#value > 0 or next(value) == nil) then
    for i, item in ipairs(value) do parts[i] = to_json(item) end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  for key, item in pairs(value) do parts[#parts + 1] = to_json(key) .. ":" .. to_json(item) end
  return "{" .. table.concat(parts, ",") .. "}"
end

local controls = { b = "\b", f = "\f", n = "\n", r = "\r", t = "\t" }
local words = { ["true"] = true, ["false"] = false }

local function read_string(text, at)
  local parts = {}
  while true do
    local stop = text:find('["\\]', at)
    parts[#parts + 1] = text:sub(at, stop - 1)
    if text:sub(stop, stop) == '"' then return table.concat(parts), stop + 1 end
    local letter = text:sub(stop + 1, stop + 1)
    if letter == "u" then
      -- The side-car escapes nothing above U+FFFF, so there are no surrogates.
      parts[#parts + 1], at = utf8.char(tonumber(text:sub(stop + 2, stop + 5), 16)), stop + 6
    else
      parts[#parts + 1], at = controls[letter] or letter, stop + 2
    end
  end
end

-- Returns the value at a position, and the position after it. The text is our own child's, so it is
-- trusted to be well formed, with no space between tokens. A null in a list is false, to leave no hole.
local function from_json(text, at)
  local first = text:sub(at, at)
  if first == '"' then return read_string(text, at + 1) end
  if first ~= "[" and first ~= "{" then
    local word, after = text:match("^([^,%]}]+)()", at)
    return tonumber(word) or words[word], after
  end
  local value = {}
  if text:find("^[%]}]", at + 1) then return value, at + 2 end
  repeat
    local key, item
    if first == "{" then key, at = read_string(text, at + 2) end
    item, at = from_json(text, at + 1)
    if key then value[key] = item else value[#value + 1] = item or false end
  until text:sub(at, at) ~= ","
  return value, at + 1
end

-- When one of these methods succeeds, the last room is over.
local ROOM_CHANGES = { host = true, join = true, quick_match = true, replay = true, leave = true }

-- Returns all that the client keeps about one room. The next advance must send the checksums and the states.
-- `unfinished` stays true if an error keeps the game from carrying out an answer's requests.
local function new_room()
  return { saved = {}, checksums = {}, states = {}, due = 0, unfinished = false }
end

local Peer = {}
Peer.__index = Peer

local windows = package.config:sub(1, 1) == "\\"

local function command_line(program, flags)
  local parts = { program, "serve", "--tcp", "127.0.0.1:0", unpack(flags) }
  for i, part in ipairs(parts) do
    parts[i] = windows and '"' .. part .. '"' or "'" .. part:gsub("'", [['\'']]) .. "'"
  end
  -- cmd.exe drops the outer quotes. With exec the game is the parent whose end the side-car watches for.
  return (windows and '"%s"' or "echo $$; exec %s"):format(table.concat(parts, " "))
end

local function stop(child)
  if not child.pipe then return end
  local exiting = false
  if child.connection then
    -- A later child may have inherited the socket, and then closing alone would tell nobody.
    child.connection:shutdown("send")
    child.connection:settimeout(EXIT_SECONDS, "t")
    exiting = child.greeted and select(2, child.connection:receive("*a")) ~= "timeout"
    child.connection:close()
  end
  -- The id is still the child's, even if it has exited: closing the pipe is what reaps it.
  if not exiting and child.pid then os.execute("kill -9 " .. child.pid) end
  child.pipe:close()
  child.pipe, child.connection = nil, nil
end

local function greet(self)
  local child = self.child
  local line = child.pipe:read("*l")
  if not line then fail("no_sidecar", "the side-car did not start; the cause is on stderr") end
  local offer = from_json(line, 1)
  local connection, why = socket.connect(offer.address:match("^(.*):(%d+)$"))
  if not connection then fail("no_sidecar", "cannot reach the side-car: " .. why) end
  connection:setoption("tcp-nodelay", true)
  child.connection = connection
  self:call("hello", { token = offer.token })
  child.greeted = true
end

--- Starts a side-car. Both arguments are optional: a list of flags, and the path of `peer`.
function tandem.start(flags, program)
  -- stderr is inherited, so that there is no pipe for us to drain.
  local pipe, why = io.popen(command_line(program or "peer", flags or {}))
  if not pipe then fail("no_sidecar", why) end
  local child = { pipe = pipe, pid = not windows and tonumber(pipe:read("*l")) }
  local self = setmetatable({ child = child, room = new_room() }, Peer)
  local greeted, problem = pcall(greet, self)
  if not greeted then
    stop(child)
    error(problem, 0)
  end
  -- Collecting the pipe waits for the child. Finalizers run newest first, so this one tells it to exit before that.
  self.guard = newproxy(true)
  getmetatable(self.guard).__gc = function() stop(child) end
  return self
end

--- Leaves the room, and waits for the side-car to exit. Call it from love.quit.
function Peer:close() stop(self.child) end

--- Waits for a method's result.
function Peer:call(method, params)
  -- One call is under way at a time, and so one id serves, and the next line is the answer.
  local request = to_json({ jsonrpc = "2.0", id = 1, method = method, params = params }) .. "\n"
  local connection = self.child.connection
  local line = connection and connection:send(request) and connection:receive("*l")
  if not line then fail("no_sidecar", "the side-car has exited; its log is on stderr") end
  local answer = from_json(line, 1)
  if answer.error then fail(answer.error.data.reason, answer.error.message) end
  if ROOM_CHANGES[method] then self.room = new_room() end
  return answer.result
end

local function carry_out(room, game, request)
  local what, frame = request["do"], request.frame
  if what == "save" then
    local state = game:save()
    room.saved[frame] = state
    local checksum = game.checksum and game:checksum(state) or tandem.crc32(state)
    table.insert(room.checksums, { frame = frame, checksum = checksum })
  elseif what == "load" then
    if request.state then room.saved = { [frame] = tandem.decode(request.state) } end
    game:load(room.saved[frame])
  elseif what == "share" then
    table.insert(room.states, { frame = frame, state = tandem.encode(room.saved[frame]) })
  elseif what == "step" then
    for i, input in ipairs(request.inputs) do request.inputs[i] = input and tandem.decode(input) end
    request.commands = request.commands or {}
    for _, command in ipairs(request.commands) do command.data = tandem.decode(command.data) end
    game:step(request)
  end
end

--- Takes a string for each local seat, carries out the requests, and returns the answer.
-- A room without rollback needs no game. The game's methods must not call the peer:
--
--   game:save()                 returns the whole state as a string
--   game:load(state)            returns to such a state, which may be another machine's
--   game:step(step)             step.inputs[seat + 1] is a string, or false for an empty or absent seat
--   game:finished(frame)        takes the match's result from the state, and returns to state 0
--   game:setup(seed, settings)  optional; comes first in a match. The seed is 16 hex digits
--   game:checksum(state)        optional, if equal states may have different bytes; up to 16 hex digits
function Peer:advance(game, inputs)
  local room = self.room
  if room.unfinished then fail("interrupted", "an error cut the last advance short; leave the room") end
  local began, encoded = love.timer.getTime(), {}
  for i, input in ipairs(inputs or {}) do encoded[i] = tandem.encode(input) end
  local tick = self:call("advance", { inputs = encoded, checksums = room.checksums, states = room.states })
  room.checksums, room.states, room.due = {}, {}, began + tick.next_us / 1e6
  if not game then return tick end

  room.unfinished = true
  if tick.setup and game.setup then game:setup(tick.setup.seed, tandem.decode(tick.setup.settings)) end
  for _, request in ipairs(tick.requests) do carry_out(room, game, request) end
  room.unfinished = false
  for frame in pairs(room.saved) do
    if frame < tick.keep_from then room.saved[frame] = nil end
  end
  for _, event in ipairs(tick.events) do
    if event.type == "finished" then
      room.saved = {}
      game:finished(event.frame)
    end
  end
  return tick
end

--- Sleeps until the next advance is due. A game that vsync paces need not.
function Peer:wait()
  local left = self.room.due - love.timer.getTime()
  if left > 0 then socket.sleep(left) end
end

-- A button is a byte of the input, which counts its ups and downs. A button's state is a number below 1024 in the
-- game's state. Both begin as 0. docs/inputs.md has the rules.
local KNOWN, HELD, PRESSED = 128, 256, 512

--- Returns the button as it is after a key event or a poll.
function tandem.button_set(button, down) return (button + ((down and 1 or 0) - button) % 2) % 256 end

--- Returns the state after an input whose byte at index, from 1, is the button. Call it once in every step.
function tandem.button_update(state, input, index)
  local button = input and input:byte(index)
  if not button then return 0 end
  local count, reported = math.floor((button + 1) / 2) % 128, state % 128
  local waiting = (count - reported) % 128
  if bit.band(state, KNOWN) == 0 then
    reported = count
  elseif waiting > 0 and waiting < 112 then -- the rest are counts from older inputs
    return (reported + 1) % 128 + KNOWN + HELD + PRESSED
  end
  return reported + KNOWN + button % 2 * HELD
end

--- Is true in exactly one step for each press.
function tandem.button_pressed(state) return bit.band(state, PRESSED) ~= 0 end

function tandem.button_held(state) return bit.band(state, HELD) ~= 0 end

return tandem
