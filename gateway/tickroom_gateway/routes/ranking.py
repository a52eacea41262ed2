"""Leaderboards, a player's own profile, and the rooms in which it holds a seat. Only rules write any of them."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from tickroom.errors import TickroomError
from tickroom.rules.standing import Rating
from tickroom.sim.seasons import season_at
from tickroom.sim.standing import shown_standing
from tickroom_actors.store.seat_lists import HeldSeat
from tickroom_actors.store.standings import Board
from tickroom_gateway.api.route import ApiCall, Routes, Who
from tickroom_gateway.api.schemas import BOOLEAN, ID, INTEGER, NAME, OBJECT, TEXT, about, array, or_null, record, text
from tickroom_gateway.auth.operators import Scope
from tickroom_gateway.http.errors import quoted

routes = Routes()

MAX_ENTRIES = 100

_PATH = "/v1/games/{game}/leaderboards"
_NUMBER = {"type": "number"}
_SEASON = {"season": about({"type": "string", "pattern": "^[a-z0-9_-]{1,40}$"}, "By default, the one that it is now.")}
_QUERY = _SEASON | {
    "limit": {"type": "integer", "minimum": 1, "maximum": MAX_ENTRIES, "default": 10},
    "offset": {"type": "integer", "minimum": 0, "maximum": 10**9, "default": 0},
    "around": about(ID, "An account, or `me`: gives the entries round its own."),
    "accounts": about(text(65 * MAX_ENTRIES), f"Up to {MAX_ENTRIES}, with commas between: gives their entries."),
}
_BOARD = record(
    {"name": NAME, "title": TEXT, "ladder": BOOLEAN, "order": TEXT, "season": or_null(TEXT)}
    | {"seasons": about(array(TEXT), "Those that have scores, the latest first.")}
)
_ENTRY = record({"rank": INTEGER, "account": ID, "name": about(TEXT, "Show it as text."), "score": _NUMBER})
_ENTRIES = record({"board": NAME, "season": or_null(TEXT), "total": INTEGER, "entries": array(_ENTRY)})
_RATING = record({"mu": _NUMBER, "sigma": _NUMBER, "ordinal": _NUMBER, "matches": INTEGER})
PROFILE = record(
    {"name": or_null(TEXT), "counters": OBJECT, "unlocks": array(NAME)}
    | {"ratings": OBJECT | {"additionalProperties": _RATING}}
)
HELD_SEAT = record(
    {"room": about(ID, "Join it by `id`."), "game": NAME, "kind": NAME, "name": or_null(TEXT), "state": TEXT}
    | {"players": INTEGER, "status": about(TEXT, "What the rules set for this seat."), "changed_ms": INTEGER}
)


@routes.add("GET", "/v1/account/rooms", who=Who.PLAYER, reply=record({"rooms": array(HELD_SEAT)}))
async def list_my_rooms(call: ApiCall) -> dict[str, Any]:
    """Every room in which you hold a seat, the latest change first. No room is woken."""
    return {"rooms": [shown_seat(each) for each in await call.gateway.store.seat_lists.of(call.player.account)]}


@routes.add("GET", "/v1/games/{game}/profile", who=Who.PLAYER, reply=PROFILE)
async def get_profile(call: ApiCall) -> dict[str, Any]:
    """Your profile and ratings."""
    manifest = await _readable(call)
    shown = shown_standing(manifest, await call.gateway.store.standings.of(manifest["game"], call.player.account))
    ratings = {name: shown_rating(each) for name, each in shown["ratings"].items()}
    return {**vars(shown["profile"]), "ratings": ratings}


@routes.add("GET", _PATH, who=Who.ANYONE_OR_PLAYER, scope=Scope.READ, reply=record({"leaderboards": array(_BOARD)}))
async def list_leaderboards(call: ApiCall) -> dict[str, Any]:
    """A game's ladders and leaderboards."""
    manifest, shown = await _readable(call), []
    for name, declared in (manifest.get("ladders", {}) | manifest.get("leaderboards", {})).items():
        board = _board(manifest, name, None)
        seasons = await call.gateway.store.standings.seasons(board.game, name) if board.season else []
        told = {"name": name, "title": declared["title"], "ladder": board.season is None, "order": board.order}
        shown.append(told | {"season": board.season, "seasons": seasons})
    return {"leaderboards": shown}


@routes.add("GET", _PATH + "/{board}", who=Who.ANYONE_OR_PLAYER, scope=Scope.READ, query=_QUERY, reply=_ENTRIES)
async def read_leaderboard(call: ApiCall) -> dict[str, Any]:
    """Entries, best first: from the top, round one account, or of given accounts."""
    asked, read = call.parameters, call.gateway.store.standings.read
    board = _board(await _readable(call), asked["board"], asked["season"])
    if sum(bool(asked[each]) for each in ("around", "accounts", "offset")) > 1:
        raise TickroomError("invalid_request", "Give only one of around, accounts and offset.")
    if asked["around"]:
        total, entries = await read(board, "around", [_account(call, asked["around"])], limit=asked["limit"])
    elif asked["accounts"]:
        accounts = list(dict.fromkeys(_account(call, each.strip()) for each in asked["accounts"].split(",")))
        if len(accounts) > MAX_ENTRIES:
            raise TickroomError("invalid_request", f"accounts: give at most {MAX_ENTRIES}.")
        total, entries = await read(board, "accounts", accounts)
    else:
        total, entries = await read(board, "page", offset=asked["offset"], limit=asked["limit"])
    shown = [each._asdict() | {"name": each.name or "Player"} for each in entries]
    return {"board": board.name, "season": board.season, "total": total, "entries": shown}


@routes.add(
    "DELETE", _PATH + "/{board}/{account}", scope=Scope.ADMIN, query=_SEASON, reply=record({"removed": BOOLEAN})
)
async def remove_entry(call: ApiCall) -> dict[str, Any]:
    """Takes an account off one season of a leaderboard. On a ladder, it becomes a newcomer."""
    board = _board(await _readable(call), call.parameters["board"], call.parameters["season"])
    return {"removed": await call.gateway.store.standings.remove(board, call.parameters["account"])}


def shown_rating(rating: Rating) -> dict[str, Any]:
    return vars(rating) | {"ordinal": rating.ordinal}


def shown_seat(seat: HeldSeat) -> dict[str, Any]:
    room = seat.room
    told = {"room": room.id, "game": room.game, "kind": room.kind, "name": room.name, "state": room.state}
    return told | {"players": room.players, "status": seat.status, "changed_ms": seat.changed_ms}


async def _readable(call: ApiCall) -> Mapping[str, Any]:
    manifest = (await call.gateway.matchmaker.release(call.parameters["game"])).manifest
    if not (manifest["guests"] or call.operator or (call.identity and not call.identity.guest)):
        code = "guests_refused" if call.identity else "unauthorized"
        raise TickroomError(code, "This game shows its players to signed-in players only.")
    return manifest


def _board(manifest: Mapping[str, Any], name: str, season: str | None) -> Board:
    if name in manifest.get("ladders", ()):
        if season:
            raise TickroomError("invalid_request", "A ladder has no seasons.")
        return Board(manifest["game"], name, None)
    declared = manifest.get("leaderboards", {}).get(name)
    if declared is None:
        raise TickroomError("leaderboard_not_found", f"The game has no leaderboard {quoted(name)}.")
    return Board(manifest["game"], name, season or season_at(declared, round(time.time() * 1000)), declared["order"])


def _account(call: ApiCall, given: str) -> str:
    if given != "me":
        return given
    if call.identity is None:
        raise TickroomError("unauthorized", "`me` needs a player's token, in `Authorization: Bearer`.")
    return call.identity.account
