"""One step. Things that share a body take each substep together, in the order of the script.

The results are, for each frame: its pose, the summed impulse, and the summed torque about its origin. Then for each
thing: tension, the link that tore, the end of its outline in words, a count, and that many contacts.
"""

from __future__ import annotations

from tickroom.kernel.types import Fault
from tickroom.physics.soft.kernels.air import blown, find_normals, flutter
from tickroom.physics.soft.kernels.contacts import collide
from tickroom.physics.soft.kernels.frames import advance_frame
from tickroom.physics.soft.kernels.holds import begin_holds, drive_anchors, solve_ties
from tickroom.physics.soft.kernels.level import collide_level
from tickroom.physics.soft.kernels.links import link_cloth, link_rope, solve_links, strain
from tickroom.physics.soft.kernels.outline import write_outline
from tickroom.physics.soft.kernels.script import read_script
from tickroom.physics.soft.kernels.workspace import Frame, Thing, Workspace, put_vector
from tickroom.vec import Vec3

FRAME_RESULTS = 13
THING_RESULTS = 4
CONTACT_RESULTS = 9
DIVERGED_M_PER_S = 1e5


def step(space: Workspace) -> None:
    """Reads the script, and brings the state up to date. A step of no seconds only lays new cloth out."""
    read_script(space)
    if space.seconds > 0.0:
        _begin(space)
        for substep in range(space.substeps):
            _substep(space, (substep + 1) / space.substeps)
    for index in range(space.thing_count):
        _finish(space, space.things[index])


def step_and_report(space: Workspace) -> None:
    step(space)
    space.written = space.words = 0
    for index in range(space.frame_count):
        _report_frame(space, space.frames[index])
    for index in range(space.thing_count):
        _report_thing(space, space.things[index])


def step_and_shade(space: Workspace) -> None:
    """For one cloth. The results are its normals."""
    step(space)
    cloth = space.things[0]
    find_normals(space, cloth)
    for index in range(cloth.particles.end):
        put_vector(space.results, 3 * index, space.particles[index].normal)


def _begin(space: Workspace) -> None:
    space.rate = 1.0 / space.substep_s
    for index in range(space.thing_count):
        thing = space.things[index]
        if thing.rows == 1:
            link_rope(space, thing)
        else:
            link_cloth(space, thing)
        if thing.material.drag > 0.0:
            find_normals(space, thing)
        if thing.material.flutter > 0.0 and thing.material.drag > 0.0:
            flutter(space, thing)
        begin_holds(space, thing)
    space.rate = 0.0  # what overlaps already is moved out, but not thrown out
    for index in range(space.particle_count):
        space.particles[index].previous = space.particles[index].pos
    _collide(space)
    space.rate = 1.0 / space.substep_s


def _substep(space: Workspace, share: float) -> None:
    for index in range(1, space.frame_count):  # the first is the world
        advance_frame(space.frames[index], share, space.substep_s)
    for index in range(space.thing_count):
        _predict(space, space.things[index])
        drive_anchors(space, space.things[index], share)
    for iteration in range(space.iterations):
        for index in range(space.thing_count):
            solve_links(space, space.things[index], iteration > 0)
            solve_ties(space, space.things[index], share)
    _collide(space)
    particles, rate = space.particles, space.rate
    for index in range(space.particle_count):
        particle = particles[index]
        particle.vel = (particle.pos - particle.previous) * rate


def _collide(space: Workspace) -> None:
    """The level comes last, so that nothing can push a particle through it."""
    for index in range(space.thing_count):
        thing = space.things[index]
        collide(space, thing)
        if thing.material.hits_level:
            collide_level(space, thing)


def _predict(space: Workspace, thing: Thing) -> None:
    particles, seconds, wind = space.particles, space.substep_s, thing.wind
    kept, drag = 1.0 / (1.0 + thing.material.damping * seconds), thing.material.drag * seconds
    for index in range(thing.particles.first, thing.particles.end):
        particle = particles[index]
        vel = particle.vel * kept + particle.acceleration * seconds
        if drag > 0.0:
            vel += blown(wind - vel, particle.normal, drag)
        particle.previous = particle.pos
        particle.pos += vel * seconds


def _finish(space: Workspace, thing: Thing) -> None:
    for index in range(thing.particles.first, thing.particles.end):
        particle = space.particles[index]
        if not particle.vel.dot(particle.vel) < DIVERGED_M_PER_S * DIVERGED_M_PER_S:
            raise Fault("soft_diverged", "A point reached 100 km/s: a force or an anchor's move is far too large.")
        put_vector(space.state, thing.state_at + 6 * particle.number, particle.pos)
        put_vector(space.state, thing.state_at + 6 * particle.number + 3, particle.vel)
    if thing.rows == 1 and space.seconds > 0.0:
        strain(space, thing)


def _report_frame(space: Workspace, frame: Frame) -> None:
    results, at, rotation = space.results, space.written, frame.now.rotation
    put_vector(results, at, frame.now.pos)
    put_vector(results, at + 3, Vec3(rotation.x, rotation.y, rotation.z))
    results[at + 6] = rotation.w
    put_vector(results, at + 7, frame.impulse)
    put_vector(results, at + 10, frame.torque)
    space.written = at + FRAME_RESULTS


def _report_thing(space: Workspace, thing: Thing) -> None:
    write_outline(space, thing)
    results, at = space.results, space.written
    put_vector(results, at, Vec3(thing.tension, float(thing.torn), float(space.words)))
    results[at + 3] = float(thing.touches.end - thing.touches.first)
    at += THING_RESULTS
    for row in range(thing.touches.first, thing.touches.end):
        touch = space.touches[row]
        put_vector(results, at, Vec3(float(touch.particle), float(touch.obstacle), touch.depth))
        put_vector(results, at + 3, touch.impulse)
        put_vector(results, at + 6, touch.moment)
        at += CONTACT_RESULTS
    space.written = at
