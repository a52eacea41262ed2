"""A room's rows as bytes, for saves and snapshots. Only what has changed is packed and compressed again.

Entities are kept in blocks. A block begins at each id that `BLOCK_ROWS` divides, so a spawn or a despawn disturbs only
its own. A large field stands apart from its row, and is compressed by itself.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from tickroom.rules.stateful import Stateful
from tickroom.sim.packing import unpack_each
from tickroom.sim.staging import Root
from tickroom.sim.state import State
from tickroom.slices import Sliced

BLOCK_ROWS = 251  # a prime, since a game may keep only every second or tenth entity that it spawns
LARGE_FIELD_BYTES = 8192  # any smaller, and compressing fields apart would make saves larger

Row = tuple[int, str, list[Any]]  # id, class and plain values; the room's comes first


@dataclass
class _Block:
    rows: list[bytes]
    deflated: bytes | None = None


class Piece(NamedTuple):
    data: bytes
    keeper: Root | _Block | None = None  # of its compressed form, until it changes

    def deflated(self) -> bytes:
        """Deflate blocks that stand alone, so that pieces can be joined into one stream."""
        if self.keeper and self.keeper.deflated:
            return self.keeper.deflated
        deflater = zlib.compressobj(1, wbits=-zlib.MAX_WBITS)
        deflated = deflater.compress(self.data) + deflater.flush(zlib.Z_SYNC_FLUSH)
        if self.keeper:
            self.keeper.deflated = deflated
        return deflated


class PackedRows:
    """Use it only between handlers."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._blocks: dict[int, _Block] = {}  # by their first id

    @property
    def are_many(self) -> bool:
        return len(self._state.entities) > BLOCK_ROWS

    def pieces(self) -> list[Piece]:
        blocks = self._cut()
        if len(blocks) == 1:  # it changes with every tick, and a save of one piece is smaller
            self._blocks.clear()
            return self._pack(blocks[0])
        self._blocks = {block[0]._id: kept for block in blocks if (kept := self._blocks.get(block[0]._id))}
        return [piece for block in blocks for piece in self._pieces_of(block)]

    def pack_ahead(self) -> Sliced[None]:
        """The room may step meanwhile. Afterwards, `pieces` has only the rows of those steps left to pack."""
        for _ in self._pack_by_block():
            yield

    def deflate_ahead(self) -> Sliced[None]:
        """Packs ahead for a save, which needs the pieces compressed too."""
        for pieces in self._pack_by_block():
            for piece in pieces:
                if piece.keeper:
                    piece.deflated()
            yield

    def frozen(self) -> Iterator[Row]:
        """The rows as they are now, whenever they are read."""
        return unpack_each(b"".join([piece.data for piece in self.pieces()]))

    def _pack_by_block(self) -> Iterator[list[Piece]]:
        for block in self._cut() if self.are_many else ():
            if present := [each for each in block if not each._gone]:
                yield self._pieces_of(present)

    def _cut(self) -> list[list[Stateful]]:
        objects = [self._state.room, *self._state.entities.values()]
        starts = [place for place, number in enumerate(self._state.entities, 1) if not number % BLOCK_ROWS]
        return [objects[start:end] for start, end in pairwise([0, *starts, len(objects)])]

    def _pieces_of(self, block: list[Stateful]) -> list[Piece]:
        kept = self._blocks.get(block[0]._id)
        if kept is None or kept.rows != [each._packed for each in block]:
            pieces, rows = self._pack(block), [each._packed for each in block]
            if not all(rows):  # one has a large field
                return pieces
            kept = self._blocks[block[0]._id] = _Block(rows)
        return [Piece(b"".join(kept.rows), kept)]

    def _pack(self, block: list[Stateful]) -> list[Piece]:
        pieces: list[Piece] = []
        small: list[bytes] = []
        for each in block:
            parts = [each._packed] if each._packed else self._state.pack_row(each, each._row)
            if len(parts) == 1 or max(map(len, parts)) < LARGE_FIELD_BYTES:
                each._packed = b"".join(parts)
                small.append(each._packed)
                continue
            for part, value in zip(parts, [None, *each._row], strict=True):
                if type(value) is Root and len(part) >= LARGE_FIELD_BYTES:
                    pieces += [Piece(b"".join(small)), Piece(part, value)]
                    small = []
                else:
                    small.append(part)
        pieces.append(Piece(b"".join(small)))
        return [piece for piece in pieces if piece.data]
