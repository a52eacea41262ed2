"""Background tasks with an owner, so that none is lost, leaks or fails in silence."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Hashable
from functools import partial
from typing import Any, TypeVar

from tickroom.errors import TickroomError

T = TypeVar("T")

FAILING_S = 1.0  # between two tries of a duty that fails

log = logging.getLogger("tickroom.room")
_duties = logging.getLogger(__name__)


class Tasks:
    def __init__(self) -> None:
        self._running: dict[asyncio.Task[Any], None] = {}  # ordered, so that a simulation repeats
        self._shared: dict[Hashable, asyncio.Task[Any]] = {}

    def __len__(self) -> int:
        return len(self._running)

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running[task] = None
        task.add_done_callback(self._finished)
        return task

    def once(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
        """The task that is running under `key`, or else a new one."""
        task = self._shared.get(key)
        if task is None or task.done():
            task = self._shared[key] = self.start(work())
            task.add_done_callback(partial(self._unshare, key))
        return task

    def _unshare(self, key: Hashable, task: asyncio.Task[Any]) -> None:
        if self._shared.get(key) is task:
            del self._shared[key]

    async def share(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Awaits `once`. A caller that gives up leaves the work running for the others."""
        task = self.once(key, work)
        await asyncio.wait([task])
        return task.result()

    async def finished(self, key: Hashable) -> None:
        if task := self._shared.get(key):
            await asyncio.wait([task])

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    async def close(self) -> None:
        while self._running:  # one may start another as it ends
            self.cancel()
            await asyncio.wait(list(self._running))

    def _finished(self, task: asyncio.Task[Any]) -> None:
        del self._running[task]
        error = None if task.cancelled() else task.exception()
        if error is not None and not isinstance(error, TickroomError):
            log.error("A background task failed.", exc_info=error)


async def repeat(duty: Callable[[], Awaitable[object]], every_s: float, purpose: str) -> None:
    """Does a duty for ever, and says when it starts to fail and when it works again."""
    failing = False
    while True:
        try:
            await duty()
        except Exception as error:
            if not failing:
                report = _duties.warning if isinstance(error, TickroomError) else _duties.exception
                report("Cannot %s: %s", purpose, error)
            failing = True
        else:
            if failing:
                _duties.warning("Can %s again.", purpose)
            failing = False
        await asyncio.sleep(FAILING_S if failing else every_s)


async def together(*steps: Awaitable[Any]) -> list[Any]:
    """Runs the steps at once, and each to its end. The error raised is the first in their order, and not in time."""
    if len(steps) < 2:  # which needs no task
        return [await step for step in steps]
    results = await asyncio.gather(*steps, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results


def clock() -> float:
    """Seconds on the running loop's monotonic clock."""
    return asyncio.get_running_loop().time()


class Signal:
    """Wakes one waiting loop. A signal sent while it is busy is kept for its next wait."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def send(self) -> None:
        self._event.set()

    async def wait(self, seconds: float) -> None:
        timer = asyncio.get_running_loop().call_later(max(seconds, 0), self._event.set)
        try:
            await self._event.wait()
        finally:
            timer.cancel()
            self._event.clear()
