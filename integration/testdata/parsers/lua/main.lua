-- Reads lines of JSON as tandem.lua does, and writes what it has understood of each. See parsers_test.go.

-- The module keeps its reader and its writer to itself, so its last line is changed to hand them out.
local file = assert(io.open(os.getenv("TANDEM_LUA")))
local tandem, from_json, to_json = assert(loadstring((file:read("*a"):gsub("return tandem%s*$", "%0, from_json, to_json"))))()

function love.run()
  for line in io.lines() do
    local last = from_json(line, 1).pair[2]
    io.write(to_json({ text = last.text, number = last.number, data = tandem.encode(tandem.decode(last.data)) }), "\n")
    io.flush()
  end
  return function() return 0 end
end
