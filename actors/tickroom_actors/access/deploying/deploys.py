"""Runs deploys, one at a time for each game, and keeps their progress where any gateway can read it."""

from __future__ import annotations

import asyncio
import contextlib
import json
from dataclasses import asdict, replace
from typing import Any

from tickroom.errors import TickroomError
from tickroom_actors.access.deploying.deploy import Deploy
from tickroom_actors.access.deploying.moving import Mover
from tickroom_actors.access.deploying.progress import Plan, Progress
from tickroom_actors.access.deploying.spares import Spares
from tickroom_actors.access.waker import Waker
from tickroom_actors.errors import StoreUnavailable
from tickroom_actors.store import Store
from tickroom_actors.store.backend import Script
from tickroom_actors.store.releases import Releases
from tickroom_actors.tasks import log
from tickroom_actors.world import World

LOCK_MS = 10_000
REPORT_S = 0.2

_INTERRUPTED = {
    "code": "deploy_interrupted",
    "message": "The deploy lost its gateway or Redis. Every room is whole, on one build or the other: run it again.",
}
# Takes or keeps the lock and reports, in one step. A time of 0 lets go.
_REPORT = Script("""
local id, progress, lock_ms, first = unpack(ARGV)
local holder = redis.call('GET', KEYS[2])
if holder ~= id and (holder or first ~= '1') then return 0 end
redis.call('SET', KEYS[1], progress)
if lock_ms == '0' then redis.call('DEL', KEYS[2]) else redis.call('SET', KEYS[2], id, 'PX', lock_ms) end
return 1
""")


class Deploys:
    def __init__(self, store: Store, world: World, waker: Waker) -> None:
        self.spares = Spares(store, world)
        self.mover = Mover(store, world, waker, self.spares)
        self._store, self._world, self._tasks = store, world, waker.tasks
        self._releases = Releases(store.redis)

    async def run(self, plan: Plan) -> Progress:
        """Deploys a stored build, and returns when that is done or has failed."""
        progress, task = await self._begin(plan)
        await asyncio.wait([task])
        return progress

    async def start(self, plan: Plan) -> Progress:
        """The deploy goes on in the background, whatever becomes of its caller."""
        return (await self._begin(plan))[0]

    async def plan_rollback(self, game: str, to: str | None = None) -> Plan:
        """To the build before the current one, by default."""
        await self._store.builds.current(game)  # refuses an unknown game
        history = await self._releases.history(game)
        to = to or next(iter(history[1:]), None)
        if to is None or to not in history:
            known = f"Its earlier builds are {', '.join(history[1:])}." if history[1:] else "It has no earlier build."
            raise TickroomError("no_earlier_build", f"{game} cannot be rolled back{' to that' * bool(to)}. {known}")
        return Plan(to, live=True, rollback=True)

    async def latest(self, game: str) -> dict[str, Any] | None:
        """The progress of the game's last deploy."""
        stored, holder = await self._store.redis.call("MGET", *_keys(game))
        progress: dict[str, Any] | None = json.loads(stored) if stored else None
        if progress and progress["state"] == "running" and not holder:
            return progress | {"state": "failed", "error": _INTERRUPTED}
        return progress

    async def _begin(self, plan: Plan) -> tuple[Progress, asyncio.Task[None]]:
        game = (await self._store.builds.pin(plan.build))["game"]
        progress = Progress(self._world.random.randbytes(8).hex(), game, plan.build, None)
        if not await self._report(progress, first=True):
            raise TickroomError("deploy_in_progress", f"Another deploy of {game} is under way.")
        return progress, self._tasks.start(self._attend(replace(plan, live=plan.live or plan.canary > 0), progress))

    async def _attend(self, plan: Plan, progress: Progress) -> None:
        work = self._tasks.start(self._work(plan, progress))
        try:
            while not (await asyncio.wait([work], timeout=REPORT_S))[0]:
                with contextlib.suppress(StoreUnavailable):
                    if not await self._report(progress):
                        break
        finally:
            work.cancel()
            if progress.state == "running":
                progress.state, progress.error = "failed", _INTERRUPTED
            with contextlib.suppress(StoreUnavailable):
                await self._report(progress)

    async def _work(self, plan: Plan, progress: Progress) -> None:
        try:
            progress.previous = next(iter(await self._releases.history(progress.game)), None)
            if plan.rollback:
                await self.plan_rollback(progress.game, plan.build)  # again, now that it holds the lock
            await Deploy(self._store, self._world, self.spares, self.mover, plan, progress).run()
        except StoreUnavailable as error:
            log.warning("The deploy of %s was interrupted: %s", progress.game, error)
        except TickroomError as error:
            progress.state, progress.error = "failed", {"code": error.code, "message": error.message}
        else:
            progress.state = progress.step = "done"

    async def _report(self, progress: Progress, *, first: bool = False) -> bool:
        arguments = (progress.id, json.dumps(asdict(progress)), LOCK_MS * (progress.state == "running"), int(first))
        return bool(await self._store.redis.run(_REPORT, _keys(progress.game), arguments))


def _keys(game: str) -> list[str]:
    return [f"tr:deploy:{{{game}}}", f"tr:deploy:{{{game}}}:lock"]
