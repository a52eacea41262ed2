"""Ropes, as rules see them."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from itertools import pairwise
from math import fsum
from typing import Any, ClassVar, Self

from tickroom.errors import TickroomError
from tickroom.physics.soft import carriers
from tickroom.physics.soft.limits import MAX_ROPE_POINTS
from tickroom.physics.soft.materials import ORIGIN, Cord, check_count, check_number, check_place, invalid
from tickroom.physics.soft.soft_body import EDIT_UNITS, PARTICLE, Grip, SoftBody
from tickroom.rules.budget import charge
from tickroom.rules.entity import Entity
from tickroom.rules.fields import field
from tickroom.vec import Vec3

MIN_LINK_M = 1e-4


class Rope(SoftBody):
    """Subclass it, give it a `cord`, and spawn one: `room.spawn(Line().between(a, b))`.

    Points are numbered from 0, or back from -1. Link n joins point n to the next. `pos` follows its middle, roughly.
    """

    cord: ClassVar[Cord] = Cord()

    soft_lengths: bytes = field(b"", visible="server")  # of each link; below zero if it is torn

    def between(self, start: Vec3, end: Vec3, *, points: int = 16, slack: float = 1.0) -> Self:
        """Lays it out straight. It is `slack` times as long as the distance."""
        start, end = check_place(start), check_place(end)
        last = _check_points(points) - 1
        return self.through([start + (end - start) * (each / last) for each in range(points)], slack=slack)

    def through(self, points: Sequence[Vec3], *, slack: float = 1.0) -> Self:
        """Lays it out at rest, with a particle at each point. Anchors, ties and forces from before are dropped."""
        charge(EDIT_UNITS + 30 * _check_points(len(points)))
        places, slack = list(map(check_place, points)), check_number("slack", slack, 0.01, 100.0)
        self._set_lengths([a.distance(b) * slack for a, b in pairwise(places)])
        self.soft_particles = b"".join(PARTICLE.pack(*place, *ORIGIN) for place in places)
        self.soft_holds, self.soft_forces, self.soft_memo = {}, b"", b""
        return self

    def point(self, number: int) -> Vec3:
        return self._point(self._number(number))

    def anchor(self, point: int, at: Vec3 | None = None, *, on: Entity | None = None, bone: str | None = None) -> None:
        """Holds a point where it is, or takes it to `at` over the next step.

        With `on`, `at` is relative to that entity or to its bone. The point follows, and does not pull back.
        """
        self._hold(self._number(point), at, on, bone)

    def tie(self, point: int, body: Entity, at: Vec3 = ORIGIN) -> None:
        """Joins a point to a place on a dynamic rigid body, so that each pulls the other."""
        number, mount = self._number(point), self._mount(at, body, None)
        carriers.check_tieable(body)
        mount.grip = Grip.TIED
        self.soft_holds[number] = mount

    def release(self, point: int) -> None:
        """Undoes an anchor or a tie. The point keeps its velocity."""
        charge(EDIT_UNITS)
        self.soft_holds.pop(self._number(point), None)

    def push(self, point: int, newtons: Vec3) -> None:
        """Adds a force for the next step."""
        self._push(self._number(point), newtons)

    def cut(self, link: int) -> None:
        lengths = list(self._lengths())
        check_count("link", link, -len(lengths), len(lengths) - 1)
        lengths[link] = -abs(lengths[link])
        self.soft_lengths = struct.pack(f"<{len(lengths)}d", *lengths)

    def resize(self, metres: float) -> None:
        """Changes its length, evenly. For a winch, do it a little each tick."""
        self._number(0)
        factor = check_number("metres", metres, MIN_LINK_M, 1e6) / self.length
        self._set_lengths([each * factor for each in self._lengths()])

    def on_tear(self, room: Any, link: int) -> None:
        """Runs after a step in which the tension passed the cord's `tear_at`."""

    @property
    def length(self) -> float:
        """At rest, torn links included."""
        return fsum(map(abs, self._lengths()))

    @property
    def torn(self) -> list[int]:
        """The links that have been torn or cut."""
        return [link for link, length in enumerate(self._lengths()) if length < 0.0]

    @property
    def tension(self) -> float:
        """In newtons, of the link that pulled hardest over the last step."""
        charge(20)
        return self._memo().tension

    @property
    def _material(self) -> Cord:
        return self.cord

    def _lengths(self) -> tuple[float, ...]:
        charge(20 + len(self.soft_lengths) // 8)
        return struct.unpack(f"<{len(self.soft_lengths) // 8}d", self.soft_lengths)

    def _set_lengths(self, lengths: Sequence[float]) -> None:
        if min(map(abs, lengths)) < MIN_LINK_M:
            raise invalid(f"Each link of a rope is at least {MIN_LINK_M} m long.")
        self.soft_lengths = struct.pack(f"<{len(lengths)}d", *lengths)

    def _number(self, point: int) -> int:
        count = self._point_count
        if not count:
            raise not_laid(self)
        return check_count("point", point, -count, count - 1) % count


def not_laid(rope: Rope) -> TickroomError:
    return invalid(f"This {type(rope).__name__} has no points. Lay it out with `between` or `through` first.")


def _check_points(count: int) -> int:
    if type(count) is int and count > MAX_ROPE_POINTS:
        raise TickroomError("too_many_points", f"A rope has at most {MAX_ROPE_POINTS} points, not {count:,}.")
    return check_count("points", count, 2, MAX_ROPE_POINTS)
