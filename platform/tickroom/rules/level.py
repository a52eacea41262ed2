"""A room's level, as the rules see it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from tickroom.errors import TickroomError
from tickroom.rules.budget import charge
from tickroom.rules.hints import near_name
from tickroom.vec import Vec3


class Level:
    """Its spots are the named empty nodes of its glTF, and those in game.toml. `spawn.2` is in the group `spawn`."""

    def __init__(self, name: str, spots: Mapping[str, Sequence[float]]) -> None:
        self.name = name
        self._poses = {key: (Vec3(*spots[key][:3]), spots[key][3]) for key in sorted(spots, key=_naturally)}
        self._groups: dict[str, list[str]] = {}
        for key in self._poses:
            self._groups.setdefault(re.sub(r"\.\d+$", "", key), []).append(key)

    def spot(self, name: str) -> Vec3:
        """Where a spot is, or the first of its group."""
        return self._pose(name)[0]

    def heading(self, name: str) -> float:
        """Which way a spot faces."""
        return self._pose(name)[1]

    def names(self, group: str) -> list[str]:
        """The spots of a group, in the order of their numbers."""
        names = self._groups.get(group, [])
        charge(5 + len(names))
        return list(names)

    def spots(self, group: str) -> list[Vec3]:
        return [self._poses[name][0] for name in self.names(group)]

    def _pose(self, name: str) -> tuple[Vec3, float]:
        key = name if name in self._poses else self._groups.get(name, [name])[0]
        if key not in self._poses:
            raise TickroomError("spot_not_found", f"The level has no spot {name!r}.{near_name(name, self._groups)}")
        return self._poses[key]


def _naturally(name: str) -> tuple[str, int]:
    stem, _, number = name.rpartition(".")
    return (stem, int(number)) if stem and number.isdecimal() else (name, -1)
