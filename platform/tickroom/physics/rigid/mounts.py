"""Hinges and sliders, with limits and motors, which pybullet lacks for our kind of body.

A mount is six *rows*, each a way in which its two bodies can move against each other. Five are held. The last is the
*free* row, which only a motor or a limit acts on. After each of pybullet's steps, the rows are solved together, and the
bodies are put where they would have got to with the velocities found. The impulses are given again before the next
step. That is how contacts come to know of a steady load, such as a crate on a piston.

A hinge is also two of pybullet's own pins. They do all of the work while it has no motor and is within its limits.

Because the rows are solved after the step, a heavy blow rebounds a little from a limit, a motor or a slider. Four
limited hinges held out level sag up to 0.07 rad past their limits. A hinge's travel is within half a turn of the middle
of its limits, or of 0.
"""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from tickroom.physics.rigid.body import Joint
from tickroom.physics.rigid.jointed import Mount, angle_about
from tickroom.physics.rigid.solver import Solver
from tickroom.physics.rigid.traits import Rigid, scaled
from tickroom.physics.shapes import UPRIGHT, Quat, turn
from tickroom.physics.world import ZERO
from tickroom.vec import Vec3

FREE = 5
HELD = range(FREE)
EASE = 0.5  # of a drift, taken back in each step; all of it would shake a chain of mounts
SOFTNESS = 1e-9  # lets a row be solved that neither body can move along

Twist = tuple[Vec3, Vec3]  # a velocity and a spin, or what multiplies or changes them


class End(NamedTuple):
    handle: int
    rigid: Rigid


class Side:
    """One end, as the solver has it now. With None it is the world."""

    def __init__(self, solver: Solver, end: End | None) -> None:
        self.end = end
        self.centre, self.rotation, self.vel, self.spin = ZERO, UPRIGHT, ZERO, ZERO
        if end is not None:
            centre, rotation, vel, spin = solver.read(end.handle)
            self.centre, self.rotation, self.vel, self.spin = Vec3(*centre), Quat(*rotation), Vec3(*vel), Vec3(*spin)
        self.rows: list[Twist] = []
        self.gives: list[Twist] = []  # what an impulse of 1 along each row does

    def point(self, local: Vec3) -> Vec3:
        return self.centre + self.rotation.rotate(local - self.end.rigid._centre if self.end else local)

    def take_rows(self, ways: list[tuple[Vec3, bool]], at: Vec3, sign: float) -> None:
        """Each way is a direction, and whether the row turns about it."""
        if self.end is None or self.end.rigid.motion == "static":
            return
        rigid, lever = self.end.rigid, at - self.centre
        signed = [(direction * sign, turns) for direction, turns in ways]
        self.rows = [(ZERO, each) if turns else (each, lever.cross(each)) for each, turns in signed]
        if rigid._dynamic:
            self.gives = [(scaled(a, rigid._inverse_mass), rigid._spin_from(b, self.rotation)) for a, b in self.rows]

    def change(self, impulses: list[float]) -> Twist:
        vel = spin = ZERO
        for impulse, (linear, angular) in zip(impulses, self.gives, strict=True):
            if impulse:
                vel, spin = vel + linear * impulse, spin + angular * impulse
        return vel, spin


class Holding:
    """One mount in the solver."""

    def __init__(self, solver: Solver, mount: Mount, body: End, base: End | None) -> None:
        self._solver, self._ends = solver, (body, base)
        self.key = key_of(mount)
        self._here, self._there, self._turned = mount.joint.here, mount.joint.there, mount.joint.turned.normalized()
        self._slides, self._axis = mount.slides, mount.axis.normalized()
        self._across = _square_to(self._axis)
        self._impulses = [0.0] * 6
        self._again: list[tuple[End, Twist]] = []  # what those do to each body
        self.tune(mount)

    def tune(self, mount: Mount) -> None:
        self._limits, self._speed, self._most = mount.limits, mount.speed, mount.force * self._solver.dt

    def before_step(self) -> None:
        for end, (vel, spin) in self._again:
            _, _, now_vel, now_spin = self._solver.read(end.handle)
            self._solver.launch(end.handle, Vec3(*now_vel) + vel, Vec3(*now_spin) + spin)

    def after_step(self) -> None:
        if not (self._slides or self._limits or self._most or self._again):
            return
        body, base = sides = [Side(self._solver, end) for end in self._ends]
        ways, drifts = self._measure(body, base)
        low, high = self._limits or (-inf, inf)
        if not (self._slides or self._most or self._again) and low <= drifts[FREE] <= high:
            return
        at = body.point(self._here)
        body.take_rows(ways, at, 1.0)
        base.take_rows(ways, at, -1.0)
        impulses, shifts = self._solve(_coupling(sides), _speeds(sides), drifts)
        self._impulses = [before + more for before, more in zip(self._impulses, impulses, strict=True)]
        if not self._slides:  # its pins bear the rest
            self._impulses[:FREE] = [0.0] * FREE
        self._again = []
        for side in sides:
            if side.end is not None and side.gives:
                self._correct(side.end, side, impulses, shifts)

    def _measure(self, body: Side, base: Side) -> tuple[list[tuple[Vec3, bool]], list[float]]:
        """The rows, and how far the body is along each from where it was mounted."""
        axis, first = base.rotation.rotate(self._axis), base.rotation.rotate(self._across)
        second = axis.cross(first)
        apart = body.point(self._here) - base.point(self._there)
        turned = body.rotation * (base.rotation * self._turned).inverse()
        tilt = axis.cross(turned.rotate(axis))
        angle = angle_about(axis, turned, None if self._slides else self._limits)
        ways = [(first, False), (second, False), (first, True), (second, True)]
        ways += [(axis, self._slides), (axis, not self._slides)]
        drifts = [apart.dot(first), apart.dot(second), tilt.dot(first), tilt.dot(second)]
        return ways, drifts + ([angle, apart.dot(axis)] if self._slides else [apart.dot(axis), angle])

    def _solve(
        self, coupling: list[list[float]], speeds: list[float], drifts: list[float]
    ) -> tuple[list[float], list[float]]:
        """The impulses to add, and those that would move the bodies as they must be moved, in a second."""
        dt, (low, high) = self._solver.dt, self._limits or (-inf, inf)
        strayed = [dt * speed + EASE * (drift - dt * speed) for speed, drift in zip(speeds, drifts, strict=True)]
        strayed[FREE] = drifts[FREE]
        _eliminate(coupling, speeds, strayed)
        # The free row now says what happens along it while the others hold, and without what was given before the step.
        give, given = coupling[FREE][FREE], self._impulses[FREE]
        unaided = speeds[FREE] - give * given
        speed = unaided + give * min(max((self._speed - unaided) / give, -self._most), self._most)
        travel = strayed[FREE] + (speed - speeds[FREE]) * dt
        if travel <= low:
            travel, speed = travel + EASE * (low - travel), max(speed, 0.0) if high > low else 0.0
        elif travel >= high:
            travel, speed = travel + EASE * (high - travel), min(speed, 0.0)
        if low <= drifts[FREE] - speeds[FREE] * dt <= high:  # it was within them before the step
            travel = min(max(travel, low), high)
        return (
            _substitute(coupling, speeds, (speed - speeds[FREE]) / give),
            _substitute(coupling, strayed, (travel - strayed[FREE]) / give),
        )

    def _correct(self, end: End, side: Side, impulses: list[float], shifts: list[float]) -> None:
        (vel, spin), (shift, twist) = side.change(impulses), side.change(shifts)
        angle = twist.length()
        rotation = (turn(angle, twist) * side.rotation).normalized() if angle > 1e-12 else side.rotation
        self._solver.place(end.handle, side.centre + shift, rotation)
        self._solver.launch(end.handle, side.vel + vel, side.spin + spin)
        if any(abs(each) > 1e-12 for each in self._impulses):
            self._again.append((end, side.change(self._impulses)))


def key_of(mount: Mount) -> tuple[object, ...]:
    """All that `tune` does not take up."""
    return *mount.joint._values, mount.slides, mount.axis


def pins_of(mount: Mount, reach: float) -> list[tuple[Vec3, Vec3]]:
    """For a hinge, two points on its axis, in the frame of each body."""
    joint: Joint = mount.joint
    offsets = [] if mount.slides else [mount.axis * reach, mount.axis * -reach]
    return [(joint.here + joint.turned.normalized().inverse().rotate(each), joint.there + each) for each in offsets]


def _square_to(axis: Vec3) -> Vec3:
    return axis.cross(Vec3(1.0, 0.0, 0.0) if abs(axis.x) < 0.5 else Vec3(0.0, 1.0, 0.0)).normalized()


def _speeds(sides: list[Side]) -> list[float]:
    speeds = [0.0] * 6
    for side in sides:
        for row, (linear, angular) in enumerate(side.rows):
            speeds[row] += linear.dot(side.vel) + angular.dot(side.spin)
    return speeds


def _coupling(sides: list[Side]) -> list[list[float]]:
    """What an impulse along each row does to the speed along each. It is symmetric, so the lower half is left out."""
    coupling = [[0.0] * 6 for _ in range(6)]
    for side in sides:
        rows = [(*linear, *angular) for linear, angular in side.rows]
        for row, ((a, b, c), (d, e, f)) in enumerate(side.gives):
            for column in range(row, 6):
                x, y, z, i, j, k = rows[column]
                coupling[row][column] += a * x + b * y + c * z + d * i + e * j + f * k
    slack = SOFTNESS * max(coupling[row][row] for row in range(6)) + 1e-30
    for row in range(6):
        coupling[row][row] += slack
    return coupling


def _eliminate(coupling: list[list[float]], *columns: list[float]) -> None:
    """Gauss's method, in place. numpy's would not give the same bits on every processor."""
    for pivot in HELD:
        above = coupling[pivot]
        for row in range(pivot + 1, 6):
            factor, below = above[row] / above[pivot], coupling[row]
            for column in range(row, 6):
                below[column] -= factor * above[column]
            for values in columns:
                values[row] -= factor * values[pivot]


def _substitute(coupling: list[list[float]], errors: list[float], free: float) -> list[float]:
    """The impulses that cancel the errors of the held rows, beside this one along the free row."""
    impulses = [0.0] * FREE + [free]
    for row in reversed(HELD):
        left = errors[row]
        for column in range(row + 1, 6):
            left += coupling[row][column] * impulses[column]
        impulses[row] = -left / coupling[row][row]
    return impulses
