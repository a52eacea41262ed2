"""Everything that Tickroom keeps in Redis. No other package names a key or runs a command."""

from __future__ import annotations

import secrets

from tickroom.errors import TickroomError
from tickroom_actors.store import keys
from tickroom_actors.store.allowances import Allowances
from tickroom_actors.store.audit import Audit
from tickroom_actors.store.backend import Backend, RedisBackend
from tickroom_actors.store.bans import Bans
from tickroom_actors.store.bookmarks import Bookmarks
from tickroom_actors.store.builds import Builds
from tickroom_actors.store.copies import Copies
from tickroom_actors.store.homes import Homes
from tickroom_actors.store.hosts import Hosts
from tickroom_actors.store.index import Index
from tickroom_actors.store.jobs import Jobs
from tickroom_actors.store.nodes import Nodes
from tickroom_actors.store.outbox import Outbox
from tickroom_actors.store.queues import Queues
from tickroom_actors.store.releases import Releases
from tickroom_actors.store.replays import Replays
from tickroom_actors.store.results import Results
from tickroom_actors.store.rooms import RoomStore
from tickroom_actors.store.seat_lists import SeatLists
from tickroom_actors.store.services import Services
from tickroom_actors.store.standings import Standings
from tickroom_actors.store.telemetry import Telemetry

__all__ = ["Store"]

STORE_FORMAT = 2  # journals and outboxes have kinds of entry that format 1 lacks


class Store:
    def __init__(self, redis: Backend) -> None:
        self.redis = redis
        self.builds = Builds(redis)
        self.homes = Homes(redis)
        self.hosts = Hosts(redis)
        self.nodes = Nodes(redis, self.hosts)
        self.releases = Releases(redis)
        self.copies = Copies(redis)
        self.replays = Replays(redis)
        self.telemetry = Telemetry(redis)
        self.allowances = Allowances(redis)
        self.audit = Audit(redis)
        self.bans = Bans(redis)
        self.bookmarks = Bookmarks(redis)
        self.services = Services(redis)
        self.results = Results(redis)
        self.jobs = Jobs(redis)
        self.rooms = RoomStore(redis)
        self.standings = Standings(redis, self.results)
        self.seat_lists = SeatLists(redis, self.rooms)
        self.queues = Queues(redis)
        self.outbox = Outbox(redis, self)
        self.index = Index(redis, self.rooms)

    @classmethod
    async def open(cls, url: str) -> Store:
        """Connects to one Redis or a Cluster. Refuses one that is too old, may evict keys or has a newer layout."""
        redis = await RedisBackend.open(url)
        try:
            if (found := int(await redis.call("GET", keys.FORMAT) or 1)) > STORE_FORMAT:
                message = f"The data in Redis has format {found}; this Tickroom reads up to {STORE_FORMAT}."
                raise TickroomError("store_too_new", message)
        except BaseException:
            await redis.close()
            raise
        return cls(redis)

    async def mark_format(self) -> None:
        """Keeps older releases out from now on. Only who starts rooms calls it: a look at the data changes nothing."""
        await self.redis.set_first(keys.FORMAT, str(STORE_FORMAT))

    async def check_writable(self) -> None:
        """A replica, or a Redis that is full, would answer a ping."""
        await self.redis.call("SET", "tr:gateway:ready", 1, "EX", 60)

    async def gateway_secret(self) -> str:
        """The secret of gateways that were given none: the first to start makes it."""
        return await self.redis.set_first("tr:gateway:secret", secrets.token_urlsafe(32))

    async def close(self) -> None:
        await self.redis.close()
