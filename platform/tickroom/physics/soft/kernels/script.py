"""Reads a step from the host's numbers. `soft/jobs.py` and the viewer's `cosmetic.ts` write them.

    script    clock, seconds, substeps, iterations, gravity, count, frames, count, things
    frame     pose before, pose after, dynamic, and if so: velocity, inverse mass, inverse inertia (9)
    thing     cols, rows, material, wind, frame, fresh, count, holds, count, obstacles, count, forces
    hold      particle, frame, place in the frame, tied
    obstacle  frame, pose in the frame, half sizes, radius, count, facets (normal, offset)
    force     particle, newtons

The state has, for each thing, every particle's position and velocity, then a rope's lengths or a cloth's rest.
"""

from __future__ import annotations

from tickroom.physics.shapes import Quat, Shape
from tickroom.physics.soft.kernels.frames import begin_frame
from tickroom.physics.soft.kernels.workspace import (
    Frame,
    Material,
    Matrix,
    Pose,
    Span,
    Thing,
    Workspace,
    vector_at,
)
from tickroom.physics.soft.limits import MAX_CONTACTS
from tickroom.physics.world import ZERO
from tickroom.vec import Vec3

MAX_SPEED_M_PER_S = 300.0  # so that what falls for ever stays in range


def read_script(space: Workspace) -> None:
    space.read = space.state_read = space.particle_count = space.link_count = space.hold_count = 0
    space.obstacle_count = space.facet_count = space.solid_count = space.gathering = 0
    space.clock_s = _number(space)
    space.seconds = _number(space)
    space.substeps = _whole(space)
    space.iterations = _whole(space)
    space.gravity = _vector(space)
    space.substep_s = space.seconds / space.substeps
    space.frame_count = _whole(space)
    for index in range(space.frame_count):
        _read_frame(space, space.frames[index])
    space.thing_count = _whole(space)
    for index in range(space.thing_count):
        space.things[index].touches = Span(index * MAX_CONTACTS, index * MAX_CONTACTS)
        _read_thing(space, space.things[index])


def _read_frame(space: Workspace, frame: Frame) -> None:
    frame.start = _pose(space)
    frame.end = _pose(space)
    frame.dynamic = _flag(space)
    vel = ZERO
    if frame.dynamic:
        vel = _vector(space)
        frame.inverse_mass = _vector(space)
        frame.inverse_inertia = Matrix(_vector(space), _vector(space), _vector(space))
    begin_frame(frame, vel, space.seconds)


def _read_thing(space: Workspace, thing: Thing) -> None:
    thing.cols = _whole(space)
    thing.rows = _whole(space)
    thing.material = _material(space)
    thing.wind = _vector(space)
    thing.tension, thing.torn = 0.0, -1
    _read_particles(space, thing)
    frame = space.frames[_whole(space)]
    if _flag(space):
        _lay_out(space, thing, frame)
    elif frame.jumped:
        _carry(space, thing, frame)
    _read_holds(space, thing)
    _read_obstacles(space, thing)
    for _ in range(_whole(space)):
        particle = space.particles[thing.particles.first + _whole(space)]
        particle.acceleration += _vector(space) / thing.material.mass


def _material(space: Workspace) -> Material:
    script, at = space.script, space.read
    space.read = at + 12
    return Material(
        mass=script[at],
        radius=script[at + 1],
        damping=script[at + 2],
        gravity=script[at + 3],
        friction=script[at + 4],
        drag=script[at + 5],
        flutter=script[at + 6],
        stretch=script[at + 7],
        shear=script[at + 8],
        bend=script[at + 9],
        tear_at=script[at + 10],
        hits_level=script[at + 11] != 0.0 and space.has_level,
    )


def _read_particles(space: Workspace, thing: Thing) -> None:
    count, first, at = thing.cols * thing.rows, space.particle_count, space.state_read
    thing.particles, thing.state_at, thing.rest_at = Span(first, first + count), at, at + 6 * count
    space.particle_count = first + count
    space.state_read = thing.rest_at + (count - 1 if thing.rows == 1 else 3 * count)
    inverse_mass, gravity = 1.0 / thing.material.mass, space.gravity * thing.material.gravity
    for number in range(count):
        particle = space.particles[first + number]
        particle.pos = vector_at(space.state, at + 6 * number)
        particle.vel = vector_at(space.state, at + 6 * number + 3).limited(MAX_SPEED_M_PER_S)
        particle.inverse_mass, particle.acceleration, particle.number = inverse_mass, gravity, number
        particle.held, particle.last_touch, particle.gathering = False, -1, -1


def _lay_out(space: Workspace, cloth: Thing, frame: Frame) -> None:
    for index in range(cloth.particles.first, cloth.particles.end):
        particle = space.particles[index]
        particle.pos = frame.start.point(vector_at(space.state, cloth.rest_at + 3 * particle.number))
        particle.vel = ZERO


def _carry(space: Workspace, cloth: Thing, frame: Frame) -> None:
    """A cape goes with a wearer who is teleported."""
    for index in range(cloth.particles.first, cloth.particles.end):
        particle = space.particles[index]
        particle.pos = frame.end.point(frame.jump.local(particle.pos))
        particle.vel = ZERO


def _read_holds(space: Workspace, thing: Thing) -> None:
    thing.holds = Span(space.hold_count, space.hold_count + _whole(space))
    space.hold_count = thing.holds.end
    for index in range(thing.holds.first, thing.holds.end):
        hold = space.holds[index]
        hold.particle = space.particles[thing.particles.first + _whole(space)]
        hold.frame = space.frames[_whole(space)]
        hold.local = _vector(space)
        hold.tied = _flag(space) and hold.frame.dynamic
        hold.particle.held = True
        if not hold.tied:
            hold.particle.inverse_mass = 0.0


def _read_obstacles(space: Workspace, thing: Thing) -> None:
    thing.obstacles = Span(space.obstacle_count, space.obstacle_count + _whole(space))
    space.obstacle_count = thing.obstacles.end
    for index in range(thing.obstacles.first, thing.obstacles.end):
        obstacle = space.obstacles[index]
        obstacle.number = index - thing.obstacles.first + 1
        obstacle.frame = space.frames[_whole(space)]
        obstacle.local = _pose(space)
        obstacle.shape = Shape(_vector(space), _number(space))
        obstacle.sides = Span(space.facet_count, space.facet_count + _whole(space))
        space.facet_count = obstacle.sides.end
        for row in range(obstacle.sides.first, obstacle.sides.end):
            space.facets[row].normal = _vector(space)
            space.facets[row].offset = _number(space)


def _number(space: Workspace) -> float:
    space.read += 1
    return space.script[space.read - 1]


def _whole(space: Workspace) -> int:
    return int(_number(space))


def _flag(space: Workspace) -> bool:
    return _number(space) != 0.0


def _vector(space: Workspace) -> Vec3:
    space.read += 3
    return vector_at(space.script, space.read - 3)


def _pose(space: Workspace) -> Pose:
    pos, axis = _vector(space), _vector(space)
    return Pose(pos, Quat(axis.x, axis.y, axis.z, _number(space)))
