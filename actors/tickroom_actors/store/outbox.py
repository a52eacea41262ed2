"""Effects on other hash slots. They enter a room's outbox with its commit, and leave it only once delivered.

Anyone may deliver, any number of times, but always from the head and in order. Each destination ignores a repeat.
Every destination is in Redis: a call or a transfer is only queued as a job, so nothing here waits on another.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import astuple
from itertools import compress
from typing import TYPE_CHECKING

from tickroom.sim.outcome import Call, Effect, HandBack, Listed, ProfileChange, Rated, Requeue, Result, Score, Transfer
from tickroom_actors.base.batches import batched
from tickroom_actors.store import keys
from tickroom_actors.store.backend import SCRIPTS, Backend
from tickroom_actors.store.jobs import Job, call_lane
from tickroom_actors.store.records import RoomRecord, pack, unpack

if TYPE_CHECKING:
    from tickroom_actors.store import Store

BATCH = 64
LOOKED_AT_ONCE = 1000  # rooms

_TAGS: dict[type, int] = {HandBack: 1, Result: 2, Call: 3, Transfer: 4}  # stored, so a tag keeps its meaning
_TAGS |= {Rated: 5, Score: 6, ProfileChange: 7, Listed: 8, Requeue: 9}
_CLASSES = {tag: cls for cls, tag in _TAGS.items()}


def pack_effects(effects: Sequence[Effect]) -> list[bytes]:
    return [pack([_TAGS[type(effect)], *astuple(effect)]) for effect in effects]


class Outbox:
    def __init__(self, redis: Backend, store: Store) -> None:
        self._redis, self._store = redis, store

    async def _deliver_one(self, room: RoomRecord, packed: bytes) -> None:
        store, (tag, *fields) = self._store, unpack(packed)
        match effect := _CLASSES[tag](*fields):
            case HandBack():
                await store.homes.hand_back(room.game, room.id, effect)
            case Rated():
                await store.standings.rate(room, effect)
            case Result():
                await store.results.add(room, effect)
            case Score() | ProfileChange():
                await store.standings.add(room, effect)
            case Listed():
                await store.seat_lists.note(room.id, effect)
            case Requeue():
                await store.queues.send_to_front(room.game, effect.accounts)
            case _:
                lane = call_lane(room.game, effect.service) if isinstance(effect, Call) else f"transfer/{room.game}"
                # The digest tells apart two effects that took one number, in a room that was rewound between them.
                name = f"{room.id}-{effect.number}-{hashlib.sha256(packed).hexdigest()[:12]}"
                task = {"game": room.game, "room": room.id, "effect": fields}
                await store.jobs.add(Job(lane, name, pack(task)))

    async def deliver(self, room: RoomRecord, effects: Sequence[bytes]) -> None:
        """Delivers committed effects, which must start at or before the head of the room's outbox."""
        for packed in effects:
            await self._deliver_one(room, packed)
        await self._redis.run(SCRIPTS["acknowledge"], keys.room(room.id), effects)

    async def flush(self, room: RoomRecord) -> None:
        """Delivers all that is in the room's outbox now."""
        effects = await self._redis.call("LRANGE", keys.room(room.id)[2], 0, -1)
        for some in batched(effects, BATCH):
            await self.deliver(room, some)

    async def flush_all(self, rooms: Sequence[RoomRecord]) -> None:
        """For many rooms, of which few have anything to deliver."""
        for some in batched(rooms, LOOKED_AT_ONCE):
            lengths = await self._redis.call_many([("LLEN", keys.room(room.id)[2]) for room in some])
            for room in compress(some, lengths):
                await self.flush(room)
