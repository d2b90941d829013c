import random
import sys

import tandem


class Tug(tandem.Game):
    """A tug of war. Seat 0 pulls the rope to the left, and seat 1 to the right."""

    rope, over = 0, False

    def save(self) -> bytes:
        return self.rope.to_bytes(4, "little", signed=True)

    def load(self, state: bytes) -> None:
        self.rope = int.from_bytes(state, "little", signed=True)

    def step(self, step: tandem.Step) -> None:
        self.rope += sum(pull[0] * (2 * seat - 1) for seat, pull in enumerate(step.inputs) if pull)

    def finished(self, frame: int) -> None:
        print(f"After {frame} frames the rope is at {self.rope}.")
        self.over = True


with tandem.Peer() as peer:
    if len(sys.argv) > 1:
        peer.call("join", {"game": "tug/1", "code": sys.argv[1]})
    else:
        print("Code:", peer.call("host", {"game": "tug/1", "players": 2})["code"], flush=True)
    game = Tug()
    while not game.over:
        peer.wait()
        tick = peer.advance(game, [bytes([random.randrange(4)])])
        if tick["status"] == "ended":
            sys.exit("The match broke off.")
        if any(event["type"] == "started" for event in tick["events"]):
            peer.call("finish", {"frame": 180})
