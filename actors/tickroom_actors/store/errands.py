"""Work that may take long: calls, transfers and webhooks. An outbox puts it here, and so is never held up by it.

An errand stays until it is finished. Whoever claims one has it for a short lease, and another takes over after that.
Each waits in a lane, and a claimer limits what it takes from each lane, so that one slow service starves no other.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tickroom_actors.store.backend import Argument, Backend, Script

LEASE_MS = 3000  # shorter repeats calls under load; longer leaves players waiting after a gateway dies
REMEMBER_MS = 60_000  # a finished errand is not added again for this long; a later repeat is harmless too

_PREFIX = "tr:{errands}:"
_KEYS = [_PREFIX + name for name in ("bodies", "lanes", "bell")]
_ADD = Script.load("add_errand")
_CLAIM = Script.load("claim_errands")
_POSTPONE = Script.load("postpone_errand")
_FINISH = Script.load("finish_errand")


class Errand(NamedTuple):
    lane: str
    id: str
    body: bytes


class Errands:
    def __init__(self, redis: Backend) -> None:
        self._redis = redis

    async def add(self, errand: Errand) -> None:
        """Does nothing if an errand with that id is waiting, or has just been finished."""
        await self._redis.run(_ADD, _keys(errand), errand)

    async def claim(self, most: int, busy: Mapping[str, int]) -> tuple[list[Errand], float | None]:
        """Due errands, up to `most` of each lane less those that it is `busy` with, and the seconds until the next."""
        counts: list[Argument] = [each for pair in busy.items() for each in pair]
        next_ms, *claimed = await self._redis.run(_CLAIM, _KEYS, [_PREFIX + "due:", LEASE_MS, most, *counts])
        errands = [Errand(lane.decode(), name.decode(), body) for lane, name, body in claimed]
        return errands, None if next_ms < 0 else next_ms / 1000

    async def renew(self, errands: Sequence[Errand]) -> None:
        for lane in {errand.lane for errand in errands}:
            ids = [errand.id for errand in errands if errand.lane == lane]
            await self._redis.run(_POSTPONE, [_KEYS[0], _due(lane)], [LEASE_MS, "", *ids])

    async def postpone(self, errand: Errand, seconds: float) -> None:
        """Lets go of it, and keeps its body as it is now."""
        await self._redis.run(_POSTPONE, [_KEYS[0], _due(errand.lane)], [round(seconds * 1000), errand.body, errand.id])

    async def finish(self, errand: Errand) -> None:
        await self._redis.run(_FINISH, _keys(errand), [errand.lane, errand.id, REMEMBER_MS])

    async def wait(self, seconds: float) -> None:
        """Returns early, for one of those who wait, when an errand is added."""
        await self._redis.call("BLPOP", _KEYS[2], f"{seconds:.3f}")

    async def count(self, lane: str) -> int:
        return int(await self._redis.call("ZCARD", _due(lane)))


def call_lane(game: str, service: str) -> str:
    return f"call/{game}/{service}"


def _due(lane: str) -> str:
    return f"{_PREFIX}due:{lane}"


def _keys(errand: Errand) -> list[str]:
    return [*_KEYS, _due(errand.lane), f"{_PREFIX}done:{errand.id}"]
