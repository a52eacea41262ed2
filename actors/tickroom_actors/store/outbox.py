"""Effects on other hash slots. They enter a room's outbox with its commit, and leave it only once delivered.

Anyone may deliver, any number of times, but always from the head and in order. Each destination ignores a repeat.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple

from tickroom.sim.journal import Effect, HandBack, Result
from tickroom_actors.store import keys
from tickroom_actors.store.backend import Backend, Script
from tickroom_actors.store.homes import Homes
from tickroom_actors.store.records import RoomRecord, pack, unpack
from tickroom_actors.store.results import Results
from tickroom_actors.tasks import log

BATCH = 64

_ACKNOWLEDGE = Script.load("acknowledge")
_TAGS: dict[type, int] = {HandBack: 1, Result: 2}  # stored, so a tag keeps its meaning
_CLASSES = {tag: cls for cls, tag in _TAGS.items()}


def pack_effects(effects: Sequence[Effect]) -> list[bytes]:
    for kind in sorted({type(effect).__name__ for effect in effects if type(effect) not in _TAGS}):
        log.warning("The rules asked for a %s, which this version cannot deliver.", kind)
    return [pack([_TAGS[type(effect)], *astuple(effect)]) for effect in effects if type(effect) in _TAGS]


class Outbox:
    def __init__(self, redis: Backend, homes: Homes, results: Results) -> None:
        self._redis = redis
        self._homes = homes
        self._results = results

    async def deliver(self, room: RoomRecord, effects: Sequence[bytes]) -> None:
        """Delivers committed effects, which must start at or before the head of the room's outbox."""
        for packed in effects:
            tag, *fields = unpack(packed)
            effect = _CLASSES[tag](*fields)
            if isinstance(effect, HandBack):
                await self._homes.hand_back(room.game, room.id, effect)
            else:
                await self._results.add(room, effect)
        await self._redis.run(_ACKNOWLEDGE, keys.room(room.id), effects)

    async def flush(self, room: RoomRecord) -> None:
        """Delivers all that is in the room's outbox now."""
        effects = await self._redis.call("LRANGE", keys.room(room.id)[2], 0, -1)
        for start in range(0, len(effects), BATCH):
            await self.deliver(room, effects[start : start + BATCH])
