"""Where a solid shape's mass lies, and how hard it is to turn.

A hull turns as if its own axes were its principal axes. A declared centre of mass does not change the inertia.
"""

from __future__ import annotations

from math import pi

from tickroom.physics.rigid.hull import Hull
from tickroom.physics.shapes import Shape
from tickroom.vec import Vec3


def centroid(shape: Shape | Hull) -> Vec3:
    if isinstance(shape, Shape):
        return Vec3()
    volume, moment = 0.0, Vec3()
    for a, b, c in shape._triangles:
        part = a.dot(b.cross(c))
        volume, moment = volume + part, moment + (a + b + c) * (part / 4.0)
    return moment / volume


def inertia(shape: Shape | Hull, mass: float) -> Vec3:
    """About the shape's own axes, through its centroid. A hull's products of inertia are left out."""
    x, y, z = _spread_of_hull(shape) if isinstance(shape, Hull) else _spread(shape)
    return Vec3(y + z, x + z, x + y) * mass


def _spread(shape: Shape) -> Vec3:
    """The mean square of each coordinate, over the shape's volume."""
    radius, half = shape.radius, shape.half.z
    if radius == 0.0:
        return Vec3(*(side * side / 3.0 for side in shape.half))
    tube, caps = 2.0 * half * pi * radius * radius, 4.0 / 3.0 * pi * radius * radius * radius
    across = radius * radius * (tube / 4.0 + caps / 5.0)
    along = tube * half * half / 3.0 + caps * (half * half + 0.75 * half * radius + radius * radius / 5.0)
    return Vec3(across, across, along) / (tube + caps)


def _spread_of_hull(hull: Hull) -> Vec3:
    middle, volume, total = centroid(hull), 0.0, Vec3()
    for triangle in hull._triangles:
        a, b, c = (corner - middle for corner in triangle)
        part = a.dot(b.cross(c))
        squares = Vec3(*(p * p + q * q + r * r + p * q + q * r + r * p for p, q, r in zip(a, b, c, strict=True)))
        volume, total = volume + part, total + squares * (part / 10.0)
    return total / volume
