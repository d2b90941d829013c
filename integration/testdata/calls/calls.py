"""sdk_calls_test.go runs this. lua/main.lua does the same."""

from __future__ import annotations

import os
import sys
from typing import Any, Callable

import tandem

logged: list[str] = []


class Counter(tandem.Game):
    """Its state is its frame, so that a state from another room or the look-back is noticed."""

    frame = 0

    def save(self) -> bytes:
        return b"%d" % self.frame

    def load(self, state: bytes) -> None:
        self.frame = int(state)

    def step(self, step: tandem.Step) -> None:
        assert step.frame == self.frame
        self.frame += 1

    def finished(self, frame: int) -> None:
        self.frame = 0


def start() -> tandem.Peer:
    return tandem.Peer(sys.argv[2:], library=os.environ.get("TANDEM_LIBRARY"), log=logged.append)


def reason(attempt: Callable[[], object]) -> str:
    try:
        attempt()
    except tandem.Error as error:
        return error.reason
    return "none"


def finish(peer: tandem.Peer, call: int, meanwhile: Callable[[], object] = lambda: None) -> dict[str, Any]:
    while (result := peer.poll(call)) is None:
        meanwhile()
    return result


def turn(peer: tandem.Peer, game: Counter) -> dict[str, Any]:
    peer.wait()
    return peer.advance(game, [b""])


def play(peer: tandem.Peer, game: Counter, frames: int, meanwhile: Callable[[], object] = lambda: None) -> None:
    """Stops where the client owes a checksum."""
    last = game.frame + frames
    while all(request["do"] != "save" for request in turn(peer, game)["requests"]) or game.frame < last:
        meanwhile()


def wake(peer: tandem.Peer, meanwhile: Callable[[], object] = lambda: None) -> str:
    return "rejoined" if finish(peer, peer.begin("wake"), meanwhile)["rejoined"] else "same room"


print("a missing library:", reason(lambda: tandem.Peer(library="./missing.so")))
with start() as peer:
    joining = peer.begin("join", {"game": "calls/1", "code": "K7QX-M2PA-9TRD@" + sys.argv[1]})
    assert peer.poll(joining) is None
    print("advance while joining:", reason(peer.advance))
    peer.cancel(joining)
    print("the cancelled call:", reason(lambda: finish(peer, joining)))
    print("a second poll:", reason(lambda: peer.poll(joining)))
    calls = [peer.begin("hello") for _ in range(64)]
    print("too many calls:", reason(lambda: peer.begin("hello")))
    assert all(finish(peer, call)["features"] for call in reversed(calls))

    game, past = Counter(), Counter()
    peer.call("host", {"game": "calls/1", "players": 1, "look_back_ms": 2000})
    play(peer, game, 30)
    peer.call("look_back", {"length_ms": 300})
    while (status := peer.advance_look_back(past)["status"]) != "ended":
        turn(peer, game)
    assert 0 < past.frame < game.frame
    print("the look-back:", status)
    play(peer, game, 1)
    peer.call("suspend")
    print("waking alone:", wake(peer))
    play(peer, game, 5)
    peer.call("leave")

    with start() as host:
        game, hosts = Counter(), Counter()
        code = host.call("host", {"game": "calls/1", "players": 2, "timeout_ms": 1000})["code"]
        finish(peer, peer.begin("join", {"game": "calls/1", "code": code}), lambda: turn(host, hosts))
        play(peer, game, 10, lambda: turn(host, hosts))
        peer.call("suspend")
        while all(event["type"] != "left" for event in turn(host, hosts)["events"]):
            pass
        print("waking late:", wake(peer, lambda: turn(host, hosts)))
        play(peer, game, 10, lambda: turn(host, hosts))
        peer.call("leave")

    game = Counter()
    peer.call("host", {"game": "calls/1", "players": 1, "window": 0})
    play(peer, game, 10)
    print("kept without a window:", "some" if game.frame in peer._room.saved else "none")
if logged:
    print("logged")
