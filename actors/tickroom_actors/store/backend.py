"""The store's way to Redis. It sends each command to the server that has its key.

Every failure to get an answer becomes `StoreUnavailable`.
"""

from __future__ import annotations

import contextlib
import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import resources
from typing import Any

from redis import exceptions

from tickroom_actors.base.tasks import together
from tickroom_actors.store import shards, stillness
from tickroom_actors.store.opening import open_topology
from tickroom_actors.store.server import Argument as Argument
from tickroom_actors.store.server import Server, checked
from tickroom_actors.store.stillness import Stillness
from tickroom_actors.store.topology import Topology

_MAX_REDIRECTS = 4
# Signs of life, figures and rates, which nobody would miss. They wait neither for replicas nor for an export.
_FLEETING = ("tr:{hosts}:", "tr:{watch}:", "tr:watch:", "tr:rate:", "tr:warden", "tr:nodes", "tr:format", stillness.KEY)


class Script:
    """Lua that Redis runs atomically. All its keys must share one hash tag."""

    def __init__(self, source: str, name: str) -> None:
        self.source = source
        self.name = name
        self.sha = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()

    @classmethod
    def load(cls, name: str) -> Script:
        """Reads lua/NAME.lua, and puts the shared functions after its first line, which holds its flags."""
        folder = resources.files(__package__) / "lua"
        flags, _, body = (folder / f"{name}.lua").read_text("utf-8").partition("\n")
        return cls("\n".join([flags, (folder / "shared.lua").read_text("utf-8"), body]), name)


_NAMES = [file.name.removesuffix(".lua") for file in (resources.files(__package__) / "lua").iterdir()]
SCRIPTS = {name: Script.load(name) for name in _NAMES}


class Backend(ABC):
    """What the store needs of Redis."""

    troubled_at = -math.inf  # when, by `clock`, a call last went unanswered

    def last_trouble(self, key: str) -> float:
        """As `troubled_at`, but on a Cluster, of the key's shard alone."""
        return self.troubled_at

    @abstractmethod
    async def call(self, *command: Argument) -> Any: ...

    @abstractmethod
    async def call_many(self, commands: Sequence[Sequence[Argument]]) -> list[Any]:
        """Reads in one round trip. They are not atomic."""

    @abstractmethod
    async def run(self, script: Script, keys: Sequence[str], arguments: Sequence[Argument] = ()) -> Any: ...

    @abstractmethod
    async def scan(self, pattern: str) -> list[bytes]:
        """Every matching key that exists throughout. It raises rather than answer with a part of them."""

    @abstractmethod
    async def close(self) -> None: ...

    async def set_first(self, key: str, value: str, *expiry: Argument) -> str:
        """Settles a race: writes `value` unless the key has one, and returns what it has now."""
        earlier = await self.run(SCRIPTS["set_first"], [key], [value, *expiry])
        return str(earlier.decode()) if earlier else value


class RedisBackend(Backend):
    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._stillness = Stillness(lambda: self.call("GET", stillness.KEY))

    @classmethod
    async def open(cls, url: str) -> RedisBackend:
        """Connects, and refuses a Redis that could not keep rooms safe."""
        return cls(await open_topology(url))

    def last_trouble(self, key: str) -> float:
        return self._topology.known(key).troubled_at

    async def call(self, *command: Argument) -> Any:
        key = _key_of(command)
        durably = await self._await_turn([key])
        server = await self._topology.find(key)
        (reply,) = await server.ask([command], durably=durably)
        return await self._settled(command, reply, server, durably)

    async def call_many(self, commands: Sequence[Sequence[Argument]]) -> list[Any]:
        keys = list(map(_key_of, commands))
        durably = await self._await_turn(keys)
        batches: dict[Server, list[int]] = {}
        for number, key in enumerate(keys):
            batches.setdefault(self._topology.known(key), []).append(number)
        answers: list[Any] = [None] * len(commands)

        async def send(numbers: list[int]) -> None:
            server = await self._topology.find(keys[numbers[0]])
            replies = await server.ask([commands[number] for number in numbers], durably=durably)
            for number, reply in zip(numbers, replies, strict=True):
                answers[number] = await self._settled(commands[number], reply, server, durably)

        await together(*map(send, batches.values()))
        return answers

    async def _await_turn(self, keys: Sequence[str]) -> bool:
        """Waits out an export's hold. Answers whether any of the keys is durable."""
        self._stillness.notice()
        if all(key.startswith(_FLEETING) for key in keys):
            return False
        await self._stillness.released()
        return True

    async def _settled(self, command: Sequence[Argument], reply: Any, server: Server, durably: bool) -> Any:
        """Follows a Cluster's redirections. What was redirected has not run."""
        for _ in range(_MAX_REDIRECTS):
            if not isinstance(reply, exceptions.AskError):  # MOVED is one too
                break
            server = await self._topology.follow(reply, server)
            *_, reply = await server.ask([("ASKING",), command], durably=durably)
        return checked(reply)

    async def run(self, script: Script, keys: Sequence[str], arguments: Sequence[Argument] = ()) -> Any:
        try:
            return await self.call("EVALSHA", script.sha, len(keys), *keys, *arguments)
        except exceptions.NoScriptError:
            return await self.call("EVAL", script.source, len(keys), *keys, *arguments)

    async def scan(self, pattern: str) -> list[bytes]:
        primaries = [server.call for server in await self._topology.primaries()]
        async with shards.whole_view(primaries) if self._topology.has_slots else contextlib.nullcontext():
            return [key for node in primaries for key in await shards.scan_node(node, pattern)]

    async def close(self) -> None:
        await self._stillness.close()
        await self._topology.close()


def _key_of(command: Sequence[Argument]) -> str:
    """Every command of the store's has its first key first, and all of its keys in one slot."""
    place = 3 if command[0] in ("EVAL", "EVALSHA") else 1
    key = command[place] if len(command) > place else ""
    return key.decode() if isinstance(key, bytes) else str(key)
