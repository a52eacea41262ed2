"""One Redis server. Each has its own queue and its own troubles, so a dead shard holds up only its own keys.

The calls of one turn of the loop leave together, in one round trip, and each keeps its own answer. So a group of rooms
commits at the cost of one write, and so do the reads of a join.

With `wait_for_replicas`, an answer is passed on only once replicas have all that the primary had when it answered.
That goes for reads and for repeats too. A read may see another client's write that is not yet safe, and a repeat
writes nothing though its first try may be unsafe still. WAIT covers only what its own connection has written, so a
marker is written just before it.
"""

from __future__ import annotations

import asyncio
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from hiredis import pack_command
from redis import exceptions
from redis.asyncio import Redis

from tickroom_actors.base.errors import StoreFull, StoreUnavailable
from tickroom_actors.base.tasks import clock
from tickroom_actors.store.address import Place, RedisAddress
from tickroom_actors.store.line import Line

Argument = bytes | str | int
Command = Sequence[Argument]

ANSWER_TIMEOUT_S = 3.0  # shorter mistakes load for an outage; longer delays the retry over a new connection
MAX_CONNECTIONS = 32  # to each server, from each process; further calls queue
MAX_CALLS = 64  # in one round trip, which must end within the timeout
REPLICA_WAIT_MS = 1500  # well within the timeout, so that the error can name the replicas
MARKER = "tr:wait:"

_MARK = "#!lua flags=allow-oom\nreturn redis.call('SET', KEYS[1], '', 'PX', 1000)"
_BLOCKING = ("BLPOP",)
_PASSING_TEXTS = ("BUSY ", "MISCONF", "NOREPLICAS", "UNBLOCKED")
_PASSING = (exceptions.ReadOnlyError, exceptions.ClusterDownError, exceptions.MasterDownError)


class _Call(NamedTuple):
    commands: list[bytes]
    answer: asyncio.Future[list[Any]]


class _Way(NamedTuple):
    """Only calls that agree in these share a round trip."""

    confirms: bool  # it waits for replicas
    blocks: bool  # Redis holds it, and all that follows it on its connection, so it goes alone


class Server:
    def __init__(self, address: RedisAddress, place: Place | None = None, **instead: Any) -> None:
        self.place = place
        self.troubled_at = -math.inf  # when, by `clock`, a call last went unanswered
        self.marker = MARKER  # on a Cluster, a key in one of this server's slots
        self._replicas = address.replicas
        self._pool = address.pool(place, ANSWER_TIMEOUT_S, **instead)
        self._parsers = Redis(connection_pool=self._pool).response_callbacks
        self._queues: defaultdict[_Way, list[_Call]] = defaultdict(list)
        self._is_sending_soon = False
        self._idle: list[Line] = []
        self._busy: set[Line] = set()

    async def call(self, *command: Argument) -> Any:
        (reply,) = await self.ask([command])
        return checked(reply)

    async def ask(self, commands: Sequence[Command], *, durably: bool = False) -> list[Any]:
        """A reply for each command, which may be a `ResponseError`. With no answer, it raises `StoreUnavailable`."""
        loop = asyncio.get_running_loop()
        call = _Call([_pack(command) for command in commands], loop.create_future())
        blocks = any(command[0] in _BLOCKING for command in commands)
        self._queues[_Way(durably and self._replicas > 0, blocks)].append(call)
        if not self._is_sending_soon:
            self._is_sending_soon = True
            loop.call_soon(self._send_queued)
        replies = await call.answer
        return [self._parsed(command[0], reply) for command, reply in zip(commands, replies, strict=True)]

    def _parsed(self, name: Any, reply: Any) -> Any:
        if isinstance(reply, exceptions.ResponseError):
            if _is_passing(reply):
                raise self._trouble(str(reply)) from reply
            return reply
        parse = self._parsers.get(name)
        return parse(reply) if parse else reply

    def _send_queued(self) -> None:
        self._is_sending_soon = False
        for (confirms, blocks), queue in self._queues.items():
            most = 1 if blocks else MAX_CALLS
            while queue and len(self._busy) < MAX_CONNECTIONS:
                calls = [call for call in queue[:most] if not call.answer.done()]
                del queue[:most]
                if calls:
                    self._send(calls, confirms)

    def _send(self, calls: list[_Call], confirms: bool) -> None:
        commands = [command for call in calls for command in call.commands]
        if confirms:
            commands += [_pack(("EVAL", _MARK, 1, self.marker)), _pack(("WAIT", self._replicas, REPLICA_WAIT_MS))]
        while self._idle and self._idle[-1].is_closed:  # by the server, while it was idle
            self._idle.pop()
        line = self._idle.pop() if self._idle else Line(self._pool, ANSWER_TIMEOUT_S)
        self._busy.add(line)
        line.send(commands, partial(self._answered, line, calls, confirms))

    def _answered(self, line: Line, calls: list[_Call], confirms: bool, replies: list[Any] | Exception) -> None:
        self._busy.remove(line)
        self._idle.append(line)
        if isinstance(replies, exceptions.AuthenticationError):
            _fail(calls, unanswered("it refused the user name or password"), replies)
        elif isinstance(replies, Exception):
            _fail(calls, self._trouble(str(replies) or type(replies).__name__), replies)
        elif confirms and (doubt := self._doubt(*replies[-2:])):
            _fail(calls, self._trouble(doubt))
        else:
            start = 0
            for commands, answer in calls:
                if not answer.done():
                    answer.set_result(replies[start : start + len(commands)])
                start += len(commands)
        self._send_queued()

    def _doubt(self, marked: Any, reached: Any) -> str | None:
        """Why the replicas may lack what was just answered."""
        for reply in (marked, reached):
            if isinstance(reply, exceptions.ResponseError):
                return str(reply) if _is_passing(reply) else f"it cannot wait for replicas: {reply}"
        if reached < self._replicas:
            return f"wait_for_replicas is {self._replicas}, and {reached} confirmed in time"
        return None

    def _trouble(self, cause: str) -> StoreUnavailable:
        """After a failover, open connections still lead to the old primary, which may refuse writes for ever."""
        self.troubled_at = clock()
        self.hang_up()
        for queue in self._queues.values():  # so that an outage empties them at once
            _fail(queue, unanswered(cause))
            queue.clear()
        return unanswered(cause)

    def hang_up(self) -> None:
        """Closes the idle connections, so that the next call looks the server's name up again."""
        while self._idle:
            self._idle.pop().close()

    async def close(self) -> None:
        self._trouble("this process has closed its connections")
        for line in list(self._busy):
            line.close()
        await asyncio.sleep(0)  # in which the loop lets go of the sockets


def _pack(command: Command) -> bytes:
    words: Any = (*str(command[0]).split(), *command[1:])
    return bytes(pack_command(words))


def _fail(calls: list[_Call], error: StoreUnavailable, cause: Exception | None = None) -> None:
    for call in calls:
        if not call.answer.done():
            own = StoreUnavailable(error.message)  # or all would share one traceback
            own.__cause__ = cause
            call.answer.set_exception(own)


def checked(reply: Any) -> Any:
    """Raises a reply that is an error."""
    if not isinstance(reply, exceptions.ResponseError):
        return reply
    if isinstance(reply, exceptions.OutOfMemoryError):
        raise StoreFull("Redis is not available: it has reached its maxmemory.") from reply
    if isinstance(reply, exceptions.NoPermissionError):
        raise unanswered(f"its access rules refuse Tickroom: {reply}") from reply
    if isinstance(reply, exceptions.TryAgainError | exceptions.AskError):
        raise unanswered("a slot is moving") from reply
    raise reply


def unanswered(cause: str) -> StoreUnavailable:
    return StoreUnavailable(f"Redis is not available: {cause.rstrip('.')}.")


def _is_passing(error: exceptions.ResponseError) -> bool:
    return isinstance(error, _PASSING) or str(error).startswith(_PASSING_TEXTS)
