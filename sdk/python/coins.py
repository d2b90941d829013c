"""The game of docs/sdk.md, with effects: python3 coins.py host|CODE [side-car flags]"""

from __future__ import annotations

import random
import sys

import launch
import tandem

COIN, AT, SCORE = 0, 1, 3  # offsets in the state
CELLS = 5


class Chimes:
    """Plays a chime at once, never twice, and cancels one that was mispredicted."""

    def __init__(self) -> None:
        self.played: dict[int, set[int]] = {}  # the seats that chimed, by frame

    def stepped(self, frame: int, seats: set[int]) -> None:
        before = self.played.get(frame, set())
        for seat in seats - before:
            print("play", frame, seat)
        for seat in before - seats:
            print("cancel", frame, seat)
        self.played[frame] = seats

    def forget(self, confirmed: int) -> None:
        self.played = {frame: seats for frame, seats in self.played.items() if frame >= confirmed}


class Coins(tandem.Game):
    def __init__(self) -> None:
        self.state = bytearray(5)
        self.chimes = Chimes()  # outside the state, because a rollback must not undo it
        self.replayed, self.over = 0, False

    def setup(self, seed: int, settings: bytes) -> None:
        print(f"seed {seed:016x}")
        self.state[COIN] = seed % 256

    def save(self) -> bytes:
        return bytes(self.state)

    def load(self, state: bytes) -> None:
        self.state = bytearray(state)

    def step(self, step: tandem.Step) -> None:
        self.replayed += step.replay
        state, scorers = self.state, set()
        for seat, pad in enumerate(step.inputs):
            if not pad:
                continue
            state[AT + seat] = (state[AT + seat] + pad[0]) % CELLS
            if state[AT + seat] == state[COIN] % CELLS:
                state[SCORE + seat] = (state[SCORE + seat] + 1) % 256
                state[COIN] = (state[COIN] * 13 + 7) % 256
                scorers.add(seat)
        self.chimes.stepped(step.frame, scorers)

    def finished(self, frame: int) -> None:
        print("finished", frame, f"{self.checksum(self.save()):08x}", *self.state[SCORE:])
        self.state, self.chimes, self.over = bytearray(5), Chimes(), True


def play(peer: tandem.Peer, code: str) -> None:
    if code == "host":
        room = peer.call("host", {"game": "coins/1", "players": 2, "min_players": 1, "input_delay": 1})
        print("code", room["code"], flush=True)
    else:
        peer.call("join", {"game": "coins/1", "code": code})

    game, must_finish = Coins(), code != "host"
    while not game.over:
        peer.wait()
        tick = peer.advance(game, [bytes([random.randrange(3)])])
        game.chimes.forget(tick["confirmed"])
        for event in tick["events"]:
            print("event", event["type"])
        if tick["status"] == "ended":
            sys.exit("out of the room")
        if must_finish and tick["status"] == "playing":
            peer.call("finish", {"frame": tick["frame"] + 180})
            must_finish = False
    print("replayed", game.replayed)


if __name__ == "__main__":
    launch.run(play, __doc__)
