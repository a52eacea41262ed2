"""Reads leaderboards, a profile, and "my games". Each gives its route's JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import aiohttp

from tickroom.client.gateways import REQUEST_S, Gateways
from tickroom.wire.paths import api_path


async def leaderboard(
    url: str | Sequence[str],
    game: str,
    board: str,
    *,
    token: str | None = None,
    season: str | None = None,
    limit: int = 10,
    offset: int = 0,
    around: str | None = None,
    accounts: Sequence[str] | None = None,
) -> dict[str, Any]:
    """The top of a leaderboard or a ladder, or the entries `around` an account (or "me"), or those of `accounts`."""
    listed = None if accounts is None else ",".join(accounts) or ","  # an empty list must not ask for the top
    asked = {"season": season, "limit": limit, "offset": offset, "around": around, "accounts": listed}
    return await _get(url, api_path("games", game, "leaderboards", board, **asked), token, "entries")


async def profile(url: str | Sequence[str], game: str, *, token: str) -> dict[str, Any]:
    """The player's `name`, `counters`, `unlocks` and `ratings`."""
    return await _get(url, api_path("games", game, "profile"), token, "ratings")


async def my_rooms(url: str | Sequence[str], *, token: str) -> list[dict[str, Any]]:
    """Every room in which the player holds a seat. To go back to one, join its `game` with its `room` as `id`."""
    return list((await _get(url, "/v1/account/rooms", token, "rooms"))["rooms"])


async def _get(url: str | Sequence[str], path: str, token: str | None, expected: str) -> dict[str, Any]:
    async with aiohttp.ClientSession() as http:
        gateways = Gateways(http, [url] if isinstance(url, str) else url)
        return await gateways.request("GET", path, None, token, REQUEST_S, expected=expected)
