"""How the colliders looked on recent ticks, so that a shot is judged against what its shooter saw.

`_between` blends two ticks just as the browser's timeline.ts does.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from math import remainder, tau
from operator import itemgetter
from typing import Any, NamedTuple

from tickroom.engine.body import Posed
from tickroom.physics.shapes import TELEPORT_M, Quat
from tickroom.rules.entity import Entity
from tickroom.rules.fields import Field
from tickroom.vec import Vec3

SEEN_STEPS = 256  # of a tick, in an input's `seen`

Shown = tuple[Any, ...]  # the values of an entity's `shown_fields`, or nothing before it was spawned
UNBORN: Shown = ()


class Seen(NamedTuple):
    """The past that a player's screen showed."""

    player: int
    tick: float
    poses: dict[int, Posed | None]  # None for what was not on it yet


def shown_fields(cls: type[Entity]) -> list[Field]:
    """All that decides where a screen has its collider: `pos`, `heading`, `vel`, and any rotation and scale."""
    fields = cls._fields
    turns = "rotation" in fields and fields["rotation"].type.name == "quat" and cls.collider is not None
    names = ["pos", "heading", "vel", turns and "rotation", cls.collider and cls.collider.scale]
    return [fields[name] for name in names if isinstance(name, str)]


class History:
    """For each tick, what it replaced. What stands still costs nothing."""

    def __init__(self, ticks: int, dt: float, classes: Iterable[type[Entity]], as_drawn: bool) -> None:
        """Without `as_drawn` it keeps only `pos` and `heading`, as edition 1 did."""
        self._replaced: deque[dict[int, Shown]] = deque(maxlen=ticks)
        self._open: dict[int, Shown] = {}  # replaced since the last tick ended
        self._dt, self._as_drawn = dt, as_drawn
        self._fields = {cls: shown_fields(cls)[: None if as_drawn else 2] for cls in classes if cls.collider}
        self.classes = set(self._fields)  # those that it must hear of
        self._of_row: dict[type, Callable[[Any], Shown]] = {
            cls: itemgetter(*(each.index for each in fields)) for cls, fields in self._fields.items()
        }

    @property
    def size(self) -> int:
        return len(self._open) + sum(map(len, self._replaced))

    def note(self, cls: type, object_id: int, before: Sequence[Any], row: Sequence[Any]) -> None:
        """An object's row is being replaced. `before` is empty for a new one."""
        if object_id in self._open:
            return
        shown = self._of_row[cls]
        if not before:
            if self._as_drawn:
                self._open[object_id] = UNBORN
        elif (was := shown(before)) != shown(row):
            self._open[object_id] = was

    def end_tick(self) -> None:
        self._replaced.append(self._open)
        self._open = {}

    def clear(self) -> None:
        self._replaced.clear()
        self._open = {}

    def poses(self, back: float, find: Callable[[int], Entity | None]) -> dict[int, Posed | None]:
        """The poses `back` ticks before the last one that ended, of the colliders that have changed since."""
        back = min(max(back, 0.0), len(self._replaced))
        whole = int(back)
        later = dict(self._open)
        for age in range(1, whole + 1):
            later |= self._replaced[-age]
        earlier = self._replaced[-whole - 1] if back > whole else {}
        poses: dict[int, Posed | None] = {}
        for entity_id in sorted(later.keys() | earlier.keys()):
            entity = find(entity_id)
            if entity is not None and (fields := self._fields.get(type(entity))):
                end = later[entity_id] if entity_id in later else tuple(each.read(entity) for each in fields)
                poses[entity_id] = self._between(earlier.get(entity_id) or end, end, back - whole) if end else None
        return poses

    def _between(self, start: Shown, end: Shown, back: float) -> Posed:
        before, after = _posed(start), _posed(end)
        if len(start) > 2 and len(end) > 2:
            speed = max(Vec3(*start[2]).length(), Vec3(*end[2]).length())
            if is_teleport(after.pos - before.pos, speed, self._dt):
                return before
        pos = after.pos + (before.pos - after.pos) * back
        heading = after.heading + remainder(before.heading - after.heading, tau) * back
        return Posed(pos, heading, _turned_back(before.rotation, after.rotation, back), after.scale)

    def to_plain(self) -> list[Any]:
        return [*self._replaced, self._open]

    def load(self, plain: Sequence[Any]) -> None:
        """It may come from a build of another edition."""
        kept = None if self._as_drawn else 2
        *ended, self._open = (
            {key: tuple(shown[:kept]) for key, shown in each.items() if shown or self._as_drawn} for each in plain
        )
        self._replaced.extend(ended)


def is_teleport(travel: Vec3, speed: float, seconds: float) -> bool:
    """Whether screens show a jump, and not the way between."""
    return travel.length() > speed * seconds + TELEPORT_M


def _posed(shown: Shown) -> Posed:
    by_length = {len(each): each for each in shown[3:]}
    rotation, scale = by_length.get(4), by_length.get(3)
    return Posed(Vec3(*shown[0]), shown[1], rotation and Quat(*rotation), scale and Vec3(*scale))


def _turned_back(start: Quat | None, end: Quat | None, back: float) -> Quat | None:
    """The shorter way round. It is not of length 1."""
    if start is None or end is None:
        return end
    sign = -1.0 if start.x * end.x + start.y * end.y + start.z * end.z + start.w * end.w < 0.0 else 1.0
    return Quat(*(a * sign * back + b * (1.0 - back) for a, b in zip(start, end, strict=True)))
