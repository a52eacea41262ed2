"""Takes riders along with the bodies that they stand on, as far as their own sweeps would let them go.

Dynamic bodies do not stop a rider, and nor does anything that travels with its platform.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from tickroom.physics.rigid.limits import MAX_COORDINATE_M
from tickroom.physics.rigid.mirror import Twin
from tickroom.physics.rigid.motion import Motion
from tickroom.physics.rigid.walkers import Ride, feet_of
from tickroom.physics.shapes import LEVEL
from tickroom.physics.walker import Gait
from tickroom.physics.world import ZERO
from tickroom.rules.entity import Entity
from tickroom.vec import Vec3

if TYPE_CHECKING:
    from tickroom.engine.engine import Engine

MAX_CARRY_M = 50.0
KEEPING_UP = 0.99  # of a rider's speed: what goes its way this fast cannot be run into


class Carriage:
    """Made before the solver's results are read, and asked once they have been written."""

    def __init__(self, moving: Mapping[int, Twin], rides: Mapping[int, Ride], entities: Mapping[int, Entity]) -> None:
        self._moving = moving
        self._rides = {key: ride for key, ride in rides.items() if ride.body in moving}
        self._before = {key: twin.motion for key, twin in moving.items()} if self._rides else {}
        self._entities = entities

    def carried(self, engine: Engine) -> Iterator[tuple[Entity, Vec3]]:
        """Each rider whose body has moved, and where it now is."""
        for key, ride in self._rides.items():
            if self._moving[ride.body].motion[:2] != self._before[ride.body][:2]:
                yield self._entities[key], self._carry(engine, self._entities[key], ride)

    def _carry(self, engine: Engine, rider: Entity, ride: Ride) -> Vec3:
        feet = feet_of(rider, ride)
        shift = self._shift(ride.body, feet)
        if shift == ZERO or shift.length() > MAX_CARRY_M or feet.length() > MAX_COORDINATE_M:
            return rider.pos
        passed = [] if ride.layers == LEVEL else [rider.id, ride.body, *self._passed(rider, ride, shift)]
        gait = Gait(ride.radius, ride.height, snap=0.0)
        return engine.sweep(rider.pos, ZERO, shift, gait, layers=ride.layers, exclude=passed).pos

    def _passed(self, rider: Entity, ride: Ride, shift: Vec3) -> Iterator[int]:
        """What is near and must not stop a rider: its fellow travellers, and loose bodies, which it shoves aside."""
        if ride.exclude:
            yield ride.exclude
        pos, reach = rider.pos, shift.length() + ride.height
        for key, twin in self._moving.items():
            near = key != ride.body and twin.motion.pos.distance(pos) < reach + twin.reach
            if near and (twin.rigid._dynamic or self._keeps_up(key, pos, shift)):
                yield key
        for key, other in self._rides.items():
            near = key != rider.id and self._entities[key].pos.distance(pos) < reach + other.height
            if near and (other.body == ride.body or self._keeps_up(other.body, pos, shift)):
                yield key

    def _keeps_up(self, body: int, point: Vec3, shift: Vec3) -> bool:
        return self._shift(body, point).dot(shift) >= KEEPING_UP * shift.dot(shift)

    def _shift(self, body: int, point: Vec3) -> Vec3:
        return _shift_of(point, self._before[body], self._moving[body].motion)


def _shift_of(point: Vec3, before: Motion, after: Motion) -> Vec3:
    if after.rotation == before.rotation:
        return after.pos - before.pos
    on_body = before.rotation.normalized().inverse().rotate(point - before.pos)
    return after.pos + after.rotation.normalized().rotate(on_body) - point
