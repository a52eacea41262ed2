"""How the rooms of one actor get on together. A room in an actor of its own is the case of one.

Rooms that tick do so in a few groups, whose commits and frames leave together. Rooms that wait for their players do no
work at all: the actor's heartbeat vouches for their leases. The actor takes rooms while it has time and memory to
spare, and when it has too little of either, rooms leave as they would in a drain.

Each room keeps its own lease, journal and logs. Writes travel to Redis together, but each is checked and answered by
itself. An actor takes no more rooms once one of them has failed, or has found that it has a new owner. A room that
failed or held up the loop runs alone next. store/placement.py says what follows when the whole actor dies.
"""

from __future__ import annotations

import asyncio
import math
from collections import Counter
from collections.abc import Collection
from typing import TYPE_CHECKING

from tickroom_actors.base.environment import Environment
from tickroom_actors.base.tasks import Tasks, clock
from tickroom_actors.store import Store
from tickroom_actors.store.hosts import HEARTBEAT_S
from tickroom_actors.store.telemetry import SLOT_MS

if TYPE_CHECKING:
    from tickroom_actors.host.live import LiveRoom

GROUPS = 4  # more spread the load over a tick; fewer make the round trips fewer
GROUP_ROOMS = 8  # a group is filled this far before another is begun
# Shares of a core that rooms spend on steps and frames. Sockets and Redis take about as much again.
FULL_LOAD = 0.3
OVERLOAD = 0.45
SMOOTHING = 0.3  # of each second's use of a core. More would take one load for a busy node
OVERLOADED_TURNS = 3  # in a row, so that one checkpoint moves nobody
GAP_S = 1.5 * HEARTBEAT_S


class Sharing:
    def __init__(self, store: Store, env: Environment, memory_bytes: int) -> None:
        self.loading = asyncio.Lock()  # a second load thread would take as much again from the ticks
        self.rested_at = 0.0  # when any room may next use its spare time
        self.is_full = self.is_out_of_memory = False
        self.cores = 0.0  # how much of a core the actor's loop takes
        self._cpu_s = env.cpu_s()
        self._store, self._env, self._memory_bytes = store, env, memory_bytes
        self._epoch = self._measured_at = clock()
        self._groups: Counter[int] = Counter()
        self._overloaded_turns = 0
        self._heard_at = self._heard_since = -math.inf  # its last heartbeat, and the first since a gap

    def join_group(self, period_s: float) -> tuple[int, float]:
        """A group, and the time of its next tick."""
        unfilled = [group for group in range(GROUPS) if self._groups[group] < GROUP_ROOMS]
        group = unfilled[0] if unfilled else min(range(GROUPS), key=self._groups.__getitem__)
        self._groups[group] += 1
        first_tick = self._epoch + group * period_s / GROUPS
        return group, clock() + (first_tick - clock()) % period_s

    def leave_group(self, group: int) -> None:
        self._groups[group] -= 1

    def measure(self, rooms: Collection[LiveRoom]) -> LiveRoom | None:
        """Call it about once a second. Returns a room that is too heavy for its neighbours, if there is one."""
        busy_s = {room: room.take_busy_s() for room in rooms}
        elapsed_s, self._measured_at = max(clock() - self._measured_at, 0.1), clock()
        used_s, self._cpu_s = self._env.cpu_s() - self._cpu_s, self._env.cpu_s()
        self.cores = self.cores + SMOOTHING * (used_s / elapsed_s - self.cores) if rooms else 0.0
        load, memory = sum(busy_s.values()) / elapsed_s, self._env.memory_bytes() / self._memory_bytes
        self.is_full, self.is_out_of_memory = load > FULL_LOAD or memory > 0.5, memory > 1
        self._overloaded_turns = self._overloaded_turns + 1 if load > OVERLOAD and len(rooms) > 1 else 0
        return max(rooms, key=busy_s.__getitem__) if self._overloaded_turns >= OVERLOADED_TURNS else None

    def heard(self, idle: Collection[LiveRoom]) -> None:
        """Redis has answered a heartbeat that named these rooms."""
        if clock() - self._heard_at > GAP_S:
            self._heard_since = clock()
        self._heard_at = clock()
        for room in idle:
            room.was_vouched_for()

    def tend_idle(self, rooms: Collection[LiveRoom], tasks: Tasks) -> None:
        """Does for the rooms that are idle what their own loops would."""
        idle = [room for room in rooms if room.is_idle]
        players = [count for room in idle if (count := room.recorder.rested()) is not None]
        if players:
            sample = {"rooms": len(players), "players": sum(players)}
            tasks.start(self._store.telemetry.add("", self._env.now_ms() // SLOT_MS, sample, {}))
        vouched_since = self._heard_since if clock() - self._heard_at <= GAP_S else math.inf
        for room in idle:
            room.keep_lease(vouched_since)
