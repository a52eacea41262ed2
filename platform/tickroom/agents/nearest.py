"""Picks the nearest entities of each class for several players at once, from one flat array of numbers.

At a room's sizes, a numpy call costs more than its arithmetic, and one that broadcasts costs several times as much. So
a `Picker` works out once, as arrays of indices, where each number comes from. Picking is then a few gathers and sums
of arrays of one shape. The indices depend only on how many entities there are, so they serve for many ticks.

The flat array is `PREFIX`, each player's head, and then each entity's row, class by class. A row is a 1, the number of
the entity's team, its position, and anything else.
"""

from __future__ import annotations

from struct import pack
from typing import Any

import numpy as np
from numpy.typing import NDArray

NEAREST = 4  # of each class
PREFIX = pack("2d", 0.0, np.nan)
OPENING = 2  # the numbers of a row that come before its position

_ZERO, _NAN = 0, 1  # in the prefix
_HEADS = 2  # where they start
_TEAM, _POS = 1, 2  # in a row


def row_opening(team: int) -> bytes:
    """Team 0 is no team."""
    return pack("2d", 1.0, team)


class Picker:
    """`widths` and `counts` are of each class's rows. `players` are places among all the rows."""

    def __init__(self, head: int, widths: tuple[int, ...], counts: tuple[int, ...], players: tuple[int, ...]) -> None:
        sizes = np.repeat(widths, counts)
        rows = _HEADS + head * len(players) + sizes.cumsum() - sizes  # where each starts
        own_rows, axes = rows.take(players), _POS + np.arange(3)

        # Both are by axis, player and entity. A player's distance from itself comes out as NaN, which sorts last.
        self._theirs = np.tile(rows + axes[:, None, None], (1, len(players), 1))
        self._theirs[:, range(len(players)), players] = _NAN
        self._ours = np.repeat(own_rows[:, None] + axes[:, None, None], len(rows), axis=2)

        # A number of the result is at `starts + strides * (a neighbour's place in its class)`, less that at `origins`.
        shape = (len(players), head + NEAREST * sum(widths))
        self._starts, self._origins = np.full(shape, _ZERO), np.full(shape, _ZERO)
        self._strides = np.zeros(shape, int)
        self._starts[:, :head] = _HEADS + np.arange(len(players) * head).reshape(-1, head)
        self._neighbours = np.zeros(shape, int)  # which of `chosen` gives that place
        self._classes: list[tuple[slice, slice, slice]] = []
        self._team_columns: list[int] = []
        self._own_teams = own_rows[:, None] + _TEAM
        self._chosen_shape = (len(players), NEAREST * len(widths))

        first, column = 0, head
        for at, (width, count) in enumerate(zip(widths, counts, strict=True)):
            others = np.array([count - (first <= each < first + count) for each in players])
            for rank in range(min(count, NEAREST)):
                who, columns = np.flatnonzero(others > rank), slice(column + rank * width, column + (rank + 1) * width)
                self._starts[who, columns] = rows[first] + np.arange(width)
                self._strides[who, columns] = width
                self._neighbours[who, columns] = who[:, None] * self._chosen_shape[1] + at * NEAREST + rank
                self._origins[who[:, None], columns.start + axes] = own_rows[who, None] + axes
                self._team_columns.append(columns.start + _TEAM)
            kept = min(count, NEAREST)
            self._classes.append((slice(first, first + count), slice(kept), slice(at * NEAREST, at * NEAREST + kept)))
            first, column = first + count, column + NEAREST * width

    def pick(self, flat: NDArray[Any], has_teams: bool) -> NDArray[np.float32]:
        """For each player: its head, then the rows of its neighbours, with positions and teams relative to its own."""
        ways = flat[self._theirs]
        ways -= flat[self._ours]
        ways *= ways
        distances = ways[0] + ways[1] + ways[2]
        chosen = np.zeros(self._chosen_shape, int)
        for members, kept, slots in self._classes:
            chosen[:, slots] = distances[:, members].argsort(1, "stable")[:, kept]
        sources = chosen.ravel()[self._neighbours]
        sources *= self._strides
        sources += self._starts
        seen = flat[sources]
        seen -= flat[self._origins]
        if has_teams:
            own = flat[self._own_teams]
            seen[:, self._team_columns] = (seen[:, self._team_columns] == own) & (own != 0)
        return seen.astype(np.float32)
