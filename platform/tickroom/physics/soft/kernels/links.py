"""Distance constraints, solved by extended position-based dynamics (XPBD).

Links are listed so that neighbours in the table share no particle. The processor can then overlap their work, and
neither end of a rope is favoured.

A rope's link pulls and never pushes. A link with no compliance still gives a little: about tension × substep² ÷ (mass ×
iterations).
"""

from __future__ import annotations

from math import inf, sqrt

from tickroom.physics.soft.kernels.workspace import Constraint, Particle, Span, Thing, Workspace, vector_at


def link_rope(space: Workspace, rope: Thing) -> None:
    first, particles = rope.particles.first, space.particles
    start = space.link_count
    for parity in range(2):
        for number in range(parity, rope.cols - 1, 2):
            length = space.state[rope.rest_at + number]
            if length > 0.0:
                a, b = particles[first + number], particles[first + number + 1]
                _add(space, a, b, length, rope.material.stretch, 0.0)
    rope.links = Span(start, space.link_count)


def link_cloth(space: Workspace, cloth: Thing) -> None:
    """Stretch comes last, since what is solved last is met best."""
    material, start = cloth.material, space.link_count
    _link_grid(space, cloth, 2, 0, material.bend)
    _link_grid(space, cloth, 0, 2, material.bend)
    _link_grid(space, cloth, 1, 1, material.shear)
    _link_grid(space, cloth, -1, 1, material.shear)
    _link_grid(space, cloth, 1, 0, material.stretch)
    _link_grid(space, cloth, 0, 1, material.stretch)
    cloth.links = Span(start, space.link_count)


def _link_grid(space: Workspace, cloth: Thing, across: int, down: int, compliance: float) -> None:
    cols, first, rest_at = cloth.cols, cloth.particles.first, cloth.rest_at
    particles, state = space.particles, space.state
    lanes = 1 if down > 0 else across + 1
    for lane in range(lanes):
        for row in range(cloth.rows - down):
            for col in range(max(0, -across) + lane, cols - max(0, across), lanes):
                one = row * cols + col
                other = one + down * cols + across
                length = vector_at(state, rest_at + 3 * one).distance(vector_at(state, rest_at + 3 * other))
                _add(space, particles[first + one], particles[first + other], length, compliance, -inf)


def _add(space: Workspace, a: Particle, b: Particle, length: float, compliance: float, least_pull: float) -> None:
    inverse_mass = a.inverse_mass + b.inverse_mass
    if inverse_mass > 0.0:
        link = space.links[space.link_count]
        space.link_count += 1
        link.a, link.b, link.length, link.least_pull = a, b, length, least_pull
        link.softness = compliance * space.rate * space.rate
        link.share = 1.0 / (inverse_mass + link.softness)
        link.total_pull = 0.0


def solve_links(space: Workspace, thing: Thing, again: bool) -> None:
    """`again` is false in a substep's first iteration."""
    links = space.links
    for index in range(thing.links.first, thing.links.end):
        link = links[index]
        a, b = link.a, link.b
        apart = b.pos - a.pos
        length = sqrt(apart.dot(apart)) + 1e-30
        before = link.pull if again else 0.0
        more = (length - link.length - link.softness * before) * link.share
        if before + more < link.least_pull:
            more = link.least_pull - before
        link.pull = before + more
        link.total_pull += more
        pull = apart * (more / length)
        a.pos += pull * a.inverse_mass
        b.pos -= pull * b.inverse_mass


def strain(space: Workspace, rope: Thing) -> None:
    """Finds the rope's greatest tension over the step, and tears that link if it is too much."""
    most, weakest = 0.0, -1
    for index in range(rope.links.first, rope.links.end):
        link = space.links[index]
        pull = link.total_pull + _tether_pull(space, rope, link)
        if pull > most:
            most, weakest = pull, link.a.number
    rope.tension = most * space.rate / space.seconds
    if 0.0 < rope.material.tear_at < rope.tension:
        rope.torn = weakest
        space.state[rope.rest_at + weakest] = -space.state[rope.rest_at + weakest]


def _tether_pull(space: Workspace, rope: Thing, link: Constraint) -> float:
    for index in range(rope.holds.first, rope.holds.end):
        hold = space.holds[index]
        if hold.particle.number > link.a.number:
            return hold.tether_pull
    return 0.0
