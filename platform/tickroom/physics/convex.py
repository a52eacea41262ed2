"""How far the query's shape is from one solid: GJK between their cores, or separating axes if the cores meet.

A core is a shape without its padding radius. The work is done relative to the query, so that it is as exact far
from the origin as near it. A new kind of convex solid needs a case in `_support` and in `_edges`.
"""

from __future__ import annotations

from math import inf, sqrt
from typing import NamedTuple

from tickroom.physics.world import UP, ZERO, Query, Solid
from tickroom.vec import Vec3

MAX_ITERATIONS = 24
CONVERGED_M = 1e-10
CORES_MEET_M = 1e-9
OUT_OF_REACH_M = 1e-5


class Contact(NamedTuple):
    gap: float  # between the surfaces; below zero when they overlap
    normal: Vec3  # from the solid towards the shape
    point: Vec3  # on the solid


class Corner(NamedTuple):
    """A pair of points, one in each core."""

    apart: Vec3  # the shape's point minus the solid's
    on: Vec3  # the solid's point


class Simplex(NamedTuple):
    size: int
    a: Corner
    b: Corner
    c: Corner
    nearest: Corner


APART = Contact(inf, UP, ZERO)


def contact(query: Query, solid: Solid, centre: Vec3, ahead: Vec3) -> Contact:
    """The closest approach of the solid and the query's shape, when that is at `centre`.

    It may be `APART` instead if they would not touch even while the shape moved on by `ahead`.
    """
    in_reach, nearest = _nearest(query, solid, centre, ahead)
    if not in_reach:
        return APART
    distance = nearest.apart.length()
    if distance > CORES_MEET_M:
        normal = nearest.apart / distance
        return Contact(distance - query.radius - solid.radius, normal, centre + nearest.on + normal * solid.radius)
    depth, normal = _way_out(query, solid, centre)
    surface = nearest.on + normal * ((_support(solid, centre, normal) - nearest.on).dot(normal) + solid.radius)
    return Contact(-depth - query.radius - solid.radius, normal, centre + surface)


def extent(query: Query, direction: Vec3) -> float:
    """How far the shape's core reaches from its centre along a unit direction."""
    return abs(query.u.dot(direction)) + abs(query.v.dot(direction)) + abs(query.w.dot(direction))


def farthest(u: Vec3, v: Vec3, w: Vec3, direction: Vec3) -> Vec3:
    """The middle of the part of a box that lies farthest along a direction."""
    return _towards(u, direction) + _towards(v, direction) + _towards(w, direction)


def _towards(edge: Vec3, direction: Vec3) -> Vec3:
    along = edge.dot(direction)
    return edge * (1.0 if along > 1e-12 else -1.0 if along < -1e-12 else 0.0)


def _support(solid: Solid, origin: Vec3, direction: Vec3) -> Vec3:
    a = solid.a - origin
    if not solid.is_triangle:
        return a + (_hull_corner(solid, direction) if solid.is_hull else farthest(solid.b, solid.c, solid.d, direction))
    b, c = solid.b - origin, solid.c - origin
    along_a, along_b, along_c = a.dot(direction), b.dot(direction), c.dot(direction)
    if along_a >= along_b and along_a >= along_c:
        return a
    return b if along_b >= along_c else c


def _hull_corner(hull: Solid, direction: Vec3) -> Vec3:
    along = Vec3(hull.b.dot(direction), hull.c.dot(direction), hull.d.dot(direction))
    most, best = -inf, ZERO
    for corner in hull.facets.corners:
        reach = corner.of_edges.dot(along)
        if reach > most:
            most, best = reach, corner.of_edges
    return _in_hull(hull, best)


def _in_hull(hull: Solid, of_edges: Vec3) -> Vec3:
    return hull.b * of_edges.x + hull.c * of_edges.y + hull.d * of_edges.z


def _nearest(query: Query, solid: Solid, centre: Vec3, ahead: Vec3) -> tuple[bool, Corner]:
    reach = query.radius + solid.radius + OUT_OF_REACH_M
    start = _near_point(solid, centre)
    first = Corner(-start, start)
    simplex = Simplex(1, first, first, first, first)
    for _ in range(MAX_ITERATIONS):
        distance = simplex.nearest.apart.length()
        if distance <= CORES_MEET_M:
            break
        direction = simplex.nearest.apart * (1.0 / distance)
        on = _support(solid, centre, direction)
        corner = Corner(farthest(query.u, query.v, query.w, -direction) - on, on)
        at_least = corner.apart.dot(direction)
        if at_least + min(ahead.dot(direction), 0.0) > reach:
            return False, corner
        if distance - at_least <= CONVERGED_M:
            break
        grown = _grow(simplex, corner)
        if _remoteness(grown) >= _remoteness(simplex):
            break
        simplex = grown
    return True, simplex.nearest


def _near_point(solid: Solid, origin: Vec3) -> Vec3:
    """A point of the core near `origin`, relative to it. From a good start, one step usually rules a solid out."""
    a = solid.a - origin
    if not solid.is_triangle:
        return a + _hull_corner(solid, -a) if solid.is_hull else a
    b, c = solid.b - origin, solid.c - origin
    return _shorter(_shorter(_near_on_edge(a, b), _near_on_edge(b, c)), _near_on_edge(c, a))


def _near_on_edge(start: Vec3, end: Vec3) -> Vec3:
    edge = end - start
    return start + edge * min(max(-start.dot(edge) / edge.dot(edge), 0.0), 1.0)


def _shorter(one: Vec3, other: Vec3) -> Vec3:
    return one if one.dot(one) <= other.dot(other) else other


def _remoteness(simplex: Simplex) -> float:
    return simplex.nearest.apart.dot(simplex.nearest.apart)


def _nearer(one: Simplex, other: Simplex) -> Simplex:
    return one if _remoteness(one) <= _remoteness(other) else other


def _grow(simplex: Simplex, new: Corner) -> Simplex:
    """The part nearest the origin of the simplex with one more corner. That part always includes the corner."""
    if simplex.size == 1:
        return _on_edge(new, simplex.a)
    if simplex.size == 2:
        return _on_face(new, simplex.a, simplex.b)
    return _in_tetrahedron(new, simplex.a, simplex.b, simplex.c)


def _on_edge(new: Corner, old: Corner) -> Simplex:
    edge = old.apart - new.apart
    along, square = -new.apart.dot(edge), edge.dot(edge)
    if along <= 0.0:
        return Simplex(1, new, new, new, new)
    if along >= square:
        return Simplex(1, old, old, old, old)
    # Cross products keep a tiny result square to a long edge, which interpolating would not.
    apart = edge.cross(new.apart.cross(edge)) * (1.0 / square)
    return Simplex(2, new, old, old, Corner(apart, new.on + (old.on - new.on) * (along / square)))


def _on_face(new: Corner, b: Corner, c: Corner) -> Simplex:
    to_b, to_c = b.apart - new.apart, c.apart - new.apart
    normal = to_b.cross(to_c)
    square = normal.dot(normal)
    share_b, share_c = to_c.cross(new.apart).dot(normal), new.apart.cross(to_b).dot(normal)
    is_flat = square <= 1e-24 * to_b.dot(to_b) * to_c.dot(to_c)
    if is_flat or share_b < 0.0 or share_c < 0.0 or share_b + share_c > square:
        return _nearer(_on_edge(new, b), _on_edge(new, c))
    on = new.on + (b.on - new.on) * (share_b / square) + (c.on - new.on) * (share_c / square)
    return Simplex(3, new, b, c, Corner(normal * (normal.dot(new.apart) / square), on))


def _in_tetrahedron(new: Corner, a: Corner, b: Corner, c: Corner) -> Simplex:
    to_a, to_b, to_c = a.apart - new.apart, b.apart - new.apart, c.apart - new.apart
    volume = to_a.dot(to_b.cross(to_c))
    if volume * volume > 1e-24 * to_a.dot(to_a) * to_b.dot(to_b) * to_c.dot(to_c):
        scaled = new.apart * (-1.0 / volume)
        share = Vec3(scaled.dot(to_b.cross(to_c)), scaled.dot(to_c.cross(to_a)), scaled.dot(to_a.cross(to_b)))
        if min(share.x, share.y, share.z) >= 0.0 and share.x + share.y + share.z <= 1.0:
            on = new.on + (a.on - new.on) * share.x + (b.on - new.on) * share.y + (c.on - new.on) * share.z
            return Simplex(3, new, a, b, Corner(ZERO, on))
    return _nearer(_nearer(_on_face(new, a, b), _on_face(new, b, c)), _on_face(new, c, a))


def _way_out(query: Query, solid: Solid, centre: Vec3) -> tuple[float, Vec3]:
    """The shortest move that parts two cores that meet: it is square to two of their edges.

    Of a hull only the faces and its box's edges are tried, so the move may be a little longer than it need be.
    """
    least, way = inf, UP
    for face in range(len(solid.facets.normals) if solid.is_hull else 0):
        axis = _in_hull(solid, solid.facets.normals[face].of_edges)
        depth, normal = _depth_along(query, solid, centre, axis.normalized())
        if depth < least - CONVERGED_M:
            least, way = depth, normal
    for first in range(6):
        for second in range(first):
            one, other = _edges(query, solid, first), _edges(query, solid, second)
            axis = one.cross(other)
            if axis.dot(axis) > 1e-18 * one.dot(one) * other.dot(other):
                depth, normal = _depth_along(query, solid, centre, axis.normalized())
                if depth < least - CONVERGED_M:
                    least, way = depth, normal
    if least < inf:
        return max(least, 0.0), way
    # Points and parallel segments part in any direction across them, but two bodies must not both choose the same.
    across = _square_to(query.w if query.w != ZERO else solid.d)
    return 0.0, across if solid.entity > query.only.skip else -across


def _edges(query: Query, solid: Solid, index: int) -> Vec3:
    if index >= 3:
        return query.u if index == 3 else query.v if index == 4 else query.w
    if solid.is_triangle:
        return solid.b - solid.a if index == 0 else solid.c - solid.b if index == 1 else solid.a - solid.c
    return solid.b if index == 0 else solid.c if index == 1 else solid.d


def _depth_along(query: Query, solid: Solid, centre: Vec3, axis: Vec3) -> tuple[float, Vec3]:
    forward, backward = _support(solid, centre, axis).dot(axis), -_support(solid, centre, -axis).dot(axis)
    if forward <= backward:
        return forward + extent(query, axis), axis
    return backward + extent(query, axis), -axis


def _square_to(line: Vec3) -> Vec3:
    flat = sqrt(line.x * line.x + line.y * line.y)
    return Vec3(-line.y / flat, line.x / flat, 0.0) if flat > 1e-9 else Vec3(1.0, 0.0, 0.0)
