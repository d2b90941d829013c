"""An entity that changes hands: python3 ball.py host|CODE [side-car flags]

The host rolls a ball to the net. The guest watches, takes it there, and rolls it to the goal.
"""

from __future__ import annotations

import launch
import tandem

NET, GOAL = 30, 60
SCHEMA = [{"name": "ball", "fields": [{"name": "x", "kind": "int", "max": GOAL}]}]


def play(peer: tandem.Peer, code: str) -> None:
    hosting, ours = code == "host", {"game": "ball/1", "schema": SCHEMA}
    if hosting:
        print("code", peer.call("host", {**ours, "players": 2, "rollback": False})["code"], flush=True)
    else:
        peer.call("join", {**ours, "code": code})

    while True:
        peer.wait()
        tick = peer.advance()
        events = [event["type"] for event in tick["events"]]
        if "left" in events or tick["status"] == "ended":
            return
        if hosting and "started" in events:
            peer.call("spawn", {"components": {"ball": {"x": 0}}, "terms": {"policy": "free", "orphan": "adopt"}})
        for notice in tick["world"]["notices"]:
            print(notice["state"], "from", notice["from"], "to", notice["to"])

        for ball in peer.call("due")["entities"]:
            x = min(ball["components"]["ball"]["x"] + ball["ticks"], NET if hosting else GOAL)
            peer.call("set", {"entities": [{"entity": ball["entity"], "components": {"ball": {"x": x}}}]})
        for ball in peer.call("get")["entities"]:
            x = ball["components"]["ball"]["x"]
            print("rolls" if ball["writable"] else "sees", x, "of", ball["owner"])
            if hosting and x == GOAL:
                return
            if not hosting and x == NET and not ball["writable"]:
                peer.call("request", {"entities": [ball["entity"]]})
        peer.call("flush")


if __name__ == "__main__":
    launch.run(play, __doc__)
