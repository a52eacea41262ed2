"""Small integers in two dimensions, as a field of a room. `sim/grids.py` tracks one, and `wire/cells.py` sends it."""

from __future__ import annotations

import operator
import reprlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from tickroom.engine.grids import GridPlan
from tickroom.physics.cells import BLOCKED, MAX_CELLS, PLATFORM, VALUES, Cells, Lattice
from tickroom.rules.budget import charge
from tickroom.rules.chunks import CHUNK, Values, chunk_of, chunks_across, decode_chunk, encode_chunk
from tickroom.rules.fields import Field
from tickroom.rules.room import Room
from tickroom.rules.types import FLOAT, Decoding, InvalidValue, Type, mismatch
from tickroom.vec import Vec3

if TYPE_CHECKING:
    from tickroom.rules.level import Level
    from tickroom.sim.grids import GridTracker

MAX_SIDE = 8192
READ_UNITS, WRITE_UNITS, AREA_UNITS = 3, 15, 40
CELLS_PER_UNIT = 128  # of a rectangle that is filled, copied or searched


class Grid(Lattice):
    """Whole numbers from 0 to 65,535, read and written as `grid[x, y]`. It lies in the XY plane, with y up.

    `solid` and `one_way` list the values that bodies and queries meet. `cell` is a cell's side in metres, and `origin`
    is the lowest corner of cell (0, 0).
    """

    __slots__ = (
        *("_array", "_cell", "_encoded", "_flat", "_frozen", "_height", "_home", "_kernel", "_layer", "_origin"),
        *("_revised", "_revision", "_solidity", "_width"),
    )

    def __init__(
        self,
        width: int,
        height: int,
        *,
        cell: float = 1.0,
        origin: tuple[float, float] = (0.0, 0.0),
        solid: Iterable[int] = (),
        one_way: Iterable[int] = (),
        fill: int = 0,
    ) -> None:
        width, height = _whole(width), _whole(height)
        if not (1 <= width <= MAX_SIDE and 1 <= height <= MAX_SIDE and width * height <= MAX_CELLS):
            limit = f"from 1 to {MAX_SIDE:,} cells on a side, and at most {MAX_CELLS:,} in all"
            raise InvalidValue(f"A grid has {limit}, not {width:,} by {height:,}.")
        corner = Vec3(*map(FLOAT.check, origin[:2]))
        if not (0.01 <= FLOAT.check(cell) <= 1000.0 and corner.length() <= 1e6):
            raise InvalidValue("A grid's cell is from 0.01 to 1,000 m, and its origin is within 1,000 km.")
        charge(AREA_UNITS + width * height // CELLS_PER_UNIT)
        solidity = solidity_of(cell_values("solid", solid), cell_values("one_way", one_way))
        self._start(GridPlan(width, height, float(cell), corner, solidity))
        if fill:
            self._array[:] = _value(fill)

    def _start(self, plan: GridPlan) -> None:
        self._width, self._height, self._cell, self._origin, self._solidity, _ = plan
        self._layer: str | None = None
        self._frozen = False
        self._home: GridTracker | None = None
        self._kernel: Cells | None = None
        self._revision = 0  # rises with every change, and is in no save
        self._revised = [0] * chunks_across(plan.height)  # the revision that last changed each row of chunks
        self._encoded: list[bytes | None] = [None] * (chunks_across(plan.width) * chunks_across(plan.height))
        self._keep_in(np.zeros(plan.width * plan.height, np.uint16).data)

    def _keep_in(self, values: memoryview[int]) -> None:
        self._flat = values  # one cell is several times quicker to reach through this than through numpy
        self._array: Values = np.frombuffer(values, np.uint16).reshape(self._height, self._width)

    @classmethod
    def _planned(cls, plan: GridPlan) -> Grid:
        grid = object.__new__(cls)
        grid._start(plan)
        return grid

    @property
    def _plan(self) -> GridPlan:
        return GridPlan(self._width, self._height, self._cell, self._origin, self._solidity)

    @classmethod
    def of_layer(cls, name: str) -> Grid:
        """A field's default: a tile layer of the room's Tiled map, with that map's size and solid tiles."""
        grid = cls._planned(GridPlan(0, 0, 1.0, Vec3(), solidity_of((), ())))
        grid._layer = name
        return grid

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Grid:
        """For `migrate`: the cells of a saved field. A `Grid` may be left in that field's place."""
        try:
            grid = cls(saved["width"], saved["height"])
            grid._read_chunks(saved["chunks"])
        except (LookupError, TypeError, ValueError):
            raise mismatch("a saved grid", saved) from None
        return grid

    def _read_chunks(self, chunks: Iterable[bytes]) -> None:
        for number, data in zip(range(len(self._encoded)), chunks, strict=True):
            chunk = chunk_of(self._array, number)
            chunk[:] = decode_chunk(data, chunk.shape)
            self._encoded[number] = data

    @property
    def width(self) -> int:
        return self._width

    @property
    def height(self) -> int:
        return self._height

    @property
    def cell(self) -> float:
        return self._cell

    @property
    def origin(self) -> Vec3:
        return self._origin

    def __repr__(self) -> str:
        return f"Grid({self._width}, {self._height})" if self._width else f"Grid.of_layer({self._layer!r})"

    def __iter__(self) -> NoReturn:
        raise TypeError("A Grid has no order of its own. Loop over `grid.find(value)`, or over its width and height.")

    def __deepcopy__(self, memo: Any) -> Grid:
        return self.copy()

    def __getitem__(self, at: tuple[int, int]) -> int:
        charge(READ_UNITS)
        return self._flat[self._index(at)]

    def __setitem__(self, at: tuple[int, int], value: int) -> None:
        charge(WRITE_UNITS)
        index, value = self._index(at), _value(value)
        self._will_change_chunk(
            index // self._width // CHUNK * chunks_across(self._width) + index % self._width // CHUNK
        )
        self._flat[index] = value

    def _index(self, at: tuple[int, int]) -> int:
        try:
            x, y = at
        except (TypeError, ValueError):
            raise TypeError(f"A cell is written grid[x, y], not grid[{reprlib.repr(at)}].") from None
        if type(x) is not int or type(y) is not int:
            x, y = _whole(x), _whole(y)
        if not (0 <= x < self._width and 0 <= y < self._height):
            raise IndexError(f"Cell ({x}, {y}) is outside this grid of {self._width} by {self._height}.")
        return y * self._width + x

    def get(self, x: int, y: int, default: int = 0) -> int:
        """A cell's value, or `default` outside the grid."""
        return self[x, y] if self.inside(x, y) else default

    def is_solid(self, x: int, y: int) -> bool:
        """False for a one-way platform, and outside the grid."""
        return 0 <= x < self._width and 0 <= y < self._height and self._solidity[self[x, y]] == BLOCKED

    def fill(self, value: int, x: int = 0, y: int = 0, width: int | None = None, height: int | None = None) -> None:
        """Sets a rectangle, by default the whole grid. What lies outside the grid is left out."""
        value, (rows, columns) = _value(value), self._clip(x, y, width, height)
        self._will_change(columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
        self._array[rows, columns] = value

    def paste(self, cells: Grid | ArrayLike, x: int = 0, y: int = 0) -> None:
        """Copies a grid, or rows of values from the lowest up, to (x, y). What lies outside the grid is left out."""
        source = cells._array if isinstance(cells, Grid) else _rows(cells)
        rows, columns = self._clip(x, y, source.shape[1], source.shape[0])
        if rows.start < rows.stop and columns.start < columns.stop:
            self._will_change(columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
            self._array[rows, columns] = source[rows.start - y : rows.stop - y, columns.start - x : columns.stop - x]

    def to_array(self, x: int = 0, y: int = 0, width: int | None = None, height: int | None = None) -> Values:
        """A numpy copy of a rectangle, indexed `[y, x]`."""
        return self._array[self._clip(x, y, width, height)].copy()

    def count(self, value: int, x: int = 0, y: int = 0, width: int | None = None, height: int | None = None) -> int:
        return int(np.count_nonzero(self._array[self._clip(x, y, width, height)] == _value(value)))

    def find(
        self, value: int, x: int = 0, y: int = 0, width: int | None = None, height: int | None = None
    ) -> list[tuple[int, int]]:
        """The cells of a rectangle that hold a value, row by row."""
        rows, columns = self._clip(x, y, width, height)
        matches = self._array[rows, columns] == _value(value)
        charge(2 * int(np.count_nonzero(matches)))
        ys, xs = np.nonzero(matches)
        return list(zip((xs + columns.start).tolist(), (ys + rows.start).tolist(), strict=True))

    def copy(self) -> Grid:
        """A grid of its own, which is no part of the room's state."""
        charge(AREA_UNITS + len(self._flat) // CELLS_PER_UNIT)
        twin = self._planned(self._plan)
        twin._array[:], twin._layer, twin._encoded = self._array, self._layer, list(self._encoded)
        return twin

    def _clip(self, x: int, y: int, width: int | None, height: int | None) -> tuple[slice, slice]:
        """Charges for the rectangle too."""
        rows, columns = _span(y, height, self._height), _span(x, width, self._width)
        charge(AREA_UNITS + (rows.stop - rows.start) * (columns.stop - columns.start) // CELLS_PER_UNIT)
        return rows, columns

    def _will_change(self, x: int, y: int, width: int, height: int) -> None:
        """Comes before any write to a rectangle inside the grid."""
        for row in range(y // CHUNK, chunks_across(y + height)) if width and height else ():
            for column in range(x // CHUNK, chunks_across(x + width)):
                self._will_change_chunk(row * chunks_across(self._width) + column)

    def _will_change_chunk(self, number: int) -> None:
        if self._frozen:
            raise TypeError("A level's own tiles cannot change. Declare a field: `name: Grid = Grid.of_layer(...)`.")
        if self._home is not None:
            self._home.will_change(number)
        self._revise(number)

    def _revise(self, number: int) -> None:
        self._encoded[number] = None
        self._revision += 1
        self._revised[number // chunks_across(self._width)] = self._revision

    def _chunk(self, number: int) -> bytes:
        data = self._encoded[number]
        if data is None:
            data = self._encoded[number] = encode_chunk(chunk_of(self._array, number))
        return data

    def _become(self, other: Grid) -> None:
        """Assigning to a field copies into it, so that kernels see the new cells at once."""
        if other._layer is not None and not other._width and self._home is not None:
            other = self._home.level.layer(other._layer)
        if other._array.shape != self._array.shape:
            raise InvalidValue(f"This field is a {self!r}, and cannot become a {other!r}. Use `paste` for a part.")
        self.paste(other)

    @classmethod
    def _field_type(cls, holder: type, field: Field) -> GridType:
        default = field.declared.default
        if not issubclass(holder, Room):
            raise InvalidValue("only a Room can have a Grid.")
        if not isinstance(default, Grid):
            raise InvalidValue(f"a grid's default gives its size: `{field.name}: Grid = Grid(64, 64)`.")
        of = GridType(default)
        if field.declared.visible == "server" and (of.collides or default._layer is not None):
            raise InvalidValue("browsers draw it or predict collisions with it, so it cannot be hidden from them.")
        return of


class GridType(Type):
    name = "grid"
    mutable = is_grid = True

    def __init__(self, default: Grid) -> None:
        self.default = default
        self.layer = default._layer
        self.collides = any(default._solidity)

    def first(self, level: Level) -> Grid:
        """What the field starts as, on a level."""
        return self.default if self.layer is None else level.layer(self.layer)

    def check(self, value: Any) -> Grid:
        if not isinstance(value, Grid):
            raise mismatch("a Grid", value)
        return value

    def encode(self, value: Any) -> Any:
        grid = self.check(value)
        chunks = list(map(grid._chunk, range(len(grid._encoded))))
        return {"width": grid.width, "height": grid.height, "chunks": chunks} if chunks else None

    def decode(self, plain: Any, into: Decoding) -> Grid:
        if plain is None and self.layer is not None:
            return self.default
        grid = plain if isinstance(plain, Grid) else Grid.from_saved(plain)
        if self.layer is None and grid._array.shape != self.default._array.shape:
            raise InvalidValue(f"it is a {grid!r}, and the field is a {self.default!r}")
        return grid

    def describe(self) -> dict[str, Any]:
        if self.layer is not None:
            return {"t": "grid", "layer": self.layer}
        return {"t": "grid", "width": self.default.width, "height": self.default.height}


def cell_values(name: str, values: Iterable[int]) -> tuple[int, ...]:
    if not isinstance(values, Iterable):
        raise InvalidValue(f"`{name}` is a list of cells' values, as in {name}=[1], not {reprlib.repr(values)}.")
    return tuple(values)


@lru_cache(maxsize=16)
def solidity_of(solid: tuple[int, ...], one_way: tuple[int, ...]) -> bytes:
    solidity = bytearray(VALUES)
    for kind, values in ((BLOCKED, solid), (PLATFORM, one_way)):
        for value in map(_value, values):
            if solidity[value] not in (0, kind):
                raise InvalidValue(f"{value} cannot be both solid and one-way.")
            solidity[value] = kind
    return bytes(solidity)


@lru_cache(maxsize=16)
def runs_of(solidity: bytes) -> list[tuple[int, int]]:
    """Each stretch of values that are alike, as its kind and its length."""
    return [(kind, len(list(run))) for kind, run in groupby(solidity.rstrip(b"\0"))]


def _whole(number: Any) -> int:
    try:
        return operator.index(number)
    except TypeError:
        message = f"Cells are counted in whole numbers, not {reprlib.repr(number)}. `cell_at(pos)` finds a position's."
        raise TypeError(message) from None


def _value(value: Any) -> int:
    if isinstance(value, int | np.integer) and 0 <= value < VALUES:
        return int(value)
    raise mismatch("a cell's value, a whole number from 0 to 65,535", value)


def _span(start: int, length: int | None, limit: int) -> slice:
    start = _whole(start)
    stop = limit if length is None else start + max(_whole(length), 0)
    return slice(min(max(start, 0), limit), min(max(stop, 0), limit))


def _rows(cells: Any) -> Any:
    try:
        array = np.asarray(cells)
    except ValueError:
        raise mismatch("rows of one length", cells) from None
    charge(array.size // (CELLS_PER_UNIT if array is cells else 2))
    if array.ndim != 2 or (array.size and (array.dtype.kind not in "iub" or array.min() < 0 or array.max() >= VALUES)):
        raise mismatch("rows of whole numbers from 0 to 65,535", cells)
    return array
