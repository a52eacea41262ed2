"""Which server has a key: the only one, the primary that Sentinels name, or a shard of a Cluster.

What is known is a cache. It is looked up again when a server has been in trouble since the last look, and only the
calls for that server wait for the look. The addresses in the URL are never forgotten, so a deployment whose servers
have all moved is found again through its name.

redis-py has clients for Sentinel and Cluster. They cannot send WAIT on a write's own connection, nor tell one shard's
trouble from another's.
"""

from __future__ import annotations

import asyncio
import itertools
import math
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

from redis import exceptions
from redis.crc import key_slot

from tickroom_actors.base.errors import StoreUnavailable
from tickroom_actors.base.tasks import Tasks, clock
from tickroom_actors.store.address import Place, RedisAddress
from tickroom_actors.store.server import MARKER, Server, checked, unanswered
from tickroom_actors.store.shards import SLOTS

T = TypeVar("T")

Key = bytes | str

_ASKED_AT_ONCE = 3  # of a Cluster's nodes, beside the one in the URL
_LOOK_EVERY_S = 0.1  # at most


class Topology:
    """One server."""

    has_slots = False

    def __init__(self, address: RedisAddress, first: Server) -> None:
        self.address = address
        self._primary = first
        self._servers = {first.place: first}
        self._looked_at = -math.inf
        self._tasks = Tasks()

    def known(self, key: Key) -> Server:
        return self._primary

    async def find(self, key: Key) -> Server:
        return self._primary

    async def primaries(self) -> list[Server]:
        return [await self.find("")]

    async def follow(self, redirect: exceptions.AskError, source: Server) -> Server:
        raise unanswered("it has become part of a Cluster")

    async def close(self) -> None:
        await self._tasks.close()
        for server in self._servers.values():
            await server.close()

    def _server_at(self, place: Place) -> Server:
        if place not in self._servers:
            self._servers[place] = Server(self.address, place)
        return self._servers[place]


class _Changing(Topology):
    async def find(self, key: Key) -> Server:
        if self.known(key).troubled_at >= self._looked_at:
            await self._tasks.share("look", self._paced_look)
        return self.known(key)

    async def _paced_look(self) -> None:
        await asyncio.sleep(max(self._looked_at + _LOOK_EVERY_S - clock(), 0))
        began = clock()
        await self.look()
        self._looked_at = began

    async def look(self) -> None:
        raise NotImplementedError


class Sentinels(_Changing):
    def __init__(self, address: RedisAddress) -> None:
        super().__init__(address, Server(address))  # stands in until the first look, and is never dialled
        self._sentinels = [Server(address, place, db=0, **address.sentinel_login) for place in address.sentinels]

    async def look(self) -> None:
        primary = self._server_at(await _first_answer(self._ask, self._sentinels))
        if primary is not self._primary:
            primary.troubled_at = max(primary.troubled_at, self._primary.troubled_at)
            former, self._primary = self._primary, primary
            former.hang_up()

    async def _ask(self, sentinel: Server) -> Place:
        try:
            found = await sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self.address.service)
        except exceptions.ResponseError as error:
            raise unanswered("the URL lists a server that is no Sentinel") from error
        except StoreUnavailable as error:
            if isinstance(error.__cause__, exceptions.AuthenticationError):
                raise unanswered("a Sentinel refused the URL's sentinel_username and sentinel_password") from error
            raise
        finally:
            sentinel.hang_up()  # every room's process asks, and seldom
        if not found:
            raise unanswered(f"its Sentinels watch nothing named {self.address.service[:64]!r}")
        return found[0].decode(), int(found[1])

    async def close(self) -> None:
        await super().close()
        for sentinel in self._sentinels:
            await sentinel.close()


class Shards(_Changing):
    has_slots = True

    def __init__(self, address: RedisAddress, first: Server) -> None:
        super().__init__(address, first)
        self._owners = [first] * SLOTS
        self._nodes: list[Server] = []  # replicas too, which know the Cluster when its primaries have gone

    def known(self, key: Key) -> Server:
        return self._owners[key_slot(key.encode() if isinstance(key, str) else key)]

    async def primaries(self) -> list[Server]:
        """Asks afresh, since a new shard is otherwise learnt of only from a redirection."""
        await self._tasks.finished("look")
        await self._tasks.share("look", self.look)
        return list(dict.fromkeys(self._owners))

    async def follow(self, redirect: exceptions.AskError, source: Server) -> Server:
        target = self._server_at((redirect.host or self._host_of(source), redirect.port))
        if isinstance(redirect, exceptions.MovedError):
            self._owners[redirect.slot_id] = target
            target.troubled_at = max(target.troubled_at, source.troubled_at)
            self._place_markers([source, target])
        return target

    async def look(self) -> None:
        calmest = sorted(self._nodes, key=lambda node: node.troubled_at)[:_ASKED_AT_ONCE]
        ranges = await _first_answer(self._ask, dict.fromkeys([self._primary, *calmest]))
        for low, high, (owner, *_) in ranges:
            troubles = [former.troubled_at for former in {owner, *self._owners[low : high + 1]}]
            owner.troubled_at = max(troubles)  # its rooms could not renew their leases meanwhile
            self._owners[low : high + 1] = [owner] * (high + 1 - low)
        nodes = list(dict.fromkeys(node for *_, holders in ranges for node in holders))
        for gone in set(self._nodes) - set(nodes):
            gone.hang_up()
        self._nodes = nodes
        self._place_markers(set(self._owners))

    async def _ask(self, node: Server) -> list[tuple[int, int, list[Server]]]:
        """Each range of slots, with its primary first."""
        try:
            state, listed = map(checked, await node.ask([("CLUSTER INFO",), ("CLUSTER", "SLOTS")]))
        except exceptions.ResponseError as error:
            raise unanswered(f"it does not list its slots: {error}") from error
        if not listed:
            raise unanswered("no node of its Cluster holds a slot")
        if int(state["cluster_known_nodes"]) < 2:  # a node by itself may not know the address at which it is reached
            return [(low, high, [node]) for low, high, *_ in listed]
        return [(low, high, [self._listed(each, node) for each in holders]) for low, high, *holders in listed]

    def _listed(self, holder: list[Any], teller: Server) -> Server:
        return self._server_at(((holder[0] or b"").decode() or self._host_of(teller), holder[1]))

    def _host_of(self, server: Server) -> str:
        return server.place[0] if server.place else str(self.address.options.get("host"))

    def _place_markers(self, servers: Iterable[Server]) -> None:
        for server in servers if self.address.replicas else ():
            if self.known(server.marker) is not server and server in self._owners:
                names = (f"{MARKER}{number}" for number in itertools.count())
                server.marker = next(name for name in names if self.known(name) is server)


async def _first_answer(ask: Callable[[Server], Awaitable[T]], servers: Iterable[Server]) -> T:
    """Asks all at once, so that one which hangs costs nothing. If none answers, it raises the first one's error."""
    asking = [asyncio.ensure_future(ask(server)) for server in servers]
    try:
        for answer in asyncio.as_completed(asking):
            try:
                return await answer
            except StoreUnavailable:
                continue
        return asking[0].result()
    finally:
        for task in asking:
            task.cancel()
        await asyncio.gather(*asking, return_exceptions=True)
