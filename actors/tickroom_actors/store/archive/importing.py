"""Fills an empty store from an export. Nothing can reach a room before all that it needs is in place."""

from __future__ import annotations

import asyncio
from fnmatch import fnmatchcase
from typing import IO

from redis import exceptions

from tickroom.errors import TickroomError
from tickroom_actors.base.batches import batched
from tickroom_actors.store import Store, jobs, keys, standings
from tickroom_actors.store.archive import values
from tickroom_actors.store.archive.format import Contents, Record, record_at, survey
from tickroom_actors.store.backend import SCRIPTS

AT_ONCE = 16

_UNDERWAY = "tr:archive:importing"
_HOMES = keys.home("*", "*")


async def restore(store: Store, file: IO[bytes]) -> dict[str, int]:
    """Checks the whole file first. An import that was cut short may be repeated with the same file."""
    contents = await asyncio.to_thread(survey, file)
    await _claim(store, contents)
    stages: list[list[list[int]]] = [[], [], [], []]
    for key, offsets in contents.offsets.items():
        stages[_stage(key)].append(offsets)
    for stage in stages:
        stage.sort()
        for some in batched(stage, AT_ONCE):
            await asyncio.gather(*(_restore_key(store, file, each, contents) for each in some))
    await store.index.rebuild()
    await store.redis.call("DEL", _UNDERWAY)
    return count(contents)


def count(contents: Contents) -> dict[str, int]:
    return {
        "keys": len(contents.offsets),
        "rooms": sum(map(_is_room, contents.offsets)),
        "characters": sum(_matches(key, _HOMES) for key in contents.offsets),
    }


async def _claim(store: Store, contents: Contents) -> None:
    underway = await store.redis.call("GET", _UNDERWAY)
    if underway == contents.checksum.encode():
        return
    if underway or await _holds_data(store) or not await store.redis.call("SET", _UNDERWAY, contents.checksum, "NX"):
        raise TickroomError("store_not_empty", "An import needs a Redis with no rooms, accounts or other import.")


async def _holds_data(store: Store) -> bool:
    rooms = [keys.room_of(key) for key in await store.redis.scan(keys.ROOM_PATTERN)]
    if len(rooms) > 1000 or any(await store.rooms.get_many(rooms)):
        return True
    return bool(await store.redis.scan(_HOMES) or await store.redis.scan(standings.PATTERN))


def _stage(key: bytes) -> int:
    """A record makes its room reachable, jobs reach for rooms, and the list of games lets players in."""
    if key == keys.GAMES.encode():
        return 3
    return 2 if key.startswith(jobs.PREFIX.encode()) else int(_is_room(key))


async def _restore_key(store: Store, file: IO[bytes], offsets: list[int], contents: Contents) -> None:
    for offset in offsets:
        await _restore(store, record_at(file, offset), contents, replacing=offset == offsets[0])


async def _restore(store: Store, record: Record, contents: Contents, *, replacing: bool) -> None:
    key, ttl_ms, value, _ = record
    assert value is not None
    is_room = _is_room(key)
    touched = keys.room(keys.room_of(key)) if is_room else [key.decode()]
    kind, batches = (b"dump", [[1, value]]) if isinstance(value, bytes) else (value[0], values.batches(value))
    try:
        for number, batch in enumerate(batches):
            is_first = replacing and number == 0
            await store.redis.run(SCRIPTS["restore"], touched, [kind, int(is_first), ttl_ms, int(is_room), *batch])
    except exceptions.ResponseError as error:
        cause = f"Redis refused a key: {str(error)[:200]}."
        if kind == b"dump":
            source = str(contents.header.get("redis"))[:32]
            cause += f" An export of format 1 needs RESTORE, and a server that reads the dumps of Redis {source}."
        raise TickroomError("import_failed", cause) from error


def _is_room(key: bytes) -> bool:
    return _matches(key, keys.ROOM_PATTERN) and bool(keys.ROOM_ID.fullmatch(keys.room_of(key)))


def _matches(key: bytes, pattern: str) -> bool:
    return fnmatchcase(key, pattern.encode())
