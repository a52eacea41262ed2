"""Editions: the behaviour that a build keeps for good, since its saves, journals and replays depend on it."""

from __future__ import annotations

from typing import NamedTuple


class Edition(NamedTuple):
    """The defaults are those of a new build. `sim/editions.py` has the earlier ones."""

    number: int = 2
    by_element: bool = True  # whether state is hashed and priced by what changed, and code by the branch that runs
    takes_numpy: bool = True  # whether numpy's integers, bools and short floats are accepted as numbers
    firm_bodies: bool = True  # whether pressed bodies stay out of walls, solids stop riders, and triggers are swept
    rewinds_as_drawn: bool = True  # whether a rewind knows of teleports, spawns and rotations


CURRENT = Edition()
