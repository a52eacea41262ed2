"""What a room knows of its players' accounts, and what it tells them.

Nothing here takes a lease. A join brings a copy of the account's ratings and profile, and changes leave as numbered
effects, which add to whatever the account has by then. So one account can be in any number of rooms.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from tickroom.rules.standing import LeaveReason, Profile, Rating
from tickroom.sim.outcome import Effect, Listed
from tickroom.sim.seats import SeatState

if TYPE_CHECKING:
    from tickroom.sim.world import World

_REASONS: dict[str, LeaveReason] = {
    "left": "quit",
    "seat_expired": "timed_out",
    "recalled": "recalled",
    "transferred": "transferred",
    "replaced": "replaced",
    "room_ended": "ended",
    "game_rebuilt": "ended",
    "match_cancelled": "ended",
}


def leave_reason(code: str) -> LeaveReason:
    """Every other code that closes a seat is somebody's decision to remove it."""
    return _REASONS.get(code, "kicked")


def shown_standing(manifest: Mapping[str, Any], arrived: Mapping[str, Any] | None) -> dict[str, Any]:
    """A `Seat`'s `ratings` and `profile`, with all that the build declares and nothing else."""
    arrived, declared = arrived or {}, manifest.get("profile", {})
    ratings, counters = arrived.get("ratings", {}), arrived.get("counters", {})
    return {
        "ratings": {name: Rating(*ratings.get(name, ())) for name in sorted(manifest.get("ladders", ()))},
        "profile": Profile(
            arrived.get("name"),
            {name: counters.get(name, 0) for name in declared.get("counters", ())},
            tuple(sorted(set(arrived.get("unlocks", ())).intersection(declared.get("unlocks", ())))),
        ),
    }


class Standing:
    def __init__(self, world: World) -> None:
        self.last = 0  # counts scores and changes to profiles
        self.arrived: dict[int, Mapping[str, Any]] = {}  # by seat, as its join brought it
        self.statuses: dict[str, str] = {}  # by account
        self._relisted: set[str] = set()
        self._may_be_unlisted = False
        self._world = world

    def seated(self, seat: SeatState, arrived: Mapping[str, Any] | None) -> None:
        if arrived:
            self.arrived[seat.id] = arrived
        if seat.entity:
            self._relisted.add(seat.account)

    def unseated(self, seat: SeatState) -> None:
        self.arrived.pop(seat.id, None)
        if seat.entity:
            self.statuses.pop(seat.account, None)
            self._relisted.add(seat.account)

    def set_status(self, entity_id: int, status: str) -> None:
        seat = self._world.seating.by_entity.get(entity_id)
        if seat is not None and self.statuses.get(seat.account, "") != status:
            self.statuses[seat.account] = status
            self._relisted.add(seat.account)

    def send(self, numbered: Callable[[int], Effect]) -> None:
        self.last += 1
        self._world.outcome.effects.append(numbered(self.last))

    def relist(self, seq: int) -> None:
        """Ends a step: tells each account whose seat has changed how it stands now."""
        if not self._relisted:
            return
        world = self._world
        seated = {seat.account for seat in world.seating.by_entity.values()}
        for account in sorted(self._relisted):
            status = self.statuses.get(account, "") if account in seated else None
            world.outcome.effects.append(Listed(account, status, world.now_ms, seq))
        self._relisted.clear()

    def to_plain(self) -> list[Any]:
        return [self.last, self.arrived, self.statuses]

    def load(self, plain: list[Any] | None) -> None:
        if plain is not None:
            self.last, self.arrived, self.statuses = plain
        # The save may be older than the release that began to keep the accounts' lists, or than those lists.
        self._may_be_unlisted = plain is None or self._world.kind.config["grace_s"] is None
        self.list_again()

    def list_again(self) -> None:
        """After a load, and again after its journal is replayed, since a replayed step's effects go nowhere."""
        if self._may_be_unlisted:
            self._relisted = {seat.account for seat in self._world.seating.by_entity.values()}
