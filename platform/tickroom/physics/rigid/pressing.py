"""Keeps the bodies that walkers press on out of walls and floors.

A walker follows a body as far as it has sunk, and then bars its way back, so it would work it through a wall. The
solver eases overlaps out by adding speed, and to do that firmly would add to every bounce. So these few bodies are
lifted out after each step instead, with no change to their speed.

The bodies that these press on are lifted too, up to `MAX_PRESSED`. Each is charged as two moving bodies.
"""

from __future__ import annotations

from collections.abc import Iterable

from tickroom.physics.rigid.body import RigidBody
from tickroom.physics.rigid.limits import MAX_PRESSED, WATCH_UNITS
from tickroom.physics.rigid.mirror import Mirror, Twin
from tickroom.physics.rigid.solver import GAP, NORMAL, SECOND
from tickroom.physics.rigid.traits import scaled
from tickroom.physics.world import ZERO
from tickroom.rules.budget import charge
from tickroom.vec import Vec3

SUNK_M = 0.002  # this much is left, or the body would lose its contacts, and its friction with them


class Pressed:
    """For one run of the solver. It grows along contacts, since a crate passes a push on to the next."""

    def __init__(self, mirror: Mirror, bodies: Iterable[int]) -> None:
        self._mirror = mirror
        self._twins = {key: mirror.twins[key] for key in bodies if mirror.twins[key].rigid._dynamic}

    def lift_out(self) -> None:
        charge(WATCH_UNITS * len(self._twins))
        solver = self._mirror.solver
        for twin in list(self._twins.values()):
            lift = scaled(self._way_out(twin), twin.rigid._free)
            if lift != ZERO:
                centre, rotation, vel, spin = solver.read(twin.handle)
                solver.place(twin.handle, Vec3(*centre) + lift, rotation)
                solver.launch(twin.handle, vel, spin)

    def _way_out(self, twin: Twin) -> Vec3:
        lift = ZERO
        for point in self._mirror.solver.contacts(twin.handle):
            other = self._mirror.by_handle.get(point[SECOND])
            if other is not None and other.rigid._dynamic:
                if len(self._twins) < MAX_PRESSED:
                    self._twins[other.entity.id] = other
            elif other is None or not _walks(other):
                normal = Vec3(*point[NORMAL])
                lift += normal * max(-point[GAP] - SUNK_M - lift.dot(normal), 0.0)
        return lift


def _walks(twin: Twin) -> bool:
    return twin.rigid.motion == "kinematic" and not isinstance(twin.entity, RigidBody)
