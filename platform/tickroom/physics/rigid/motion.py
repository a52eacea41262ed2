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
    far, turn, fast = _POS, _TURN, _VEL
    parts = (
        _new(Vec3, (x + far - far, y + far - far, z + far - far)),
        _new(Quat, (i + turn - turn, j + turn - turn, k + turn - turn, w + turn - turn)),
        _new(Vec3, (dx + fast - fast, dy + fast - fast, dz + fast - fast)),
        _new(Vec3, (sx + fast - fast, sy + fast - fast, sz + fast - fast)),
    )
    return _new(Motion, parts)


def tamed(motion: Motion) -> Motion:
    """Held within bounds, for a body that has fallen for hours or been crushed."""
    rotation = motion.rotation if 0.5 < sum(map(abs, motion.rotation)) < 4.0 else UPRIGHT
    pos, vel, spin = _held(motion.pos, MAX_COORDINATE_M), _held(motion.vel, MAX_SPEED), _held(motion.spin, MAX_SPEED)
    return Motion(pos, rotation, vel, spin)


def _held(vector: Vec3, most: float) -> Vec3:
    return Vec3(*(min(max(part, -most), most) if part == part else 0.0 for part in vector))
