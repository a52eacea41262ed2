"""Deletes the builds that nothing uses, and the replays past their game's limit.

An upload or a deploy pins its build and then waits out any collection; a collection locks and then reads the pins.
A scan that may have missed a key raises, and nothing is deleted before those that find what is used have answered.

A build is in use if it is current or among a game's earlier builds, or was uploaded or deployed in the last hour. It is
also in use if a room, a save, a kept save or a replay names it, or a save has yet to be rolled back through it.
"""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator

from tickroom_actors.base.batches import batched
from tickroom_actors.store import Store, keys
from tickroom_actors.store.builds import ASSET, COLLECTING, PIN
from tickroom_actors.store.replays import MAX_GAME_BYTES, Listed

COLLECT_EVERY_S = 600.0
LOCK_S = 30
BATCH = 500


async def collect(store: Store, replay_bytes: int = MAX_GAME_BYTES) -> list[str]:
    """Returns the builds that it deleted."""
    used = await _pinned(store)  # first, since a pin may run out while rooms are read
    replays = store.replays
    for game in await replays.games():
        used |= {build async for each in _trim_replays(store, game, replay_bytes) for build in each.builds}
    used |= await _used_by_rooms(store)
    used |= await store.releases.fallbacks(used)
    if not await store.redis.call("SET", COLLECTING, 1, "NX", "EX", LOCK_S):
        return []
    try:
        async with asyncio.timeout(LOCK_S * 2 / 3):
            return await _delete_others(store, used | await _pinned(store))
    except TimeoutError:
        return []  # the next collection goes on from here
    finally:
        await store.redis.call("DEL", COLLECTING)


async def _trim_replays(store: Store, game: str, most_bytes: int) -> AsyncIterator[Listed]:
    """Yields those that stay."""
    replays, listed, rooms = store.replays, list[Listed](), list[str]()
    while batch := await replays.rooms(game, len(rooms), BATCH):
        rooms += batch
        listed += await replays.describe(batch)
    kept = set()
    for each in sorted(listed, key=lambda each: -each.last_ms):
        most_bytes -= each.bytes
        if most_bytes < 0:
            await replays.delete(each.room)
        else:
            kept.add(each.room)
            yield each
    for room in rooms:
        if room not in kept and not ((record := await store.rooms.get(room)) and record.owner):
            await replays.unlist(game, room)


async def _used_by_rooms(store: Store) -> set[str]:
    records, used = await store.redis.scan(keys.ROOM_PATTERN), set[str]()
    for some in batched(records, BATCH):
        reads = [("HMGET", key, "build", "save_build", "kept_builds") for key in some]
        for values in await store.redis.call_many(reads):
            used.update(b" ".join(filter(None, values)).decode().split())
    return used


async def _pinned(store: Store) -> set[str]:
    pinned, releases = await _suffixes(store, PIN), store.releases
    for game in await store.builds.games():
        pinned.update(await releases.history(game))
    return pinned


async def _delete_others(store: Store, used: set[str]) -> list[str]:
    unused = sorted(await _suffixes(store, keys.manifest("")) - used)
    for build in unused:
        await store.redis.call("DEL", keys.manifest(build))
        await store.releases.set_withdrawn(build, False)
    files: list[dict[str, str]] = []
    for build in used:
        stored = await store.redis.call("GET", PIN + build) or await store.redis.call("GET", keys.manifest(build))
        files += json.loads(stored)["files"].values() if stored else ()
    public, needed = {each["sha256"] for each in files if each["public"]}, {each["sha256"] for each in files}
    for sha256 in await _suffixes(store, ASSET) - public:
        await store.redis.call("DEL", ASSET + sha256)
    for key in await store.redis.scan(keys.file_part("*", 0).removesuffix("0") + "*"):
        if key.decode().split(":")[2] not in needed:
            await store.redis.call("UNLINK", key)
    return unused


async def _suffixes(store: Store, prefix: str) -> set[str]:
    return {key.decode().removeprefix(prefix) for key in await store.redis.scan(f"{prefix}*")}
