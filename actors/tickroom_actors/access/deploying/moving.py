"""Gives a room another build. It takes that up when it next loads, and if it cannot, returns to its save's own."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from tickroom.errors import TickroomError
from tickroom.sim.journal import End, arrival_to_plain
from tickroom_actors.access.deploying.spares import Spares
from tickroom_actors.access.patience import Patience
from tickroom_actors.access.room_link import RoomLink
from tickroom_actors.access.waker import Waker
from tickroom_actors.errors import Moved, Unavailable, room_not_found
from tickroom_actors.store import Store
from tickroom_actors.store.copies import Copies, KeptSave
from tickroom_actors.store.hosts import Purpose
from tickroom_actors.store.records import RoomRecord, State
from tickroom_actors.world import World

MOVE_S = 45.0  # beyond the wait for a spare; longer than a load may take
AWAKE = (State.LOADING, State.LIVE, State.WAITING)


class Mover:
    def __init__(self, store: Store, world: World, waker: Waker, spares: Spares) -> None:
        self._store, self._world, self._waker, self._spares = store, world, waker, spares

    async def move(self, room: str, build: str, withdrawn: Sequence[str] = (), *, wake: bool = False) -> None:
        """Returns once an awake room is running on `build`, or a sleeping one will try to. Raises why it is not."""
        record = await self._get(room)
        awake = wake or record.state in AWAKE
        if awake and record.build != build:
            await self._spares.prepare(build, [each for each in withdrawn if each == record.save_build])
        patience = Patience(self._world)
        try:
            async with asyncio.timeout(MOVE_S):
                await patience.insist(lambda: self._assign(room, build))
                if awake:
                    await patience.insist(lambda: self._arrive(room, build, wake))
        except TimeoutError:
            raise patience.obstacle or Unavailable("room_unavailable", "The room did not answer.") from None
        await self._store.index.refresh(room)

    async def _assign(self, room: str, build: str) -> None:
        if not await self._store.rooms.move(room, build):
            link = await self._waker.reach(room, Purpose.PLAY)
            await link.request("move", build)
            await self._left(link, room, build)

    async def _left(self, link: RoomLink, room: str, build: str) -> None:
        """The owner answers before it has let go, and a refused move may be over before anyone looks."""
        while not link.closed:
            await asyncio.sleep(0.005)
        record = await self._get(room)
        if record.build != build and not (record.stayed or "").startswith(build):
            raise Moved()

    async def _arrive(self, room: str, build: str, wake: bool) -> None:
        record = await self._get(room)
        if (wake or record.state in AWAKE) and record.build == build:
            await self._waker.reach(room, Purpose.PLAY)
            record = await self._get(room)
        if record.build != build:
            raise TickroomError("migration_refused", (record.stayed or "").partition(" ")[2] or "It went elsewhere.")

    async def restore(self, room: str) -> KeptSave:
        """Takes the room back to the save from before its last migration, on the build that wrote it."""
        record, copies = await self._get(room), Copies(self._store.redis)
        kept = next((each for each in await copies.kept(room) if each.build != record.build), None)
        if kept is None:
            raise TickroomError("no_kept_save", "The room has no save from before a migration to its present build.")
        await copies.intend_restore(room, kept)
        try:
            async with self._spares.wanting([kept.build]):
                await self.move(room, kept.build, wake=True)
        finally:
            await copies.intend_restore(room, None)
        return kept

    async def end(self, room: str, reason: str) -> None:
        async def attempt() -> None:
            await (await self._waker.reach(room, Purpose.PLAY)).request("submit", arrival_to_plain(End(reason)))

        try:
            async with asyncio.timeout(MOVE_S):
                await Patience(self._world).insist(attempt)
        except TimeoutError:
            raise Unavailable("room_unavailable", "The room did not answer.") from None

    async def _get(self, room: str) -> RoomRecord:
        record = await self._store.rooms.get(room)
        if record is None:
            raise room_not_found(room)
        return record
