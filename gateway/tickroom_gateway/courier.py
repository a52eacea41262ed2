"""Carries out the errands that rooms have committed. Every gateway runs one, and any may finish another's work."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable

import aiohttp

from tickroom_actors.access import Rooms
from tickroom_actors.errors import StoreUnavailable
from tickroom_actors.store import Store
from tickroom_actors.store.errands import LEASE_MS, Errand
from tickroom_actors.store.records import pack
from tickroom_actors.tasks import Signal, Tasks
from tickroom_gateway.calls import Calls, Later, backing_off, conclude, read_task
from tickroom_gateway.portals import Portals
from tickroom_gateway.services import Services

PER_LANE = 64  # errands in hand at once: calls to one service, or one game's transfers
IDLE_S = 1.0
BUSY_S = 0.005  # shorter spends Redis's time on asking

_log = logging.getLogger("tickroom.gateway")


class Courier:
    def __init__(self, store: Store, rooms: Rooms, services: Services, portals: Portals) -> None:
        self._store, self._rooms, self._services, self._portals = store, rooms, services, portals
        self._tasks = Tasks()
        self._in_hand: dict[str, Errand] = {}
        self._stirred = Signal()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """What is in hand when the block ends goes to another gateway, once its lease is over."""
        connector, no_cookies = aiohttp.TCPConnector(limit=0), aiohttp.DummyCookieJar()
        async with aiohttp.ClientSession(connector=connector, cookie_jar=no_cookies, auto_decompress=False) as http:
            self._calls = Calls(self._store, self._rooms, self._services, http)
            for duty in (self._claim, self._listen, self._renew):
                self._tasks.start(_repeat(duty))
            try:
                yield
            finally:
                await self._tasks.close()

    async def _claim(self) -> None:
        errands, next_s = await self._store.errands.claim(PER_LANE, self._busy())
        for errand in errands:
            if errand.id not in self._in_hand:
                self._in_hand[errand.id] = errand
                self._tasks.start(self._carry(errand))
        await self._stirred.wait(IDLE_S if next_s is None else min(max(next_s, BUSY_S), IDLE_S))

    def _busy(self) -> Counter[str]:
        return Counter(errand.lane for errand in self._in_hand.values())

    async def _listen(self) -> None:
        await self._store.errands.wait(IDLE_S)
        self._stirred.send()

    async def _renew(self) -> None:
        await asyncio.sleep(LEASE_MS / 3000)
        await self._store.errands.renew(list(self._in_hand.values()))

    async def _carry(self, errand: Errand) -> None:
        try:
            later = await self._attempt(errand)
        except StoreUnavailable:
            return
        finally:
            was_full = self._busy()[errand.lane] >= PER_LANE
            del self._in_hand[errand.id]
        with contextlib.suppress(StoreUnavailable):  # then its lease runs out, and it is done again
            if later is None:
                await self._store.errands.finish(errand)
            else:
                await self._store.errands.postpone(errand._replace(body=pack(later.task)), later.seconds)
        if later or was_full:
            self._stirred.send()

    async def _attempt(self, errand: Errand) -> Later | None:
        task = read_task(errand)
        handlers = {"call": self._calls.call, "results": self._calls.push, "transfer": self._portals.offer}
        try:
            if "ending" in task:
                return await conclude(self._rooms, task)
            return await handlers[errand.lane.partition("/")[0]](errand, task)
        except StoreUnavailable:
            raise
        except Exception:
            _log.exception("The errand %s failed.", errand.id)
            return backing_off(task)


async def _repeat(duty: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await duty()
        except Exception as error:
            if not isinstance(error, StoreUnavailable):
                _log.exception("The courier failed, and goes on.")
            await asyncio.sleep(IDLE_S)
