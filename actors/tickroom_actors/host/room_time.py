"""A room's sense of time: what time it is, and how much of it the players could not use.

When a turn-based room is taken over, its seats get back all the time since its last step.
"""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable

from tickroom_actors.base.tasks import clock

SLOWEST_RATE = 0.95  # lower makes timers visibly late; higher takes longer to get back to the true time
STALL_S = 1.5  # a healthy room's loop turns, or its host renews its lease, at least once a second


class RoomClock:
    """Wall time that neither goes back nor stands still.

    A room's time is ahead of its node's if its last node's clock was fast, or if this one's was set back. It then runs
    a little slow until the two agree. Standing still instead would stop every timer and rate limit.
    """

    def __init__(self, wall_ms: Callable[[], int]) -> None:
        self._wall_ms = wall_ms
        self._clock = asyncio.get_running_loop().time  # it is read for every input, and finding the loop is slow
        self._last_ms, self._read_at = 0.0, clock()

    def now_ms(self) -> int:
        now = self._clock()
        slow_ms = self._last_ms + (now - self._read_at) * 1000 * SLOWEST_RATE
        self._last_ms, self._read_at = max(self._wall_ms(), slow_ms), now
        return int(self._last_ms)

    def not_before(self, moment_ms: int) -> None:
        self._last_ms = float(max(self.now_ms(), moment_ms))


class Outages:
    """Adds up the time in which nobody could have reached the room. Grace and reservations are given it back."""

    def __init__(self, lost_s: float, gateways_gone_at: Callable[[], float | None]) -> None:
        """`lost_s` is the time for which the room had no owner."""
        self._lost_s, self._gateways_gone_at = lost_s, gateways_gone_at
        self._turned_at = self._counted_until = clock()

    def turned(self) -> None:
        """Call it on every turn of the room's loop. A long turn was a wait for Redis, or a frozen process."""
        now, gone_at = clock(), self._gateways_gone_at()
        since = math.inf if gone_at is None else gone_at
        if now - self._turned_at > STALL_S:
            since = min(since, self._turned_at)
        if since < now:
            self._lost_s += now - max(since, self._counted_until)
            self._counted_until = now
        self._turned_at = now

    def take_ms(self) -> int:
        lost_s, self._lost_s = self._lost_s, 0.0
        return round(lost_s * 1000)
