"""A flow field, and the crowds that follow it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING
from weakref import ref

from tickroom.errors import TickroomError
from tickroom.kernel.types import F64Array
from tickroom.navigation import prices
from tickroom.navigation.machine import Machine, read_points, write_points
from tickroom.rules.budget import charge
from tickroom.rules.entity import Entity
from tickroom.rules.types import VEC3
from tickroom.sim.crowds import move_all, positions_of
from tickroom.vec import Vec3

if TYPE_CHECKING:
    from tickroom.navigation.navigator import Navigator

MAX_SIZE = 1e6  # of a speed, a spacing or a time
TURN_S = 0.05  # how far `steer` looks ahead in a room that has no ticks


class Flow:
    """The way to the nearest goal, as it was when `Navigator.flow` was called. It cannot be kept in a field."""

    def __init__(self, navigator: Navigator, machine: Machine, goals: Sequence[Vec3]) -> None:
        self._navigator, self._machine, self._goals = navigator, machine, goals
        self._steps = b""  # a copy, once another flow has needed the kernels
        machine.shown = ref(self)

    def distance(self, pos: Vec3) -> float:
        """Metres to go, in whole cells along x and y alone. It is infinite where there is no way."""
        return self._read(pos)[0]

    def direction(self, pos: Vec3) -> Vec3:
        """The level direction in which to walk, of length 1. It is zero where there is no way, and on a goal."""
        return self._read(pos)[1]

    def steer(self, crowd: Iterable[Entity], *, speed: float, spacing: float | None = None) -> list[Vec3]:
        """For each member, a level velocity that follows the flow and keeps it about `spacing` from the others."""
        members, seconds = list(crowd), self._navigator._dt or TURN_S
        ends = read_points(self._stepped(members, checked_size("speed", speed) * seconds, spacing), len(members))
        lines = [(end.x - each.pos.x, end.y - each.pos.y) for each, end in zip(members, ends, strict=True)]
        return [Vec3(x / seconds, y / seconds, 0.0).limited(speed) for x, y in lines]

    def move(
        self, crowd: Iterable[Entity], *, speed: float, spacing: float | None = None, seconds: float | None = None
    ) -> None:
        """Steers each member, and slides its `pos` over the walkable ground for one tick, or for `seconds`."""
        if seconds is None and not self._navigator._dt:
            raise TickroomError("invalid_query", "A turn-based room has no ticks, so give `move` its `seconds`.")
        members, seconds = list(crowd), self._navigator._dt if seconds is None else checked_size("seconds", seconds)
        ends = self._stepped(members, checked_size("speed", speed) * seconds, spacing, rounds=True)
        move_all(members, ends[: 3 * len(members)].tolist())

    def _stepped(self, members: list[Entity], step: float, spacing: float | None, rounds: bool = False) -> F64Array:
        machine, reach = self._shown()
        charge(prices.MEMBER * len(members))
        usual_spacing = self._navigator._spacing or machine.cell
        write_points(machine.positions, positions_of(members), "members of a crowd")
        machine.crowd.count, machine.crowd.rounds = len(members), rounds
        spacing = usual_spacing if spacing is None else checked_size("spacing", spacing)
        machine.steer(machine.surface, machine.field, machine.crowd, step, spacing, reach)
        charge(machine.take_work() // prices.WORK_PER_UNIT)
        return machine.results

    def _read(self, pos: Vec3) -> tuple[float, Vec3]:
        machine, reach = self._shown()
        found = machine.read_field(machine.surface, machine.field, VEC3.check(pos), reach)
        charge(machine.take_work() // prices.WORK_PER_UNIT)
        return found

    def _shown(self) -> tuple[Machine, float]:
        """The kernels hold one flow at a time. Which one is not in a save, so the price is that of a copy each time."""
        machine, reach = self._navigator._ready(None)
        if machine is not self._machine:
            raise TickroomError("invalid_query", "This flow was made in another level.")
        charge(len(machine.steps) // (2 * prices.NODES_PER_UNIT) + len(self._goals) // prices.POINT)
        if machine.shown is None or machine.shown() is not self:
            set_aside(machine)
            machine.steps.cast("B")[:], machine.shown = self._steps, ref(self)
            write_points(machine.goals, self._goals, "goals")
            machine.field.goal_count = len(self._goals)
        return machine, reach


def set_aside(machine: Machine) -> None:
    """Makes way for another flow. Most last for one tick, so nobody holds them by now, and they are never copied."""
    flow = machine.shown and machine.shown()
    if flow is not None and not flow._steps:
        flow._steps = machine.steps.tobytes()
    machine.shown = None


def checked_size(name: str, value: float, most: float = MAX_SIZE) -> float:
    if not isinstance(value, int | float) or not 0 <= value <= most:
        limit = "or more" if most > MAX_SIZE else f"to {most:,.0f}"
        raise TickroomError("invalid_query", f"`{name}` is a number from 0 {limit}, not {value!r}.")
    return float(value)
