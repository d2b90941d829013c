"""The command line that the examples share. A game needs only tandem.py."""

from __future__ import annotations

import os
import sys
from typing import Callable

import tandem


def run(play: Callable[[tandem.Peer, str], None], usage: str | None) -> None:
    """Calls play with a peer, and with "host" or a code. TANDEM_LIBRARY may give the path of libtandem."""
    if len(sys.argv) < 2:
        sys.exit(usage)
    try:
        with tandem.Peer(sys.argv[2:], library=os.environ.get("TANDEM_LIBRARY") or None) as peer:
            play(peer, sys.argv[1])
    except tandem.Error as error:
        sys.exit(f"error {error.reason}: {error.message}")
