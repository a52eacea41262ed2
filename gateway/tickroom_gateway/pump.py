"""Relays between one socket and its seat. Binary messages pass unread; text messages are the gateway's own."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import Any

from aiohttp import WSMsgType

from tickroom.errors import TickroomError
from tickroom_actors.access import Rooms
from tickroom_actors.errors import Unavailable
from tickroom_gateway.delay import DelayLine
from tickroom_gateway.metrics import Metrics
from tickroom_gateway.rates import Bucket
from tickroom_gateway.settings import Limits
from tickroom_gateway.tickets import Place
from tickroom_gateway.websocket import ClientSocket

BURST_S = 3  # a line that stalls delivers its messages all at once
BYTES_PER_MESSAGE = 1024  # a longer one counts as several

MakeLine = Callable[[Callable[[bytes], None]], DelayLine]


class Pump:
    """The listener of a room's channel, and the reader of a client's socket."""

    def __init__(self, socket: ClientSocket, place: Place, game: str, limits: Limits, metrics: Metrics) -> None:
        self.socket, self.place, self.game = socket, place, game
        self.paused = False
        self._limits, self._traffic = limits, metrics.traffic
        self._rate = Bucket(limits.messages_per_second, BURST_S)
        self._ended: asyncio.Future[TickroomError | None] = asyncio.get_running_loop().create_future()

    async def run(self, rooms: Rooms, make_line: MakeLine | None) -> TickroomError | None:
        """Returns the reason to close the socket, or None if the client has gone."""
        relay = asyncio.create_task(self._relay(rooms, make_line))
        either: list[asyncio.Future[Any]] = [relay, self._ended]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self.closed(None)
            relay.cancel()
            await asyncio.wait([relay])
        if not relay.cancelled():
            relay.result()  # raises a bug of ours
        return self._ended.result()

    def frame(self, payload: bytes) -> None:
        self._traffic.messages_out += 1
        self._traffic.bytes_out += len(payload)
        self._put(WSMsgType.BINARY, payload)

    def status(self, state: str, reason: str) -> None:
        self.paused = state == "paused"
        self.tell({"type": "status", "state": state, "reason": reason})

    def closed(self, error: TickroomError | None) -> None:
        """The first reason stands."""
        if not self._ended.done():
            self._ended.set_result(error)

    def tell(self, message: Mapping[str, Any]) -> None:
        if not self._ended.done() and not self.socket.tell(message):
            self._give_up()

    def _put(self, opcode: int, payload: bytes) -> None:
        if not self._ended.done() and not self.socket.put(opcode, payload):
            self._give_up()

    def _give_up(self) -> None:
        """Each frame builds on the one before, so none can be skipped: the client must start from a keyframe."""
        self.closed(Unavailable("too_slow", f"Over {self._limits.backlog_bytes} bytes were waiting to be read."))

    async def _relay(self, rooms: Rooms, make_line: MakeLine | None) -> None:
        try:
            channel = await rooms.connect(self.place.room, self.place.seat, self.place.account, self)
        except TickroomError as error:
            self.closed(error)
            return
        try:
            line = make_line(channel.send) if make_line else None
            await self._read(line.send if line else channel.send)
            if line:
                await line.drained()  # a goodbye may be on its way
        except TickroomError as error:
            self.closed(error)
        finally:
            channel.close()

    async def _read(self, send: Callable[[bytes], None]) -> None:
        while True:
            kind, data, _ = await self.socket.receive()
            if kind is WSMsgType.BINARY:
                self._count(len(data))
                self._traffic.messages_in += 1
                self._traffic.bytes_in += len(data)
                send(data)
            elif kind is WSMsgType.PING:
                self._count(0)
                self._put(WSMsgType.PONG, bytes(data))
            elif kind is WSMsgType.PONG:
                self._count(0)
            elif kind is WSMsgType.TEXT:
                raise TickroomError("bad_message", "A client sends binary messages only.")
            else:
                return

    def _count(self, size: int) -> None:
        if self._rate.take(time.monotonic(), 1 + size // BYTES_PER_MESSAGE):
            limit = self._limits.messages_per_second
            raise Unavailable("too_many_messages", f"The client sent over {limit} messages, or kB, a second.")
