"""The order in which a game's builds were current, and which of them were rolled back."""

from __future__ import annotations

import json

from tickroom_actors.store import keys
from tickroom_actors.store.backend import Backend

MAX_EARLIER = 10  # builds of a game that can be rolled back to
WITHDRAWN = "tr:withdrawn"


class Releases:
    """Only the holder of a game's deploy lock writes."""

    def __init__(self, redis: Backend) -> None:
        self._redis = redis

    async def history(self, game: str) -> list[str]:
        """The current build, then the earlier ones. Empty for a game that was never deployed."""
        current = await self._redis.call("HGET", keys.GAMES, game)
        if current is None:
            return []
        # The two keys cannot be written at once, so the list may still, or already, hold the current build.
        earlier = json.loads(await self._redis.call("GET", _earlier(game)) or "[]")
        return list(dict.fromkeys([current.decode(), *earlier]))

    async def advance(self, game: str, build: str) -> None:
        earlier = [each for each in await self.history(game) if each != build]
        await self._redis.call("SET", _earlier(game), json.dumps(earlier[:MAX_EARLIER]))
        await self._redis.call("HSET", keys.GAMES, game, build)

    async def retreat(self, game: str, build: str) -> None:
        """Makes an earlier build current, and forgets those after it."""
        history = await self.history(game)
        await self._redis.call("HSET", keys.GAMES, game, build)
        await self._redis.call("SET", _earlier(game), json.dumps(history[history.index(build) + 1 :]))

    async def withdrawn(self) -> set[str]:
        """Builds that were rolled back. What they saved is migrated by their `migrate_back`."""
        return {each.decode() for each in await self._redis.call("SMEMBERS", WITHDRAWN)}

    async def set_withdrawn(self, build: str, withdrawn: bool) -> None:
        await self._redis.call("SADD" if withdrawn else "SREM", WITHDRAWN, build)


def _earlier(game: str) -> str:
    return f"tr:releases:{game}"
