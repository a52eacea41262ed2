"""What rules tell an account: a match's placings, a score, additions to its profile, and a line for "my games".

Like everything that a handler does, these happen only if it is committed, and then exactly once.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from tickroom.errors import TickroomError
from tickroom.rules.budget import charge
from tickroom.rules.entity import Player
from tickroom.rules.hints import near_name
from tickroom.rules.record import Record
from tickroom.rules.room import Room
from tickroom.rules.standing import LeaveReason, Match, Profile, Rating
from tickroom.rules.types import FLOAT, INT, STR
from tickroom.sim.limits import MAX_NAME_LENGTH
from tickroom.sim.outcome import ProfileChange, Score
from tickroom.sim.seasons import season_at
from tickroom.sim.seats import display_name

if TYPE_CHECKING:
    from tickroom.sim.world import World

__all__ = ["LeaveReason", "Match", "Profile", "Rating", "add_to_profile", "report_match", "set_status", "submit_score"]

MAX_TEAMS = 128
MAX_STATUS_LENGTH = 120
MAX_AMOUNT = 2**53  # beyond it, Redis and browsers round whole numbers

_ACCOUNT = re.compile(r"[A-Za-z0-9_-]{1,64}")
_BOT = re.compile(r"bot-\d+")
_EFFECT_UNITS = 400

_Who = Player[Any, Any] | str


class _Person(NamedTuple):
    account: str
    name: str  # empty if the room no longer knows it

    @property
    def is_bot(self) -> bool:
        return bool(_BOT.fullmatch(self.account))


def report_match(
    room: Room,
    ladder: str,
    places: Sequence[_Who | Sequence[_Who]],
    *,
    ranks: Sequence[int] | None = None,
    leavers: Iterable[_Who] = (),
    result: Record | None = None,
) -> None:
    """Rates a match. Each of `places` is a player, an account or a list of them as a team, and the winner is first.

    With `ranks`, one for each place, a lower number is better and equal numbers draw. Each of `leavers` is taken out
    of its team, and comes last. The match enters the results stream, with `result` as its data.
    """
    world = _world_of(room)
    _check_declared("ladder", ladder, world.kind.manifest.get("ladders", ()))
    ranks = range(1, len(places) + 1) if ranks is None else [INT.check(each) for each in ranks]
    if isinstance(places, str) or isinstance(leavers, str) or len(ranks) != len(places):
        raise ValueError("A match has a list of places, one rank for each if it has ranks, and a list of leavers.")
    gone = list(dict.fromkeys(_person(world, each) for each in leavers))
    placed = [(_team(world, place, gone), rank) for place, rank in zip(places, ranks, strict=True)]
    placed = [(team, rank) for team, rank in placed if team]
    placed += [([each], max(ranks, default=0) + 1) for each in gone]
    people = [each for team, _ in placed for each in team]
    if len({each.account for each in people}) < len(people):
        raise ValueError("A player has one place in a match.")
    if not 2 <= len(placed) <= MAX_TEAMS:
        raise ValueError(f"A match has from 2 to {MAX_TEAMS} sides, not {len(placed)}.")
    charge(_EFFECT_UNITS)
    order = sorted(rank for _, rank in placed)
    match = {
        "ladder": ladder,
        "teams": [[None if each.is_bot else each.account for each in team] for team, _ in placed],
        "ranks": [order.index(rank) + 1 for _, rank in placed],
        "leavers": [each.account for each in gone if not each.is_bot],
    }
    world.outlet.rated(room.round, result, match, {each.account: each.name for each in people if not each.is_bot})


def submit_score(room: Room, board: str, player: _Who, score: float) -> None:
    """Enters a player's or an account's score, in the season that it is now. A bot's is ignored."""
    world = _world_of(room)
    boards = world.kind.manifest.get("leaderboards", {})
    _check_declared("leaderboard", board, boards)
    person, declared, value = _person(world, player), boards[board], _bounded(FLOAT.check(score))
    charge(_EFFECT_UNITS)
    if not person.is_bot:
        entry = (*person, board, season_at(declared, world.now_ms), declared["keep"], declared["order"], value)
        world.defer(partial(world.standing.send, lambda number: Score(number, *entry)))


def add_to_profile(
    room: Room,
    player: _Who,
    *,
    counters: Mapping[str, int] | None = None,
    unlocks: Iterable[str] = (),
    name: str | None = None,
) -> None:
    """Adds to counters, grants unlocks, and sets the name that leaderboards show. A bot has no profile."""
    world = _world_of(room)
    declared = world.kind.manifest.get("profile")
    if declared is None:
        raise TickroomError("not_declared", "The game has no profile. Add a [profile] table to game.toml.")
    if isinstance(unlocks, str):
        raise TypeError(f"`unlocks` is a list of names, as in [{unlocks!r}].")
    amounts = {counter: int(_bounded(INT.check(amount))) for counter, amount in (counters or {}).items()}
    granted = sorted(set(unlocks))
    for counter in amounts:
        _check_declared("counter", counter, declared["counters"])
    for unlock in granted:
        _check_declared("unlock", unlock, declared["unlocks"])
    if name is not None and not (name := _tidy(name)):
        raise ValueError("A profile's name cannot be empty.")
    person = _person(world, player)
    charge(_EFFECT_UNITS + 10 * (len(amounts) + len(granted)))
    if not person.is_bot:
        change = (person.account, amounts, granted, name)
        world.defer(partial(world.standing.send, lambda number: ProfileChange(number, *change)))


def set_status(room: Room, player: Player[Any, Any], status: str) -> None:
    """Sets the line that "my games" shows for this player's seat, such as "Your turn"."""
    world = _world_of(room)
    if not isinstance(player, Player):
        raise TypeError(f"Only a Player has a status, not {player!r}.")
    line = STR.check(status)[:MAX_STATUS_LENGTH]
    charge(100)
    world.defer(lambda: world.standing.set_status(player.id, line))  # in `on_join`, it has no id yet


def _world_of(room: Room) -> World:
    if not isinstance(room, Room):
        raise TypeError(f"The first argument is the room, not {room!r}.")
    if not room.id:
        raise TickroomError("not_in_room", "This character is in no room, so nothing can be sent to its account.")
    return room._in_world


def _check_declared(what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise TickroomError("not_declared", f"game.toml has no {what} {name!r}.{near_name(str(name), known)}")


def _team(world: World, place: _Who | Sequence[_Who], gone: Sequence[_Person]) -> list[_Person]:
    members = [place] if isinstance(place, Player | str) else place
    left = {each.account for each in gone}
    return [person for each in members if (person := _person(world, each)).account not in left]


def _person(world: World, who: _Who) -> _Person:
    seating = world.seating
    charge(30 + len(seating.seats) // 4)
    if isinstance(who, str):
        if not _ACCOUNT.fullmatch(who):
            raise ValueError(f"{who!r} is not an account. Keep `player.seat.account` for a player who may leave.")
        seat = seating.find(who, spectator=False)
        return _Person(who, "" if seat is None else _tidy(seating.player(seat).name))
    if not isinstance(who, Player) or who._gone:
        raise TypeError(f"Give a Player that is in the room, or an account, not {who!r}.")
    seat = seating.by_entity.get(who.id)
    return _Person(seating.seat_of(who).account if seat is None else seat.account, _tidy(who.name))


def _tidy(name: str) -> str:
    return display_name({"name": STR.check(name)[:MAX_NAME_LENGTH]}, {}, "")


def _bounded(amount: float) -> float:
    if abs(amount) > MAX_AMOUNT:
        raise ValueError(f"A score or an amount is within ±{MAX_AMOUNT:,}, unlike {amount!r}.")
    return amount
