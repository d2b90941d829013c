"""Starts Tandem's side-car, and runs a game's rollback loop through it.

docs/sdk.md is the guide, and docs/sidecar.md lists the methods. One thread at a time may use a Peer.
"""

from __future__ import annotations

import abc
import base64
import contextlib
import json
import subprocess
import time
import weakref
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

# Time enough for the side-car to deliver the last messages and leave.
_EXIT_SECONDS = 20

# When one of these methods succeeds, the last room is over.
_ROOM_CHANGES = ("host", "join", "quick_match", "replay", "leave")


class Error(Exception):
    """A failed call. The reason is the side-car's data.reason, or else no_sidecar or interrupted."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return f"{self.reason}: {self.message}"


# A button is a byte of the input, which counts its ups and downs. A button's state is a number below 1024 in the
# game's state. Both begin as 0. docs/inputs.md has the rules.
_KNOWN, _HELD, _PRESSED = 128, 256, 512


def button_set(button: int, down: bool) -> int:
    """Returns the button as it is after a key event or a poll."""
    return button if bool(down) == bool(button % 2) else (button + 1) % 256


def button_update(state: int, data: bytes | None, index: int) -> int:
    """Returns the state after an input whose byte at index is the button. Call it once in every step."""
    if data is None or index >= len(data):
        return 0
    count, reported = (data[index] + 1) // 2 % 128, state % 128
    flags = _KNOWN | data[index] % 2 * _HELD
    if not state & _KNOWN:
        return count | flags
    if 0 < (count - reported) % 128 < 112:  # the rest are counts from older inputs
        return (reported + 1) % 128 | flags | _HELD | _PRESSED
    return reported | flags


def button_pressed(state: int) -> bool:
    """Is true in exactly one step for each press."""
    return bool(state & _PRESSED)


def button_held(state: int) -> bool:
    return bool(state & _HELD)


@dataclass(frozen=True)
class Command:
    seat: int
    data: bytes


@dataclass(frozen=True)
class Step:
    frame: int
    inputs: list[bytes | None]  # None for a seat that is empty or absent
    replay: bool
    predicted: list[int]
    changes: list[dict[str, Any]]
    commands: list[Command] = field(default_factory=list)
    catch_up: bool = False  # nobody is to see or hear this frame


class Game(abc.ABC):
    """What Peer.advance drives. These methods must not call the Peer."""

    @abc.abstractmethod
    def save(self) -> bytes:
        """Returns the whole state."""

    @abc.abstractmethod
    def load(self, state: bytes) -> None:
        """Returns to a state that save gave, here or on another machine."""

    @abc.abstractmethod
    def step(self, step: Step) -> None:
        """Simulates one frame."""

    @abc.abstractmethod
    def finished(self, frame: int) -> None:
        """Takes the match's result from the state, and returns to state 0."""

    def setup(self, seed: int, settings: bytes) -> None:
        """Comes before a match's first save, load or step."""

    def checksum(self, state: bytes) -> int:
        """Override this if equal states may have different bytes. It has up to 64 bits."""
        return zlib.crc32(state)


@dataclass
class _Room:
    """All that the client keeps about one room. The next room gets a new one."""

    saved: dict[int, bytes] = field(default_factory=dict)
    # The next advance must send these checksums and states.
    checksums: list[dict[str, Any]] = field(default_factory=list)
    states: list[dict[str, Any]] = field(default_factory=list)
    due: float = field(default_factory=time.monotonic)
    # This stays true if an exception keeps the game from carrying out an answer's requests.
    unfinished: bool = False


class Peer:
    """A running side-car. Close it, or use it in a with statement."""

    def __init__(self, flags: Sequence[str] = (), program: str = "peer") -> None:
        try:
            # stderr is inherited, so that there is no pipe for us to drain.
            self._child = subprocess.Popen(
                [program, "serve", "--stdio", *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
        except OSError as error:
            raise Error("no_sidecar", f"cannot start {program}: {error}") from error
        self._stop = weakref.finalize(self, _stop, self._child)
        self._id = 0
        self._room = _Room()
        self._room_changes: set[int] = set()  # the ids of such calls whose answers are still to be read

    def __enter__(self) -> Peer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Leaves the room, and waits for the side-car to exit."""
        self._stop()

    def call(self, method: str, params: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Waits for a method's result. Parameters that are bytes go as base64."""
        self._id += 1
        request = {"jsonrpc": "2.0", "id": self._id, "method": method, "params": dict(params or {})}
        line = json.dumps(request, default=_base64, allow_nan=False).encode() + b"\n"
        if method in _ROOM_CHANGES:
            self._room_changes.add(self._id)
        answer = self._exchange(line)
        if "error" in answer:
            raise Error(answer["error"]["data"]["reason"], answer["error"]["message"])
        result: dict[str, Any] = answer["result"]
        return result

    def advance(self, game: Game | None = None, inputs: Sequence[bytes] = ()) -> dict[str, Any]:
        """Takes an input for each local seat, carries out the requests, and returns the answer.

        A room without rollback needs no game.
        """
        began = time.monotonic()
        tick = self._ask_for_tick(inputs)
        room = self._room
        room.checksums = []
        room.states = []
        room.due = began + tick["next_us"] / 1e6
        room.unfinished = game is not None
        if game is None:
            return tick
        setup = tick["setup"]
        if setup:
            game.setup(int(setup["seed"], 16), base64.b64decode(setup["settings"]))
        for request in tick["requests"]:
            self._carry_out(game, request)
        room.unfinished = False
        room.saved = {frame: state for frame, state in room.saved.items() if frame >= tick["keep_from"]}
        for event in tick["events"]:
            if event["type"] == "finished":
                room.saved = {}
                game.finished(event["frame"])
        return tick

    def wait(self) -> None:
        """Sleeps until the next advance is due."""
        time.sleep(max(0.0, self._room.due - time.monotonic()))

    def _ask_for_tick(self, inputs: Sequence[bytes]) -> dict[str, Any]:
        room = self._room
        if room.unfinished:
            raise Error("interrupted", "an exception cut the last advance short; leave the room")
        params = {"inputs": list(inputs), "checksums": room.checksums, "states": room.states}
        room.unfinished = True
        try:
            return self.call("advance", params)
        except (Error, TypeError):
            # The call was refused or could not be encoded, so no request has been missed.
            room.unfinished = False
            raise

    def _carry_out(self, game: Game, request: dict[str, Any]) -> None:
        room = self._room
        do, frame = request["do"], request["frame"]
        if do == "save":
            state = room.saved[frame] = bytes(game.save())
            room.checksums.append({"frame": frame, "checksum": f"{game.checksum(state):x}"})
        elif do == "load":
            if "state" in request:
                room.saved = {frame: base64.b64decode(request["state"])}
            game.load(room.saved[frame])
        elif do == "share":
            room.states.append({"frame": frame, "state": room.saved[frame]})
        elif do == "step":
            inputs = [None if text is None else base64.b64decode(text) for text in request["inputs"]]
            commands = [Command(c["seat"], base64.b64decode(c["data"])) for c in request.get("commands", ())]
            catch_up = request.get("catch_up", False)
            game.step(Step(frame, inputs, request["replay"], request["predicted"], request["changes"], commands, catch_up))

    def _exchange(self, request: bytes) -> dict[str, Any]:
        stdin, stdout = self._child.stdin, self._child.stdout
        assert stdin and stdout
        with contextlib.suppress(OSError, ValueError):  # a broken pipe, or a closed one
            stdin.write(request)
            stdin.flush()
            for line in stdout:
                answer: dict[str, Any] = json.loads(line)
                self._follow_room(answer)
                # A line that the side-car could not read is answered with a null id. Any
                # other id is that of a call which an exception interrupted.
                if answer.get("id", 0) in (self._id, None):
                    return answer
        raise Error("no_sidecar", "the side-car has exited; its log is on stderr")

    def _follow_room(self, answer: dict[str, Any]) -> None:
        """Forgets the room if the answer says that it is over, even when its call was interrupted."""
        if answer.get("id") in self._room_changes:
            self._room_changes.remove(answer["id"])
            if "result" in answer:
                self._room = _Room()


def _base64(value: bytes) -> str:
    return base64.b64encode(value).decode()


def _stop(child: subprocess.Popen[bytes]) -> None:
    with child:  # closes the pipes, and reaps it
        try:
            child.communicate(timeout=_EXIT_SECONDS)  # closes stdin, which tells it to leave
        except subprocess.TimeoutExpired:
            child.kill()
