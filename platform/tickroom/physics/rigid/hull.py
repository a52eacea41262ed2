"""Convex hulls, worked out once, when a class is declared."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import isfinite

from tickroom.errors import TickroomError
from tickroom.physics.rigid.limits import MAX_HULL_POINTS
from tickroom.vec import Vec3

Face = tuple[int, int, int]
FLAT = 1e-7  # of the hull's size: a point this near a face is on it


class Hull:
    """The smallest convex shape round some points, which are given relative to the body's `pos`."""

    def __init__(self, points: Iterable[Vec3]) -> None:
        given = list(points)
        if not 4 <= len(given) <= MAX_HULL_POINTS:
            raise TickroomError("invalid_shape", f"A hull takes 4 to {MAX_HULL_POINTS} points, not {len(given)}.")
        if not all(isinstance(point, Vec3) and all(map(isfinite, point)) for point in given):
            raise TickroomError("invalid_shape", "Each point of a hull must be a finite Vec3.")
        given = [Vec3(*map(float, point)) for point in given]
        faces = _wrap(given)
        self.points = tuple(given[index] for index in sorted({index for face in faces for index in face}))
        self._triangles = tuple((given[a], given[b], given[c]) for a, b, c in faces)
        planes = {tuple(round(part, 9) for part in _plane(given, face)[0]): _plane(given, face) for face in faces}
        self._planes = tuple(planes.values())
        """Each face's outward normal, and how far along it the face lies."""

    def size(self) -> Vec3:
        """Of the smallest box round it that is centred on the body's `pos`."""
        return Vec3(*(2.0 * max(abs(point[axis]) for point in self.points) for axis in range(3)))


def _plane(points: Sequence[Vec3], face: Face) -> tuple[Vec3, float]:
    a, b, c = (points[index] for index in face)
    normal = (b - a).cross(c - a).normalized()
    return normal, normal.dot(a)


def _height(points: Sequence[Vec3], face: Face, point: Vec3) -> float:
    normal, offset = _plane(points, face)
    return normal.dot(point) - offset


def _wrap(points: Sequence[Vec3]) -> list[Face]:
    """Grows a tetrahedron: each point replaces the faces that it can see with a fan from their rim."""
    tolerance = FLAT * max(points[0].distance(point) for point in points)
    faces = _tetrahedron(points, tolerance)
    for index, point in enumerate(points):
        seen = [face for face in faces if _height(points, face, point) > tolerance]
        edges = [edge for a, b, c in seen for edge in ((a, b), (b, c), (c, a))]
        faces = [face for face in faces if face not in seen]
        faces += [(a, b, index) for a, b in edges if (b, a) not in edges]
    return faces


def _tetrahedron(points: Sequence[Vec3], tolerance: float) -> list[Face]:
    indexes, first = range(len(points)), points[0]
    b = max(indexes, key=lambda index: first.distance(points[index]))
    c = max(indexes, key=lambda index: (points[b] - first).cross(points[index] - first).length())
    d = max(indexes, key=lambda index: abs(_height(points, (0, b, c), points[index])))
    height = _height(points, (0, b, c), points[d])
    if abs(height) <= 1000 * tolerance:
        raise TickroomError("invalid_shape", "The points of a hull must not all lie in one plane.")
    b, c = (c, b) if height > 0.0 else (b, c)
    return [(0, b, c), (b, 0, d), (c, b, d), (0, c, d)]
