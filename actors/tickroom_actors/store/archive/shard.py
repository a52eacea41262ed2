"""One Redis primary, as an export reads it: with word of every key that changes meanwhile."""

from __future__ import annotations

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator, Sequence
from typing import Any

from redis.asyncio.connection import AbstractConnection

from tickroom.errors import TickroomError
from tickroom_actors.store.address import Place
from tickroom_actors.store.archive import values
from tickroom_actors.store.archive.format import PREFIX, Record
from tickroom_actors.store.connections import timed
from tickroom_actors.store.opening import open_topology
from tickroom_actors.store.shards import whole_view

_TIMEOUT_S = 30
# Hints that an import rebuilds, and whatever describes running processes or their clients.
_TRANSIENT = tuple(
    PREFIX + name
    for name in (
        *(b"{index}:", b"{hosts}:", b"{watch}:", b"watch:", b"rate:", b"ticket:", b"opening:", b"promised:"),
        *(
            b"wait:",
            b"warden",
            b"nodes",
            b"draining",
            b"gateway:ready",
            b"archive:",
            b"collecting",
            b"deploy:",
            b"queues:",
        ),
    )
)


def is_exported(key: bytes) -> bool:
    return not key.startswith(_TRANSIENT)


class Shard:
    def __init__(self, commands: AbstractConnection, news: AbstractConnection) -> None:
        self.changed: set[bytes] = set()
        self._commands, self._news = commands, news
        self._pongs: asyncio.Queue[Exception | None] = asyncio.Queue()

    async def call(self, *command: Any) -> Any:
        return await _call(self._commands, *command)

    async def keys(self) -> AsyncIterator[list[bytes]]:
        cursor = None
        while cursor != b"0":
            cursor, found = await self.call("SCAN", cursor or 0, "MATCH", PREFIX + b"*", "COUNT", 1000)
            yield [key for key in found if is_exported(key)]

    async def read(self, keys: Sequence[bytes]) -> AsyncIterator[list[Record]]:
        """A page of each key, then the rest of those that have more. One that changes meanwhile is reported."""
        kinds = await self._call_many([("TYPE", key) for key in keys])
        reads = [(values.read_command(kind, key), ("PTTL", key)) for kind, key in zip(kinds, keys, strict=True)]
        replies = await self._call_many([command for pair in reads for command in pair])
        records, unfinished = [], []
        for key, kind, reply, left_ms in zip(keys, kinds, replies[::2], replies[1::2], strict=True):
            page, cursor = values.from_reply(kind, reply)
            ttl_ms = 0 if left_ms == -1 else max(left_ms, 1)
            records.append(Record(key, ttl_ms, page))
            if cursor:
                unfinished.append((key, kind, ttl_ms, cursor))
        yield records
        for each in unfinished:
            async for record in self.read_on(*each):
                yield [record]

    async def read_on(self, key: bytes, kind: bytes, ttl_ms: int, cursor: Any) -> AsyncIterator[Record]:
        while cursor:
            page, cursor = values.from_reply(kind, await self.call(*values.read_command(kind, key, cursor)), cursor)
            if page:
                yield Record(key, ttl_ms, page, adds=True)

    async def _call_many(self, commands: Sequence[tuple[Any, ...]]) -> list[Any]:
        await self._commands.send_packed_command(self._commands.pack_commands(commands))
        return [await self._commands.read_response() for _ in commands]

    async def take_changed(self) -> list[bytes]:
        """Every key that was written before this call, and since the last."""
        for _ in range(2):  # Redis sends its news at the end of a turn, perhaps after that turn's pong
            await self._news.send_command("PING")
            async with asyncio.timeout(_TIMEOUT_S):
                if failure := await self._pongs.get():
                    raise failure
        changed, self.changed = self.changed, set()
        return sorted(changed)

    async def subscribe(self) -> None:
        listener = await _call(self._news, "CLIENT", "ID")
        await _call(self._news, "SUBSCRIBE", "__redis__:invalidate")
        await self.call("CLIENT", "TRACKING", "ON", "REDIRECT", listener, "BCAST", "PREFIX", PREFIX)

    async def listen(self) -> None:
        try:
            while True:
                message: Any = await self._news.read_response(timeout=math.inf)
                if message[0] == b"pong":
                    self._pongs.put_nowait(None)
                elif message[2] is None:
                    raise TickroomError("export_failed", "Redis was emptied during the export.")
                else:
                    self.changed.update(filter(is_exported, message[2]))
        except Exception as error:
            self._pongs.put_nowait(error)


@contextlib.asynccontextmanager
async def open_shards(url: str) -> AsyncIterator[list[Shard]]:
    """Connections of their own, since tracking is a connection's state."""
    async with contextlib.AsyncExitStack() as stack:
        topology = await open_topology(url)
        stack.push_async_callback(topology.close)

        def connect(place: Place | None) -> AbstractConnection:
            pool = topology.address.pool(place, _TIMEOUT_S)
            connection: AbstractConnection = timed(pool.connection_class, _TIMEOUT_S)(**pool.connection_kwargs)
            stack.push_async_callback(connection.disconnect)
            return connection

        shards = [Shard(connect(each.place), connect(each.place)) for each in await topology.primaries()]
        for shard in shards:
            await shard.subscribe()
            stack.callback(asyncio.create_task(shard.listen()).cancel)
        if topology.has_slots:
            await stack.enter_async_context(whole_view([shard.call for shard in shards]))
        yield shards


async def _call(connection: AbstractConnection, *command: Any) -> Any:
    await connection.send_command(*command)
    return await connection.read_response()
