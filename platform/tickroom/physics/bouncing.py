"""The mover for things that do not walk: a sphere, a box or a capsule at any angle, which bounces off what it meets.

The shape is kept a skin away from every surface. So it slides along a mesh without meeting the edges of its triangles.

One call follows at most `MAX_LEGS` surfaces.
"""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from tickroom.kernel.types import Fault
from tickroom.physics.broadphase import advance, prefetch
from tickroom.physics.cell_walk import is_seam
from tickroom.physics.impact import begin_overlap, first_impact, overlap_with
from tickroom.physics.queries import ask
from tickroom.physics.shapes import Hit, Quat, Shape
from tickroom.physics.walker import SETTLED_M, SKIN_M
from tickroom.physics.world import UP, ZERO, CollisionWorld, Filter, check_range, highest, lowest, reach_of, row_of
from tickroom.vec import Vec3

MAX_LEGS = 6
MAX_PUSHES = 4
FEEL_M = 2.0 * SKIN_M  # a surface this near is being touched
GROUND_Z = 0.65  # as for a walker
REST_SPEED = 1.0  # less, and a ball on the ground trembles for ever; more, and a gentle touch sticks
GROUNDED_REST = 3.0  # times that, for what already lies on the ground: one long step of gravity must not bounce it


class Rebound(NamedTuple):
    restitution: float
    friction: float
    rest: float


class Flight(NamedTuple):
    pos: Vec3
    vel: Vec3
    motion: Vec3  # still to go
    grounded: bool
    leaning: Vec3  # the normal of the last surface that it slid along, or zero


class Surface(NamedTuple):
    gap: float
    normal: Vec3
    point: Vec3
    entity: int
    item: int


NO_SURFACE = Surface(inf, UP, ZERO, 0, 0)


def bounce(
    world: CollisionWorld, shape: Shape, rotation: Quat, flight: Flight, rebound: Rebound, only: Filter
) -> tuple[Flight, Hit]:
    """Returns where the flight ends, and the first thing that it struck. The ground that it lies on is not struck."""
    _prepare(world, shape, rotation, flight, rebound, only)
    length = flight.motion.length()
    flight = _set_out(world, flight, rebound)
    first = Hit(False, flight.pos + flight.motion, ZERO, length, 1.0, 0)
    for _ in range(MAX_LEGS):
        if flight.motion.length() < 1e-9:
            break
        share, met = _fly(world, flight.pos, flight.motion)
        flight = flight._replace(pos=flight.pos + flight.motion * share, motion=flight.motion * (1.0 - share))
        if met.gap == inf:
            break
        if not first.hit:
            first = Hit(True, met.point, met.normal, share * length, share, met.entity)
        flight = _deflected(world, flight, met, rebound)
    return flight, first


def _prepare(
    world: CollisionWorld, shape: Shape, rotation: Quat, flight: Flight, rebound: Rebound, only: Filter
) -> None:
    check_range(flight.motion)
    if not (0.0 <= rebound.restitution <= 1.0 and 0.0 <= rebound.friction <= 10.0 and rebound.rest >= 0.0):
        raise Fault("invalid_query", "A bounce takes a restitution from 0 to 1, friction up to 10, and a rest from 0.")
    query, end = world.query, flight.pos + flight.motion
    ask(world, shape, flight.pos, rotation, only)
    reach = reach_of(query.u, query.v, query.w, query.radius + 2.0 * FEEL_M)
    prefetch(world, lowest(flight.pos, end) - reach, highest(flight.pos, end) + reach, only.layers)
    query.only = only
    query.forgiving = True


def _set_out(world: CollisionWorld, flight: Flight, rebound: Rebound) -> Flight:
    """Frees the shape from what it is in, and lays it on the ground if it was there before."""
    nearest, ground = _feel(world, flight.pos)
    for _ in range(MAX_PUSHES):
        if nearest.gap > SKIN_M - SETTLED_M:
            break
        out = nearest.normal * (SKIN_M - nearest.gap)
        share = _fly(world, flight.pos, out)[0] if nearest.entity else 1.0  # no entity may push it through a wall
        flight = flight._replace(pos=flight.pos + out * share)
        if nearest.entity and nearest.normal.z < GROUND_Z:  # it may have been struck
            flight = _deflected(world, flight, nearest, rebound)
        nearest, ground = _feel(world, flight.pos)
    if not (flight.grounded and ground.gap < inf and flight.motion.dot(ground.normal) < 1e-9):
        return flight._replace(grounded=False)
    if ground.gap > SKIN_M + SETTLED_M:
        flight = flight._replace(pos=flight.pos - ground.normal * (ground.gap - SKIN_M))
    return _deflected(
        world, flight._replace(grounded=False), ground, rebound._replace(rest=GROUNDED_REST * rebound.rest)
    )


def _feel(world: CollisionWorld, pos: Vec3) -> tuple[Surface, Surface]:
    """The nearest surface that the shape touches, and the nearest that it could lie on."""
    query, nearest, ground = world.query, NO_SURFACE, NO_SURFACE
    radius = query.radius
    query.radius = radius + FEEL_M
    begin_overlap(world, pos)
    while advance(world):
        solid = world.walk.solid
        near = overlap_with(query, solid, 0.0)
        if near.gap < 0.0 and not is_seam(solid, near.normal):
            found = Surface(near.gap + FEEL_M, near.normal, near.point, solid.entity, solid.item)
            nearest = _nearer(found, nearest)
            if found.normal.z > GROUND_Z:
                ground = _nearer(found, ground)
    query.radius = radius
    return nearest, ground


def _nearer(one: Surface, other: Surface) -> Surface:
    if one.gap != other.gap:
        return one if one.gap < other.gap else other
    return one if (one.entity, one.item) < (other.entity, other.item) else other


def _fly(world: CollisionWorld, pos: Vec3, motion: Vec3) -> tuple[float, Surface]:
    """The share of the motion that brings the shape to a skin from the first surface."""
    impact = first_impact(world, pos, motion)
    if impact.fraction == inf:
        return 1.0, NO_SURFACE
    closing = max(-motion.dot(impact.normal), 1e-12)
    share = max(impact.fraction - SKIN_M / closing, 0.0)
    return share, Surface(SKIN_M, impact.normal, impact.point, impact.entity, impact.item)


def _deflected(world: CollisionWorld, flight: Flight, met: Surface, rebound: Rebound) -> Flight:
    normal = met.normal
    carried = world.colliders[row_of(world, met.entity)].vel if met.entity else ZERO
    closing = (carried - flight.vel).dot(normal)
    restitution = rebound.restitution if closing > rebound.rest else 0.0
    vel = carried + _reflected(flight.vel - carried, normal, restitution, rebound.friction)
    motion = _reflected(flight.motion, normal, restitution, rebound.friction)
    if restitution > 0.0:
        return Flight(flight.pos, vel, motion, flight.grounded and vel.z <= 0.0, ZERO)
    crease = normal.cross(flight.leaning)
    if motion.dot(flight.leaning) < 0.0 and crease.length() > 1e-6:  # sliding along one leads into the other
        along = crease.normalized()
        vel, motion = along * vel.dot(along), along * motion.dot(along)
    return Flight(flight.pos, vel, motion, flight.grounded or normal.z > GROUND_Z, normal)


def _reflected(vector: Vec3, normal: Vec3, restitution: float, friction: float) -> Vec3:
    closing = -vector.dot(normal)
    if closing <= 0.0:
        return vector
    along = vector + normal * closing
    return along - along.limited(friction * (1.0 + restitution) * closing) + normal * (restitution * closing)
