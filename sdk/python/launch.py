"""The command line that the examples share. A game needs only tandem.py."""

from __future__ import annotations

import sys
from typing import Callable

import tandem


def run(play: Callable[[tandem.Peer, str], None], usage: str | None) -> None:
    """Calls play with a side-car, and with "host" or a code."""
    if len(sys.argv) < 2:
        sys.exit(usage)
    try:
        with tandem.Peer(sys.argv[2:]) as peer:
            play(peer, sys.argv[1])
    except tandem.Error as error:
        sys.exit(f"error {error.reason}: {error.message}")
