"""Sends a grid's cells, in sections, a chunk at a time. `grids.py` reads them.

A client hears only of the chunks in its sight. It keeps the others as it last saw them.
"""

from __future__ import annotations

from itertools import islice
from math import floor
from typing import TYPE_CHECKING, Any, Final

from tickroom.rules.chunks import CHUNK, chunks_across
from tickroom.rules.grid import Grid
from tickroom.sim.grids import WHOLE, GridTracker
from tickroom.sim.interest import Interest
from tickroom.vec import Vec3
from tickroom.wire.binary import uint
from tickroom.wire.messages import CELLS, SECTION

if TYPE_CHECKING:
    from tickroom.sim.simulation import Simulation

Sight = tuple[int, int, int, int]  # of chunks: the first row and the row past the last, then the same of columns
_NOTHING: Sight = (0, 0, 0, 0)
MARGIN_CELLS: Final = 8  # beyond `interest_m`, so that a prediction which runs ahead still knows its walls
STRAY_CELLS: Final = 2  # of that margin, which a viewer may cross before its sight is worked out again


def whole_chunk(grid: Grid, number: int) -> bytes:
    data = grid._chunk(number)
    return uint(number) + WHOLE + uint(len(data)) + data


def sight_of(grid: Grid, radius: float | None, centre: Vec3 | None) -> Sight:
    rows, columns = chunks_across(grid.height), chunks_across(grid.width)
    if radius is None:
        return 0, rows, 0, columns
    if centre is None:
        return _NOTHING
    cell, origin = grid.cell, grid.origin
    x, y, reach = (centre.x - origin.x) / cell, (centre.y - origin.y) / cell, radius / cell + MARGIN_CELLS
    return *_chunks_within(y, reach, rows), *_chunks_within(x, reach, columns)


def _chunks_within(middle: float, reach: float, count: int) -> tuple[int, int]:
    return floor(min(max((middle - reach) / CHUNK, 0), count)), floor(min(max((middle + reach) / CHUNK + 1, 0), count))


def hide_unseen(sim: Simulation, seat: int | None, room: dict[str, Any]) -> None:
    """Blanks the chunks of a room's JSON that a viewer is not told about."""
    for _, grid in _sent_grids(sim):
        top, bottom, left, right = sight_of(grid.value, sim.sight.radius, sim.sight.viewpoint(seat))
        chunks = room[sim.schema["room"]["fields"][grid.root.index]["name"]]["chunks"]
        for number in range(len(chunks)):
            row, column = divmod(number, chunks_across(grid.value.width))
            if not (top <= row < bottom and left <= column < right):
                chunks[number] = None


def _sent_grids(sim: Simulation) -> list[tuple[int, GridTracker]]:
    """Each with its place among the fields that clients know."""
    fields = zip(sim.schema["room"]["fields"], sim.committed_row(0), strict=True)
    sent = [(each["type"]["t"], root) for each, root in fields if each["visible"] != "server"]
    return [(place, root.value._home) for place, (tag, root) in enumerate(sent) if tag == "grid"]


class _Told:
    """Of one grid, to one client."""

    def __init__(self, place: int, grid: GridTracker) -> None:
        self.place = place
        self.grid = grid
        self.versions = [-1] * len(grid.versions)  # by chunk
        self.commits = -1
        self.sight = _NOTHING
        self.seen_from: Vec3 | None = None

    def catch_up(self, radius: float | None, centre: Vec3 | None) -> bytes:
        """The patches that it lacks. On most ticks nothing has changed, and it has not moved far."""
        grid, sight, before = self.grid, self.sight, self.seen_from
        stray = STRAY_CELLS * grid.value._cell
        if not (centre and before and abs(centre.x - before.x) < stray and abs(centre.y - before.y) < stray):
            sight, self.seen_from = sight_of(grid.value, radius, centre), centre
        missed = grid.commits - self.commits
        if not missed and sight == self.sight:
            return b""
        (top, bottom, left, right), across = sight, chunks_across(grid.value.width)
        if sight == self.sight and missed <= len(grid.lately):
            lately = islice(reversed(grid.lately), missed)
            chunks = [each for each in lately if top <= each // across < bottom and left <= each % across < right]
        else:
            chunks = [row * across + column for row in range(top, bottom) for column in range(left, right)]
        self.sight, self.commits = sight, grid.commits
        return b"".join([self._patches(number) for number in chunks])

    def _patches(self, number: int) -> bytes:
        had = self.versions[number]
        has = self.versions[number] = self.grid.versions[number]
        if had == has:
            return b""
        recent = list(self.grid.patches.get(number, ()))
        if had < 0 or has - had > len(recent):
            return whole_chunk(self.grid.value, number)
        return b"".join([uint(number) + patch for patch in recent[had - has :]])


class GridStream:
    """What one client has been told of a room's grids since its keyframe."""

    def __init__(self, sim: Simulation) -> None:
        self._sight: Interest = sim.sight
        self._told = [_Told(place, grid) for place, grid in _sent_grids(sim)]

    def sections(self, seat: int) -> bytes:
        sections = b""
        for place, patches in self.patches(seat):
            body = uint(place) + patches
            sections += SECTION + uint(CELLS) + uint(len(body)) + body
        return sections

    def patches(self, seat: int) -> list[tuple[int, bytes]]:
        """What is new to the client, with each grid's place among the fields."""
        radius = self._sight.radius
        centre = None if radius is None else self._sight.viewpoint(seat)
        return [(told.place, patches) for told in self._told if (patches := told.catch_up(radius, centre))]
