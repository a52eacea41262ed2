"""Work on a room's loop that is not its steps: snapshots, an operator's questions, packing ahead for a checkpoint.

It is done only between steps, and long work in slices, so that it holds up no tick of this room or of a neighbour.
What others ask for is begun one job at a time, first come first served. After each job the loop is left to its rooms
for nine times as long, so no number of askers can take more than a tenth of it. Those who ask the same share one job.
"""

from __future__ import annotations

import asyncio
import math
from collections import deque
from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tickroom.errors import TickroomError
from tickroom.slices import Sliced
from tickroom_actors.base.errors import Moved, Unavailable
from tickroom_actors.base.tasks import clock
from tickroom_actors.host.sharing import Sharing
from tickroom_actors.link.peer import Asker

T = TypeVar("T")

SLICE_S = 0.002  # of CPU time
REST_FACTOR = 9
MAX_JOBS = 1024
OVERDUE_S = 1.0  # a job that has waited this long is done though a tick is near, or a late room would answer nobody


@dataclass
class Job:
    work: Sliced[Any]
    asked_at: float
    askers: list[Asker] = field(default_factory=list)
    is_done: bool = False


class SpareTime:
    def __init__(self, stirred: Callable[[], None], sharing: Sharing, cpu_s: Callable[[], float]) -> None:
        self._stirred, self._sharing, self._cpu_s = stirred, sharing, cpu_s
        self._asked: dict[Hashable, Job] = {}
        self._begun: deque[Job] = deque()  # nobody may join these, or they might get a state from before they asked
        self._last_s = 0.0

    def ask(self, asker: Asker, work: Callable[[], Any], shared_as: Hashable = None) -> None:
        """`work` gives the reply, or a `Sliced` that does."""
        key = asker if shared_as is None else shared_as
        if key not in self._asked and len(self._asked) >= MAX_JOBS:
            raise Unavailable("room_busy", f"The room has {MAX_JOBS} requests waiting.")
        self._asked.setdefault(key, Job(_sliced(work), clock())).askers.append(asker)
        self._stirred()

    def begin(self, work: Sliced[None]) -> Job:
        """For the room's own work, which waits for nobody's and earns no rest."""
        self._begun.appendleft(job := Job(work, clock()))
        return job

    def wait_s(self, free_s: float, longest_free_s: float) -> float:
        """How long until the next slice may be done, when the next tick is `free_s` away."""
        if not (self._begun or self._asked):
            return math.inf
        now, job = clock(), self._begun[0] if self._begun else next(iter(self._asked.values()))
        fits = free_s >= min(self._last_s, longest_free_s / 2)
        due = now if fits else job.asked_at + OVERDUE_S
        return (due if self._begun else max(due, self._sharing.rested_at)) - now

    async def do_next(self) -> None:
        if not self._begun:
            self._begun.append(self._asked.pop(next(iter(self._asked))))
        job, began = self._begun[0], clock()
        self._advance(job)
        if job.is_done:
            self._begun.popleft()
        await asyncio.sleep(0)  # the replies leave, the neighbours tick, and the loop reads its clock again
        self._last_s = clock() - began
        if job.askers:
            self._sharing.rested_at = max(self._sharing.rested_at, began) + (1 + REST_FACTOR) * self._last_s

    def _advance(self, job: Job) -> None:
        try:
            _do_slice(job.work, self._cpu_s)
        except StopIteration as stop:
            job.is_done = True
            for asker in job.askers:
                asker.reply(stop.value)
        except TickroomError as error:
            job.is_done = True
            for asker in job.askers:
                asker.refuse(error)

    def close(self) -> None:
        for job in (*self._begun, *self._asked.values()):
            for asker in job.askers:
                asker.refuse(Moved())
        self._begun.clear()
        self._asked.clear()


async def in_slices(work: Sliced[T], cpu_s: Callable[[], float]) -> T:
    """For work that its own room must wait for. The neighbours need not."""
    while True:
        try:
            _do_slice(work, cpu_s)
        except StopIteration as stop:
            result: T = stop.value
            return result
        await asyncio.sleep(0)


def _do_slice(work: Sliced[Any], cpu_s: Callable[[], float]) -> None:
    until_s = cpu_s() + SLICE_S
    while cpu_s() < until_s:
        next(work)


def _sliced(work: Callable[[], Any]) -> Sliced[Any]:
    result = work()
    return (yield from result) if isinstance(result, Generator) else result
