"""What a query costs, known before it runs. A unit is about 100 ns of a server's time.

A price depends only on the query's size, the level and the number of colliders, so it is the same on every machine.
`loadtests/bench_queries.py` compares this table with measured times.
"""

from __future__ import annotations

from math import ceil
from typing import NamedTuple

from tickroom.physics.shapes import Shape
from tickroom.physics.walker import Gait
from tickroom.physics.world import World
from tickroom.vec import Vec3

MAX_PRICE = 1e9
PER_COLLIDER = 0.05
PER_TOUCHED_COLLIDER = 4.0


class Tariff(NamedTuple):
    base: float
    per_depth: float  # for each level of the hierarchy
    per_triangle: float  # for each triangle that a shape of this size can be expected to cover


RAY = Tariff(3.0, 1.5, 0.0)
ROUND_CAST = Tariff(10.0, 3.0, 3.0)
BOX_CAST = Tariff(15.0, 4.0, 4.0)
ROUND_OVERLAP = Tariff(4.0, 1.0, 3.0)
BOX_OVERLAP = Tariff(6.0, 1.0, 10.0)
SWEEP = Tariff(15.0, 0.5, 3.0)


def ray_price(world: World, distance: float) -> int:
    return _price(world, RAY, 0.0, distance, PER_COLLIDER)


def cast_price(world: World, shape: Shape, motion: Vec3) -> int:
    tariff = BOX_CAST if shape.radius == 0.0 else ROUND_CAST
    return _price(world, tariff, _width(shape), motion.length(), PER_COLLIDER)


def overlap_price(world: World, shape: Shape) -> int:
    return _price(world, BOX_OVERLAP if shape.radius == 0.0 else ROUND_OVERLAP, _width(shape), 0.0, PER_COLLIDER)


def sweep_price(world: World, motion: Vec3, gait: Gait) -> int:
    # The colliders are searched about once a tick, not by every substep.
    return _price(world, SWEEP, 2.0 * gait.radius, motion.length(), 0.1 * PER_COLLIDER)


def _width(shape: Shape) -> float:
    return 2.0 * (max(shape.half.x, shape.half.y, shape.half.z) + shape.radius)


def _price(world: World, tariff: Tariff, width: float, length: float, per_collider: float) -> int:
    mesh = world.mesh
    # A path skims the level for a small part of its length, and a long one ends at the first hit.
    area = width * (width + 0.1 * min(length, 50.0))
    triangles = min(area * mesh.density, len(mesh.items) / 3.0)
    colliders = float(world.collider_count)
    units = tariff.base + tariff.per_depth * mesh.depth + tariff.per_triangle * triangles
    units += per_collider * colliders + PER_TOUCHED_COLLIDER * min(0.1 * area, colliders)
    return ceil(units) if units >= 0.0 and units < MAX_PRICE else 1  # nonsense is refused by the query itself
