import tandem

button = state = 0
for i in range(1000):
    button = tandem.button_set(button, i * i // 7 % 3 == 0)
    if i % 9 < 6:
        state = tandem.button_update(state, None if i % 97 == 0 else bytes([9, (button - 6 * (i % 31 == 0)) % 256]), 1)
        print(state, int(tandem.button_pressed(state)), int(tandem.button_held(state)))


class Game(tandem.Game):
    done = False

    def save(self):
        return b""

    def load(self, state):
        pass

    def finished(self, frame):
        pass

    def step(self, step):
        if step.catch_up:
            print("catch_up", step.frame)
        for command in step.commands:
            print("command", command.seat, command.data.decode())
            self.done = True


with tandem.Peer(["--listen", "127.0.0.1:0"]) as peer:
    game, sent = Game(), False
    peer.call("host", {"game": "inputs/1", "players": 1, "record": "python.replay"})
    while not game.done:
        peer.wait()
        if peer.advance(game, [b""])["status"] == "playing" and not sent:
            peer.call("send_command", {"data": b"buy"})
            sent = True
    peer.call("leave")
    peer.call("replay", {"game": "inputs/1", "file": "python.replay"})
    peer.call("seek", {"frame": 1})
    while peer.advance(game)["frame"] < 1:
        pass
