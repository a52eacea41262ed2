"""A child's end of what `child.py` starts. It stands apart so that a small child need not import asyncio."""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, BinaryIO


def meet_parent() -> tuple[Any, Callable[[Any], None]]:
    """The settings that this process was started with, and a function that sends its parent a message."""
    channel: BinaryIO = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # libraries print, and must not do so into the channel

    def send(message: Any) -> None:
        channel.write(json.dumps(message).encode() + b"\n")
        channel.flush()

    return json.loads(sys.stdin.buffer.readline()), send


def end_with_parent() -> None:
    """For a child that reads nothing more from its parent: ends it when the parent goes, whatever it is doing."""

    def watch() -> None:
        while os.read(0, 4096):
            pass
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
