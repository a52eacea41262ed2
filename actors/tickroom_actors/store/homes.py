"""A character is at home, or held by one room under a numbered lease. Only that room's release frees it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tickroom.sim.journal import HandBack
from tickroom_actors.store import keys
from tickroom_actors.store.backend import Argument, Backend, Script

_ACQUIRE = Script.load("acquire")
_HAND_BACK = Script.load("hand_back")


class Home(NamedTuple):
    room: str | None
    lease: int
    character: bytes | None  # as last handed back


class Homes:
    def __init__(self, redis: Backend) -> None:
        self._redis = redis

    async def get(self, game: str, account: str) -> Home:
        return _home(await self._redis.call("HMGET", keys.home(game, account), "room", "lease", "character"))

    async def acquire(self, game: str, account: str, room: str) -> Home:
        """Leases the character to `room`, unless some room holds it. The answer says which room does."""
        return _home(await self._redis.run(_ACQUIRE, [keys.home(game, account)], [room]))

    async def hand_back(self, game: str, room: str, returned: HandBack) -> bool:
        """False if the lease was an old one, and so nothing changed."""
        arguments: list[Argument] = [room, returned.lease]
        if returned.character is not None:
            arguments.append(returned.character)
        return bool(await self._redis.run(_HAND_BACK, [keys.home(game, returned.account)], arguments))


def _home(values: Sequence[Any]) -> Home:
    room, lease, character = values
    return Home(room.decode() if room else None, int(lease or 0), character)
