"""A deploy's way to hosts: it has spares started for a build, and has them run its rules."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import TypeVar

from tickroom_actors.base.environment import Environment
from tickroom_actors.base.errors import LoadFailed, Moved, StoreUnavailable
from tickroom_actors.base.retry import REQUEST, retry
from tickroom_actors.base.tasks import Tasks
from tickroom_actors.client.hosts import ask_host, shortage
from tickroom_actors.link.caller import LinkLost
from tickroom_actors.link.requests import DeployRequest, Prepare, Refusals, Request
from tickroom_actors.store import Store
from tickroom_actors.store.hosts import DEMAND_MS, HostInfo, Urgency

T = TypeVar("T")

HOST_WAIT_S = 60.0  # for an actor to be started, perhaps in the place of another
ANSWER_S = 45.0  # a host gives up sooner
MAX_LOSSES = 2  # a request that has been in so many hosts as they died is taken to be the cause


class Spares:
    def __init__(self, store: Store, env: Environment) -> None:
        self.wait_s = HOST_WAIT_S
        self._store, self._env = store, env

    @contextlib.asynccontextmanager
    async def wanting(self, purposes: list[str]) -> AsyncIterator[None]:
        """Has the warden keep a spare for each of `purposes`, a list that may shrink meanwhile."""

        async def ask() -> None:
            while True:
                wanted = {f"{purpose}-{number}": purpose for number, purpose in enumerate(purposes)}
                with contextlib.suppress(StoreUnavailable):
                    await self._store.hosts.want(Urgency.LATER, wanted)
                await asyncio.sleep(DEMAND_MS / 3000)

        asking = Tasks()
        asking.start(ask())
        try:
            yield
        finally:
            await asking.close()

    async def ask(self, host: HostInfo, request: Request[T]) -> T:
        return await ask_host(self._env, host, request, ANSWER_S)

    async def run(self, request: DeployRequest) -> Refusals:
        """Has a spare run the rules, after which it is warm on their build."""
        losses = 0

        async def attempt() -> Refusals:
            nonlocal losses
            for host in await self._fitting(request.build):
                try:
                    return await self.ask(host, request)
                except LinkLost:
                    losses += 1
                    if losses == MAX_LOSSES:
                        raise LoadFailed(f"{losses} hosts died running build {request.build}.") from None
                except Moved:
                    continue
            raise await shortage(self._store, "load the build")

        # The wait is for a spare. One that is at work has a limit of its own.
        return await retry(
            self._env, attempt, REQUEST._replace(patience_s=lambda error: min(error.patience_s, self.wait_s))
        )

    async def prepare(self, build: str, withdrawn: list[str]) -> None:
        """Returns once a room that moves to `build` would find a warm spare."""
        await self.run(Prepare(build, withdrawn))
        if withdrawn:  # any of them may be the one that is claimed
            for host in [each for each in await self._fitting(build) if each.build][1:]:
                with contextlib.suppress(Moved):
                    await self.ask(host, Prepare(build, withdrawn))

    async def _fitting(self, build: str) -> list[HostInfo]:
        """In the order in which rooms claim them."""
        spares = [host for host in await self._store.hosts.living() if host.is_spare]
        return sorted(
            (host for host in spares if host.build in ("", build)), key=lambda host: (not host.build, host.id)
        )
