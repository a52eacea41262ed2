"""The tracker of a grid. It keeps the committed cells beside the live ones, and compares only chunks that were touched.

A commit describes each changed chunk as a *patch*, in the very bytes that clients are sent. The hash takes those in.
Each chunk counts its patches and keeps the last few, so a client is told by the count that it holds.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from tickroom.errors import TickroomError
from tickroom.rules.chunks import U16, Values, chunk_of
from tickroom.rules.grid import Grid, GridType
from tickroom.rules.types import Type
from tickroom.sim import prices
from tickroom.sim.edits import Paint, Path
from tickroom.sim.trackers.base import Tracker

if TYPE_CHECKING:
    from tickroom.rules.level import Level
    from tickroom.sim.staging import Root, Staging
    from tickroom.sim.world import World

PATCHES_KEPT = 8  # a client that is further behind gets the whole chunk
LATELY_KEPT = 64  # and one that has missed more commits than this has every chunk in its sight compared
MAX_LISTED = 32  # with more changed cells, a patch is the whole chunk
WHOLE = b"\0"


class GridTracker(Tracker):
    __slots__ = ("changed", "commits", "lately", "patches", "versions")
    type: GridType
    value: Grid
    kept: Values

    def __init__(self, of: GridType, root: Root, grid: Grid) -> None:
        super().__init__(of, root, grid, None)
        self.changed: set[int] = set()  # chunks, by the running handler
        self.start()

    def start(self) -> None:
        """Takes the live cells as the committed ones."""
        grid = self.value
        grid._home, self.kept, self._packed = self, grid._array.copy(), None
        self.commits = 0  # of chunks; this and the rest are for clients, and in no save
        self.lately: deque[int] = deque(maxlen=LATELY_KEPT)  # which chunks the last of those were
        self.versions = [0] * len(grid._encoded)
        self.patches: dict[int, deque[bytes]] = {}

    @property
    def level(self) -> Level:
        return self.root.holder._in_world.level

    @classmethod
    def adopt(cls, of: GridType, given: Grid, staging: Staging) -> Tracker:
        world = staging.root.holder._in_world
        first = of.first(world.level)
        source = given if given.width else first
        if source._array.shape != first._array.shape:
            message = (
                f"The map's layer {of.layer!r} is now {first.width} by {first.height}, and the room's is {source.width}"
                f" by {source.height}. Raise `version` in game.toml, and have `migrate` replace or delete the field."
            )
            raise TickroomError("migration_refused", message)
        grid = Grid._planned(first._plan)
        _place(grid, source, staging.root)
        return cls(of, staging.root, grid)

    def will_change(self, chunk: int) -> None:
        if chunk not in self.changed or self.root.holder._derived:
            self._touch()
        if chunk not in self.changed:
            self.root.spend(prices.CHUNK)
            self.changed.add(chunk)

    def stage(self, path: Path, staging: Staging) -> int:
        patches = {}
        for number in sorted(self.changed):
            live = chunk_of(self.value._array, number)
            places = np.flatnonzero(live != chunk_of(self.kept, number))
            if len(places) > MAX_LISTED:
                staging.spend(prices.WHOLE_CHUNK)
                patches[number] = WHOLE + self.value._chunk(number)
            elif len(places):
                cells = np.array((places, live.flat[places]), U16).T
                patches[number] = bytes((len(places),)) + cells.tobytes()
        for number, patch in patches.items():
            staging.add(Paint(path, number, patch), 0)
        staging.then(partial(self._commit, patches))
        return 0

    def _commit(self, patches: dict[int, bytes]) -> None:
        for number, patch in patches.items():
            chunk_of(self.kept, number)[:] = chunk_of(self.value._array, number)
            self.versions[number] += 1
            recent = self.patches.setdefault(number, deque(maxlen=PATCHES_KEPT))
            if patch.startswith(WHOLE):
                recent.clear()
            else:
                recent.append(patch)
            self._packed = None
            self.commits += 1
            self.lately.append(number)
        self.close()

    def undo(self) -> None:
        grid = self.value
        for number in self.changed:
            chunk_of(grid._array, number)[:] = chunk_of(self.kept, number)
            grid._revise(number)

    def close(self) -> None:
        self.inner = None
        self.changed.clear()

    def items(self) -> Iterable[tuple[Type, Any]]:
        return ()

    def _pack(self) -> bytes:
        return self.root.pack(self.type.encode(self.value))


def _place(grid: Grid, source: Grid, root: Root) -> None:
    """Gives a field's grid the cells of `source`, in kernel memory if the room has any."""
    world, cells, encoded = root.holder._in_world, source._array, list(source._encoded)
    if world.engine is not None:
        grid._kernel = world.engine.grids[[each.index for each in world.kind.declared.grids].index(root.index)]
        grid._keep_in(grid._kernel._values)
    grid._array[:], grid._encoded = cells, encoded


def follow_level(world: World) -> None:
    """The room has another level and engine. Its grids move there, and those that are layers start afresh."""
    room = world.room
    for each in world.kind.declared.grids:
        root = room._row[each.index]
        source = grid = root.value
        if root.type.layer is not None:
            source, tracker, revision = root.type.first(world.level), grid._home, grid._revision
            grid._start(source._plan)
            grid._revision, root.deflated, room._packed = revision + 1, None, b""
            grid._revised = [grid._revision] * len(grid._revised)
            room._forget_derived(each.index)
        _place(grid, source, root)
        if source is not grid:
            tracker.start()
