"""Who may come in: games that are closed to joins, and accounts that are banned."""

from __future__ import annotations

import json
import time
from datetime import UTC, datetime
from typing import Any

from tickroom.errors import TickroomError
from tickroom_actors.store import Store

MAX_BANS = 100_000  # of one game

_CLOSED = "tr:closed"


async def admit(store: Store, game: str, account: str, *, seated: bool = False) -> None:
    """Refuses a banned account and, unless it is `seated` and only resumes, anyone while the game is closed."""
    ban, closed = await store.redis.call_many([("HGET", _bans(game), account), ("HGET", _CLOSED, game)])
    if ban and _holds(stored := json.loads(ban)):
        raise ban_error(stored)
    if closed and not seated:
        raise TickroomError("game_closed", closed.decode())


def ban_error(ban: dict[str, Any]) -> TickroomError:
    until = ban["until_ms"] and datetime.fromtimestamp(ban["until_ms"] / 1000, UTC).strftime(" until %F %R UTC")
    return TickroomError("account_banned", f"You are banned from this game{until or ''}. {ban['reason']}".strip())


async def set_closed(store: Store, game: str, message: str | None) -> None:
    """None opens the game."""
    await store.redis.call(*(("HDEL", _CLOSED, game) if message is None else ("HSET", _CLOSED, game, message)))


async def closed_games(store: Store) -> dict[str, str]:
    return {game.decode(): text.decode() for game, text in (await store.redis.call("HGETALL", _CLOSED)).items()}


async def ban(store: Store, game: str, account: str, reason: str, seconds: int | None) -> dict[str, Any]:
    if await store.redis.call("HLEN", _bans(game)) >= MAX_BANS:
        raise TickroomError("too_many_bans", f"A game keeps at most {MAX_BANS:,} bans, lapsed ones included.")
    now_ms = round(time.time() * 1000)
    stored = {"account": account, "reason": reason, "at_ms": now_ms, "until_ms": seconds and now_ms + seconds * 1000}
    await store.redis.call("HSET", _bans(game), account, json.dumps(stored))
    return stored


async def unban(store: Store, game: str, account: str) -> bool:
    return bool(await store.redis.call("HDEL", _bans(game), account))


async def bans(store: Store, game: str, cursor: str | None, limit: int) -> tuple[list[dict[str, Any]], str | None]:
    """About `limit` bans, in no order, and the cursor of the next page."""
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise TickroomError("invalid_cursor", "The cursor is not one that an earlier page of bans gave.")
    following, found = await store.redis.call("HSCAN", _bans(game), cursor or 0, "COUNT", limit)
    page = [stored | {"lapsed": not _holds(stored)} for stored in map(json.loads, found.values())]
    return page, str(following) if following else None


def _holds(ban: dict[str, Any]) -> bool:
    return ban["until_ms"] is None or bool(ban["until_ms"] > time.time() * 1000)


def _bans(game: str) -> str:
    return f"tr:bans:{game}"
