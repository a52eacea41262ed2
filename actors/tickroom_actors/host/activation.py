"""One generation of one room, from taking it to letting it go.

A waker names the version of the room's record that it saw. The activation claims the room in one script, which fails if
the record has changed since, so of any number of wakers one wins. The same script hands over the save and the journal.

The room is then LOADING. The game is loaded and the journal replayed off the loop, while the lease is renewed on it.
Links that open meanwhile wait. A load that fails gives the room up, and leaves its save as it was.

Before the room is LIVE, it checkpoints what a replay could not repeat: a first start, a migration, another runtime.
From then on live.py runs it, until a last checkpoint lets it go. store/lifecycle.py has the table that this follows.
At any await, another activation may take the room. The next write then raises `Fenced`, which ends this one.
"""

from __future__ import annotations

import asyncio
import contextlib
import math
from collections.abc import Awaitable, Callable
from functools import partial

from tickroom.bundle.game import Game
from tickroom.errors import TickroomError
from tickroom.replays.parts import fingerprint
from tickroom.sim.simulation import Simulation
from tickroom_actors.base import errors
from tickroom_actors.base.logs import enter_room
from tickroom_actors.base.memory import release_freed_memory
from tickroom_actors.base.tasks import Signal, Tasks, clock, log
from tickroom_actors.host import loading
from tickroom_actors.host.committer import RENEW_S, Committer, Fenced, persist
from tickroom_actors.host.live import Equipment, LiveRoom, Surroundings
from tickroom_actors.host.recorder import LAST_REPORT
from tickroom_actors.host.room_time import RoomClock
from tickroom_actors.host.sockets import Switchboard
from tickroom_actors.link.peer import Asker
from tickroom_actors.link.requests import RoomRequest, Wake
from tickroom_actors.store import Store
from tickroom_actors.store.lifecycle import RoomState
from tickroom_actors.store.placement import CULPRIT, PROBATION_S
from tickroom_actors.store.records import Endpoint, RoomRecord
from tickroom_actors.store.writer import Stored

TIDY_S = 3.0  # what is not delivered or indexed by then, after letting go, is left to the sweep

LoadGame = Callable[[str], Awaitable[Game]]


class Activation:
    def __init__(self, equipment: Equipment, room: str, *, is_shared: bool) -> None:
        self._equipment = equipment
        self._settings, self._store, self._env = equipment.settings, equipment.store, equipment.env
        self.id = self._env.random.randbytes(8).hex()
        self.room = room
        self.state: RoomState | None = None  # LOADING or LIVE, while it owns the room
        self._is_shared = is_shared
        self._writer = self._store.rooms.writer(room, self.id, self._settings.lease_s)
        self.task: asyncio.Task[None] | None = None  # which runs its rules
        self.trusted_again_at = math.inf  # for a suspect: when it may have more company
        self._migrated = self._leaving = False
        self._committer: Committer | None = None
        self._signal = Signal()
        self._clock = RoomClock(self._env.now_ms)
        self._sockets = Switchboard(self._clock.now_ms, self._signal.send)
        self._live: LiveRoom | None = None
        self._openers: list[Asker] = []
        self._refusal: TickroomError = errors.Moved()

    @property
    def live(self) -> LiveRoom | None:
        return self._live if self.state is RoomState.LIVE else None

    @property
    def last_fault(self) -> str | None:
        fault = self._committer and self._committer.last_fault
        return str(fault) if fault else None

    def open(self, asker: Asker) -> None:
        self._sockets.bind(asker.peer)
        asker.peer.serve_room = self._serve
        if self.live:
            asker.reply()
        else:
            self._openers.append(asker)

    def _serve(self, asker: Asker, request: RoomRequest) -> None:
        if self.live is None:
            raise errors.Moved()
        self.live.serve(asker, request)

    async def suspect(self, least: int) -> None:
        """Has the room run in less company from its next start."""
        if self._is_shared:
            with contextlib.suppress(errors.StoreUnavailable):
                await self._writer.suspect(least)

    def blame_off_loop(self) -> None:
        """For a room that holds up the loop, and with it the host's connection to Redis."""

        async def blame() -> None:
            async with contextlib.AsyncExitStack() as stack:
                store = await Store.open(self._settings.redis_url)
                stack.push_async_callback(store.close)
                writer = store.rooms.writer(self.room, self.id, self._settings.lease_s)
                writer.generation = self._writer.generation
                await writer.suspect(CULPRIT)

        if self._is_shared and self.task:
            log.warning("room %s holds up the actor that it shares, and will run alone", self.room)
            self.task.get_loop().call_soon_threadsafe(self.leave)
            with contextlib.suppress(errors.StoreUnavailable):
                asyncio.run(blame())

    def leave(self) -> None:
        self._leaving = True
        self._signal.send()
        if self._live:
            self._live.leave()

    async def run(self, waker: Asker, wake: Wake, owner: Endpoint, load_game: LoadGame) -> str | None:
        """Returns None if the host may take another room, or else the reason why it must exit once it has none."""
        try:
            room, stored = await self._claim(owner, wake.version, wake.owner_is_dead)
        except TickroomError as error:
            waker.refuse(error)
            return None
        enter_room(room.id, self._writer.generation)
        waker.reply(self.id)
        if wake.is_suspect:
            self.trusted_again_at = clock() + PROBATION_S
        self._committer = committer = Committer(
            self._store, self._env, room, self._writer, stored, self._sockets.announce
        )
        self._clock.not_before(room.read_ms)  # by which its alarms are due
        around = Surroundings(
            self._equipment, room, committer, self._sockets, self._signal, self._clock, self._is_shared
        )
        try:
            why = await self._own(around, stored, load_game)
            self._close()
            await self._tidy(committer)
        except Fenced:
            log.warning("room %s: generation %d was replaced, and stops", room.id, self._writer.generation)
            why = "fenced"
        except Exception:
            # The room is left as a killed process would leave it, so there is one way to recover.
            log.exception("room %s crashed", room.id)
            why = "crashed"
            await self.suspect(CULPRIT)
        finally:
            self._close()
            committer.tasks.cancel()
        return why

    async def _claim(self, owner: Endpoint, version: int, dead: bool) -> tuple[RoomRecord, Stored]:
        room, _ = await asyncio.gather(self._store.rooms.get(self.room), self._store.index.hint(self.room, version + 1))
        if room is None or room.version != version:
            raise errors.Moved()
        take = partial(
            self._writer.activate, room, owner, dead=dead, jitter=self._env.jitter(1), shared=self._is_shared
        )
        stored = await persist(self._env, take)
        if stored is None:
            raise errors.Moved()
        self.state = RoomState.LOADING
        return room, stored

    async def _own(self, around: Surroundings, stored: Stored, load_game: LoadGame) -> str | None:
        try:
            sim = await self._load(around, stored, load_game)
        except TickroomError as error:
            if stored.save_build in ("", around.room.build):
                return await self._fail(around.committer, errors.with_type(error))
            log.warning("room %s cannot move, and stays on its build: %s", self.room, error)
            await around.committer.give_up("stay", error)  # its save is untouched, so that build can go on
            return error.code if isinstance(error, errors.LoadFailed) else None
        if sim is None:
            await around.committer.give_up("return")
            return "stopped"
        self._live = live = LiveRoom(around, sim, self._writer.generation, self.id)
        if self._leaving:
            live.leave()
        if stored.suspect:
            log.warning("room %s keeps crashing: it drops unconfirmed input, and admits seats singly", self.room)
            live.quarantine()
        if stored.rewound:
            await live.check_leases()
        if self._migrated:
            await persist(self._env, lambda: self._writer.keep_save(stored.save_seq))
        if sim.config["replay_days"]:
            await persist(
                self._env, lambda: self._store.replays.announce(around.room.game, self.room, self._env.now_ms())
            )
        is_new_here = (stored.save_build, stored.fingerprint) != (sim.build.id, fingerprint())
        if stored.rewound or is_new_here or sim.unleased:
            await live.anchor()
        around.committer.start_delivery()
        self.state = RoomState.LIVE
        while self._openers:
            self._openers.pop(0).reply()
        await live.run()
        return None

    async def _recover(self, load_game: LoadGame, room: RoomRecord, stored: Stored) -> Simulation:
        game = await load_game(room.build)
        moved = stored.save_build not in ("", room.build)
        rollback = await self._equipment.rules.rollback(stored.save_build, game) if moved else None
        now_ms = self._clock.now_ms()

        def recover() -> Simulation:
            sim = loading.recover(game, room, stored, now_ms, rollback)
            self._migrated = moved and loading.is_migration(game, room.kind, stored.save or b"")
            if not self._is_shared:  # a neighbour would use it again
                release_freed_memory()
            return sim

        async with self._equipment.sharing.loading:
            return await self._env.off_loop(recover)

    async def _load(self, around: Surroundings, stored: Stored, load_game: LoadGame) -> Simulation | None:
        """Renews the lease while it waits. None if the host was told to stop meanwhile."""

        async def recover() -> Simulation:
            try:
                return await persist(self._env, lambda: self._recover(load_game, around.room, stored))
            except TickroomError:
                raise
            except Exception as error:
                log.exception("room %s could not be loaded", self.room)
                raise errors.LoadFailed(repr(error)) from error
            finally:
                self._signal.send()

        tasks, deadline = Tasks(), clock() + self._settings.load_timeout_s
        task = tasks.start(recover())
        try:
            while not task.done() and not self._leaving:
                if clock() >= deadline:
                    raise errors.LoadTimeout(f"It took over {self._settings.load_timeout_s:g} s.")
                await self._signal.wait(min(RENEW_S, deadline - clock()))
                if not task.done():
                    await around.committer.renew(RoomState.LOADING)
            return task.result() if task.done() else None
        finally:
            tasks.cancel()

    async def _fail(self, committer: Committer, error: TickroomError) -> str | None:
        log.error("room %s could not be loaded: %s", self.room, error)
        if isinstance(error, errors.BadSave):
            await committer.give_up("aside", error, error.verified_seq if isinstance(error, loading.Diverged) else None)
            return None
        if isinstance(error, errors.BadStart):
            await committer.give_up("ended", error)
            self._refusal = error
            return None
        code = error.code if isinstance(error, errors.LoadFailed) else "load_failed"
        self._refusal = errors.Unavailable(code, f"The room could not be loaded. {error}")
        await committer.give_up("retry", self._refusal)
        return code  # a thread may hang, or an engine be half loaded

    async def _tidy(self, committer: Committer) -> None:
        with contextlib.suppress(TimeoutError, errors.StoreUnavailable):
            async with asyncio.timeout(TIDY_S):
                await committer.start_delivery()
                await self._store.index.refresh(self.room)
                await committer.tasks.finished(LAST_REPORT)

    def _close(self) -> None:
        if self.state is not None:
            self.state = None
            for asker in self._openers:
                asker.refuse(self._refusal)
            if self._live:
                self._live.close()
            self._sockets.close()
