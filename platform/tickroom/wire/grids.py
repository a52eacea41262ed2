"""A grid's shape on the wire, which the room's record gives, and a client's copy of the cells that `cells.py` sends."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tickroom.physics.cells import BLOCKED, Lattice
from tickroom.rules.chunks import CHUNK, U16, Values, chunks_across, decode_chunk
from tickroom.rules.grid import Grid, runs_of
from tickroom.vec import Vec3
from tickroom.wire.binary import BadMessageError, Reader, float64, uint


def grid_header(grid: Grid) -> bytes:
    runs = runs_of(grid._solidity)
    lengths = b"".join([uint(4 * length + kind) for kind, length in runs])
    place = float64(grid.cell) + float64(grid.origin.x) + float64(grid.origin.y)
    return uint(grid.width) + uint(grid.height) + place + uint(len(runs)) + lengths


class SeenGrid(Lattice):
    """A grid as a client holds it at one tick. A cell that it has never been sent is None."""

    def __init__(self, shape: tuple[int, int, float, Vec3], solidity: bytes, chunks: Mapping[int, Values]) -> None:
        self._shape, self._solidity, self._chunks = shape, solidity, chunks

    @property
    def width(self) -> int:
        return self._shape[0]

    @property
    def height(self) -> int:
        return self._shape[1]

    @property
    def cell(self) -> float:
        return self._shape[2]

    @property
    def origin(self) -> Vec3:
        return self._shape[3]

    def __getitem__(self, at: tuple[int, int]) -> int | None:
        return self.get(*at)

    def get(self, x: int, y: int) -> int | None:
        chunk = self._chunks.get(y // CHUNK * chunks_across(self.width) + x // CHUNK) if self.inside(x, y) else None
        return None if chunk is None else int(chunk[y % CHUNK, x % CHUNK])

    def is_solid(self, x: int, y: int) -> bool:
        value = self.get(x, y)
        return value is not None and value < len(self._solidity) and self._solidity[value] == BLOCKED

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SeenGrid) or (self._shape, self._chunks.keys()) != (
            other._shape,
            other._chunks.keys(),
        ):
            return False
        return all(np.array_equal(chunk, other._chunks[number]) for number, chunk in self._chunks.items())

    def __repr__(self) -> str:
        return f"SeenGrid({self.width}, {self.height})"


def read_grid(reader: Reader) -> SeenGrid:
    shape = reader.uint(), reader.uint(), reader.float64(), Vec3(reader.float64(), reader.float64())
    runs = [divmod(reader.uint(19), 4) for _ in range(reader.uint(17))]
    return SeenGrid(shape, b"".join([bytes((kind,)) * length for length, kind in runs]), {})


def read_patches(reader: Reader, held: SeenGrid) -> SeenGrid:
    chunks, across = dict(held._chunks), chunks_across(held.width)
    try:
        while reader.left:
            number, count = reader.uint(), reader.byte()
            if count:
                places, values = np.frombuffer(reader.take(4 * count), U16).reshape(-1, 2).T
                chunks[number] = chunks[number].copy()
                chunks[number].flat[places] = values
            else:
                row, column = divmod(number, across)
                shape = min(CHUNK, held.height - row * CHUNK), min(CHUNK, held.width - column * CHUNK)
                chunks[number] = decode_chunk(reader.take(reader.uint()), shape)
    except (LookupError, ValueError):
        raise BadMessageError("a patch does not fit its grid") from None
    return SeenGrid(held._shape, held._solidity, chunks)
