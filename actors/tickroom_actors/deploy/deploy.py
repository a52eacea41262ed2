"""One deploy or rollback. All that can refuse it comes before its game's current build changes."""

from __future__ import annotations

import asyncio
import contextlib

from tickroom.errors import TickroomError
from tickroom.sim.journal import REBUILT
from tickroom_actors.base.batches import batched
from tickroom_actors.base.errors import Moved, RoomGone, StoreUnavailable, Unavailable
from tickroom_actors.base.tasks import clock
from tickroom_actors.client.rooms import Rooms
from tickroom_actors.deploy.characters import CharacterMigration
from tickroom_actors.deploy.moving import Mover
from tickroom_actors.deploy.progress import Plan, Progress
from tickroom_actors.deploy.requirements import check_requirements
from tickroom_actors.deploy.spares import Spares
from tickroom_actors.link.requests import LastFault, RehearseRooms
from tickroom_actors.store import Store
from tickroom_actors.store.builds import needs_pybullet
from tickroom_actors.store.lifecycle import RoomState
from tickroom_actors.store.records import RoomRecord

SLEEPING_SAMPLE = 100
ROOMS_A_REQUEST = 4
SPARES_AHEAD = 4
SLEEPERS_AT_ONCE = 16
MAX_PASSES = 3  # over the directory, in which a room shifts as it wakes or sleeps
WATCH_S = 0.25


class Deploy:
    def __init__(
        self, store: Store, rooms: Rooms, spares: Spares, mover: Mover, plan: Plan, progress: Progress
    ) -> None:
        self._store, self._rooms, self._spares, self._mover = store, rooms, spares, mover
        self._plan, self._progress = plan, progress
        self._game, self._build, self._previous = progress.game, plan.build, progress.previous
        self._releases, self._characters = store.releases, CharacterMigration(store, rooms.env, spares, progress)
        self._wanted: list[str] = []  # a build for each spare that the warden should have ready
        self._withdrawn: list[str] = []
        self._leaving: list[str] = []  # the builds that this rollback withdraws
        self._handled: set[str] = set()

    async def run(self) -> None:
        plan = self._plan
        manifest = await self._store.builds.manifest(self._build)
        await self._find_withdrawn()
        requirements = list(manifest["requirements"])
        if needs_pybullet(manifest) and not plan.afresh:  # `dev` has looked for it already
            requirements.append("pybullet")
        if requirements:
            self._progress.step = "checking requirements"
            await check_requirements(self._store, self._spares, requirements)
        async with self._spares.wanting(self._wanted):
            rooms = await self._unmoved() if plan.live else []
            canaries = [room for room in rooms if room.state is RoomState.LIVE]
            canaries = sorted(canaries, key=lambda room: (not room.players, room.players))[: plan.canary]
            await self._rehearse(rooms, canaries)
            if canaries:
                await self._try_canaries(canaries)
            await self._migrate_characters_back()  # before the older build's rooms can meet them
            await self._switch()
            await self._finish()

    async def _finish(self) -> None:
        try:
            if self._plan.live:
                await self._move_all()
            await self._migrate_characters_back()  # those that came home meanwhile
        except StoreUnavailable:
            raise
        except TickroomError as error:
            raise TickroomError(error.code, f"The build is current, but not all has followed. {error}") from error

    async def _migrate_characters_back(self) -> None:
        if self._leaving:
            await self._characters.migrate_back(self._leaving[0], self._build)

    async def _find_withdrawn(self) -> None:
        if not self._plan.rollback:
            await self._releases.close_rollbacks(self._game)
        history = await self._releases.history(self._game)
        self._leaving = history[: history.index(self._build)] if self._plan.rollback else []
        self._withdrawn = sorted({*await self._releases.withdrawn(), *self._leaving} - {self._build})

    async def _unmoved(self) -> list[RoomRecord]:
        return list(filter(self._must_move, await self._store.index.all_of(self._game)))

    def _must_move(self, room: RoomRecord) -> bool:
        """A rollback leaves alone the rooms that are on some other build."""
        if room.build == self._build or room.id in self._handled:
            return False
        return not self._plan.rollback or room.build in self._withdrawn

    async def _rehearse(self, rooms: list[RoomRecord], canaries: list[RoomRecord]) -> None:
        self._progress.step = "rehearsing"
        awake = [room for room in rooms if room.was_running]
        asleep = [room for room in rooms if room.state is RoomState.ASLEEP]
        self._wanted[:] = [self._build] * min(SPARES_AHEAD, len(awake) or len(asleep[:1]))
        await self._rehearse_rooms(canaries, and_back=True)
        sample = self._rooms.env.random.sample(asleep, min(len(asleep), SLEEPING_SAMPLE))
        await self._rehearse_rooms([room for room in awake if room not in canaries] + sample)
        if self._previous and not self._plan.afresh:
            await self._characters.rehearse(self._previous, self._build, rollback=self._plan.rollback)
        if (refused := self._progress.refused) and not self._plan.afresh:
            message = f"The rehearsal failed for {refused} of the rooms and characters, so nothing was changed."
            raise TickroomError("deploy_refused", message)

    async def _rehearse_rooms(self, rooms: list[RoomRecord], *, and_back: bool = False) -> None:
        for batch in batched(rooms, ROOMS_A_REQUEST):
            by_id = {room.id: room for room in batch}
            withdrawn = sorted({room.save_build for room in batch}.union(self._leaving).intersection(self._withdrawn))
            for room, code, message in await self._spares.run(
                RehearseRooms(self._build, list(by_id), withdrawn, and_back)
            ):
                if not (self._plan.afresh and code == "rules_failed"):  # an author wants to see that happen
                    await self._refuse_room(by_id[room], TickroomError(code, message))
            self._progress.rehearsed_rooms += len(batch)

    async def _refuse_room(self, room: RoomRecord, error: TickroomError) -> None:
        self._handled.add(room.id)
        self._progress.refuse(error.code, error.message, room=room.id, name=room.name)
        if self._plan.afresh and not isinstance(error, Unavailable):
            with contextlib.suppress(TickroomError):
                await self._switch()  # or its players, joining again, would start the old build
                await self._rooms.submit(room.id, REBUILT)

    async def _try_canaries(self, canaries: list[RoomRecord]) -> None:
        self._progress.step = "moving canaries"
        faulty = {room.id for room in canaries if await self._faults(room.id)}
        await self._releases.set_withdrawn(self._build, False)
        for room in canaries:
            if not self._progress.refused:
                await self._move(room)
        if not self._progress.refused:
            self._progress.step = "watching canaries"
            await self._watch(canaries, faulty)
        if self._progress.refused:
            await self._recall_canaries(canaries)
            raise TickroomError("canary_failed", "A canary failed, so the canaries were moved back.")

    async def _watch(self, canaries: list[RoomRecord], faulty: set[str]) -> None:
        """A canary fails if its process dies, or if its rules fault and they did not before."""
        first = await self._store.rooms.get_many([room.id for room in canaries])
        generations = {room.id: room.generation for room in first if room}
        until = clock() + self._plan.watch_s
        while not self._progress.refused and clock() < until:
            await asyncio.sleep(min(WATCH_S, self._plan.watch_s))
            for room in filter(None, await self._store.rooms.get_many(list(generations))):
                if room.state is RoomState.ASIDE or (room.generation != generations[room.id] and room.crashes):
                    await self._refuse_room(room, TickroomError("canary_crashed", "Its process died."))
                elif room.id not in faulty and (fault := await self._faults(room.id)):
                    await self._refuse_room(room, TickroomError("rules_failed", fault))

    async def _faults(self, room: str) -> str | None:
        """The last fault of the room's rules, if there has been one since it was loaded."""
        for host in await self._store.hosts.living():
            if room in host.rooms:
                with contextlib.suppress(Moved):
                    return await self._spares.ask(host, LastFault(room))
        return None

    async def _recall_canaries(self, canaries: list[RoomRecord]) -> None:
        self._progress.step = "moving canaries back"
        await self._releases.set_withdrawn(self._build, True)
        for room in canaries:
            self._wanted[:] = [room.build]
            try:
                await self._mover.move(room.id, room.build, [self._build])
            except RoomGone:
                pass
            except TickroomError as error:
                await self._refuse_room(room, TickroomError(error.code, f"It could not go back. {error.message}"))
        self._progress.moved = 0
        self._wanted.clear()
        if self._previous == self._build:
            await self._releases.set_withdrawn(self._build, False)
        elif self._previous:  # for the characters that left a canary
            await self._characters.migrate_back(self._build, self._previous)

    async def _switch(self) -> None:
        for build in self._leaving:
            await self._releases.set_withdrawn(build, True)
        await self._releases.set_withdrawn(self._build, False)
        if self._plan.rollback:
            await self._releases.retreat(self._game, self._build)
        else:
            await self._releases.advance(self._game, self._build)

    async def _move_all(self) -> None:
        self._progress.step = "moving rooms"
        for _ in range(MAX_PASSES):
            rooms = await self._unmoved()
            awake = [room for room in rooms if room.was_running]
            for batch in batched([room for room in rooms if not room.was_running], SLEEPERS_AT_ONCE):
                await asyncio.gather(*map(self._move, batch))
            for done, room in enumerate(awake):
                self._wanted[:] = [self._build] * min(SPARES_AHEAD, len(awake) - done)
                await self._move(room)
            if not rooms:
                return

    async def _move(self, room: RoomRecord) -> None:
        self._handled.add(room.id)
        try:
            await self._mover.move(room.id, self._build, self._withdrawn)
        except StoreUnavailable:
            raise
        except RoomGone:
            pass
        except TickroomError as error:
            await self._refuse_room(room, error)
        else:
            self._progress.moved += room.was_running
            self._progress.sleeping += not room.was_running
