"""Which room a request that names none was sent to, so that asking again leads to the same seat.

A bookmark is written before the join that it stands for. It is only a hint: the room decides who has a seat.
"""

from __future__ import annotations

import hashlib
import json
from typing import Any

from tickroom_actors.store import Store
from tickroom_actors.store.backend import Script
from tickroom_gateway.first_write import first_write

# Expiring in 0 seconds deletes.
_EXPIRE = Script("if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('EXPIRE', KEYS[1], ARGV[2]) end return 0")


def bookmark_name(*request: Any) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()[:16]


class Bookmarks:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def get(self, account: str, name: str) -> str | None:
        room = await self._store.redis.call("GET", _key(account, name))
        return room.decode() if room else None

    async def place(self, account: str, name: str, room: str, seconds: int) -> str:
        """Returns the room that is marked now, which is another if a concurrent request came first."""
        return await first_write(self._store, _key(account, name), room, seconds)

    async def keep(self, account: str, name: str, room: str, seconds: int) -> None:
        await self._store.redis.run(_EXPIRE, [_key(account, name)], [room, seconds])

    async def remove(self, account: str, name: str, room: str) -> None:
        await self.keep(account, name, room, 0)


def _key(account: str, name: str) -> str:
    return f"tr:bookmark:{{{account}}}:{name}"
