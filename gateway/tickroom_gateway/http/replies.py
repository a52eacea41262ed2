"""Sends large replies in chunks, which take turns with the players' frames.

Each has a deadline and a budget, so that clients which do not read cost bounded memory.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections import Counter
from collections.abc import Iterator
from weakref import WeakValueDictionary

from aiohttp import web

from tickroom_actors.base.errors import Unavailable
from tickroom_gateway.http.errors import OverLimit
from tickroom_gateway.settings import Limits

CHUNK_BYTES = 2**16  # a reply that fits in one is left to the connection, which holds no more than that
SLOWEST_BYTES_PER_S = 2**15  # for a reply that counts against the budget
CHUNKS_PER_TURN = 4  # of the loop, for all replies together. More delay frames, and fewer slow a download
RETRY_S = 5


class CachedResponse(web.Response):
    """Its body is in memory whether or not any client is reading it, so it needs no budget."""

    source: object = None  # what the cache knows the body by, kept alive for as long as the body is


class _Unsent:
    """Bodies that are being read. Readers who share one, as those of a snapshot do, hold its memory only once."""

    def __init__(self) -> None:
        self.size = 0
        self._readers: Counter[int] = Counter()  # by the body's id

    def has_no_room_for(self, body: bytes, budget: int) -> bool:
        """A body that is larger than the budget is let through while it has that budget to itself."""
        return id(body) not in self._readers and self.size > 0 and self.size + len(body) > budget

    @contextlib.contextmanager
    def holding(self, body: bytes) -> Iterator[None]:
        if id(body) not in self._readers:
            self.size += len(body)
        self._readers[id(body)] += 1
        try:
            yield
        finally:
            self._readers -= {id(body): 1}
            if id(body) not in self._readers:
                self.size -= len(body)


class Replies:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._unsent = _Unsent()
        self._unsent_by_address: WeakValueDictionary[str, _Unsent] = WeakValueDictionary()
        self._turns = asyncio.Semaphore(CHUNKS_PER_TURN)

    async def send(self, request: web.Request, reply: web.StreamResponse, address: str | None) -> web.StreamResponse:
        """`address` is None for an operator, whom other callers must not be able to lock out."""
        body = reply.body if isinstance(reply, web.Response) else None
        if not isinstance(body, bytes) or len(body) <= CHUNK_BYTES or request.method == "HEAD":
            return reply
        if address is None or isinstance(reply, CachedResponse) or request.method != "GET":
            return await self._stream(request, reply, body, None)
        with self._counted(address, body):
            return await self._stream(request, reply, body, self._limits.reply_s + len(body) / SLOWEST_BYTES_PER_S)

    @contextlib.contextmanager
    def _counted(self, address: str, body: bytes) -> Iterator[None]:
        own, total = self._unsent_by_address.setdefault(address, _Unsent()), self._unsent
        if own.has_no_room_for(body, self._limits.reply_bytes_per_address):
            raise OverLimit("too_many_replies", f"This address has yet to read {own.size} bytes of replies.", RETRY_S)
        if total.has_no_room_for(body, self._limits.reply_bytes):
            message = f"This gateway has {total.size} bytes of replies waiting to be read."
            raise Unavailable("gateway_full", message, RETRY_S)
        with own.holding(body), total.holding(body):
            yield

    async def _stream(
        self, request: web.Request, reply: web.StreamResponse, body: bytes, seconds: float | None
    ) -> web.StreamResponse:
        stream = web.StreamResponse(status=reply.status, headers=reply.headers)
        stream.content_length = len(body)
        await stream.prepare(request)
        try:
            async with asyncio.timeout(seconds):
                for start in range(0, len(body), CHUNK_BYTES):
                    async with self._turns:  # a write to a fast reader never waits by itself
                        await asyncio.sleep(0)
                    async with asyncio.timeout(self._limits.reply_s):
                        await stream.write(body[start : start + CHUNK_BYTES])  # a copy: a view would pin the whole
        except TimeoutError:
            if request.transport:
                request.transport.abort()
        return stream
