"""Every list, set, dict and record in a room's state has a tracker. `state.py` tells how they work together.

A tracker holds what was committed of its value, one level deep, and notes which parts a handler is changing. So it can
undo the handler, or stage its changes, by looking at those parts alone.
"""

from __future__ import annotations

from tickroom.rules.collections import DictType, ListType, SetType
from tickroom.rules.record import RecordType
from tickroom.rules.types import Type
from tickroom.sim.trackers.base import Tracker
from tickroom.sim.trackers.dicts import DictTracker
from tickroom.sim.trackers.lists import ListTracker, SetTracker
from tickroom.sim.trackers.records import RecordTracker

TRACKERS: dict[type[Type], type[Tracker]] = {
    ListType: ListTracker,
    SetType: SetTracker,
    DictType: DictTracker,
    RecordType: RecordTracker,
}


def tracker_for(of: Type) -> type[Tracker]:
    if of.is_grid:
        from tickroom.sim.grids import GridTracker  # only a game with a grid loads numpy for it

        return GridTracker
    return TRACKERS[type(of)]
