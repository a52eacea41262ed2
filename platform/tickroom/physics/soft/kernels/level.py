"""Keeps particles out of the level. Each remembers the solids near it, and asks again once it has left them behind.

One point meets at most `MAX_GATHERED` solids in a substep, and ignores further ones.
"""

from __future__ import annotations

from tickroom.physics.broadphase import advance, begin
from tickroom.physics.shapes import LEVEL
from tickroom.physics.soft.kernels.contacts import report, slip_along
from tickroom.physics.soft.kernels.gaps import Target, meeting
from tickroom.physics.soft.kernels.workspace import Particle, Span, Thing, Workspace
from tickroom.physics.world import ZERO, Filter, Solid, at_most, highest, lowest
from tickroom.vec import Vec3

MARGIN_M = 0.1  # less is gathered again too often; more is tested in every substep
CROWD = 24  # solids, beyond which the margin costs more than it saves
MAX_GATHERED = 512
MAX_PASSES = 4


def collide_level(space: Workspace, thing: Thing) -> None:
    for index in range(thing.particles.first, thing.particles.end):
        particle = space.particles[index]
        if not particle.held:
            _keep_out(space, thing, particle)


def _keep_out(space: Workspace, thing: Thing, particle: Particle) -> None:
    """A long way out of one solid may lead into another. If that does not end, the particle stays where it was."""
    for _ in range(MAX_PASSES):
        if not _knows_its_way(space, particle):
            _gather(space, particle, thing.material.radius, MARGIN_M)
            if particle.solids.end - particle.solids.first > CROWD:
                _gather(space, particle, thing.material.radius, 0.0)
        deepest = 0.0
        for row in range(particle.solids.first, particle.solids.end):
            deepest = max(deepest, _meet(space, thing, particle, space.solids[row]))
        if deepest < 0.25 * thing.material.radius:
            return
    if space.rate:
        particle.pos = particle.previous


def _knows_its_way(space: Workspace, particle: Particle) -> bool:
    return (
        particle.gathering == space.gathering
        and _inside(particle.pos, particle.low, particle.high)
        and _inside(particle.previous, particle.low, particle.high)
    )


def _inside(point: Vec3, low: Vec3, high: Vec3) -> bool:
    return at_most(low, point) and at_most(point, high)


def _meet(space: Workspace, thing: Thing, particle: Particle, solid: Solid) -> float:
    material, pos = thing.material, particle.pos
    start = particle.previous if space.rate else pos
    gap = meeting(space, Target(solid, -1), start, pos, material.radius)
    depth = material.radius - gap.distance
    if depth > 0.0:
        move = gap.normal * depth - slip_along(gap, pos - start).limited(material.friction * depth)
        particle.pos = pos + move
        report(space, thing, particle, 0, depth, pos + move, move * material.mass)
    return depth


def _gather(space: Workspace, particle: Particle, radius: float, margin: float) -> None:
    if space.solid_count + MAX_GATHERED > len(space.solids):
        space.solid_count = 0
        space.gathering += 1
    particle.gathering = space.gathering
    particle.low = lowest(particle.previous, particle.pos) - Vec3(margin, margin, margin)
    particle.high = highest(particle.previous, particle.pos) + Vec3(margin, margin, margin)
    world, first = space.stage.move._world, space.solid_count
    query, half = world.query, (particle.high - particle.low) * 0.5
    query.centre, query.motion, query.limit, query.only = particle.low + half, ZERO, 1.0, Filter(LEVEL, 0, 0)
    query.u, query.v, query.w, query.radius = half, ZERO, ZERO, radius  # only its bounds are used
    begin(world)
    while space.solid_count - first < MAX_GATHERED and advance(world):
        _copy(world.walk.solid, space.solids[space.solid_count])
        space.solid_count += 1
    particle.solids = Span(first, space.solid_count)


def _copy(solid: Solid, to: Solid) -> None:
    to.is_triangle, to.radius = solid.is_triangle, solid.radius
    to.a, to.b, to.c, to.d = solid.a, solid.b, solid.c, solid.d
