"""Which entities a viewer is told about. If the rule fails, the viewer sees only what is its own."""

from __future__ import annotations

from collections.abc import Callable
from math import isfinite
from typing import TYPE_CHECKING, Any

from tickroom.rules import budget
from tickroom.rules.entity import Entity
from tickroom.rules.room import Room
from tickroom.sim.space import CELL_M, POS, Space
from tickroom.sim.squares import Squares
from tickroom.sim.state import State
from tickroom.vec import Vec3

if TYPE_CHECKING:
    from tickroom.sim.world import World


class Interest:
    """Every seat asks after every step, so they share one index of where everything is."""

    def __init__(self, world: World, *, unlimited: bool = False) -> None:
        """With `unlimited`, neither the game's `interest_m` nor its `sees` hides anything."""
        self.radius: float | None = None if unlimited else world.kind.config["interest_m"]
        self.by_rule = not unlimited and type(world.room).sees is not Room.sees
        self.sees_all = self.radius is None and not self.by_rule
        self.square_m = max(self.radius or 0.0, CELL_M)  # of an index that suits the radius
        self._world = world
        self._state: State = world.state
        self._space: Space = world.space
        self._everywhere = tuple(world.kind.seen_everywhere)
        self._index: Squares | None = None

    def of(self, seat_id: int | None) -> set[int] | None:
        """None stands for all."""
        return None if self.sees_all else set(self.ids(seat_id))

    def ids(self, seat_id: int | None) -> list[Any]:
        """In no order, and perhaps with one of them twice."""
        world, viewer = self._world, self._player_of(seat_id)
        if viewer is not None and self.radius is not None and not self.by_rule:
            return self._around(viewer._row[POS], self.radius)
        with budget.metered(world.meter):
            sees = world.room.sees if self.by_rule else None
            ran = world.run(self._by_the_rules, sees, viewer, units=world.kind.tick_units, keep=False)
        return [*(ran.value or ()), *(() if viewer is None else (viewer.id,))]

    def viewpoint(self, seat_id: int | None) -> Vec3 | None:
        """Where a viewer stands, if anywhere."""
        world, viewer = self._world, self._player_of(seat_id)
        if viewer is not None:
            pos: Vec3 = viewer._row[POS]
            return pos
        with budget.metered(world.meter):
            ran = world.run(world.room.spectator_pos, units=world.kind.tick_units, keep=False)
        return ran.value if isinstance(ran.value, Vec3) and isfinite(sum(ran.value)) else None

    def is_everywhere(self, cls: type) -> bool:
        return issubclass(cls, self._everywhere)

    def _player_of(self, seat_id: int | None) -> Entity | None:
        seat = self._world.seating.seats.get(seat_id or 0)
        return None if seat is None else self._state.entities.get(seat.entity)

    def _by_the_rules(self, sees: Callable[[Any, Entity], Any] | None, viewer: Any) -> list[Any]:
        entities = self._state.entities
        if self.radius is None:
            ids = list(entities)
        else:
            room: Any = self._world.room  # its hook may return any three numbers
            centre = room.spectator_pos() if viewer is None else viewer.pos
            ids = sorted(self._around(None if centre is None else Vec3(*map(float, centre)), self.radius))
        return ids if sees is None else [each for each in ids if sees(viewer, entities[each])]

    def _around(self, centre: Vec3 | None, radius: float) -> list[Any]:
        ids: list[Any] = [each._id for each in self._state.all(*self._everywhere)] if self._everywhere else []
        if centre is None:
            return ids
        x, y, z = centre
        if isfinite(x) and isfinite(y):
            ids += [spot.id for spot in self._caught_up().around(x, y, z, radius)]
        return ids

    def _caught_up(self) -> Squares:
        if self._index is None:
            classes = [cls for cls in self._world.kind.declared.entities.values() if not self.is_everywhere(cls)]
            self._index = self._space.new_index(classes, self.square_m)
        self._space.catch_up()
        return self._index
