"""How far a point is from a convex solid, and where a moving particle meets one."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from tickroom.math import clamp
from tickroom.physics.soft.kernels.workspace import Obstacle, Workspace
from tickroom.physics.world import UP, Solid
from tickroom.vec import Vec3

MAX_ADVANCES = 16
TINY = 1e-18


class Gap(NamedTuple):
    distance: float  # from the surface; below zero inside
    normal: Vec3


class Target(NamedTuple):
    """A solid of the level or, if `obstacle` is not -1, that row of the workspace's obstacles, which has facets."""

    solid: Solid
    obstacle: int


def meeting(space: Workspace, target: Target, start: Vec3, end: Vec3, radius: float) -> Gap:
    """The gap at `end` of a particle that came from `start`. If it went through the solid, the way out is back."""
    at = start
    if (end - start).dot(end - start) > 0.25 * radius * radius:
        for advances in range(MAX_ADVANCES):
            gap, left = _gap(space, target, at), at.distance(end)
            beyond_plane = gap.distance + (end - at).dot(gap.normal)
            if beyond_plane >= radius or gap.distance < 0.5 * radius or advances == MAX_ADVANCES - 1:
                return Gap(beyond_plane, gap.normal)
            if left <= gap.distance - 0.25 * radius:
                break
            at += (end - at) * ((gap.distance - 0.25 * radius) / left)
    return _gap(space, target, end)


def _gap(space: Workspace, target: Target, point: Vec3) -> Gap:
    if target.obstacle >= 0:
        return _to_facets(space, space.obstacles[target.obstacle], point)
    return _to_triangle(target.solid, point) if target.solid.is_triangle else _to_box(target.solid, point)


def _to_facets(space: Workspace, obstacle: Obstacle, point: Vec3) -> Gap:
    local = obstacle.rotation.inverse().rotate(point - obstacle.a)
    most, normal = -inf, UP
    for index in range(obstacle.sides.first, obstacle.sides.end):
        facet = space.facets[index]
        distance = facet.normal.dot(local) - facet.offset
        if distance > most:
            most, normal = distance, facet.normal
    return Gap(most, obstacle.rotation.rotate(normal))


def _to_box(box: Solid, point: Vec3) -> Gap:
    offset = point - box.a
    apart = offset - _along(box.b, offset) - _along(box.c, offset) - _along(box.d, offset)
    distance = apart.length()
    if distance > 1e-9:
        return Gap(distance - box.radius, apart / distance)
    if box.radius > 0.0:  # on the very axis of a sphere or capsule
        return Gap(-box.radius, _across(box.d))
    return _shallower(_shallower(_to_face(box.b, offset), _to_face(box.c, offset)), _to_face(box.d, offset))


def _along(half_edge: Vec3, offset: Vec3) -> Vec3:
    square = half_edge.dot(half_edge)
    return half_edge * clamp(offset.dot(half_edge) / square, -1.0, 1.0) if square > TINY else half_edge


def _across(axis: Vec3) -> Vec3:
    return axis.cross(UP if abs(axis.z) < abs(axis.x) else Vec3(1.0, 0.0, 0.0)).normalized() if axis.length() else UP


def _to_face(half_edge: Vec3, offset: Vec3) -> Gap:
    normal = half_edge.normalized() * (1.0 if offset.dot(half_edge) >= 0.0 else -1.0)
    return Gap(offset.dot(normal) - half_edge.length(), normal)


def _shallower(one: Gap, other: Gap) -> Gap:
    return one if one.distance >= other.distance else other


def _to_triangle(triangle: Solid, point: Vec3) -> Gap:
    a, b, c, normal = triangle.a - point, triangle.b - point, triangle.c - point, triangle.d
    if a.cross(b).dot(normal) >= 0.0 and b.cross(c).dot(normal) >= 0.0 and c.cross(a).dot(normal) >= 0.0:
        height = -a.dot(normal)
        return Gap(abs(height), normal if height >= 0.0 else -normal)
    nearest = _shorter(_shorter(_on_edge(a, b), _on_edge(b, c)), _on_edge(c, a))
    distance = nearest.length()
    return Gap(distance, nearest / -distance if distance > 1e-9 else normal)


def _on_edge(a: Vec3, b: Vec3) -> Vec3:
    edge = b - a
    return a + edge * clamp(-a.dot(edge) / (edge.dot(edge) + TINY), 0.0, 1.0)


def _shorter(one: Vec3, other: Vec3) -> Vec3:
    return one if one.dot(one) <= other.dot(other) else other


def nearest_share(start: Vec3, end: Vec3, centre: Vec3, half_axis: Vec3) -> float:
    """Where a segment comes nearest to the axis of a sphere or capsule: 0 at its start, 1 at its end."""
    edge, offset = end - start, centre - start
    edge_square, axis_square, both = edge.dot(edge) + TINY, half_axis.dot(half_axis), edge.dot(half_axis)
    crossing = edge_square * axis_square - both * both
    along = 0.0
    if axis_square > TINY:
        share = 0.5
        if crossing > 1e-9 * edge_square * axis_square:
            share = clamp((offset.dot(edge) * axis_square - offset.dot(half_axis) * both) / crossing, 0.0, 1.0)
        along = clamp((share * both - offset.dot(half_axis)) / axis_square, -1.0, 1.0)
    return clamp((offset.dot(edge) + along * both) / edge_square, 0.0, 1.0)
