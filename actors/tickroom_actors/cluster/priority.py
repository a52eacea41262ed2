"""Lets an actor start at a low priority, and still run its rooms at the usual one.

Linux keeps a priority for each thread, a new thread inherits its maker's, and only root may raise one. So the thread
that will host rooms is made first, and waits. The main thread then lowers itself, and with it all of Ray's.
"""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Callable
from functools import cache
from queue import SimpleQueue

from tickroom_actors.base.environment import Environment, T

BACKGROUND_NICENESS = 5  # a third of a room's share of a busy core. With far less, a takeover would wait on its start


class HostThread(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="host", daemon=True)
        self.work: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def run(self) -> None:
        self.work.get()()


@cache
def host_thread() -> HostThread:
    thread = HostThread()
    thread.start()
    return thread


def start_in_background() -> None:
    host_thread()
    lower_this_thread()


def lower_this_thread() -> None:
    if sys.platform == "linux":  # elsewhere, the whole process would follow
        with contextlib.suppress(PermissionError):  # a sandbox may forbid it
            os.nice(BACKGROUND_NICENESS)


class StartingGently(Environment):
    """A spare loads its build at the low priority too. Once it is ready, somebody waits for whatever it loads."""

    def __init__(self, is_ready: Callable[[], bool]) -> None:
        super().__init__()
        self._is_ready = is_ready

    async def off_loop(self, work: Callable[[], T]) -> T:
        def gently() -> T:
            lower_this_thread()
            return work()

        return await super().off_loop(work if self._is_ready() else gently)
