"""Offers itself as a spare, and takes the rooms that it is asked to: all of one build, and several only if they share.

Whatever goes wrong with a room ends that room's activation alone. The host then takes no more rooms, since it cannot
know what was left behind in the process, and exits when its last one has gone.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import weakref
from functools import partial
from typing import Any

from tickroom.bundle.game import Game, load_game
from tickroom_actors.base.environment import Environment
from tickroom_actors.base.errors import LoadFailed, LoadTimeout, Moved, NotHere, StoreUnavailable, Unavailable
from tickroom_actors.base.tasks import Signal, Tasks, clock, log, repeat
from tickroom_actors.host import watchdog
from tickroom_actors.host.activation import Activation
from tickroom_actors.host.committer import RENEW_S, persist
from tickroom_actors.host.fitness import is_fit
from tickroom_actors.host.live import Equipment
from tickroom_actors.host.roomless import RoomlessRules
from tickroom_actors.host.settings import HostSettings
from tickroom_actors.host.sharing import Sharing
from tickroom_actors.link import requests
from tickroom_actors.link.peer import Asker, PeerLink
from tickroom_actors.store import Store
from tickroom_actors.store.hosts import GATEWAY_SILENCE_S, HEARTBEAT_S, HostInfo
from tickroom_actors.store.placement import LESS_COMPANY, Placement
from tickroom_actors.store.records import Endpoint


class Host:
    def __init__(self, settings: HostSettings, *, store: Store | None = None, env: Environment | None = None) -> None:
        self.settings = settings
        self._given_store = store
        self._env = env or Environment()
        self.build = settings.warm or ""
        self._game: Game | None = None
        self._activations: dict[str, Activation] = {}
        self._placement: Placement | None = None  # of its rooms
        self._ready = self._busy = False
        self._gateways_gone_at: float | None = None
        self._why: str | None = None  # set once it must exit
        self._finished = asyncio.Event()
        self._changed = Signal()
        self._tasks = Tasks()
        self._peers: weakref.WeakKeyDictionary[PeerLink, None] = weakref.WeakKeyDictionary()
        self._drainers: list[Asker] = []

    @property
    def rooms(self) -> tuple[str, ...]:
        return tuple(self._activations)

    @property
    def is_ready(self) -> bool:
        return self._ready

    def stop(self, why: str = "stopped") -> None:
        """Saves the rooms and lets them go, after which `run` returns. Without Redis, that waits for it."""
        self._take_no_more(why)
        for activation in self._activations.values():
            activation.leave()

    def _take_no_more(self, why: str) -> None:
        self._why = self._why or why
        if not self._activations:
            self._finished.set()

    async def run(self) -> str:
        """Serves until the process should exit, and says why. Exit hard: a thread may be stuck in a load."""
        async with contextlib.AsyncExitStack() as stack:
            stack.callback(self._cut_links)
            stack.push_async_callback(self._tasks.close)
            starting = self._tasks.start(self._start(stack))
            starting.add_done_callback(self._stop_if_failed)
            await self._finished.wait()
            await self._tasks.close()
            if not starting.cancelled():
                starting.result()
                await self._sign_off()
        return self._why or "stopped"

    def _stop_if_failed(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            self.stop("crashed")

    async def _start(self, stack: contextlib.AsyncExitStack) -> None:
        settings = self.settings
        self._store = self._given_store or await persist(self._env, lambda: Store.open(settings.redis_url))
        if self._given_store is None:
            stack.push_async_callback(self._store.close)
        self._rules = RoomlessRules(self._store, self._env, settings.load_timeout_s)
        self._sharing = Sharing(self._store, self._env, settings.memory_bytes)
        self._equipment = Equipment(
            settings, self._store, self._env, self._rules, self._sharing, lambda: self._gateways_gone_at
        )
        port, stop_listening = await self._env.listen(self._accept, settings.address)
        stack.callback(stop_listening)
        stack.callback(self._tasks.cancel)
        key = self._env.random.randbytes(32)
        self._endpoint = Endpoint(settings.id, settings.node, os.getpid(), settings.address, port, key)
        if settings.watchdog_s:
            self._tasks.start(watchdog.watch(settings.watchdog_s, self._blame))
        if settings.warm:
            if not await is_fit(self._store, self._rules, settings.node, settings.warm):
                self.stop("unfit")
                return
            await self._warm(settings.warm)
        self._ready = True
        self._tasks.start(self._beat())
        self._tasks.start(repeat(self._look_after_rooms, RENEW_S, "look after its rooms"))

    async def _warm(self, build: str) -> None:
        try:
            async with asyncio.timeout(self.settings.load_timeout_s):
                game = await persist(self._env, lambda: self._load_game(build))
                await self._rules.warm(game)
        except TimeoutError:
            self.stop("load_timeout")
        except Exception as error:
            log.warning("Build %s could not be loaded ahead, so its next room will try again: %s", build, error)

    async def _load_game(self, build: str) -> Game:
        self.build = build
        return self._game or await self._tasks.share("game", lambda: self._read_game(build))

    async def _read_game(self, build: str) -> Game:
        if self._game is None:
            loaded = await self._store.builds.load(build)
            self._game = await self._env.off_loop(lambda: load_game(loaded))
        return self._game

    def _blame(self, task: asyncio.Task[Any] | None) -> None:
        for activation in list(self._activations.values()):
            if task and task is activation.task:
                activation.blame_off_loop()

    async def _beat(self) -> None:
        while True:
            await self._report()
            await self._changed.wait(HEARTBEAT_S)

    async def _report(self) -> None:
        idle = {room: each.live for room, each in self._activations.items() if each.live and each.live.is_idle}
        reserved, cores = self.settings.reserved, self._sharing.cores
        info = HostInfo(self._endpoint, self.build, self.rooms, reserved, cores, idle=tuple(idle))
        with contextlib.suppress(StoreUnavailable):
            silent_s = await self._store.hosts.heartbeat(info, spare=self._is_spare(), vacancies=self._vacancies())
            self._gateways_gone_at = clock() - silent_s if silent_s > GATEWAY_SILENCE_S else None
            self._sharing.heard([room for room in idle.values() if room.is_idle])

    async def _sign_off(self) -> None:
        with contextlib.suppress(StoreUnavailable):
            await self._store.hosts.forget(self.settings.id)
        for asker in self._drainers:
            asker.reply()

    def _cut_links(self) -> None:
        for peer in list(self._peers):
            peer.close()

    def _is_spare(self) -> bool:
        return self._ready and not self._busy and not self._activations and self._why is None

    def _vacancies(self) -> tuple[Placement, int] | None:
        if self._placement is None or not self._activations or self._why or self._sharing.is_full:
            return None
        free = self._placement.most - len(self._activations)
        return (self._placement, free) if free > 0 else None

    def _accept(self) -> PeerLink:
        peer = PeerLink(self._endpoint, self._env.random.randbytes(16), self._serve)
        self._peers[peer] = None
        return peer

    def _serve(self, asker: Asker, request: requests.AnyRequest) -> None:
        with asker.told_of_errors():
            match request:
                case requests.Wake():
                    self._wake(asker, request)
                case requests.Open():
                    activation = self._activations.get(request.room)
                    if activation is None or activation.id != request.activation or activation.state is None:
                        raise NotHere("The host does not have that activation.")
                    activation.open(asker)
                case requests.Retire():
                    is_unused = not self._activations and not self._busy
                    asker.reply(is_unused)
                    if is_unused:
                        self.stop("retired")
                case requests.Drain():
                    self._drainers.append(asker)
                    self.stop()
                case requests.LastFault():
                    activation = self._activations.get(request.room)
                    asker.reply(activation and activation.last_fault)
                case requests.Lacking():
                    self._tasks.start(self._tell_lacking(asker, request))
                case requests.Prepare() | requests.RehearseRooms() | requests.MigrateCharacters():
                    self._check_spare(request.build)
                    self._busy, self.build = True, request.build
                    self._tasks.start(self._work_for_deploy(asker, request))
                case requests.EditCharacter() | requests.CommandCharacter():
                    if not self._ready or self.build != request.build:
                        self._check_spare(request.build)
                    self.build = request.build
                    self._tasks.start(self._work_on_character(asker, request))
                case _:
                    if asker.peer.serve_room is None:
                        raise Moved()
                    asker.peer.serve_room(asker, request)

    def _check_spare(self, build: str) -> None:
        if not self._is_spare() or self.build not in ("", build):
            raise Moved("The host is no longer a spare for that build.")

    def _wake(self, asker: Asker, wake: requests.Wake) -> None:
        if wake.room in self._activations:
            raise Moved("The host has yet to let go of the room.")
        if not (vacancies := self._vacancies()) or vacancies[0] != wake.placement:
            self._check_spare(wake.placement.build)
        self._placement = wake.placement._replace(most=1) if self.settings.reserved else wake.placement
        activation = Activation(self._equipment, wake.room, is_shared=self._placement.most > 1)
        self._activations[wake.room] = activation
        activation.task = self._tasks.start(self._host(activation, asker, wake))

    async def _host(self, activation: Activation, waker: Asker, wake: requests.Wake) -> None:
        async def claimed(build: str) -> Game:
            self._changed.send()
            return await self._load_game(build)

        try:
            if self._game or await is_fit(self._store, self._rules, self.settings.node, wake.placement.build):
                why = await activation.run(waker, wake, self._endpoint, claimed)
            else:
                waker.refuse(Moved("The host's node lacks what the game requires."))
                why = "unfit"
        except Exception:
            log.exception("room %s could not be claimed", activation.room)
            why = "crashed"
        del self._activations[activation.room]
        self._changed.send()
        if why in LoadTimeout.codes:  # its thread may spin, and would slow every other room
            self.stop(why)
        elif why or self._why or (self.settings.reserved and self.build):
            self._take_no_more(why or "retired")

    async def _look_after_rooms(self) -> None:
        live = [each.live for each in self._activations.values() if each.live]
        self._sharing.tend_idle(live, self._tasks)
        too_heavy = self._sharing.measure(live)
        heavy = [each for each in self._activations.values() if too_heavy and each.live is too_heavy]
        trusted = [each for each in self._activations.values() if each.trusted_again_at <= clock()]
        if self._sharing.is_out_of_memory and len(live) > 1:
            self._tasks.once("leak", self._give_up_rooms)
        elif heavy or trusted:
            self._tasks.once("shed", lambda: self._move_out((heavy or trusted)[0], is_heavy=bool(heavy)))

    async def _give_up_rooms(self) -> None:
        log.warning("An actor is out of memory, so its rooms move apart: %s", ", ".join(self.rooms))
        await asyncio.gather(*(each.suspect(LESS_COMPANY) for each in self._activations.values()))
        self.stop("out_of_memory")

    async def _move_out(self, room: Activation, *, is_heavy: bool) -> None:
        """Only if it has somewhere to go: a slow room is better than a paused one."""
        if (places := await self._store.hosts.places()) and places.free:
            if is_heavy:
                await room.suspect(LESS_COMPANY)  # or two busy actors would pass it back and forth
            room.leave()

    async def _tell_lacking(self, asker: Asker, request: requests.Lacking) -> None:
        asker.reply(await self._rules.lacking(request.requirements))

    async def _work_on_character(self, asker: Asker, request: requests.CharacterRequest) -> None:
        with asker.told_of_errors():
            try:
                async with self._rules.guarded():
                    work = partial(self._rules.on_character, await self._load_game(request.build), request)
            except LoadFailed as error:
                raise Unavailable(error.code, error.message) from error  # another host may do better
            if live := next((each.live for each in self._activations.values() if each.live), None):
                live.spare_time.ask(asker, work)
            else:
                asker.reply(work())

    async def _work_for_deploy(self, asker: Asker, request: requests.DeployRequest) -> None:
        with asker.told_of_errors():
            try:
                await self._report()
                async with self._rules.guarded():
                    refusals = await self._rules.for_deploy(await self._load_game(request.build), request)
            except LoadFailed as error:
                self.stop(error.code)
                raise
            finally:
                self._busy = False
            await self._report()  # before the answer, which may send a room here
            asker.reply(refusals)
