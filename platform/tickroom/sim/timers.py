"""Handlers that are due later, saved by name. One runs on ticks, or on the journalled wall clock."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from typing import Any, NamedTuple

from tickroom.sim.packing import digest, pack


class Timer(NamedTuple):
    id: int
    wall: bool
    due: int  # a tick, or wall time in ms
    period: int  # 0 fires once
    owner: int  # an entity's id, or 0 for the room
    method: str
    arguments: dict[str, Any]


class Timers:
    def __init__(self, saved: Iterable[Timer] = ()) -> None:
        self.by_id: dict[int, Timer] = {}
        self.digest = 0
        self.bytes = 0
        self._by_owner: dict[int, set[int]] = {}
        self._queues: dict[bool, list[tuple[int, int]]] = {False: [], True: []}
        for timer in saved:
            self.add(timer)

    def add(self, timer: Timer) -> None:
        self.by_id[timer.id] = timer
        self._by_owner.setdefault(timer.owner, set()).add(timer.id)
        queue = self._queues[timer.wall]
        if len(queue) > 2 * len(self.by_id) + 64:  # cancelled timers linger in it
            queue[:] = sorted(each for each in queue if self._stands(each))
        heapq.heappush(queue, (timer.due, timer.id))
        self._count(timer, 1)

    def cancel(self, timer_id: int) -> None:
        timer = self.by_id.pop(timer_id, None)
        if timer is not None:
            self._by_owner[timer.owner].remove(timer_id)
            self._count(timer, -1)

    def owned_by(self, owner: int) -> list[Timer]:
        return [self.by_id[timer_id] for timer_id in self._by_owner.get(owner, ())]

    def cancel_owned(self, owner: int) -> None:
        for timer in self.owned_by(owner):
            self.cancel(timer.id)
        self._by_owner.pop(owner, None)

    def first(self, wall: bool) -> Timer | None:
        queue = self._queues[wall]
        while queue and not self._stands(queue[0]):
            heapq.heappop(queue)
        return self.by_id[queue[0][1]] if queue else None

    def take_due(self, wall: bool, now: int) -> Timer | None:
        """A repeating timer that has missed several turns fires once."""
        timer = self.first(wall)
        if timer is None or timer.due > now:
            return None
        self.cancel(timer.id)
        if timer.period:
            self.add(timer._replace(due=now + timer.period - (now - timer.due) % timer.period))
        return timer

    def _stands(self, queued: tuple[int, int]) -> bool:
        timer = self.by_id.get(queued[1])
        return timer is not None and timer.due == queued[0]

    def _count(self, timer: Timer, sign: int) -> None:
        packed = pack(timer)
        self.digest ^= digest(packed)
        self.bytes += sign * len(packed)
