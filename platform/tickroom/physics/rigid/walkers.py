"""Entities with a `move`, among rigid bodies: they push them, weigh on them and are carried by them.

A walker weighs on a dynamic body with at most `MOST_WEIGHT` times that body's mass.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tickroom.engine.body import Touching
from tickroom.physics.rigid.body import RigidBody
from tickroom.physics.rigid.mirror import Load
from tickroom.physics.rigid.motion import Motion, tamed
from tickroom.physics.rigid.touches import Meeting
from tickroom.physics.rigid.traits import Pusher, scaled
from tickroom.physics.shapes import LEVEL
from tickroom.physics.world import UP, ZERO
from tickroom.rules.colliders import rotation_of
from tickroom.rules.entity import Entity
from tickroom.vec import Vec3

USUAL = Pusher()
LET_GO_M = 0.5  # a jumper goes along with its platform until it is this far below where it stood; so in the browser
MOST_WEIGHT = 3.0  # times a body's own mass: more, and a light body would shoot out from underfoot
CLEARANCE = Vec3(0.0, 0.0, 0.15)  # lifts a rider's stand-in, which would otherwise hold down the body under it
STEADY_SHARE = 0.45  # of a body's width: a push this near its middle does not turn it, or no crate would go straight


class Ride(NamedTuple):
    body: int
    standing: bool
    above: float  # the rider's height over the body's `pos`, when it last stood on it
    radius: float
    height: float
    layers: int = LEVEL  # these two are as its own sweep had them
    exclude: int = 0


class Push(NamedTuple):
    body: int
    point: Vec3
    vel: Vec3


def ride_of(walker: Entity, touching: Touching | None, last: Ride | None, entities: Mapping[int, Any]) -> Ride | None:
    if touching is not None and touching.ground:
        above = walker.pos.z - entities[touching.ground].pos.z
        only = touching.only
        return Ride(touching.ground, True, above, touching.radius, touching.height, only.layers, only.skip_too)
    body = last and entities.get(last.body)
    if last is None or body is None or walker.grounded or body.rigid.motion != "kinematic":
        return None
    offset = walker.pos - body.pos
    near = offset.length() < body.rigid.shape.size().length() + 10.0 * last.height  # not if it was teleported
    return last._replace(standing=False) if near and offset.z > last.above - LET_GO_M else None


def stand_in(walker: Entity, body: RigidBody | None) -> Motion:
    """How the solver sees a walker: standing where its move left it, or going along with its platform."""
    pos, vel = walker.pos, ZERO
    if body is not None and body.rigid.motion != "static":
        pos, vel = (pos + CLEARANCE, ZERO) if body.rigid._dynamic else (pos, _vel_at(body, pos))
    return tamed(Motion(pos, rotation_of(walker), vel, ZERO))


def loads(
    rides: Mapping[int, Ride], pushes: Mapping[int, Push], entities: Mapping[int, Any], gravity: Vec3, seconds: float
) -> Iterator[tuple[int, Load]]:
    """What walkers do to dynamic bodies, by body."""
    for key, ride in rides.items():
        if ride.standing and entities[ride.body].rigid._dynamic:
            yield ride.body, _weight_load(entities[key], ride, entities[ride.body], gravity)
    for key, push in pushes.items():
        yield push.body, _push_load(entities[key], push, entities[push.body], seconds)


def _push_load(walker: Entity, push: Push, body: RigidBody, seconds: float) -> Load:
    """Enough to bring the body up to the walker's speed, if it is that strong. It is level, so it tips nothing over."""
    direction, centre = push.vel.normalized(), body.centre_of_mass
    point = Vec3(push.point.x, push.point.y, centre.z)
    lever = (point - centre).cross(direction)
    lever = lever - lever.limited(STEADY_SHARE * min(body.rigid.shape.size()))
    give = direction.dot(scaled(direction, body.rigid._inverse_mass)) + lever.dot(body._spin_from(lever))
    behind = (push.vel - body.vel).dot(direction) - body.spin.dot(lever)
    force = min(max(behind, 0.0) / (give * seconds), pusher_of(type(walker)).force) if give > 1e-12 else 0.0
    return direction * force, lever * force


def _weight_load(walker: Entity, ride: Ride, body: RigidBody, gravity: Vec3) -> Load:
    force = gravity * min(pusher_of(type(walker)).mass, MOST_WEIGHT * body.rigid.mass)
    return force, (feet_of(walker, ride) - body.centre_of_mass).cross(force)


def meetings(
    rides: Mapping[int, Ride], pushes: Mapping[int, Push], entities: Mapping[int, Entity]
) -> dict[int, dict[int, Meeting]]:
    """By body, the walkers that are against it."""
    met: dict[int, dict[int, Meeting]] = {}
    for key, ride in rides.items():
        if ride.standing:
            met.setdefault(ride.body, {})[key] = Meeting(feet_of(entities[key], ride), -UP, 0.0)
    for key, push in pushes.items():
        met.setdefault(push.body, {})[key] = Meeting(push.point, push.vel.normalized(), 0.0)
    return met


def feet_of(walker: Entity, ride: Ride) -> Vec3:
    return walker.pos - UP * (0.5 * ride.height)


def _vel_at(body: RigidBody, point: Vec3) -> Vec3:
    return body.vel + body.spin.cross(point - body.centre_of_mass)


def pusher_of(cls: type[Entity]) -> Pusher:
    declared = getattr(cls, "pusher", None)
    return declared if isinstance(declared, Pusher) else USUAL
