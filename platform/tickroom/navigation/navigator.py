"""What a handler asks for the way. Each answer follows from the room's state alone, and so does its price."""

from __future__ import annotations

from collections.abc import Iterable, MutableSequence
from math import inf

from tickroom.navigation import prices
from tickroom.navigation.flow import Flow, checked_size, set_aside
from tickroom.navigation.grounds import Ground
from tickroom.navigation.machine import Machine, read_points, write_points
from tickroom.rules import budget
from tickroom.rules.budget import charge
from tickroom.rules.types import VEC3
from tickroom.vec import Vec3

MOST_STEPS = 2**30
NEAR = 0.4  # of a cell: a leg is done this far from its end; more cuts corners, and less overshoots them
AHEAD = 1.5  # in cells, along the leg; less weaves, and more is slow to get back on it


class Navigator:
    """Positions are those of a body's centre, as `pos` is. On a grid, z is ignored and comes back as it was given.

    A position that is not walkable stands for the nearest one within `reach` that is. By default that is two cells on a
    grid, and the body's height on a level.
    """

    _ground: Ground  # of the room's present level

    def __init__(self, spacing: float, dt: float) -> None:
        self._spacing = spacing  # of a crowd, by default
        self._dt = dt

    def nearest(self, pos: Vec3, *, reach: float | None = None) -> Vec3 | None:
        """The nearest point where the body can stand, which on open ground is `pos` itself."""
        machine, reach = self._ready(reach)
        found = machine.nearest_point(machine.surface, VEC3.check(pos), reach)
        charge(machine.take_work() // prices.WORK_PER_UNIT)
        return found

    def path(
        self, start: Vec3, goal: Vec3, *, reach: float | None = None, diagonal: bool = True, smooth: bool = True
    ) -> list[Vec3]:
        """The corners of a way, from the middle of the starting cell to the goal. It is empty if there is none.

        Without `smooth`, it is the middle of every cell on the way. Without `diagonal` too, it has only square turns.
        """
        machine, reach = self._ready(reach)
        ends, most = (VEC3.check(start), VEC3.check(goal)), (_units_left() + 1) * prices.WORK_PER_UNIT
        count = machine.find_path(machine.surface, machine.search, *ends, reach, bool(diagonal), bool(smooth), most)
        charge(machine.take_work() // prices.WORK_PER_UNIT + prices.POINT * count)
        return read_points(machine.points, count)

    def follow(self, pos: Vec3, path: MutableSequence[Vec3]) -> Vec3:
        """The level direction in which to walk to keep to a path, of length 1.

        It takes out of `path` the legs that lie behind. At the end it leaves `path` empty, and gives zero.
        """
        cell = self._ready(None)[0].cell
        while path:
            charge(prices.FOLLOW)
            start, end = _level(path[0] - pos), _level(path[min(1, len(path) - 1)] - pos)
            along, length = (end - start).normalized(), start.distance(end)
            left = min(end.dot(along), length)
            if left > NEAR * cell:
                return (end - along * max(left - AHEAD * cell, 0.0)).normalized()
            if len(path) > 2:
                del path[0]
            elif end.length() > (AHEAD if left < 0.0 else NEAR) * cell:
                return end.normalized()
            else:
                path.clear()
        return Vec3()

    def flow(self, goals: Iterable[Vec3], *, limit: float = inf, reach: float | None = None) -> Flow:
        """The way from everywhere to the nearest of some goals, as far out as a `Flow.distance` of `limit`."""
        machine, reach = self._ready(reach)
        points, most_steps = list(goals), int(min(checked_size("limit", limit, inf) / machine.cell, MOST_STEPS))
        charge(prices.POINT * len(points) + len(machine.blank) // prices.NODES_PER_UNIT)
        set_aside(machine)
        write_points(machine.goals, points, "goals")
        machine.steps[:] = machine.blank
        most_nodes = (_units_left() + 1) * prices.FLOODED_PER_UNIT
        reached = machine.flood(machine.surface, machine.field, len(points), reach, most_steps, most_nodes)
        charge(reached // prices.FLOODED_PER_UNIT + machine.take_work() // prices.WORK_PER_UNIT)
        return Flow(self, machine, points)

    def _ready(self, reach: float | None) -> tuple[Machine, float]:
        charge(prices.CALL)
        machine, usual_reach = self._ground.ready()
        machine.surface.work = 0  # a fault may have left some
        return machine, usual_reach if reach is None else checked_size("reach", reach, inf)


def _units_left() -> int:
    return min(budget.active.get().left, 2**40)


def _level(vector: Vec3) -> Vec3:
    return Vec3(vector.x, vector.y, 0.0)
