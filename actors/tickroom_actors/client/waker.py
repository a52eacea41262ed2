"""Finds a room's owner, or gives it one. An owner is replaced only when it is known dead, or its lease has run out.

Anybody may try a takeover, and needs no lock: the spare's claim is a compare-and-swap on the record that was read here.
So a wrong guess costs a pause at worst, and never a second writer.

An owner whose port refuses, or answers as another host, is dead, and is replaced at once. One that is merely silent may
be slow, so it keeps the room until its lease is over by Redis's clock. For an idle room in a shared actor, the host's
heartbeat stands in for the lease. After an outage of Redis every lease is over, and owners get one more in which to
renew. Each open link is watched, and cut once its room is to be had; its sockets then come back here.
"""

from __future__ import annotations

import asyncio
import contextlib
import math
from dataclasses import replace
from weakref import WeakValueDictionary

from tickroom_actors.base.environment import Environment
from tickroom_actors.base.errors import Moved, NotHere, Passing, SetAside, StoreUnavailable
from tickroom_actors.base.retry import time_limit
from tickroom_actors.base.tasks import Tasks, clock
from tickroom_actors.client.hosts import shortage
from tickroom_actors.link.caller import GREETING_TIMEOUT_S, CallerLink, HostGone
from tickroom_actors.link.requests import Open, Wake
from tickroom_actors.link.room_link import RoomLink
from tickroom_actors.store import Store
from tickroom_actors.store.hosts import HostInfo, Purpose
from tickroom_actors.store.lifecycle import RoomState
from tickroom_actors.store.placement import Placement
from tickroom_actors.store.records import Endpoint, RoomRecord
from tickroom_actors.store.writer import LEASE_S

SILENCE_S = 2.0  # a host speaks every second; past this, its lease is looked up
WATCH_S = 0.5
MAX_CLAIMS = 16  # wakes that one process negotiates at once


class Waker:
    def __init__(self, store: Store, env: Environment) -> None:
        self.tasks = Tasks()
        self._store, self._env = store, env
        self._links: dict[Endpoint, CallerLink] = {}
        self._lanes: WeakValueDictionary[str, RoomLink] = WeakValueDictionary()  # opened ones, which their links hold
        self._loading: dict[str, int] = {}
        self._claims = asyncio.Semaphore(MAX_CLAIMS)

    def is_loading(self, room: str) -> bool:
        return room in self._loading

    def linked(self, room: str) -> RoomLink | None:
        link = self._lanes.get(room)
        return None if link is None or link.closed else link

    async def reach(self, room: str, purpose: Purpose | None) -> RoomLink:
        """One attempt, shared by all who ask at once. With no purpose it wakes nothing.

        After `Moved` or `Passing`, it is worth trying again.
        """
        return self.linked(room) or await self.tasks.share((room, purpose), lambda: self._reach(room, purpose))

    async def _reach(self, room: str, purpose: Purpose | None) -> RoomLink:
        record = await self._store.rooms.require(room)
        _check_runnable(record)
        dead = False
        if record.owner and not await self.may_evict(record):
            try:
                return await self._open(RoomLink(await self._link_to(record.owner), room, record.activation))
            except HostGone:
                dead = True
        if purpose is None:
            raise Moved()
        async with self._claims:
            lane = await self._wake(record, purpose, dead)
        return await self._open(lane)

    async def may_evict(self, room: RoomRecord) -> bool:
        # After an outage every lease has run out, and the owners need one more to renew in.
        if not room.lease_expired or clock() - self._store.rooms.last_trouble(room.id) <= LEASE_S:
            return False
        try:
            return not await self._store.hosts.vouches_for(room)
        except StoreUnavailable:  # and so no spare could be claimed either
            return False

    async def placements(self, room: RoomRecord) -> list[Placement]:
        """Where the room may run, best first. A suspect has less company, as far as the cluster has places for that."""
        most = await self._rooms_per_actor(room)
        strict, lenient = Placement.of(room, most), Placement.of(room, most, lenient=True)
        places = None if strict == lenient else await self._store.hosts.places()
        if places is None or places.free is None:
            return [strict]
        if room.owner and places.free < strict.actors_in_place_of(lenient):
            return [lenient]  # a dead actor's rooms spread out only if all can, or the first would take the only place
        return [strict] if places.free else [strict, lenient]

    async def _claim(self, room: RoomRecord, purpose: Purpose, calm_ms: int) -> tuple[HostInfo, Placement] | None:
        for placement in await self.placements(room):
            if spare := await self._store.hosts.claim(room, purpose, placement, calm_ms):
                return spare, placement
        return None

    async def _rooms_per_actor(self, room: RoomRecord) -> int:
        kind = (await self._store.builds.manifest(room.build))["kinds"].get(room.kind, {})
        return int(kind.get("rooms_per_actor", 1))

    async def _wake(self, room: RoomRecord, purpose: Purpose, dead: bool) -> RoomLink:
        calm_ms = round(LEASE_S * 1000) if room.owner and not dead else 0
        claimed = await self._claim(room, purpose, calm_ms)
        if claimed is None and calm_ms and room.owner:
            with contextlib.suppress(HostGone):  # an owner that has lost only its lease may still serve
                return RoomLink(await self._link_to(room.owner), room.id, room.activation)
            claimed, dead = await self._claim(room, purpose, 0), True
        if claimed is None:
            is_newcomer = purpose is not Purpose.RECALL and not room.was_running
            raise await shortage(self._store, "run the room", impatient=is_newcomer)
        spare, placement = claimed
        trusted = Placement.of(replace(room, suspect_until_ms=0, shared=0), await self._rooms_per_actor(room))
        is_suspect = placement != trusted
        lane = RoomLink(await self._link_to(spare.endpoint), room.id)
        try:
            async with time_limit(2 * GREETING_TIMEOUT_S, Moved("The spare did not answer.")):
                lane.activation = await lane.request(Wake(room.id, room.version, dead, placement, is_suspect))
        except BaseException:
            lane.close()
            raise
        if room.was_running:
            self.tasks.start(self._store.hosts.withdraw(room))
        return lane

    async def _open(self, lane: RoomLink) -> RoomLink:
        room = lane.room
        self._loading[room] = self._loading.get(room, 0) + 1
        try:
            await lane.request(Open(room, lane.activation))
        except BaseException as error:
            lane.close()
            if isinstance(error, NotHere):
                raise HostGone() from error
            raise
        finally:
            self._loading[room] -= 1
            if not self._loading[room]:
                del self._loading[room]
        return self._adopt(lane)

    def _adopt(self, lane: RoomLink) -> RoomLink:
        known = self.linked(lane.room)
        if known and known.activation == lane.activation:
            lane.close()
            return known
        if lane.closed:
            raise Moved()
        self._lanes[lane.room] = lane
        if known:
            known.close()
        return lane

    async def _link_to(self, host: Endpoint) -> CallerLink:
        link = self._links.get(host)
        if link is None or link.closed:
            return await self.tasks.share(host, lambda: self._dial(host))
        if link.is_silent:
            raise Moved("The host does not answer.")
        return link

    async def _dial(self, host: Endpoint) -> CallerLink:
        link = CallerLink(host)
        await link.dial(self._env)
        self._links[host] = link
        self.tasks.start(self._guard(link))
        return link

    async def _guard(self, link: CallerLink) -> None:
        """Ends the lanes of a host that is silent or stuck, once Redis says that their rooms are to be had."""
        try:
            while not link.closed:
                await asyncio.sleep(WATCH_S)
                if not link.lanes:
                    return
                if clock() - link.heard_at > SILENCE_S and not link.is_silent:
                    link.set_silent(True)
                paused = [lane for lane in link.lanes.values() if isinstance(lane, RoomLink) and lane.paused]
                with contextlib.suppress(StoreUnavailable):
                    await asyncio.gather(*map(self._check_owner, paused))
        finally:
            link.abort()
            if self._links.get(link.endpoint) is link:
                del self._links[link.endpoint]

    async def _check_owner(self, lane: RoomLink) -> None:
        record = await self._store.rooms.get(lane.room)
        replaced = record is None or record.owner is None or record.activation != lane.activation
        if clock() - lane.link.heard_at > 2 * LEASE_S:
            lane.link.abort()  # a link can also die unnoticed, under a host that is well
        elif lane.paused and (replaced or (record and await self.may_evict(record))):
            lane.close()


def _check_runnable(room: RoomRecord) -> None:
    if room.state is RoomState.ENDED:
        raise room.ending
    if room.state is RoomState.ASIDE:
        raise SetAside(f"The room is set aside until an operator acts. {room.reason}")
    if room.not_before_ms > room.read_ms:
        cause = room.reason or "The room keeps crashing, and will be tried again shortly."
        raise Passing(
            room.reason_code or "room_backing_off", cause, math.ceil((room.not_before_ms - room.read_ms) / 1e3)
        )
