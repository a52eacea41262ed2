"""The few planes that hem the mover in during one sweep."""

from __future__ import annotations

from tickroom.physics.world import ZERO, Planes
from tickroom.vec import Vec3


def add(planes: Planes, normal: Vec3, depth: float = 0.0) -> None:
    plane = planes.planes[planes.count]
    plane.normal = normal
    plane.depth = depth
    planes.count += 1


def confine(planes: Planes, motion: Vec3) -> Vec3:
    """The nearest motion that enters no plane: along one, along the crease of two, or none. It is never longer."""
    allowed = -1e-10 * (abs(motion.x) + abs(motion.y) + abs(motion.z))
    if _is_clear(planes, motion, allowed):
        return motion
    best = ZERO
    for first in range(planes.count):
        normal = planes.planes[first].normal
        into = motion.dot(normal)
        if into < 0.0 and _is_clear(planes, motion - normal * into, allowed):
            return motion - normal * into
        for second in range(first):
            crease = normal.cross(planes.planes[second].normal).normalized()
            along = crease * motion.dot(crease)
            if along.dot(along) > best.dot(best) and _is_clear(planes, along, allowed):
                best = along
    return best


def _is_clear(planes: Planes, motion: Vec3, allowed: float) -> bool:
    for index in range(planes.count):  # noqa: SIM110 - kernels have no all()
        if motion.dot(planes.planes[index].normal) < allowed:
            return False
    return True


def flattened(vector: Vec3) -> Vec3:
    return Vec3(vector.x, vector.y, 0.0)
