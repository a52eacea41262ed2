"""Entities filed by the square of the ground plane that they stand in. An index is never saved."""

from __future__ import annotations

from math import floor
from typing import Any


class Spot:
    """One entity in one index. Compiled, its numbers are bare doubles, so a search touches no Python object."""

    def __init__(self, squares: Squares, entity_id: int) -> None:
        self.id: Any = entity_id  # as an `int`, compiled code would make a new object of it for each answer
        self.x = self.y = self.z = 0.0
        self._squares = squares
        self._column = self._row = 0
        self._place = -1  # in its square's list, once it is in one

    def move(self, x: float, y: float, z: float) -> None:
        self.x, self.y, self.z = x, y, z
        column, row = floor(x / self._squares.side), floor(y / self._squares.side)
        if column != self._column or row != self._row or self._place < 0:
            self.leave()
            square = self._squares.open(column, row)
            self._column, self._row, self._place = column, row, len(square)
            square.append(self)

    def leave(self) -> None:
        if self._place >= 0:
            square = self._squares.open(self._column, self._row)
            last = square.pop()
            if last is not self:
                square[self._place], last._place = last, self._place
            elif not square:
                self._squares.close(self._column, self._row)
            self._place = -1

    def squared_distance(self, x: float, y: float, z: float) -> float:
        return (self.x - x) * (self.x - x) + (self.y - y) * (self.y - y) + (self.z - z) * (self.z - z)


class Squares:
    def __init__(self, side: float) -> None:
        self.side = side
        self._columns: dict[int, dict[int, list[Spot]]] = {}  # only the squares that hold anything
        self._count = 0

    def open(self, column: int, row: int) -> list[Spot]:
        rows = self._columns.get(column)
        if rows is None:
            rows = self._columns[column] = {}
        square = rows.get(row)
        if square is None:
            square = rows[row] = []
            self._count += 1
        return square

    def close(self, column: int, row: int) -> None:
        del self._columns[column][row]
        if not self._columns[column]:
            del self._columns[column]
        self._count -= 1

    def around(self, x: float, y: float, z: float, radius: float) -> list[Spot]:
        """In no order."""
        found = []
        for square in self.covering(x - radius, y - radius, x + radius, y + radius)[1]:
            for spot in square:
                if spot.squared_distance(x, y, z) <= radius * radius:
                    found.append(spot)
        return found

    def covering(self, left: float, bottom: float, right: float, top: float) -> tuple[int, list[list[Spot]]]:
        """How many squares it looked at for a rectangle, and those of them that hold anything."""
        side = self.side
        x0, y0, x1, y1 = floor(left / side), floor(bottom / side), floor(right / side), floor(top / side)
        found: list[list[Spot]] = []
        if x0 > x1 or y0 > y1:
            return 0, found
        count = (x1 - x0 + 1) * (y1 - y0 + 1)
        if count > self._count:
            for column, filed in self._columns.items():
                if x0 <= column <= x1:
                    found += [square for row, square in filed.items() if y0 <= row <= y1]
            return self._count, found
        for column in range(x0, x1 + 1):
            rows = self._columns.get(column)
            if rows is not None:
                for row in range(y0, y1 + 1):
                    square = rows.get(row)
                    if square is not None:
                        found.append(square)
        return count, found
