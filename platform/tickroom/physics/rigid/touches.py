"""What the watching bodies touch after each of the solver's steps, and how that has changed.

Each call of a hook is a handler of its own. Calls come in the order of the solver's steps. Within a step they are
ordered by the body's id, then with partings before touches, and then by the other's id. Nothing is reported about an
entity that has despawned.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from tickroom.physics.rigid.mirror import Mirror, Twin
from tickroom.physics.rigid.solver import FIRST, FORCE, GAP, NORMAL, POINT, SECOND
from tickroom.vec import Vec3

TOUCH_M = 0.004  # a mover stops just short of what it walks into
PART_M = 0.02  # further than TOUCH_M, so that a body at rest does not touch and part by turns
TRIGGER_MARGIN_M = 0.5  # the solver's bounds are one step old
FEW = 8  # up to this many bodies, it is quicker to ask about each than to read every contact

Touched = Mapping[int, tuple[int, ...]]
"""By watching body: the ids of what it touches, in order, with 0 for the level."""


class Meeting(NamedTuple):
    point: Vec3
    normal: Vec3
    impulse: float


class Change(NamedTuple):
    body: int
    other: int
    meeting: Meeting | None  # None when they part


Met = tuple[Any, float]  # one of pybullet's points, and the sign that turns its normal towards the watcher


def watch(mirror: Mirror, before: Touched, walked: Mapping[int, Mapping[int, Meeting]]) -> tuple[Touched, list[Change]]:
    """Changes are by body, partings first, then by other.

    `walked` has what the solver cannot see: movers that stand on or push each body, and what has crossed a trigger.
    """
    near = _contacts(mirror)
    after, changes = {}, []
    for key, twin in mirror.watching.items():
        had, walkers = before.get(key, ()), walked.get(key, {})
        found = _inside(mirror, twin) if twin.rigid.trigger else near.get(key, {})
        now = {other for other, met in found.items() if other in had or any(map(_touches, met))} | walkers.keys()
        for other in had:
            if other not in now and (not other or other in mirror.twins) and _lingers(mirror, twin, other):
                now.add(other)
            elif other not in now:
                changes.append(Change(key, other, None))
        for other in sorted(now.difference(had)):
            changes.append(Change(key, other, walkers.get(other) or _meeting(found[other], mirror.solver.dt)))
        if now:
            after[key] = tuple(sorted(now))
    return after, changes


def _contacts(mirror: Mirror) -> dict[int, dict[int, list[Met]]]:
    solid = {twin.handle: key for key, twin in mirror.watching.items() if not twin.rigid.trigger}
    found: dict[int, dict[int, list[Met]]] = {key: {} for key in solid.values()}
    few, by_handle = len(solid) <= FEW, mirror.by_handle
    points = [each for handle in solid for each in mirror.solver.contacts(handle)] if few else mirror.solver.contacts()
    for point in points:
        for own, theirs, sign in ((FIRST, SECOND, 1.0),) if few else ((FIRST, SECOND, 1.0), (SECOND, FIRST, -1.0)):
            if point[own] in solid:
                other = by_handle.get(point[theirs])
                found[solid[point[own]]].setdefault(other.entity._id if other else 0, []).append((point, sign))
    return found


def _inside(mirror: Mirror, trigger: Twin) -> dict[int, list[Met]]:
    found = {}
    for handle in sorted(mirror.solver.around(trigger.handle, TRIGGER_MARGIN_M)):
        other = mirror.by_handle.get(handle)
        if (
            other is not None
            and sees(trigger, other)
            and (points := mirror.solver.closest(trigger.handle, handle, 0.0))
        ):
            found[other.entity.id] = [(point, 1.0) for point in points]
    return found


def sees(trigger: Twin, other: Twin) -> bool:
    return not other.rigid.trigger and bool(other.rigid.layer & trigger.rigid.collides_with)


def _touches(met: Met) -> bool:
    return bool(met[0][GAP] <= TOUCH_M or met[0][FORCE] > 0.0)


def _lingers(mirror: Mirror, twin: Twin, other: int) -> bool:
    """The solver drops the contacts of resting bodies now and then, and all of them at a checkpoint."""
    handles: Collection[int] = [mirror.twins[other].handle] if other else mirror.terrain.handles
    return any(mirror.solver.closest(twin.handle, handle, PART_M) for handle in handles)


def _meeting(met: Sequence[Met], dt: float) -> Meeting:
    point, sign = max(met, key=lambda each: (each[0][FORCE], -each[0][GAP]))
    force = 0.0
    for each, _ in met:  # `sum` rounds differently from one version of Python to the next
        force += each[FORCE]
    return Meeting(Vec3(*point[POINT]), Vec3(*point[NORMAL]) * sign, force * dt)
