"""Looks after the rooms that nobody is asking for. Any number of sweeps may run at once."""

from __future__ import annotations

import asyncio
import contextlib
from functools import partial

from tickroom.errors import TickroomError
from tickroom_actors.base.errors import StoreUnavailable
from tickroom_actors.base.retry import retry
from tickroom_actors.base.tasks import Tasks, clock
from tickroom_actors.client.rooms import Rooms
from tickroom_actors.store import Store
from tickroom_actors.store.hosts import HostInfo, Purpose, Urgency
from tickroom_actors.store.index import UNUSED_MS, wake_at
from tickroom_actors.store.lifecycle import RoomState
from tickroom_actors.store.records import RoomRecord
from tickroom_actors.store.writer import LEASE_S

MAX_DUE = 512  # rooms looked at in one sweep
AT_ONCE = 16
MAX_WAKES = 8  # in progress at once, so that a restart does not wake every room in the same second
WAKE_S = 15.0
WELL_MS = 1500  # since a host's last heartbeat


class Sweeper:
    def __init__(self, store: Store, rooms: Rooms) -> None:
        self.wakes = Tasks()
        self._store, self._env, self._waker = store, rooms.env, rooms.waker

    async def sweep(self) -> int:
        """Replaces dead owners, fires alarms, delivers stranded outboxes and clears ghosts. Counts the rooms seen."""
        due = await self._store.index.take_due(MAX_DUE)
        count = len(due)
        if count > AT_ONCE:
            due = await self._less_those_well_hosted(due)
        wanting: list[RoomRecord] = []
        began = clock()
        for start in range(0, len(due), AT_ONCE):
            tended = await asyncio.gather(*(self._try_tend(room, began) for room in due[start : start + AT_ONCE]))
            wanting += filter(None, tended)
        passed_over = {}
        for room in sorted(wanting, key=lambda room: (not room.was_running, -room.players)):
            if len(self.wakes) < MAX_WAKES:
                self.wakes.once(room.id, partial(self._wake, room.id))
            elif room.was_running and (room.owner is None or await self._waker.may_evict(room)):
                passed_over[(await self._waker.placements(room))[0].name or room.id] = room.build
        if passed_over:  # their places must not go to new rooms meanwhile
            await self._store.hosts.want(Urgency.FIRST, passed_over)
        return count

    async def _less_those_well_hosted(self, due: list[str]) -> list[str]:
        """Every awake room is due once a lease. Reading thousands of them would tell no more than their hosts do."""
        hosted = {room for host in await self._store.hosts.list() if host.age_ms < WELL_MS for room in host.rooms}
        await self._store.index.put_off([room for room in due if room in hosted], LEASE_S)
        return [room for room in due if room not in hosted]

    def replace(self, host: HostInfo) -> None:
        """Takes over the rooms of a host whose actor has ended, before its place can go to another room."""
        for room in host.rooms:  # an earlier host of the same room may have ended just before
            self.wakes.once((room, host.id), partial(self._wake, room, host.id))

    async def _try_tend(self, room_id: str, began: float) -> RoomRecord | None:
        """A shard that is away must not hold up the others' rooms. Its own stay due."""
        with contextlib.suppress(StoreUnavailable):
            if self._store.rooms.last_trouble(room_id) < began:
                return await self._tend(room_id)
        return None

    async def _tend(self, room_id: str) -> RoomRecord | None:
        """Brings a room's hints up to date, and returns it if it needs an owner."""
        store = self._store
        room = await store.rooms.get(room_id)
        if room is None:
            await self._clear_ghost(room_id)
            return None
        if room.outbox and (room.owner is None or room.lease_expired):
            await store.outbox.flush(room)
            room = await store.rooms.get(room_id) or room
        if room.abandoned_ms is not None and room.abandoned_ms <= room.read_ms:
            await store.rooms.expire(room)
            room = await store.rooms.get(room_id) or room
        if room.lease_expired and await store.hosts.vouches_for(room):
            await store.index.put_off([room_id], LEASE_S)
            return None
        wake_ms = room.lease_until_ms if room.owner else wake_at(room)
        if wake_ms is not None and wake_ms <= room.read_ms:
            return room
        if room.state is RoomState.NEW and room.read_ms >= room.created_ms + UNUSED_MS:
            await store.rooms.bury(room)
        elif hinted := await store.index.settle(room, buried=await self._bury(room)):
            await store.rooms.catch_up(room_id, hinted)
        return None

    async def _bury(self, room: RoomRecord) -> bool:
        if room.state is not RoomState.ENDED or not await self._store.rooms.bury(room):
            return False
        await self._store.results.forget_room(room)
        return True

    async def _clear_ghost(self, room: str) -> None:
        version = max(await self._store.index.remove(room, 0), 1)
        await self._store.rooms.catch_up(room, version)
        if await self._store.rooms.get(room) is None:
            await self._store.index.remove(room, version)
        else:
            await self._store.index.hint(room, version)

    async def _wake(self, room: str, ended_host: str | None = None) -> None:
        await asyncio.sleep(self._env.jitter(0.02))
        with contextlib.suppress(TickroomError):  # it stays due
            await retry(self._env, lambda: self._wake_if_wanting(room, ended_host), within_s=WAKE_S)

    async def _wake_if_wanting(self, room: str, ended_host: str | None) -> None:
        record = await self._store.rooms.get(room) if ended_host else None
        is_orphan = record and record.owner and record.owner.host == ended_host
        if is_orphan or await self._tend(room):
            link = await self._waker.reach(room, Purpose.SWEEP)
            if not link.riders and link.is_idle:
                link.close()
