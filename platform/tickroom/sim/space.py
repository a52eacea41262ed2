"""Finds entities by place, for rules and for viewers.

Each class that rules ask about gets an index of its own, on demand. So a query passes over nothing else, and a class
that nobody asks about costs next to nothing when it moves.
"""

from __future__ import annotations

from collections.abc import Iterable
from math import isfinite
from typing import Any, Final

from tickroom.rules.budget import charge
from tickroom.rules.entity import Entity
from tickroom.rules.types import FLOAT, VEC3
from tickroom.sim import prices
from tickroom.sim.squares import Spot, Squares
from tickroom.vec import Vec3

CELL_M: Final = 4.0  # smaller means more squares to visit; larger, more entities to reject
POS: Final[int] = Entity._fields["pos"].index


class Space:
    def __init__(self, entities: dict[int, Entity], classes: Iterable[type[Entity]]) -> None:
        self.moved: set[Any] = set()  # ids, of spawned ones too; the room may have a `pos`, and be among them
        self.query_units, self.cell_units, self.entity_units = prices.QUERY, prices.QUERY_CELL, prices.QUERY_ENTITY
        self._entities: dict[Any, Entity] = entities
        self._indexes: dict[Any, Squares] = {}  # by what a query named
        self._indexes_of: dict[type[Entity], list[Squares]] = {cls: [] for cls in classes}
        self._spots: dict[Any, list[Spot]] = {}  # by id, one for each index that holds it

    def near(self, centre: Any, distance: Any, kind: Any) -> list[Any]:
        """Nearest first, then oldest first. It checks what rules gave, since compiled code does that sooner."""
        radius: float = distance if type(distance) is float and isfinite(distance) else FLOAT.check(distance)
        point: tuple[Any, ...] = centre if type(centre) is Vec3 and _is_finite(centre) else VEC3.check(centre)
        x: float = point[0]
        y: float = point[1]
        z: float = point[2]
        found: list[Any] = []
        for square in self._covering(kind, x - radius, y - radius, x + radius, y + radius):
            for spot in square:
                squared = spot.squared_distance(x, y, z)
                if squared <= radius * radius:
                    found.append((squared, spot.id))
        return self._of_kind([each[1] for each in sorted(found)], kind) if found else found

    def within(self, low: Vec3, high: Vec3, kind: Any) -> list[Any]:
        found = [
            spot.id
            for square in self._covering(kind, low.x, low.y, high.x, high.y)
            for spot in square
            if low.x <= spot.x <= high.x and low.y <= spot.y <= high.y and low.z <= spot.z <= high.z
        ]
        return self._of_kind(sorted(found), kind)

    def _of_kind(self, ids: list[Any], kind: Any) -> list[Any]:
        found = [self._entities[each] for each in ids]
        return [entity for entity in found if isinstance(entity, kind)]

    def _covering(self, kind: Any, left: float, bottom: float, right: float, top: float) -> list[list[Spot]]:
        """The price depends only on where entities are now, so a restored room is charged the same."""
        index = self._indexes.get(kind)
        if index is None:
            index = self._index_for(kind)
        self.catch_up()
        count, found = index.covering(left, bottom, right, top)
        units = self.query_units + self.cell_units * count
        for square in found:
            units += self.entity_units * len(square)
        charge(units)
        return found

    def _index_kind(self, kind: Any) -> Any:
        """What the index holds that answers a query."""
        try:
            issubclass(Entity, kind)
        except TypeError:  # a protocol with attributes, which only an instance can be tested against
            return Entity
        return kind

    def _index_for(self, kind: Any) -> Squares:
        held = self._index_kind(kind)
        if held not in self._indexes:
            self._indexes[held] = self.new_index([cls for cls in self._indexes_of if issubclass(cls, held)], CELL_M)
        self._indexes[kind] = self._indexes[held]
        return self._indexes[kind]

    def new_index(self, classes: list[type[Entity]], side: float) -> Squares:
        """Of the entities of exactly these classes. It is right after each `catch_up`."""
        index = Squares(side)
        for cls in classes:
            self._indexes_of[cls].append(index)
        for entity_id, entity in self._entities.items():
            if type(entity) in classes:
                self.moved.add(entity_id)
                if entity_id in self._spots:
                    self._spots[entity_id].append(Spot(index, entity_id))
        return index

    def catch_up(self) -> None:
        if not self.moved:
            return
        for entity_id in self.moved:
            entity = self._entities.get(entity_id)
            if entity is None:
                continue
            spots = self._spots.get(entity_id)
            if spots is None:
                spots = self._spots[entity_id] = [Spot(index, entity_id) for index in self._indexes_of[type(entity)]]
            if spots:
                x, y, z = _position_of(entity)
                for spot in spots:
                    spot.move(x, y, z)
        self.moved.clear()

    def forget(self, entity: Entity) -> None:
        self.moved.discard(entity._id)
        for spot in self._spots.pop(entity._id, []):
            spot.leave()


def _is_finite(point: tuple[Any, ...]) -> bool:
    x, y, z = point
    return type(x) is float and type(y) is float and type(z) is float and isfinite(x + y + z)


def _position_of(entity: Entity) -> Vec3:
    """`entity.pos`, without a call into Python unless it is a body."""
    pos: Vec3 = entity._values[POS] if entity._body is None else entity.pos
    return pos
