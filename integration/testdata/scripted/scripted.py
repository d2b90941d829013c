"""A game that sdk_rooms_test.go drives. That file describes the commands."""

from __future__ import annotations

import os
import signal
import sys

import tandem


class Thrown(Exception):
    """What the game's save raises on the command throw."""


class Scripted(tandem.Game):
    def __init__(self, throws: bool) -> None:
        self.throws = throws

    def save(self) -> bytes:
        if self.throws:
            raise Thrown
        return b"state"

    def load(self, state: bytes) -> None:
        """The state never changes."""

    def step(self, step: tandem.Step) -> None:
        """The state never changes."""

    def finished(self, frame: int) -> None:
        """The state never changes."""


def obey(peer: tandem.Peer, command: str, words: list[str]) -> list[str]:
    if command in ("advance", "throw"):
        tick = peer.advance(Scripted(command == "throw"), [b""] * int(words[0]))
        return [tick["status"], *(request["do"] for request in tick["requests"])]
    pairs = zip(words[::2], words[1::2])
    peer.call(command, {key: int(value) if value.isdigit() else value for key, value in pairs})
    return []


def main() -> None:
    # A test that runs in the background would otherwise pass on its indifference to this signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tandem.Peer(sys.argv[1:], library=os.environ.get("TANDEM_LIBRARY")) as peer:
        for line in sys.stdin:
            command, *words = line.split()
            try:
                print("ok", *obey(peer, command, words), flush=True)
            except tandem.Error as error:
                print("error", error.reason, flush=True)
            except (Thrown, KeyboardInterrupt):
                print("thrown", flush=True)


main()
