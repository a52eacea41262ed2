"""A change to a float that lies on a grid: the number of steps that it moved, or else zero and its new value."""

from __future__ import annotations

from typing import Final

from tickroom.wire.binary import float64, uint, zigzag

MAX_GRID_STEPS: Final = 2.0**50  # beyond it a browser's numbers would round


class GridSteps:
    def __init__(self, grid: float) -> None:
        self._scale = 1 / grid

    def of_float(self, old: float, new: float) -> bytes:
        steps = (new - old) * self._scale
        if abs(steps) < MAX_GRID_STEPS and steps == float(int(steps)):
            return uint(zigzag(int(steps)) + 1)
        return b"\0" + float64(new)

    def of_vec3(self, old: tuple[float, ...], new: tuple[float, ...]) -> bytes:
        return self.of_float(old[0], new[0]) + self.of_float(old[1], new[1]) + self.of_float(old[2], new[2])
