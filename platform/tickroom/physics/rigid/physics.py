"""A room's settings for its solver, and its handle on it."""

from __future__ import annotations

from math import ceil
from typing import TYPE_CHECKING, Self, cast, overload

from tickroom.physics.rigid import limits
from tickroom.physics.rigid.traits import check_vector, invalid, within
from tickroom.vec import Vec3

if TYPE_CHECKING:
    from tickroom.physics.rigid.body import RigidBody
    from tickroom.physics.rigid.system import RigidSystem
    from tickroom.rules.entity import Entity
    from tickroom.rules.room import Room

EARTH = Vec3(0.0, 0.0, -9.81)
USUAL_HZ = 120


class Physics:
    """Declared on a room, as `physics = Physics(hz=240)`. A room that declares none has these defaults."""

    def __init__(
        self, *, hz: int | None = None, gravity: Vec3 = EARTH, iterations: int = 50, automatic: bool = True
    ) -> None:
        self.hz = None if hz is None else int(within("hz", hz, 1, limits.MAX_HZ))
        self.gravity = check_vector("gravity", gravity, limits.MAX_GRAVITY)
        self.iterations = int(within("iterations", iterations, 1, limits.MAX_ITERATIONS))
        self.automatic = bool(automatic)

    def _rate(self, tick_hz: int) -> int:
        """By default a whole number of steps fits a tick, so that bodies go as far in each."""
        return self.hz or (ceil(USUAL_HZ / tick_hz) * tick_hz if tick_hz else USUAL_HZ)

    @overload
    def __get__(self, room: None, owner: type) -> Self: ...
    @overload
    def __get__(self, room: Room, owner: type) -> RoomPhysics: ...
    def __get__(self, room: Room | None, owner: type) -> Self | RoomPhysics:
        if room is None:
            return self
        if "rigid" not in room._in_world.systems:
            raise invalid("This room has no physics, because the game has no RigidBody class.")
        return RoomPhysics(cast("RigidSystem", room._in_world.systems["rigid"]))


class RoomPhysics:
    """What `room.physics` is in a handler. Like all else, what it changes is undone if the handler fails."""

    __slots__ = ("_system",)

    def __init__(self, system: RigidSystem) -> None:
        self._system = system

    @property
    def gravity(self) -> Vec3:
        return self._system.gravity

    @gravity.setter
    def gravity(self, gravity: Vec3) -> None:
        self._system.set_gravity(check_vector("gravity", gravity, limits.MAX_GRAVITY))

    def step(self, seconds: float) -> int:
        """Runs as many of the solver's steps as fit, and returns how many. The rest of the time is kept."""
        return self._system.step_by_hand(within("seconds", seconds, 0.0, limits.MAX_STEP_S))

    def touching(self, body: RigidBody) -> list[Entity]:
        """The entities in a trigger, or against a body that has an `on_touch` or `on_part`, oldest first."""
        return self._system.touching(body)
