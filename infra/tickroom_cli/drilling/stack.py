"""Production's shape on loopback: Redis, a head, two nodes, two wardens and two gateways, each its own command."""

from __future__ import annotations

import asyncio
import contextlib
import os
import secrets
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp
import jwt
import psutil
from prometheus_client.parser import text_string_to_metric_families

from tickroom.client.gateways import REQUEST_S, Gateways
from tickroom.errors import TickroomError
from tickroom_actors.base.child import Child
from tickroom_actors.base.errors import StoreUnavailable
from tickroom_actors.store import Store
from tickroom_actors.store.hosts import MISSING_MS
from tickroom_cli.drilling.parts import Part
from tickroom_cli.service import open_store
from tickroom_cli.stack.redis_server import EmbeddedRedis, free_port
from tickroom_gateway.auth.identity import account_id

START_LIMIT_S = 240
PLACES = 64  # of each node: one alone must hold every room, those that portals open included

_ISSUER = "tickroom-drill"
_TOKEN_S = 7 * 86_400
_LEADS, _FOLLOWS = "This warden leads.", "Another warden has taken over."


class Stack:
    store: Store

    def __init__(self, folder: Path, redis_program: Path, spares: int) -> None:
        self._folder, self._spares = folder, spares
        # Each write then reaches the system before its answer, so `kill -9` loses none however slow the disk is.
        self._redis = EmbeddedRedis(redis_program, folder / "redis", secrets.token_hex(16), fsync="no")
        self._keys = {f"TICKROOM_{name}": secrets.token_hex(32) for name in ("SECRET", "OPERATOR_TOKEN", "JWT_SECRET")}
        head_port, *ports = (free_port() for _ in range(3))
        ray = self._ray = f"127.0.0.1:{head_port}"
        self.redis = Part("redis", folder / "redis/redis.log", self._redis.launch, "Ready to accept connections")
        self.head = self._node("head", 0, "--head", "--port", head_port)
        self.nodes = [self._node(f"node-{each}", PLACES, "--ray", ray) for each in "ab"]
        self.wardens = [
            self._command(f"warden-{each}", "", "warden", "--ray", ray, "--spares", spares) for each in "ab"
        ]
        self.gateways = {
            f"http://127.0.0.1:{port}": self._command(f"gateway-{each}", "is running at", "serve", "--port", port)
            for each, port in zip("ab", ports, strict=True)
        }
        self.parts = [self.redis, self.head, *self.nodes, *self.gateways.values(), *self.wardens]

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Nothing in it is worth saving, so it ends by being killed, which works on a frozen part too."""
        try:
            await self.start()
            async with open_store(self._redis.url) as self.store, aiohttp.ClientSession() as self._http:
                yield
        finally:
            for part in self.parts:
                part.kill()
            await asyncio.gather(*(part.bury() for part in self.parts))

    async def start(self) -> None:
        """From nothing, or after every part has been killed."""
        await asyncio.gather(*(part.bury() for part in self.parts))
        await _start(self.redis)
        await _start(self.head, *self.nodes, *self.gateways.values())
        await _start(*self.wardens)

    @contextlib.asynccontextmanager
    async def shrunk(self, places: int, patience_s: float) -> AsyncIterator[None]:
        """Drains every room onto one further node, which has only so many places, and afterwards back."""
        usual, small = list(self.nodes), self._node("node-small", places, "--ray", self._ray)
        self.nodes.append(small)
        self.parts.append(small)
        await _start(small)
        await self._drain(usual, patience_s)
        yield
        for node in usual:
            await self.store.nodes.set_draining(node.name, False)
        await self._drain([small], patience_s)
        small.kill()
        await small.bury()
        self.nodes.remove(small)
        self.parts.remove(small)

    async def _drain(self, nodes: Sequence[Part], patience_s: float) -> None:
        async def lacking() -> str | None:
            occupied = [node.name for node in nodes if await self.store.nodes.rooms_on(node.name)]
            return f"the rooms of {occupied[0]} to move" if occupied else None

        for node in nodes:
            await self.store.nodes.set_draining(node.name, True)
        await until_nothing(lacking, patience_s, "not_recovered")

    async def lacking(self) -> str | None:
        """What keeps it from being whole, and ready for a fault."""
        if late := [part.name for part in self.parts if not part.is_ready()]:
            return f"{late[0]} to start"
        if self.leader() is None:
            return "a warden to lead"
        try:
            hosts = await self.store.hosts.list()
        except StoreUnavailable:
            return "Redis to answer"
        warm = [host for host in hosts if host.build and host.is_spare and host.age_ms < MISSING_MS]
        return None if len(warm) >= self._spares - 1 else "spares to load the game"  # the last spare stays cold

    def leader(self) -> Part | None:
        leaders = [each for each in self.wardens if each.output.rfind(_LEADS) > each.output.rfind(_FOLLOWS)]
        return leaders[0] if len(leaders) == 1 else None

    def actor(self, pid: int) -> psutil.Process | None:
        """A number from Redis is signalled only if it is that of a node's descendant."""
        return next((each for node in self.nodes for each in node.family() if each.pid == pid), None)

    async def sockets(self, url: str) -> float:
        async with self._http.get(f"{url}/metrics") as reply:
            families = text_string_to_metric_families(await reply.text())
        return next(each.samples[0].value for each in families if each.name == "tickroom_gateway_sockets")

    async def post(self, path: str, body: Mapping[str, Any]) -> dict[str, Any]:
        """As the operator."""
        token = self._keys["TICKROOM_OPERATOR_TOKEN"]
        return await Gateways(self._http, list(self.gateways)).request("POST", path, body, token, REQUEST_S)

    def sign_in(self, name: str, claims: Mapping[str, Any]) -> tuple[str, str]:
        """An account and its token. Not a guest's, which a game may refuse."""
        payload = {**claims, "iss": _ISSUER, "sub": name, "exp": int(time.time()) + _TOKEN_S}
        return account_id(_ISSUER, name), jwt.encode(payload, self._keys["TICKROOM_JWT_SECRET"], "HS256")

    def _node(self, name: str, places: int, *joining: object) -> Part:
        flags = ("--name", name, "--rooms", places, "--data", self._folder / name)
        return self._command(name, "has places for", "node", *joining, *flags)

    def _command(self, name: str, ready: str, *arguments: object) -> Part:
        command, log = [sys.executable, "-P", "-m", "tickroom_cli", *map(str, arguments)], self._folder / f"{name}.log"
        return Part(name, log, partial(Child.program, command, log, self._environment()), ready)

    def _environment(self) -> dict[str, str]:
        """The caller's, less any setting that could point a part at a real deployment."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("TICKROOM_", "RAY_"))}
        return {
            **inherited,
            **self._keys,
            "TICKROOM_REDIS_URL": self._redis.url,
            "TICKROOM_JWT_ISSUER": _ISSUER,
            "TICKROOM_LOG_FORMAT": "text",
            "TICKROOM_LIMIT_JOINS_PER_ADDRESS": "1000000",  # every bot has the same one
            "TICKROOM_LIMIT_REQUESTS_PER_ADDRESS": "1000000",
            "TMPDIR": str(self._folder),  # what a killed part leaves goes with the folder
        }


async def until_nothing(lacking: Callable[[], Awaitable[str | None]], limit_s: float, code: str) -> None:
    """Polls until `lacking` names nothing more to wait for."""
    deadline = time.monotonic() + limit_s
    while (what := await lacking()) is not None:
        if time.monotonic() > deadline:
            raise TickroomError(code, f"The drill waited {limit_s:g} s for {what}.")
        await asyncio.sleep(0.1)


async def _start(*parts: Part) -> None:
    async def lacking() -> str | None:
        late = [part.name for part in parts if not part.is_ready()]
        return f"{late[0]} to start" if late else None

    for part in parts:
        await part.start()
    await until_nothing(lacking, START_LIMIT_S, "stack_failed")
