"""Runs Tandem, as a side-car or from libtandem, and a game's rollback loop through it.

docs/sdk.md is the guide, and docs/sidecar.md lists the methods. One thread at a time may use a Peer.
"""

from __future__ import annotations

import abc
import base64
import contextlib
import ctypes
import json
import os
import selectors
import subprocess
import sys
import time
import weakref
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

# Time enough for the side-car to deliver the last messages and leave.
_EXIT_SECONDS = 20

# Calls that have been begun, and not polled to their end.
_MAX_CALLS = 64

# When one of these methods succeeds, the last room is over, unless the result says that it has not rejoined.
_ROOM_CHANGES = ("host", "join", "quick_match", "replay", "leave", "wake")


class Error(Exception):
    """A failed call. The reason is the side-car's data.reason or the library's, or else no_sidecar or interrupted."""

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
    """All that the client keeps about one room, or one look-back. The next gets a new one."""

    saved: dict[int, bytes] = field(default_factory=dict)
    # The next advance must send these checksums and states.
    checksums: list[dict[str, Any]] = field(default_factory=list)
    states: list[dict[str, Any]] = field(default_factory=list)
    due: float = field(default_factory=time.perf_counter)  # time.monotonic ticks every 15.6 ms on Windows
    # This stays true if an exception keeps the game from carrying out an answer's requests.
    unfinished: bool = False


@dataclass
class _Call:
    method: str
    answer: dict[str, Any] | None = None
    abandoned: bool = False  # an exception has ended the wait for it


class Peer:
    """A running Tandem. Close it, or use it in a with statement.

    It starts program as a side-car, unless library is the path of libtandem. The library's log goes to the function
    log in place of stderr, a line at a time, and only inside this peer's calls. That function must make none.
    """

    def __init__(
        self,
        flags: Sequence[str] = (),
        program: str = "peer",
        *,
        library: str | os.PathLike[str] | None = None,
        log: Callable[[str], object] | None = None,
    ) -> None:
        self._transport: _Child | _Library
        self._transport = _Child(program, flags) if library is None else _Library(library, flags, log or _print_log)
        self._stop = weakref.finalize(self, self._transport.close)
        self._id = 0
        self._calls: dict[int, _Call] = {}
        self._room = _Room()
        self._look_back = _Room()

    def __enter__(self) -> Peer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Leaves the room, and waits for that."""
        self._stop()

    def call(self, method: str, params: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Waits for a method's result. Parameters that are bytes go as base64."""
        return self._await(self.begin(method, params))

    def begin(self, method: str, params: Mapping[str, Any] | None = None) -> int:
        """Begins a call without waiting, and returns its number."""
        if len(self._calls) >= _MAX_CALLS:
            raise Error("busy", "too many calls have been begun; poll them to their end")
        return self._send(method, params)

    def poll(self, call: int) -> dict[str, Any] | None:
        """Returns None while a call is under way. Then it returns or raises, once, what Peer.call would."""
        if call not in self._calls:
            raise Error("invalid_params", "no call with that number is under way")
        self._take_waiting_answers()
        return None if self._calls[call].answer is None else self._await(call)

    def cancel(self, call: int) -> None:
        """Has a call fail soon with the reason cancelled, unless it is too late. Poll it all the same."""
        self._await(self._send("cancel", {"id": call}))

    def advance(self, game: Game | None = None, inputs: Sequence[bytes] = ()) -> dict[str, Any]:
        """Takes an input for each local seat, carries out the requests, and returns the answer.

        A room without rollback needs no game.
        """
        self._refuse_during(_ROOM_CHANGES)
        return self._advance("advance", self._room, game, inputs)

    def advance_look_back(self, game: Game | None = None) -> dict[str, Any]:
        """Does the same for the open look-back, with a game of its own."""
        self._refuse_during((*_ROOM_CHANGES, "look_back"))
        return self._advance("look_back.advance", self._look_back, game, ())

    def wait(self) -> None:
        """Sleeps until the next advance is due."""
        _sleep(max(0.0, self._room.due - time.perf_counter()))

    def _refuse_during(self, methods: Sequence[str]) -> None:
        """Until such a call is answered, it is not known to which room an advance would go."""
        if self._calls:
            self._take_waiting_answers()
        if any(call.method in methods and call.answer is None for call in self._calls.values()):
            raise Error("out_of_order", "a room is being entered or left; poll that call to its end")

    def _advance(self, method: str, room: _Room, game: Game | None, inputs: Sequence[bytes]) -> dict[str, Any]:
        began = time.perf_counter()
        tick = self._ask_for_tick(method, room, inputs)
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
            _carry_out(room, game, request)
        room.unfinished = False
        room.saved = {frame: state for frame, state in room.saved.items() if frame >= tick["keep_from"]}
        for event in tick["events"]:
            if event["type"] == "finished":
                room.saved = {}
                game.finished(event["frame"])
        return tick

    def _ask_for_tick(self, method: str, room: _Room, inputs: Sequence[bytes]) -> dict[str, Any]:
        if room.unfinished:
            raise Error("interrupted", "an exception cut the last advance short; leave the room")
        params = {"inputs": list(inputs), "checksums": room.checksums, "states": room.states}
        room.unfinished = True
        try:
            return self.call(method, params)
        except (Error, TypeError):
            # The call was refused or could not be encoded, so no request has been missed.
            room.unfinished = False
            raise

    def _send(self, method: str, params: Mapping[str, Any] | None) -> int:
        self._id += 1
        request = {"jsonrpc": "2.0", "id": self._id, "method": method, "params": dict(params or {})}
        line = json.dumps(request, default=_base64, allow_nan=False).encode()
        call = _Call(method, abandoned=True)  # until the caller is sure to get its number
        self._calls[self._id] = call
        try:
            self._transport.send(line)
        except Error:
            del self._calls[self._id]
            raise
        call.abandoned = False
        return self._id

    def _await(self, number: int) -> dict[str, Any]:
        call = self._calls[number]
        call.abandoned = True  # has the answer take it off the list, even if an exception ends this wait
        while call.answer is None:
            self._take_answer(wait=True)
        self._calls.pop(number, None)
        if "error" in call.answer:
            raise Error(call.answer["error"]["data"]["reason"], call.answer["error"]["message"])
        result: dict[str, Any] = call.answer["result"]
        return result

    def _take_waiting_answers(self) -> None:
        while any(call.answer is None for call in self._calls.values()) and self._take_answer(wait=False):
            pass

    def _take_answer(self, wait: bool) -> bool:
        """Gives the next answer to its call, and says whether there was one."""
        line = self._transport.receive(wait)
        if line is None:
            return False
        answer = json.loads(line)
        number = answer.get("id") or self._id  # a line that could not be read is answered with a null id
        call = self._calls.get(number)
        if call:
            call.answer = answer
            if "result" in answer:
                self._follow_room(call.method, answer["result"])
            if call.abandoned:
                del self._calls[number]
        return True

    def _follow_room(self, method: str, result: dict[str, Any]) -> None:
        if method in _ROOM_CHANGES and result.get("rejoined", True):
            self._room = _Room()
            self._look_back = _Room()
        elif method in ("look_back", "look_back.leave"):
            self._look_back = _Room()


def _carry_out(room: _Room, game: Game, request: dict[str, Any]) -> None:
    do, frame = request["do"], request["frame"]
    if do == "save":
        state = bytes(game.save())
        if not request.get("checksum_only"):
            room.saved[frame] = state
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


def _base64(value: bytes) -> str:
    return base64.b64encode(value).decode()


if sys.platform == "win32":
    import msvcrt

    _NO_WINDOW = subprocess.CREATE_NO_WINDOW

    def _sleep(seconds: float) -> None:
        # Before Python 3.11, a sleep ends only with the system's clock, which by default ticks every 15.6 ms.
        ctypes.windll.winmm.timeBeginPeriod(1)
        try:
            time.sleep(seconds)
        finally:
            ctypes.windll.winmm.timeEndPeriod(1)

    def _readable(pipe: int) -> bool:
        """Is true at the end of the stream too."""
        handle, waiting = ctypes.c_void_p(msvcrt.get_osfhandle(pipe)), ctypes.c_uint32()
        is_open = ctypes.windll.kernel32.PeekNamedPipe(handle, None, 0, None, ctypes.byref(waiting), None)
        return not is_open or waiting.value > 0

else:
    _NO_WINDOW = 0
    _sleep = time.sleep

    def _readable(pipe: int) -> bool:
        """Is true at the end of the stream too."""
        with selectors.DefaultSelector() as selector:
            selector.register(pipe, selectors.EVENT_READ)
            return bool(selector.select(0))


class _Child:
    """Carries lines to a side-car and back."""

    _EXITED = ("no_sidecar", "the side-car has exited; its log is on stderr")

    def __init__(self, program: str, flags: Sequence[str]) -> None:
        command, pipe = [program, "serve", "--stdio", *flags], subprocess.PIPE
        try:
            # stderr is inherited, so that there is no pipe for us to drain.
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, creationflags=_NO_WINDOW)
        except OSError as error:
            raise Error("no_sidecar", f"cannot start {program}: {error}") from error
        self._incoming = bytearray()

    def send(self, line: bytes) -> None:
        assert self._process.stdin
        try:
            self._process.stdin.write(line + b"\n")
            self._process.stdin.flush()
        except (OSError, ValueError):  # a broken pipe, or a closed one
            raise Error(*self._EXITED) from None

    def receive(self, wait: bool) -> bytes | None:
        end = self._incoming.find(b"\n")
        while end < 0:
            searched = len(self._incoming)
            if not self._read(wait):
                return None
            end = self._incoming.find(b"\n", searched)
        line = bytes(self._incoming[:end])
        del self._incoming[: end + 1]
        return line

    def _read(self, wait: bool) -> bool:
        assert self._process.stdout
        before = len(self._incoming)
        with contextlib.suppress(OSError, ValueError):
            pipe = self._process.stdout.fileno()
            if not wait and not _readable(pipe):
                return False
            self._incoming += os.read(pipe, 1 << 16)
        if len(self._incoming) == before:
            raise Error(*self._EXITED)
        return True

    def close(self) -> None:
        with self._process:  # closes the pipes, and reaps it
            try:
                self._process.communicate(timeout=_EXIT_SECONDS)  # closes stdin, which tells it to leave
            except subprocess.TimeoutExpired:
                self._process.kill()


class _Bytes(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("size", ctypes.c_size_t)]


class _Failure(ctypes.Structure):
    _fields_ = [("reason", ctypes.c_char * 32), ("message", ctypes.c_char * 992)]


def _print_log(line: str) -> None:
    if sys.stderr:  # pythonw has none
        print(line, file=sys.stderr)


class _Library:
    """Carries lines to libtandem and back. tandem.h declares its functions."""

    _VERSION = 1
    _WAIT_MS = 100  # Python handles a signal only between calls

    def __init__(self, path: str | os.PathLike[str], flags: Sequence[str], log: Callable[[str], object]) -> None:
        try:
            self._functions = ctypes.CDLL(os.fspath(path))
            version = self._functions.libtandem_version()
        except (OSError, AttributeError) as error:
            raise Error("no_sidecar", f"cannot load {path}: {error}") from error
        if version != self._VERSION:
            raise Error("no_sidecar", f"{path} is of another release than tandem.py")
        # The callback only collects, since ctypes would swallow an exception from the game's function.
        logged: list[bytes] = []
        self._logged, self._log = logged, log
        self._callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)(lambda _, line: logged.append(line))
        self._handle = ctypes.c_uint64()
        self._answer = _Bytes()
        words = (ctypes.c_char_p * len(flags))(*map(os.fsencode, flags))
        self._call("libtandem_open", words, len(flags), self._callback, None, ctypes.byref(self._handle))

    def send(self, line: bytes) -> None:
        self._call("libtandem_send", self._handle, line, ctypes.c_size_t(len(line)))

    def receive(self, wait: bool) -> bytes | None:
        # An answer is still there if an exception came between the last call and its copy.
        if not self._answer.data:
            self._call("libtandem_receive", self._handle, self._WAIT_MS if wait else 0, ctypes.byref(self._answer))
        if not self._answer.data:
            return None
        line = ctypes.string_at(self._answer.data, self._answer.size)
        self._answer.data = None
        return line

    def close(self) -> None:
        self._answer.data = None
        with contextlib.suppress(Error):
            self._call("libtandem_close", self._handle, _EXIT_SECONDS * 1000)

    def _call(self, name: str, *arguments: object) -> None:
        failure = _Failure()
        succeeded = getattr(self._functions, name)(*arguments, ctypes.byref(failure))
        while self._logged:
            self._log(self._logged.pop(0).decode(errors="replace"))
        if not succeeded:
            raise Error(failure.reason.decode(), failure.message.decode(errors="replace"))
