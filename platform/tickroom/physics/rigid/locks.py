"""Locked axes, which pybullet lacks: after each of its steps, what a body did along them is taken back.

So a blow along a locked axis does not rebound as it would from a wall.
"""

from __future__ import annotations

from tickroom.physics.rigid.body import AXES
from tickroom.physics.rigid.solver import Floats, Solver
from tickroom.physics.rigid.traits import Rigid, scaled
from tickroom.physics.shapes import Quat, turn
from tickroom.vec import Vec3

ALL_FREE = Vec3(1.0, 1.0, 1.0)
ALIGNED = 1e-4


def locked_inertia(rigid: Rigid, rotation: Quat) -> Vec3:
    """Zero about each of the body's own axes that can only ever lie along locked ones, so that contacts know of it."""
    if sum(rigid._free_spin) > 1.0:
        return rigid._inertia
    along_free = [abs(rotation.rotate(axis).dot(rigid._free_spin)) for axis in AXES]
    return scaled(rigid._inertia, Vec3(*(float(share > ALIGNED) for share in along_free)))


def hold(solver: Solver, handle: int, rigid: Rigid, before: tuple[Floats, ...]) -> None:
    """`before` is what the solver read before the step."""
    centre, rotation, vel, spin = solver.read(handle)
    centre = [new if free else old for old, new, free in zip(before[0], centre, rigid._free, strict=True)]
    turning = scaled(Vec3(*spin), rigid._free_spin)
    if rigid._free_spin != ALL_FREE:
        angle = turning.length() * solver.dt
        rotation = (turn(angle, turning) * Quat(*before[1])).normalized() if angle > 1e-12 else before[1]
    solver.place(handle, centre, rotation)
    solver.launch(handle, scaled(Vec3(*vel), rigid._free), turning)
