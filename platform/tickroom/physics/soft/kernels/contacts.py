"""Pushes particles out of obstacles, with friction, and shares each correction with a dynamic body.

A correction is shared by effective inverse mass, 1/m + n·M⁻¹n + (r×n)·I⁻¹(r×n). Closing velocity is removed, so nothing
bounces. At the end of the step the body receives, once, its share of the movement and the summed impulse and torque.
"""

from __future__ import annotations

from math import inf

from tickroom.physics.soft.kernels.frames import carried, inverse_mass_at, push_frame
from tickroom.physics.soft.kernels.gaps import Gap, Target, meeting, nearest_share
from tickroom.physics.soft.kernels.workspace import Obstacle, Particle, Span, Thing, Workspace
from tickroom.physics.soft.limits import MAX_CONTACTS
from tickroom.physics.world import ZERO, at_most, highest, lowest, pose
from tickroom.vec import Vec3


def collide(space: Workspace, thing: Thing) -> None:
    particles, radius = space.particles, thing.material.radius
    for row in range(thing.obstacles.first, thing.obstacles.end):
        obstacle = space.obstacles[row]
        _place(obstacle)
        frame = obstacle.frame
        reach = radius + frame.now.pos.distance(frame.previous.pos)
        low, high = obstacle.low - Vec3(reach, reach, reach), obstacle.high + Vec3(reach, reach, reach)
        target = Target(obstacle, row if obstacle.sides.end > obstacle.sides.first else -1)
        for index in range(thing.particles.first, thing.particles.end):
            particle = particles[index]
            if _reaches(particle.previous, particle.pos, low, high) and not particle.held:
                _meet(space, thing, obstacle, target, particle, particle, 0.0)
        if thing.rows == 1 and obstacle.radius > 0.0:
            _collide_links(space, thing, obstacle, low, high)


def _collide_links(space: Workspace, rope: Thing, obstacle: Obstacle, low: Vec3, high: Vec3) -> None:
    """A thin bar or a small ball would slip between a rope's particles."""
    for index in range(rope.links.first, rope.links.end):
        a, b = space.links[index].a, space.links[index].b
        if _reaches(a.pos, b.pos, low, high):
            share = nearest_share(a.pos, b.pos, obstacle.a, obstacle.d)
            # Next to a hold, the other particle would have to be levered a long way.
            if (0.3 if a.held else 0.0) < share < (0.7 if b.held else 1.0):
                _meet(space, rope, obstacle, Target(obstacle, -1), a, b, share)


def _reaches(one: Vec3, other: Vec3, low: Vec3, high: Vec3) -> bool:
    return (
        (one.x >= low.x or other.x >= low.x)
        and (one.x <= high.x or other.x <= high.x)
        and at_most(low, highest(one, other))
        and at_most(lowest(one, other), high)
    )


def _place(obstacle: Obstacle) -> None:
    now = obstacle.frame.now
    obstacle.rotation = now.rotation * obstacle.local.rotation
    pose(obstacle, obstacle.shape, now.point(obstacle.local.pos), obstacle.rotation)
    if obstacle.sides.end - obstacle.sides.first == 1:  # a plane has no bounds
        obstacle.low, obstacle.high = Vec3(-inf, -inf, -inf), Vec3(inf, inf, inf)


def _meet(
    space: Workspace, thing: Thing, obstacle: Obstacle, target: Target, a: Particle, b: Particle, share: float
) -> None:
    """For the point that is `share` of the way from one particle to the other."""
    frame, radius = obstacle.frame, thing.material.radius
    pos = a.pos + (b.pos - a.pos) * share
    start = a.previous + (b.previous - a.previous) * share + carried(frame, pos) if space.rate else pos
    gap = meeting(space, target, start, pos, radius)
    depth = radius - gap.distance
    if depth <= 0.0:
        return
    point = pos + gap.normal * depth  # pushes on both sides act at one point, which keeps angular momentum
    of_a, of_b = a.inverse_mass * (1.0 - share), b.inverse_mass * share
    own = of_a * (1.0 - share) + of_b * share
    pressure = depth / (own + inverse_mass_at(frame, point, gap.normal))
    slip = slip_along(gap, pos - start)
    grip = slip.length() / (own + inverse_mass_at(frame, point, slip.normalized()))
    push = gap.normal * pressure - slip.normalized() * min(grip, thing.material.friction * pressure)
    a.pos += push * of_a
    b.pos += push * of_b
    if frame.dynamic:
        push_frame(frame, point, -push, space.rate)
        _place(obstacle)
    report(space, thing, a if share < 0.5 else b, obstacle.number, depth, point, push)


def slip_along(gap: Gap, motion: Vec3) -> Vec3:
    return motion - gap.normal * motion.dot(gap.normal)


def report(
    space: Workspace, thing: Thing, particle: Particle, obstacle: int, depth: float, point: Vec3, push: Vec3
) -> None:
    """Adds the reaction to a push to this step's contact between a particle and an obstacle."""
    row = particle.last_touch
    while row >= 0 and space.touches[row].obstacle != obstacle:
        row = space.touches[row].earlier
    if row < 0:
        row = thing.touches.end
        if row - thing.touches.first == MAX_CONTACTS:
            return
        thing.touches = Span(thing.touches.first, row + 1)
        fresh = space.touches[row]
        fresh.earlier, fresh.particle, fresh.obstacle = particle.last_touch, particle.number, obstacle
        fresh.depth, fresh.impulse, fresh.moment = 0.0, ZERO, ZERO
        particle.last_touch = row
    touch, reaction = space.touches[row], push * -space.rate
    touch.depth = max(touch.depth, depth)
    touch.impulse += reaction
    touch.moment += point.cross(reaction)
