"""A grid over the ground plane, for finding entities by place. It is rebuilt on demand, and never saved."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import floor

from tickroom.rules.budget import charge
from tickroom.rules.entity import Entity
from tickroom.vec import Vec3

CELL_M = 4.0  # smaller means more cells to visit; larger, more entities to reject

Cell = tuple[int, int]


class Space:
    def __init__(self, entities: Mapping[int, Entity]) -> None:
        self.moved: set[int] = set()  # spawned and despawned ones too
        self._entities = entities
        self._cells: dict[Cell, dict[int, Vec3]] = {}
        self._cell_of: dict[int, Cell] = {}

    def near(self, centre: Vec3, radius: float) -> list[int]:
        """Nearest first, then oldest first."""
        cx, cy, cz = centre
        found = []
        for cell in self._covering(cx - radius, cy - radius, cx + radius, cy + radius):
            for entity_id, (x, y, z) in cell.items():
                squared = (x - cx) * (x - cx) + (y - cy) * (y - cy) + (z - cz) * (z - cz)
                if squared <= radius * radius:
                    found.append((squared, entity_id))
        return [entity_id for _, entity_id in sorted(found)]

    def within(self, low: Vec3, high: Vec3) -> list[int]:
        return sorted(
            entity_id
            for cell in self._covering(low.x, low.y, high.x, high.y)
            for entity_id, (x, y, z) in cell.items()
            if low.x <= x <= high.x and low.y <= y <= high.y and low.z <= z <= high.z
        )

    def _covering(self, left: float, bottom: float, right: float, top: float) -> Iterator[dict[int, Vec3]]:
        """The price depends only on where entities are now, so a restored room is charged the same."""
        self._refresh()
        x0, y0, x1, y1 = floor(left / CELL_M), floor(bottom / CELL_M), floor(right / CELL_M), floor(top / CELL_M)
        count = max(0, x1 - x0 + 1) * max(0, y1 - y0 + 1)
        charge(20 + min(count, len(self._cells)))
        if count > len(self._cells):
            cells = [cell for (x, y), cell in self._cells.items() if x0 <= x <= x1 and y0 <= y <= y1]
        else:
            keys = ((x, y) for x in range(x0, x1 + 1) for y in range(y0, y1 + 1)) if count else ()
            cells = [self._cells[key] for key in keys if key in self._cells]
        charge(3 * sum(map(len, cells)))
        return iter(cells)

    def _refresh(self) -> None:
        for entity_id in self.moved:
            old = self._cell_of.pop(entity_id, None)
            if old is not None:
                del self._cells[old][entity_id]
                if not self._cells[old]:
                    del self._cells[old]
            entity = self._entities.get(entity_id)
            if entity is not None:
                pos = entity.pos
                key = self._cell_of[entity_id] = (floor(pos.x / CELL_M), floor(pos.y / CELL_M))
                self._cells.setdefault(key, {})[entity_id] = pos
        self.moved.clear()

    def forget(self, entity_id: int) -> None:
        """Keeps `moved` bounded in a room that never asks a question."""
        if entity_id in self._cell_of:
            self.moved.add(entity_id)
        else:
            self.moved.discard(entity_id)
