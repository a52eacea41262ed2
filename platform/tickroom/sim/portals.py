"""Sends a player to another room. It plays on here until that room has agreed, so a refusal costs it nothing.

The character then travels as it always does, by a hand-back and a new lease, so it is never in two places.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from tickroom.errors import TickroomError
from tickroom.rules.annotations import type_of
from tickroom.rules.backend import Destination
from tickroom.rules.budget import charge
from tickroom.rules.entity import Player
from tickroom.rules.hints import near_name
from tickroom.rules.json_form import to_json
from tickroom.rules.limits import MAX_ROOM_NAME
from tickroom.rules.record import Record
from tickroom.rules.types import STR
from tickroom.sim.journal import Offer, Transferred
from tickroom.sim.limits import MAX_EVENT_BYTES
from tickroom.sim.outcome import Transfer
from tickroom.sim.packing import pack_within, unpack
from tickroom.sim.seats import Reservation

if TYPE_CHECKING:
    from tickroom.sim.world import World

RETURN_MS = 5000  # the seat is held this long, in case the other room fails between agreeing and seating
FORWARD_MS = 300_000
MAX_FORWARDS = 512


class Forward(NamedTuple):
    """Where a seat went, for a client that comes back to it."""

    account: str
    room: str
    until_ms: int


class Portals:
    def __init__(self, world: World) -> None:
        self.last = 0
        self.underway: dict[int, int] = {}  # by seat, the transfer's number
        self.forwards: dict[int, Forward] = {}  # by seat, oldest first
        self._world = world

    def transfer(self, player: Player[Any, Any], to: Destination, data: Record | None) -> None:
        kinds = self._world.kind.kinds
        if not isinstance(player, Player) or player.id not in self._world.seating.by_entity:
            raise TypeError(f"Only a seated player can be transferred, not {player!r}.")
        if self._world.seating.by_entity[player.id].agent:
            raise TypeError("A bot cannot be transferred.")
        if to.kind not in kinds:
            raise TickroomError("kind_not_found", f"There is no room kind {to.kind!r}.{near_name(to.kind, kinds)}")
        if any(each is not None and not 0 < len(STR.check(each)) <= MAX_ROOM_NAME for each in (to.name, to.id)):
            raise ValueError(f"A room's name or id has from 1 to {MAX_ROOM_NAME} characters.")
        of = None if data is None else type_of(type(data))
        trusted = {} if of is None else to_json(of.describe(), of.encode(data))
        packed = pack_within([to.kind, to.name, to.id, dict(to.options), trusted], MAX_EVENT_BYTES, "transfer")
        charge(400)
        self._world.defer(partial(self._send, player, *unpack(packed)))

    def _send(self, player: Any, kind: str, name: str | None, room: str | None, options: Any, data: Any) -> None:
        """Asking again while one is underway does nothing, so rules may ask on every tick in a doorway."""
        seat = self._world.seating.by_entity[player.id]
        if seat.id not in self.underway:
            self.last += 1
            self.underway[seat.id] = self.last
            character = self._world.seating.character_of(seat)
            offer = Offer(seat.account, seat.claims, {"name": seat.name} | options, seat.guest, data, character)
            self._world.outcome.effects.append(Transfer(self.last, kind, name, room, offer))

    def end(self, ended: Transferred) -> None:
        world, seating = self._world, self._world.seating
        seat = next((seating.seats[key] for key, number in self.underway.items() if number == ended.number), None)
        if seat is None:
            return
        del self.underway[seat.id]
        if ended.error is not None or ended.room in (None, world.spec.id):
            world.run(world.room.on_transfer_failed, seating.player(seat), ended.error or "same_room")
            return
        assert ended.room is not None
        seating.unseat(seat, "transferred", ended.room)
        held = Reservation(seat.data, world.now_ms + RETURN_MS, [seat.claims, seat.options, seat.guest])
        seating.reservations[seat.account] = held
        self.forwards[seat.id] = Forward(seat.account, ended.room, world.now_ms + FORWARD_MS)

    def postpone(self, ms: int) -> None:
        self.forwards = {seat: each._replace(until_ms=each.until_ms + ms) for seat, each in self.forwards.items()}

    def expire(self) -> None:
        while self.forwards:
            seat, oldest = next(iter(self.forwards.items()))
            if oldest.until_ms > self._world.now_ms and len(self.forwards) <= MAX_FORWARDS:
                return
            del self.forwards[seat]
