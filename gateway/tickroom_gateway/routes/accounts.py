"""One account's characters: commands, linking a guest, and an operator's reading, editing and erasing."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

from tickroom.errors import TickroomError
from tickroom.rules.json_form import to_base64, to_json
from tickroom.rules.standing import Rating
from tickroom.sim.seats import read_character
from tickroom_actors.base.errors import RoomGone
from tickroom_actors.store.builds import character_types
from tickroom_actors.store.homes import Home
from tickroom_gateway.api import schemas
from tickroom_gateway.api.route import ApiCall, Routes, Who
from tickroom_gateway.api.schemas import BOOLEAN, ID, INTEGER, NAME, OBJECT, about, array, or_null, record, request
from tickroom_gateway.auth.operators import Scope
from tickroom_gateway.joining.bans import admit
from tickroom_gateway.routes.backend import COMMAND, REPLY, order_of
from tickroom_gateway.routes.ranking import HELD_SEAT, shown_rating, shown_seat

routes = Routes()

_PATH = "/v1/games/{game}/accounts/{account}"
_ACCOUNT = record(
    {
        "account": ID,
        "room": about(or_null(ID), "The room that holds the character."),
        "character": about(or_null(OBJECT), "Its fields."),
        "version": about(or_null(INTEGER), "The game's `version` when it was last saved."),
        "linked_to": about(or_null(ID), "Of a guest: the account that has its character now."),
        "guests": about(array(ID), "Those that were linked to it."),
    }
)
_EDIT = request({"character": about(OBJECT, "The fields to set. The others stay.")})
_LINK = request(
    {"guest": about(schemas.TOKEN, "The guest's token.")},
    {"replace": about(BOOLEAN, "Gives up the character that the signed-in account has, if it has one.")},
)
_MORE_EXPORTED = {
    "standings": about(OBJECT, "By game: its profile, its ratings, and its entries on leaderboards."),
    "rooms": about(array(HELD_SEAT), "Where it holds a seat."),
}
_EXPORT = record({"account": ID, "games": OBJECT | {"additionalProperties": _ACCOUNT}}, _MORE_EXPORTED)


@routes.add("POST", "/v1/games/{game}/link", who=Who.PLAYER, body=_LINK, reply=record({"account": ID, "guest": ID}))
async def link_guest(call: ApiCall) -> dict[str, Any]:
    """Moves a guest's character, standing and seats to the signed-in account that asks. It is safe to repeat."""
    gateway, game, account = call.gateway, call.parameters["game"], call.player.account
    guest = await gateway.identities.verify(call.body["guest"])
    if call.player.guest or not guest.guest or guest.claims:  # a provider's anonymous user may yet sign up
        raise TickroomError("invalid_request", "Send a signed-in player's token, with a guest's token in `guest`.")
    await gateway.matchmaker.count_join(account, call.caller.address)
    await gateway.store.builds.current(game)  # refuses an unknown game
    await admit(gateway.store, game, guest.account, seated=True)  # a ban is not shed by signing in
    replacing = call.body.get("replace", False)
    await gateway.characters.link(game, guest.account, account, replacing=replacing)
    await gateway.store.standings.link(game, guest.account, account, replacing=replacing)
    await gateway.store.seat_lists.link(game, guest.account, account)
    return {"account": account, "guest": guest.account}


@routes.add("POST", f"{_PATH}/commands", scope=Scope.BACKEND, body=COMMAND, reply=REPLY)
async def command_character(call: ApiCall) -> dict[str, Any]:
    """Runs one of a Player's backend commands, once for each id, whether a room holds the character or not."""
    game = await _with_characters(call)
    return {"value": await call.gateway.characters.command(game, call.parameters["account"], order_of(call))}


@routes.add("GET", _PATH, scope=Scope.READ, reply=_ACCOUNT)
async def read_account(call: ApiCall) -> dict[str, Any]:
    """An account's character as it is now, hidden fields included."""
    return await _read(call, call.parameters["game"])


@routes.add("PATCH", _PATH, scope=Scope.ADMIN, body=_EDIT, reply=_ACCOUNT)
async def edit_account(call: ApiCall) -> dict[str, Any]:
    """Sets fields of a character, which is first recalled from any room."""
    await call.gateway.characters.edit(await _with_characters(call), call.parameters["account"], call.body["character"])
    return await _read(call, call.parameters["game"])


@routes.add("GET", "/v1/accounts/{account}", scope=Scope.ADMIN, reply=_EXPORT)
async def export_account(call: ApiCall) -> dict[str, Any]:
    """All that is kept under an account, in every game."""
    account, store, games, standings = call.parameters["account"], call.gateway.store, {}, {}
    for game in await store.builds.games():
        if not (home := await call.gateway.characters.read(game, account)).is_blank:
            games[game] = await _describe(call, game, home)
        if kept := await store.standings.export(game, account):
            ratings = {ladder: shown_rating(Rating(*each)) for ladder, each in kept["ratings"].items()}
            standings[game] = kept | {"ratings": ratings}
    rooms = [shown_seat(each) for each in await store.seat_lists.of(account)]
    return {"account": account, "games": games, "standings": standings, "rooms": rooms}


@routes.add("DELETE", "/v1/accounts/{account}", scope=Scope.ADMIN, reply=record({"account": ID, "games": array(NAME)}))
async def erase_account(call: ApiCall) -> dict[str, Any]:
    """Frees an account's seats, deletes all that every game keeps under it, and names the games that had anything."""
    account, gateway, store = call.parameters["account"], call.gateway, call.gateway.store
    games = await store.builds.games()
    found = {game for game in games if await gateway.characters.erase(game, account)}
    for game in games:  # a seat that was taken a moment ago may be listed only in its room's outbox
        await store.outbox.flush_all(await gateway.operations.awake(game))
    erased = TickroomError("kicked", "The account was erased.")
    for seat in await store.seat_lists.of(account):  # first, or the forfeit of a running match would rate it again
        with contextlib.suppress(RoomGone):
            await gateway.operations.evict(seat.room.id, seat.account, erased, wake=True)
        await store.outbox.flush(seat.room)
        found.add(seat.room.game)
    await store.seat_lists.erase(account)
    for game in games:
        await store.queues.erase(game, account)
        if await store.standings.erase(game, account):
            found.add(game)
    return {"account": account, "games": sorted(found)}


async def _with_characters(call: ApiCall) -> str:
    game: str = call.parameters["game"]
    if not (await call.gateway.matchmaker.release(game)).manifest["characters"]:
        raise TickroomError("no_characters", "This game has no field with `character=True`.")
    return game


async def _read(call: ApiCall, game: str) -> dict[str, Any]:
    return await _describe(call, game, await call.gateway.characters.read(game, call.parameters["account"]))


async def _describe(call: ApiCall, game: str, home: Home) -> dict[str, Any]:
    manifest = (await call.gateway.matchmaker.release(game)).manifest
    character = read_character(home.character) if home.character else None
    return {
        "account": call.parameters["account"],
        "room": home.room,
        "character": character and _fields(character, manifest),
        "version": character and character["version"],
        "linked_to": home.linked_to,
        "guests": home.guests,
    }


def _fields(character: Mapping[str, Any], manifest: Mapping[str, Any]) -> dict[str, Any]:
    current = character_types(manifest) if character["version"] == manifest["version"] else {}
    return {name: _value(current.get(name), plain) for name, plain in character["fields"].items()}


def _value(of: Any, plain: Any) -> Any:
    """A field that the newest build does not know, or knows in another form, is shown as it is stored."""
    try:
        return _untyped(to_json(of, plain) if of else plain)
    except (LookupError, TypeError, ValueError, AttributeError):
        return _untyped(plain)


def _untyped(plain: Any) -> Any:
    if isinstance(plain, dict):
        return {str(key): _untyped(each) for key, each in plain.items()}
    if isinstance(plain, list | tuple):
        return [_untyped(each) for each in plain]
    return to_base64(plain) if isinstance(plain, bytes) else plain
