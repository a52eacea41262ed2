"""Anchors, which drive a particle, and ties, which join one to a dynamic body.

Light particles pass a heavy load on slowly, so a rope would stretch under it. A tether between two holds keeps them
within the rope's length of each other, whatever their masses.

A rope with no `stretch` then grows by at most 0.5% in a straight line, whatever the load.
"""

from __future__ import annotations

from tickroom.physics.soft.kernels.frames import inverse_mass_at, push_frame
from tickroom.physics.soft.kernels.workspace import Hold, Thing, Workspace
from tickroom.vec import Vec3

TETHER_GIVE = 1.005  # at 1 the tether takes all the load, and the rope beside it hangs slack
RECOVERY_M_PER_S = 2.0  # how fast a tether draws in what is too far already; faster flings it


def begin_holds(space: Workspace, thing: Thing) -> None:
    """Holds are in order of particle."""
    for index in range(thing.holds.first, thing.holds.end):
        hold = space.holds[index]
        hold.start, hold.end = hold.particle.pos, hold.frame.end.point(hold.local)
        hold.tether, hold.tether_pull = 0.0, 0.0
        if thing.rows == 1 and index > thing.holds.first and thing.material.stretch == 0.0:
            _tether(space, thing, space.holds[index - 1], hold)


def _tether(space: Workspace, rope: Thing, before: Hold, hold: Hold) -> None:
    if not (before.tied or hold.tied):
        return
    length = 0.0
    for number in range(before.particle.number, hold.particle.number):
        if space.state[rope.rest_at + number] <= 0.0:
            return
        length += space.state[rope.rest_at + number]
    hold.tether = length * TETHER_GIVE
    hold.tether_excess = _place(before).distance(_place(hold)) - hold.tether


def drive_anchors(space: Workspace, thing: Thing, share: float) -> None:
    for index in range(thing.holds.first, thing.holds.end):
        hold = space.holds[index]
        if not hold.tied:
            hold.particle.pos = hold.end + (hold.start - hold.end) * (1.0 - share)


def solve_ties(space: Workspace, thing: Thing, share: float) -> None:
    holds = space.holds
    for index in range(thing.holds.first, thing.holds.end):
        hold = holds[index]
        if hold.tether > 0.0:
            excess = max(0.0, hold.tether_excess - RECOVERY_M_PER_S * space.seconds * share)
            _solve_tether(space, holds[index - 1], hold, hold.tether + excess)
        if hold.tied:
            _solve_tie(space, hold)


def _solve_tie(space: Workspace, hold: Hold) -> None:
    particle, point = hold.particle, _place(hold)
    apart = particle.pos - point
    push = apart / (particle.inverse_mass + inverse_mass_at(hold.frame, point, apart.normalized()))
    particle.pos -= push * particle.inverse_mass
    push_frame(hold.frame, point, push, space.rate)


def _solve_tether(space: Workspace, before: Hold, hold: Hold, length: float) -> None:
    one, other = _place(before), _place(hold)
    excess = one.distance(other) - length
    if excess <= 0.0:
        return
    direction = (other - one).normalized()
    inverse_mass = _inverse_mass(before, one, direction) + _inverse_mass(hold, other, direction)
    if inverse_mass < 1e-9:  # its axes are locked
        return
    pull = excess / inverse_mass
    hold.tether_pull += pull
    if before.tied:
        push_frame(before.frame, one, direction * pull, space.rate)
    if hold.tied:
        push_frame(hold.frame, other, direction * -pull, space.rate)


def _place(hold: Hold) -> Vec3:
    return hold.frame.now.point(hold.local) if hold.tied else hold.particle.pos


def _inverse_mass(hold: Hold, point: Vec3, direction: Vec3) -> float:
    return inverse_mass_at(hold.frame, point, direction) if hold.tied else 0.0
