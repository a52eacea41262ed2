"""A room's record, and the changes to it that need no owner. The owner's writes are in `writer`."""

from __future__ import annotations

import json
import zlib
from collections.abc import Sequence
from typing import Literal

from tickroom_actors.base.errors import RoomNotFound
from tickroom_actors.store import keys
from tickroom_actors.store.backend import SCRIPTS, Backend
from tickroom_actors.store.records import NewRoom, RoomRecord
from tickroom_actors.store.writer import Writer

KEEP_ENDED_MS = 10 * 60 * 1000


class RoomStore:
    def __init__(self, redis: Backend) -> None:
        self._redis = redis

    async def create(self, room: str, new: NewRoom, seats: int) -> str:
        """Answers with `room`, or with the id of the room that already has the name or code."""
        arguments = (room, new.to_bytes(), new.build, seats, int(new.alias is not None))
        return str((await self._redis.run(SCRIPTS["create"], keys.room(room), arguments)).decode())

    async def get(self, room: str) -> RoomRecord | None:
        if not keys.ROOM_ID.fullmatch(room):
            return None
        return RoomRecord.parse(room, *await self._redis.run(SCRIPTS["read"], keys.room(room), RoomRecord.FIELDS))

    async def require(self, room: str) -> RoomRecord:
        record = await self.get(room)
        if record is None:
            raise RoomNotFound(f"There is no room {room[:64]!r}.")
        return record

    def last_trouble(self, room: str) -> float:
        """When, by `clock`, the server that has the room last left a call unanswered."""
        return self._redis.last_trouble(keys.room(room)[0])

    async def get_many(self, rooms: Sequence[str]) -> list[RoomRecord | None]:
        """Records to show or to choose among. Their `outbox` and `read_ms` are not read."""
        replies = await self._redis.call_many([("HMGET", keys.room(room)[0], *RoomRecord.FIELDS) for room in rooms])
        return [RoomRecord.parse(room, values, 0, 0) for room, values in zip(rooms, replies, strict=True)]

    async def named(self, alias: str) -> str | None:
        room = await self._redis.call("GET", keys.alias(keys.alias_tag(alias)))
        return room.decode() if room else None

    async def save(self, room: str) -> tuple[bytes, str] | None:
        """The last checkpoint, and the build that wrote it."""
        save, build = await self._redis.call("HMGET", keys.room(room)[0], "save", "save_build")
        return (save, build.decode()) if save else None

    async def view(self, room: str) -> tuple[bytes | None, bool]:
        """The public view that was last stored, as JSON, and whether a checkpoint has left it behind."""
        stored, is_old = await self._redis.call("HMGET", keys.room(room)[0], "view", "view_is_old")
        return zlib.decompress(stored) if stored else None, bool(is_old)

    async def move(self, room: str, build: str) -> bool:
        """Changes the build of a room that has no owner and no journal."""
        return bool(await self._redis.run(SCRIPTS["move"], keys.room(room), [build]) == b"ok")

    async def bury(self, room: RoomRecord) -> bool:
        """Schedules the deletion of a room that has ended or never ran, unless it has changed or has an outbox."""
        return bool(await self._redis.run(SCRIPTS["bury"], keys.room(room.id), [room.version, KEEP_ENDED_MS]))

    async def expire(self, room: RoomRecord) -> bool:
        """Ends a sleeping room that seats nobody, unless it has changed."""
        return bool(await self._redis.run(SCRIPTS["expire"], keys.room(room.id), [room.version]))

    async def erase(self, room: str) -> int | None:
        """Deletes a room that has ended and has no outbox, and answers with its last version."""
        version: int | None = await self._redis.run(SCRIPTS["erase"], keys.room(room), [KEEP_ENDED_MS])
        return version

    def writer(self, room: str, activation: str, lease_s: float) -> Writer:
        return Writer(self._redis, room, activation, lease_s)

    async def catch_up(self, room: str, version: int) -> None:
        await self._redis.run(SCRIPTS["catch_up"], keys.room(room), [version, KEEP_ENDED_MS])

    async def operate(self, room: RoomRecord, action: Literal["resume", "release"], action_id: str, by: str) -> bool:
        """Acts on a room that is set aside, and records who did. False if it is not set aside."""
        note = json.dumps({"action": action, "by": by[:200], "at_ms": room.read_ms, "reason": room.reason})
        return bool(await self._redis.run(SCRIPTS["operate"], keys.room(room.id), [action, action_id, note]) == b"ok")
