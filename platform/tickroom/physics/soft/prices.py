"""What a step costs, known before it runs. A unit is about 100 ns; `loadtests/bench_cloth.py` compares the two."""

from __future__ import annotations

from collections.abc import Sequence

from tickroom.physics.soft.cloth import Cloth
from tickroom.physics.soft.soft_body import SoftBody

# Once a step.
PER_THING = 500
PER_POINT = 4.0
PER_MOUNT = 40
PER_BODY = 250
# In each substep.
MOVE = 0.08
LINK = 0.09
COLLIDER = 0.06  # for each point
PLACE_COLLIDER = 1.0
LEVEL = 0.5


def step_price(things: Sequence[SoftBody]) -> int:
    substeps = max(thing._material.substeps for thing in things)
    iterations = max(thing._material.iterations for thing in things)
    return sum(_price(thing, substeps, iterations) for thing in things)


def drawing_price(thing: SoftBody) -> int:
    """For a step of no time."""
    return _price(thing, 0, 0)


def _price(thing: SoftBody, substeps: int, iterations: int) -> int:
    points = thing._point_count
    links = 6 * points if isinstance(thing, Cloth) else points
    named, bound = len(thing.soft_colliders), len(thing.soft_bindings)
    once = PER_THING + PER_POINT * points + PER_MOUNT * (len(thing.soft_holds) + named) + PER_BODY * bound
    per_point = MOVE + COLLIDER * (named + bound) + LEVEL * thing._material.hits_level
    substep = per_point * points + LINK * links * iterations + PLACE_COLLIDER * (named + bound)
    return round(once + substeps * substep)
