"""One connection to Redis, which has one round trip under way at a time.

redis-py dials and signs in, and hiredis reads the replies. redis-py's own way of sending and reading is left out: its
streams, locks and timeouts cost a small room more than its tick does.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any

import hiredis
from redis import exceptions
from redis.asyncio import ConnectionPool
from redis.asyncio.connection import DefaultParser

Answered = Callable[[list[Any] | Exception], None]


class Line(asyncio.Protocol):
    """It is never used again once it is closed, or a caller might read an earlier one's reply."""

    def __init__(self, pool: ConnectionPool, timeout_s: float) -> None:
        self.is_closed = False
        self._connection: Any = pool.make_connection()  # type: ignore[no-untyped-call]
        self._timeout_s = timeout_s
        self._loop = asyncio.get_running_loop()
        self._reader = hiredis.Reader(exceptions.InvalidResponse, DefaultParser.parse_error, notEnoughData=...)
        self._transport: asyncio.Transport | None = None
        self._dialling: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._answered: Answered | None = None
        self._replies: list[Any] = []
        self._expected = 0

    def send(self, commands: list[bytes], answered: Answered) -> None:
        """`answered` gets a reply for each command, which may be a `ResponseError`, or else why there are none."""
        self._answered, self._replies, self._expected = answered, [], len(commands)
        self._timer = self._loop.call_later(self._timeout_s, self._time_out)
        if self._transport:
            self._transport.write(b"".join(commands))
        else:
            self._dialling = self._loop.create_task(self._dial(b"".join(commands)))

    async def _dial(self, first: bytes) -> None:
        try:
            await self._connection.connect()
            transport: asyncio.Transport = self._connection._writer.transport
            transport.set_protocol(self)
            self._transport = transport
            transport.write(first)
        except Exception as error:
            self.close(error)

    def data_received(self, data: bytes) -> None:
        self._reader.feed(data)
        try:
            while (reply := self._reader.gets()) is not ...:
                if isinstance(reply, exceptions.ConnectionError):  # such as LOADING
                    raise reply
                self._replies.append(reply)
        except exceptions.RedisError as error:
            self.close(error)
        if len(self._replies) > self._expected:
            self.close(exceptions.InvalidResponse("it spoke unasked"))
        elif len(self._replies) == self._expected:
            self._answer(self._replies)

    def connection_lost(self, exc: Exception | None) -> None:
        self.close(exc)

    def _time_out(self) -> None:
        self.close(exceptions.TimeoutError(f"no answer within {self._timeout_s:g} s"))

    def close(self, why: Exception | None = None) -> None:
        self.is_closed = True
        if self._dialling:
            self._dialling.cancel()
        if self._transport:
            self._transport.abort()
        self._connection._close()
        self._answer(why or exceptions.ConnectionError("the connection was closed"))

    def _answer(self, result: list[Any] | Exception) -> None:
        answered, self._answered, self._replies, self._expected = self._answered, None, [], 0
        if answered and self._timer:
            self._timer.cancel()
            answered(result)
