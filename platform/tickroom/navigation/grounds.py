"""What a navigator's kernels are loaded with: a baked level, or a grid as it is now."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from math import ceil
from typing import TYPE_CHECKING, Any, Protocol

from tickroom.errors import TickroomError
from tickroom.navigation.baked import read_surface
from tickroom.navigation.declarations import GridNavigation
from tickroom.navigation.kernels.surface import UNREACHED, WALL
from tickroom.navigation.machine import Machine, Program
from tickroom.physics.cells import BLOCKED
from tickroom.vec import Vec3

if TYPE_CHECKING:
    from tickroom.rules.grid import Grid
    from tickroom.sim.world import World

GRID_REACH = 2.0  # in cells
MOST_SLACK = 0.499  # of a cell: a body on the very border between two would count as in the next


class Ground(Protocol):
    def ready(self) -> tuple[Machine, float]:
        """The kernels, and how far they look by default for a place to stand."""


class BakedGround:
    def __init__(self, program: Program, file: bytes, reach: float) -> None:
        self._file, self._reach = file, reach
        self._machine = Machine.for_baked(program, read_surface(file)[0])

    def load(self, slice_bytes: int) -> Iterator[None]:
        return self._machine.load(self._file, slice_bytes)

    def ready(self) -> tuple[Machine, float]:
        return self._machine, self._reach


class GridGround:
    """Works out which cells are walkable when it is asked, if a grid has changed since it last was."""

    def __init__(self, program: Program, world: World, declared: GridNavigation) -> None:
        self._program, self._world, self._declared = program, world, declared
        self._machine: Machine | None = None
        self._grids: list[Grid] = []
        self._seen: list[int] = []  # their revisions
        self._margin = 0  # cells that a wide body must keep from a wall
        self._inner: Any = None  # the machine's `blank` inside its border, by row and column

    def ready(self) -> tuple[Machine, float]:
        if self._machine is None:
            self._grids = self._find_grids()
            self._machine = self._new_machine(self._grids[0])
            self._seen = [-1] * len(self._grids)
        revisions = [grid._revision for grid in self._grids]
        if revisions != self._seen:
            self._paint(*self._stale_rows())
            self._seen = revisions
        return self._machine, (GRID_REACH + self._margin) * self._machine.cell

    def _find_grids(self) -> list[Grid]:
        """Its own, and then every other whose cells line up with that one's and can be solid."""
        room, level, name = self._world.room, self._world.level, self._declared._grid
        own = level.solids if name is None else getattr(room, name)
        if own is None:
            raise TickroomError("no_navigation", f"The level {level.name!r} is not a Tiled map, so name a Grid field.")
        grids = [level.solids, *(getattr(room, each.name) for each in self._world.kind.declared.grids)]
        others = [each for each in grids if each is not None and each is not own and BLOCKED in each._solidity]
        return [own, *(each for each in others if _lattice(each) == _lattice(own))]

    def _new_machine(self, grid: Grid) -> Machine:
        import numpy as np  # a room with a grid has it, and one with only a baked level need not

        cell, width, height = grid.cell, grid.width + 2, grid.height + 2
        self._margin = max(ceil(self._declared._radius / cell - 0.5), 0)
        slack = min((self._margin + 0.5) * cell - self._declared._radius, MOST_SLACK * cell)
        origin = grid.origin - Vec3(0.5 * cell, 0.5 * cell, 0.0)
        lattice = {"width": width, "height": height, "cell": cell, "origin": origin, "slack": slack}
        machine = Machine(self._program, width * height, is_grid=True, **lattice)
        blank = np.asarray(machine.blank).reshape(height, width)
        blank[:], self._inner = WALL, blank[1:-1, 1:-1]
        return machine

    def _stale_rows(self) -> tuple[int, int]:
        """The first row of cells that may have changed, and the one past the last."""
        from tickroom.rules.chunks import CHUNK  # which loads numpy

        stale = [
            row
            for grid, seen in zip(self._grids, self._seen, strict=True)
            for row, revision in enumerate(grid._revised)
            if revision > seen
        ]
        return CHUNK * min(stale), CHUNK * (max(stale) + 1)

    def _paint(self, start: int, stop: int) -> None:
        """A change reaches `_margin` rows further, and those rows depend on as many more."""
        import numpy as np

        (first, *others), margin = self._grids, self._margin
        low, high = max(start - 2 * margin, 0), min(stop + 2 * margin, first.height)
        band = _blanks(first._solidity, self._declared._avoid).take(first._array[low:high])
        for grid in others:
            np.minimum(band, _blanks(grid._solidity, ()).take(grid._array[low:high]), out=band)
        if margin:
            walled = np.full((high - low + 2, first.width + 2), WALL, np.int32)
            walled[1:-1, 1:-1] = band
            band = walled[1:-1, 1:-1]
            for _ in range(min(margin, *band.shape)):
                across = np.minimum(np.minimum(walled[:, :-2], walled[:, 2:]), walled[:, 1:-1])
                band[:] = np.minimum(np.minimum(across[:-2], across[2:]), across[1:-1])
        start, stop = max(start - margin, 0), min(stop + margin, first.height)
        self._inner[start:stop] = band[start - low : stop - low]


def _lattice(grid: Grid) -> tuple[Any, ...]:
    return grid.width, grid.height, grid.cell, grid.origin


@lru_cache(maxsize=16)
def _blanks(solidity: bytes, avoid: tuple[int, ...]) -> Any:
    """By a cell's value, what `Surface.blank` holds for it."""
    import numpy as np

    table = np.where(np.frombuffer(solidity, np.uint8) == BLOCKED, WALL, UNREACHED).astype(np.int32)
    table[list(avoid)] = WALL
    return table
