-- Runs Tandem from LÖVE 11, as a side-car or from libtandem, and a game's rollback loop through it.
-- docs/sdk.md is the guide, and docs/sidecar.md lists the methods.
--
-- A failure raises a table with a `message` and a `reason`: the side-car's data.reason or the library's, or else
-- no_sidecar or interrupted.

local bit = require("bit")
local ffi = require("ffi")
local socket = require("socket")
local utf8 = require("utf8")

local tandem = {}

-- Time enough for the side-car to deliver the last messages and leave.
local EXIT_SECONDS = 20

-- Calls that have been begun, and not polled to their end.
local MAX_CALLS = 64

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
local literals = { ["true"] = true, ["false"] = false }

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
    return tonumber(word) or literals[word], after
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

-- Each system has a sleep, and a spawn. That starts a program, and returns its first line of output and a function
-- that reaps it, after killing it if told to. stderr is inherited, so that there is no pipe for us to drain.
local posix, windows = { sleep = socket.sleep }, {}
local system = ffi.os == "Windows" and windows or posix

function posix.spawn(words)
  local quoted = {}
  for i, word in ipairs(words) do quoted[i] = "'" .. word:gsub("'", [['\'']]) .. "'" end
  -- With exec the game is the parent whose end the side-car watches for.
  local pipe, why = io.popen("echo $$; exec " .. table.concat(quoted, " "))
  if not pipe then fail("no_sidecar", why) end
  local pid = tonumber(pipe:read("*l"))
  return pipe:read("*l"), function(kill)
    -- The id is still the child's, even if it has exited: closing the pipe is what reaps it.
    if kill and pid then os.execute("kill -9 " .. pid) end
    pipe:close()
  end
end

-- All modules share the FFI's declarations, so these have names of their own, and declare no types.
ffi.cdef([[
  int tandem_close_handle(void *) asm("CloseHandle");
  int tandem_create_pipe(void **, void **, void *, uint32_t) asm("CreatePipe");
  int tandem_create_process(void *, uint16_t *, void *, void *, int, uint32_t, void *, void *, void *, void *)
    asm("CreateProcessW");
  void *tandem_create_timer(void *, void *, uint32_t, uint32_t) asm("CreateWaitableTimerExW");
  void *tandem_load_library(const char *) asm("LoadLibraryA");
  int tandem_read_file(void *, void *, uint32_t, uint32_t *, void *) asm("ReadFile");
  int tandem_set_handle_flags(void *, uint32_t, uint32_t) asm("SetHandleInformation");
  int tandem_set_timer(void *, const int64_t *, int32_t, void *, void *, int) asm("SetWaitableTimer");
  void *tandem_std_handle(int32_t) asm("GetStdHandle");
  int tandem_terminate(void *, uint32_t) asm("TerminateProcess");
  uint32_t tandem_wait_for(void *, uint32_t) asm("WaitForSingleObject");
  int tandem_widen(uint32_t, uint32_t, const char *, int, uint16_t *, int) asm("MultiByteToWideChar");

  int32_t libtandem_version(void);
  int32_t libtandem_open(const char **, int32_t, void *, void *, uint64_t *, void *);
  int32_t libtandem_send(uint64_t, const char *, size_t, void *);
  int32_t libtandem_receive(uint64_t, int32_t, void *, void *);
  int32_t libtandem_close(uint64_t, int32_t, void *);
]])

local C = ffi.C
local StartupInfo = ffi.typeof([[struct {
  uint32_t size; void *names[3]; uint32_t window[7], flags; uint16_t show[2]; void *reserved, *input, *output, *errors;
}]])
local ProcessInfo = ffi.typeof("struct { void *process, *thread; uint32_t ids[2]; }")

-- Sleep would wake only with the system's clock, every 15.6 ms. Old systems lack the timer, and get SDL's sleep.
function windows.sleep(seconds)
  local HIGH_RESOLUTION, ALL_ACCESS = 2, 0x1F0003
  local timer = C.tandem_create_timer(nil, nil, HIGH_RESOLUTION, ALL_ACCESS)
  if timer == nil then return love.timer.sleep(seconds) end
  local due = ffi.new("int64_t[1]", -math.ceil(seconds * 1e7))
  if C.tandem_set_timer(timer, due, 0, nil, nil, 0) ~= 0 then C.tandem_wait_for(timer, seconds * 1000 + 100) end
  C.tandem_close_handle(timer)
end

-- Backslashes are special only before a quote, the closing one included.
function windows.command_line(words)
  local UTF8, quoted = 65001, {}
  for i, word in ipairs(words) do quoted[i] = '"' .. word:gsub('(\\*)"', '%1%1\\"'):gsub("(\\+)$", "%1%1") .. '"' end
  local line = table.concat(quoted, " ")
  local wide = ffi.new("uint16_t[?]", #line + 1)
  C.tandem_widen(UTF8, 0, line, #line, wide, #line)
  return wide
end

function windows.read_line(pipe)
  local buffer, count, text = ffi.new("char[256]"), ffi.new("uint32_t[1]"), ""
  while not text:find("\n") and C.tandem_read_file(pipe, buffer, 256, count, nil) ~= 0 do
    text = text .. ffi.string(buffer, count[0])
  end
  return text:match("^(.-)\n")
end

-- io.popen would go through cmd.exe, which opens a console window.
function windows.spawn(words)
  local INHERIT, USE_STD_HANDLES, STD_ERROR, NO_WINDOW = 1, 0x100, -12, 0x08000000
  local ends, startup, child = ffi.new("void *[2]"), StartupInfo(), ProcessInfo()
  if C.tandem_create_pipe(ends, ends + 1, nil, 0) == 0 then fail("no_sidecar", "cannot make a pipe") end
  local reading, writing = ends[0], ends[1]
  C.tandem_set_handle_flags(writing, INHERIT, INHERIT)
  startup.size, startup.flags = ffi.sizeof(startup), USE_STD_HANDLES
  startup.output, startup.errors = writing, C.tandem_std_handle(STD_ERROR)
  local line = windows.command_line(words)
  local started = C.tandem_create_process(nil, line, nil, nil, 1, NO_WINDOW, nil, nil, startup, child)
  C.tandem_close_handle(writing)
  if started == 0 then
    C.tandem_close_handle(reading)
    fail("no_sidecar", "cannot start the side-car; check its path")
  end
  C.tandem_close_handle(child.thread)
  return windows.read_line(reading), function(kill)
    if kill or C.tandem_wait_for(child.process, EXIT_SECONDS * 1000) ~= 0 then C.tandem_terminate(child.process, 1) end
    C.tandem_close_handle(child.process)
    C.tandem_close_handle(reading)
  end
end

-- A Child and a Library each carry lines, with send, receive and close. receive gives nil if no line is there yet.
-- Lua has no two-way pipes, so a Child is reached by loopback TCP.
local Child = {}
Child.__index = Child

local function exited() fail("no_sidecar", "the side-car has exited; its log is on stderr") end

function Child.start(program, flags)
  local line, reap = system.spawn({ program, "serve", "--tcp", "127.0.0.1:0", unpack(flags) })
  local self = setmetatable({ reap = reap, partial = "" }, Child)
  local greeted, problem = pcall(self.greet, self, line)
  if not greeted then
    self:close()
    error(problem, 0)
  end
  return self
end

function Child:greet(line)
  if not line then fail("no_sidecar", "the side-car did not start; the cause is on stderr") end
  local offer = from_json(line, 1)
  local connection, why = socket.connect(offer.address:match("^(.*):(%d+)$"))
  if not connection then fail("no_sidecar", "cannot reach the side-car: " .. why) end
  connection:setoption("tcp-nodelay", true)
  self.connection = connection
  self:send(to_json({ jsonrpc = "2.0", id = 0, method = "hello", params = { token = offer.token } }))
  local refusal = from_json(self:receive(true), 1).error
  if refusal then fail(refusal.data.reason, refusal.message) end
  self.greeted = true
end

function Child:send(line)
  if not (self.connection and self.connection:send(line .. "\n")) then exited() end
end

function Child:receive(wait)
  if not self.connection then exited() end
  self.connection:settimeout(wait and -1 or 0)
  local line, why, partial = self.connection:receive("*l", self.partial)
  self.connection:settimeout(-1)
  self.partial = partial or ""
  if not line and why ~= "timeout" then exited() end
  return line
end

function Child:close()
  if not self.reap then return end
  local exiting = false
  if self.connection then
    -- A later child may have inherited the socket, and then closing alone would tell nobody.
    self.connection:shutdown("send")
    self.connection:settimeout(EXIT_SECONDS, "t")
    exiting = self.greeted and select(2, self.connection:receive("*a")) ~= "timeout"
    self.connection:close()
  end
  self.reap(not exiting)
  self.reap, self.connection = nil, nil
end

-- tandem.h declares the library's functions.
local Library = {}
Library.__index = Library

local LIBRARY_VERSION, LIBRARY_WAIT_MS = 1, 100
local Bytes = ffi.typeof("struct { const char *data; size_t size; }")
local Failure = ffi.typeof("struct { char reason[32], message[992]; }")

-- LuaJIT has room for few callbacks, so all peers share one. It only collects, since no error may pass through Go.
local logged, log_callback
local libraries = {}

local function load_library(path)
  local loaded, functions = pcall(ffi.load, path)
  if not loaded then fail("no_sidecar", functions) end
  local known, version = pcall(function() return functions.libtandem_version() end)
  if not known or version ~= LIBRARY_VERSION then fail("no_sidecar", path .. " is not libtandem of this release") end
  -- Go's threads cannot be stopped, so a second reference keeps their code loaded when Lua lets go of its own.
  if system == windows then C.tandem_load_library(path) end
  log_callback = log_callback or ffi.cast("void (*)(void *, const char *)", function(_, line)
    table.insert(logged, ffi.string(line))
  end)
  return functions
end

function Library:call(name, ...)
  local outer, lines = logged, {} -- a finalizer may close another peer in the middle of this call
  logged = lines
  local succeeded = self.functions[name](...) == 1
  logged = outer
  for _, line in ipairs(lines) do self.log(line) end
  if not succeeded then fail(ffi.string(self.failure.reason), ffi.string(self.failure.message)) end
end

-- LuaJIT ends the process if a C function that compiled code has called makes a callback.
jit.off(Library.call)

local function print_log(line) io.stderr:write(line, "\n") end

function Library.open(path, flags, log)
  libraries[path] = libraries[path] or load_library(path)
  local self = setmetatable({ functions = libraries[path], log = log or print_log }, Library)
  self.failure, self.answer = Failure(), Bytes()
  local texts, words, handle = {}, ffi.new("const char *[?]", #flags + 1), ffi.new("uint64_t[1]")
  for i, flag in ipairs(flags) do
    texts[i] = tostring(flag)
    words[i - 1] = texts[i]
  end
  self.flags = texts -- keeps the collector from what words points to
  self:call("libtandem_open", words, #texts, log_callback, nil, handle, self.failure)
  self.handle = handle[0]
  return self
end

function Library:send(line) self:call("libtandem_send", self.handle, line, #line, self.failure) end

function Library:receive(wait)
  local answer = self.answer
  -- An answer is still there if the game's log raised an error before it was copied.
  if answer.data == nil then
    self:call("libtandem_receive", self.handle, wait and LIBRARY_WAIT_MS or 0, answer, self.failure)
  end
  if answer.data == nil then return nil end
  local line = ffi.string(answer.data, answer.size)
  answer.data = nil
  return line
end

function Library:close()
  if self.closed then return end
  self.closed, self.answer.data = true, nil
  self:call("libtandem_close", self.handle, EXIT_SECONDS * 1000, self.failure)
end

-- When one of these methods succeeds, the last room is over, unless the result says that it has not rejoined.
local ROOM_CHANGES = { host = true, join = true, quick_match = true, replay = true, leave = true, wake = true }

-- Returns all that the client keeps about one room, or one look-back. The next advance must send the checksums and the
-- states. `unfinished` stays true if an error keeps the game from carrying out an answer's requests.
local function new_room()
  return { saved = {}, checksums = {}, states = {}, due = 0, unfinished = false }
end

local Peer = {}
Peer.__index = Peer

--- Starts Tandem. Both arguments are optional: a list of flags, and the path of `peer` or else a table of these:
--
--   program  the path of `peer`
--   library  the path of libtandem, to use in place of a side-car
--   log      a function that takes the library's log in place of stderr, a line at a time. It is called only inside
--            this peer's calls, and must make none
function tandem.start(flags, options)
  options = type(options) == "table" and options or { program = options }
  local transport
  if options.library and options.library ~= "" then
    transport = Library.open(options.library, flags or {}, options.log)
  else
    transport = Child.start(options.program or "peer", flags or {})
  end
  local self = setmetatable({ transport = transport, last_id = 0, calls = {} }, Peer)
  self.room, self.look_back = new_room(), new_room()
  -- Collecting a child's pipe waits for it. Finalizers run newest first, so this one tells it to exit before that.
  self.guard = newproxy(true)
  getmetatable(self.guard).__gc = function() transport:close() end
  return self
end

--- Leaves the room, and waits for that. Call it from love.quit.
function Peer:close() self.transport:close() end

local function send(self, method, params)
  self.last_id = self.last_id + 1
  self.transport:send(to_json({ jsonrpc = "2.0", id = self.last_id, method = method, params = params }))
  self.calls[self.last_id] = { method = method }
  return self.last_id
end

local function follow_room(self, method, result)
  if ROOM_CHANGES[method] and result.rejoined ~= false then
    self.room, self.look_back = new_room(), new_room()
  elseif method == "look_back" or method == "look_back.leave" then
    self.look_back = new_room()
  end
end

-- Reads answers until a call has its own, and says whether it has.
local function answered(self, call, wait)
  while not call.answer do
    local line = self.transport:receive(wait)
    if not line and not wait then return false end
    local answer = line and from_json(line, 1)
    local owner = answer and self.calls[answer.id or self.last_id] -- a line that could not be read has no id
    if owner then
      owner.answer = answer
      if answer.result then follow_room(self, owner.method, answer.result) end
    end
  end
  return true
end

local function collect(self, id, wait)
  local call = self.calls[id]
  if not call then fail("invalid_params", "no call with that number is under way") end
  if not answered(self, call, wait) then return nil end
  self.calls[id] = nil
  if call.answer.error then fail(call.answer.error.data.reason, call.answer.error.message) end
  return call.answer.result
end

--- Begins a call without waiting, and returns its number.
function Peer:begin(method, params)
  local begun = 0
  for _ in pairs(self.calls) do begun = begun + 1 end
  if begun >= MAX_CALLS then fail("busy", "too many calls have been begun; poll them to their end") end
  return send(self, method, params)
end

--- Returns nil while a call is under way. Then it returns or raises, once, what Peer:call would.
function Peer:poll(call) return collect(self, call, false) end

--- Has a call fail soon with the reason cancelled, unless it is too late. Poll it all the same.
function Peer:cancel(call) collect(self, send(self, "cancel", { id = call }), true) end

--- Waits for a method's result.
function Peer:call(method, params) return collect(self, self:begin(method, params), true) end

-- Until a call that changes the room is answered, it is not known to which room an advance would go.
local function refuse_during_change(self, other_method)
  for _, call in pairs(self.calls) do
    if (ROOM_CHANGES[call.method] or call.method == other_method) and not answered(self, call, false) then
      fail("out_of_order", "a room is being entered or left; poll that call to its end")
    end
  end
end

local function carry_out(room, game, request)
  local what, frame = request["do"], request.frame
  if what == "save" then
    local state = game:save()
    if not request.checksum_only then room.saved[frame] = state end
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

local function advance(self, method, room, game, inputs)
  if room.unfinished then fail("interrupted", "an error cut the last advance short; leave the room") end
  local began, encoded = love.timer.getTime(), {}
  for i, input in ipairs(inputs or {}) do encoded[i] = tandem.encode(input) end
  local tick = self:call(method, { inputs = encoded, checksums = room.checksums, states = room.states })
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
  refuse_during_change(self)
  return advance(self, "advance", self.room, game, inputs)
end

--- Does the same for the open look-back, with a game of its own.
function Peer:advance_look_back(game)
  refuse_during_change(self, "look_back")
  return advance(self, "look_back.advance", self.look_back, game)
end

--- Sleeps until the next advance is due. A game that vsync paces need not.
function Peer:wait()
  local left = self.room.due - love.timer.getTime()
  if left > 0 then system.sleep(left) end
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
