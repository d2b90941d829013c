"""Plays alone, and prints by how many microseconds each wait outlasts the next_us before it."""

import os
import time

import tandem

with tandem.Peer(library=os.environ["TANDEM_LIBRARY"] or None) as peer:
    peer.call("host", {"game": "pace/1", "players": 1, "rollback": False})
    late = []
    for _ in range(120):
        tick = peer.advance(None, [])
        answered = time.perf_counter()
        peer.wait()
        late.append(round((time.perf_counter() - answered) * 1e6) - tick["next_us"])
    print("late", *late)
