"""The warden keeps the spares, and wakes the rooms that are due. One leads at a time, and any number stand by.

The election saves work and protects nothing: two leaders at once would only start a few spares too many.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
import secrets
import time
from functools import partial

from tickroom.errors import TickroomError
from tickroom_actors.base.environment import Environment
from tickroom_actors.base.tasks import Tasks, repeat
from tickroom_actors.client.hosts import ask_host
from tickroom_actors.client.rooms import Rooms
from tickroom_actors.cluster.cluster import Cluster
from tickroom_actors.link.requests import Retire
from tickroom_actors.store import Store
from tickroom_actors.store.collecting import COLLECT_EVERY_S, collect
from tickroom_actors.store.hosts import MISSING_MS, HostInfo
from tickroom_actors.warden.draining import drain
from tickroom_actors.warden.pool import RESERVE, Changes, Member, Pool, Survey, is_at_rest
from tickroom_actors.warden.sweeper import Sweeper

_log = logging.getLogger(__name__)

LEASE_MS = 4000
_RENEW_S = 1.0
_SWEEP_S = 0.5
_TEND_S = 0.25
_REST_S = 1.0  # between surveys of a cluster with no room. Longer delays the first spares of a new node or build
_RETIRE_S = 15.0
_MARK_S = 60.0
_NO_PLACES = (
    "No node of the Ray cluster has the resource 'room', so no room can run. "
    "Join a `tickroom node`, or give `ray start` the flag --resources='{\"room\": 16}'."
)


class Warden:
    def __init__(self, store: Store, cluster: Cluster, redis_url: str, spares: int) -> None:
        """`redis_url` is where the actors will find the store."""
        self._store = store
        self._cluster = cluster
        self._redis_url = redis_url
        self._spares = spares
        self._id = secrets.token_hex(8)
        self._had_places = True
        self._resting: set[str] | None = None  # the spares, while they are all that there is
        self._asking = Tasks()  # nothing waits for an actor's answer, since it may be hung

    async def run(self) -> None:
        """Leads whenever it is elected, until it is cancelled. Rooms and spares outlive it."""
        try:
            while True:
                await self._until_leading(True)
                _log.info("This warden leads.")
                await self._lead()
                _log.warning("Another warden has taken over.")
        finally:
            with contextlib.suppress(TickroomError, TimeoutError):  # gives the lease up, for a quick handover
                async with asyncio.timeout(1):
                    await self._store.nodes.lead(self._id, 1)

    async def _until_leading(self, leading: bool) -> None:
        while True:
            with contextlib.suppress(TickroomError):  # nobody else is elected while Redis is away
                if await self._store.nodes.lead(self._id, LEASE_MS) == leading:
                    return
            await asyncio.sleep(_RENEW_S)

    async def _lead(self) -> None:
        rooms, pool, duties = Rooms(self._store), Pool(self._spares), Tasks()
        sweeper = Sweeper(self._store, rooms)
        duties.start(repeat(self._store.mark_format, _MARK_S, "mark the data's format"))
        # Apart, so that rooms fail over and alarms fire while Ray is away.
        duties.start(repeat(sweeper.sweep, _SWEEP_S, "wake rooms"))
        duties.start(repeat(lambda: self._tend(pool, sweeper), _TEND_S, "keep spares"))
        duties.start(repeat(lambda: collect(self._store), COLLECT_EVERY_S, "collect unused builds"))
        try:
            await self._until_leading(False)
        finally:
            for part in (duties, self._asking, self._cluster, sweeper.wakes, rooms):
                await part.close()

    async def _tend(self, pool: Pool, sweeper: Sweeper) -> None:
        try:
            if self._resting is not None:
                spares, self._resting = self._resting, None
                await self._rest(spares)
            survey, hosts = await self._survey(sweeper)
        except TickroomError:
            pool.pardon(time.monotonic())
            raise
        plan = pool.plan(survey, time.monotonic())
        await self._carry_out(plan, survey, hosts)
        if is_at_rest(survey, plan):
            self._resting = set(hosts)

    async def _rest(self, spares: set[str]) -> None:
        """Leaves Ray alone for a while, but returns as soon as Redis shows that a spare is taken, gone or wanted."""
        until = time.monotonic() + _REST_S - _TEND_S
        while time.monotonic() < until:
            hosts = await self._store.hosts.living()
            if {host.id for host in hosts if not host.rooms} != spares or await self._store.hosts.demand():
                return
            await asyncio.sleep(_TEND_S)

    async def _survey(self, sweeper: Sweeper) -> tuple[Survey, dict[str, HostInfo]]:
        nodes, actors = await self._cluster.survey()
        names = {node.name for node in nodes if node.rooms}
        if self._had_places and not names:
            _log.warning(_NO_PLACES)
        self._had_places = bool(names)
        if names != await self._store.nodes.known():
            await self._store.nodes.publish(names)
        known = set(actors)
        hosts = {}
        for host in await self._store.hosts.list():
            if host.age_ms < MISSING_MS and host.id in known:
                hosts[host.id] = host
            elif host.id not in known:
                sweeper.replace(host)
                if host.age_ms >= MISSING_MS:
                    await self._store.hosts.forget(host.id)
        members = {
            host.id: Member(host.node, RESERVE if host.reserved else host.build, not host.rooms, host.cores)
            for host in hosts.values()
        }
        current = [build for _, build in sorted((await self._store.builds.games()).items())]
        waiting = await self._store.hosts.demand()
        draining, unfit = await self._store.nodes.draining(), await self._store.nodes.unfit()
        survey = Survey(nodes, known, members, current, waiting, draining, unfit)
        await self._store.hosts.publish_places(survey.places if survey.capacity else None)
        return survey, hosts

    async def _carry_out(self, plan: Changes, survey: Survey, hosts: dict[str, HostInfo]) -> None:
        for actor in plan.kill:
            _log.info("Ending actor %s, which does not report.", actor)
            await self._cluster.kill(actor)
            await self._store.hosts.forget(actor)
        avoid = [node.id for node in survey.nodes if node.name in survey.draining or node in survey.busy]
        for start in plan.start:
            reserved = start.purpose == RESERVE
            warm = None if reserved else start.purpose or None
            await self._cluster.start(
                start.name, start.node, avoid, {"redis_url": self._redis_url, "warm": warm, "reserved": reserved}
            )
        for actor in plan.retire:
            self._asking.once(actor, partial(ask_host, Environment(), hosts[actor], Retire(), _RETIRE_S))
        if not plan.retire:  # or a room might move to a spare that is about to go
            for actor in plan.move:
                self._asking.once(actor, partial(drain, Environment(), hosts[actor]))
