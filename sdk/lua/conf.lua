function love.conf(t)
  t.window.title, t.window.width, t.window.height = "Coins", 320, 120
  t.window.vsync = 0 -- the side-car sets the pace
  t.modules.audio = false
end
