"""A body's motion as its fields hold it: on the grids, and within bounds."""

from __future__ import annotations

from typing import NamedTuple

from tickroom.engine.body import DEFAULT_GRID, GRIDS
from tickroom.physics.rigid.limits import MAX_COORDINATE_M, MAX_SPEED
from tickroom.physics.rigid.solver import Floats
from tickroom.physics.shapes import UPRIGHT, Quat
from tickroom.vec import Vec3

# Adding one of these and taking it away again rounds to its grid, several times faster than `round` does.
_POS, _VEL, _TURN = (1.5 * 2.0**52 * grid for grid in (GRIDS["pos"], GRIDS["vel"], DEFAULT_GRID))
_new = tuple.__new__  # a named tuple's own constructor is twice as slow


class Motion(NamedTuple):
    pos: Vec3
    rotation: Quat
    vel: Vec3
    spin: Vec3


def rounded(pos: Floats, rotation: Floats, vel: Floats, spin: Floats) -> Motion:
    (x, y, z), (i, j, k, w), (dx, dy, dz), (sx, sy, sz) = pos, rotation, vel, spin
    parts = (
        _new(Vec3, (x + _POS - _POS, y + _POS - _POS, z + _POS - _POS)),
        _new(Quat, (i + _TURN - _TURN, j + _TURN - _TURN, k + _TURN - _TURN, w + _TURN - _TURN)),
        _new(Vec3, (dx + _VEL - _VEL, dy + _VEL - _VEL, dz + _VEL - _VEL)),
        _new(Vec3, (sx + _VEL - _VEL, sy + _VEL - _VEL, sz + _VEL - _VEL)),
    )
    return _new(Motion, parts)


def is_tame(motion: Motion) -> bool:
    """A quick test, which a NaN fails. What passes it is within bounds."""
    (x, y, z), rotation, (dx, dy, dz), (sx, sy, sz) = motion
    slow = dx * dx + dy * dy + dz * dz + sx * sx + sy * sy + sz * sz <= MAX_SPEED * MAX_SPEED
    return slow and x * x + y * y + z * z <= MAX_COORDINATE_M * MAX_COORDINATE_M and rotation[3] <= 2.0


def tamed(motion: Motion) -> Motion:
    """Held within bounds, for a body that has fallen for hours or been crushed."""
    rotation = motion.rotation if 0.5 < sum(map(abs, motion.rotation)) < 4.0 else UPRIGHT
    pos, vel, spin = _held(motion.pos, MAX_COORDINATE_M), _held(motion.vel, MAX_SPEED), _held(motion.spin, MAX_SPEED)
    return Motion(pos, rotation, vel, spin)


def _held(vector: Vec3, most: float) -> Vec3:
    return Vec3(*(min(max(part, -most), most) if part == part else 0.0 for part in vector))
