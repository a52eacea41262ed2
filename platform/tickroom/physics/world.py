"""The scene as it lies in kernel memory.

No result may depend on the order in which solids are visited, nor on scratch that an earlier query left. That is
what lets `Nearby` be a pure cache.
"""

from __future__ import annotations

from typing import NamedTuple

from tickroom.kernel.types import F32Array, F64Array, Fault, I32Array, Struct, StructArray
from tickroom.physics.cells import Cells
from tickroom.physics.shapes import Hit, Quat, Shape
from tickroom.vec import Vec3

ZERO = Vec3(0.0, 0.0, 0.0)
UP = Vec3(0.0, 0.0, 1.0)
MISS = Hit(False, ZERO, ZERO, 0.0, 1.0, 0)
MAX_COORDINATE_M = 1e7


class Filter(NamedTuple):
    """What a query sees: these layers, but for two entities (0 = none)."""

    layers: int
    skip: int = 0
    skip_too: int = 0


class Part(Struct):
    """A hull's corner or face normal, as multiples of the three half edges of the box round it."""

    of_edges: Vec3


class Facets(Struct):
    corners: StructArray[Part]
    normals: StructArray[Part]


class Solid(Struct):
    """A convex obstacle: a triangle, a hull, or a box (perhaps as thin as a segment or a point) padded by a radius."""

    low: Vec3
    high: Vec3
    layer: int
    entity: int
    item: int  # its place in the level, which settles ties
    ignored: bool
    is_triangle: bool
    a: Vec3  # a triangle's first corner; a box's centre
    b: Vec3  # the second corner; half of the first edge
    c: Vec3  # the third corner; half of the second edge
    d: Vec3  # the unit normal; half of the third edge
    radius: float
    is_hull: bool
    facets: Facets


class ColliderRow(Solid):
    """An entity's body. Its position is `a`."""

    rotation: Quat
    vel: Vec3
    is_rigid: bool
    pushable: bool


class NearbyRow(Struct):
    solid: Solid


class Mesh(Struct):
    """What never moves, under one bounding volume hierarchy whose root is node 0."""

    vertices: F32Array
    wide_vertices: F64Array  # used instead where 32 bits would be too coarse
    items: I32Array  # three vertex numbers a triangle; a static shape is (-1, its number, 0)
    bounds: F32Array  # six a node: low, then high
    nodes: I32Array  # two a node: (first item, count) for a leaf, or (first of two children, minus the split's axis)
    shapes: StructArray[Solid]
    depth: float  # of the average item
    clutter: float  # items in a cubic metre at the surface, on average
    density: float  # further items for each square metre that a larger query covers


class Query(Struct):
    """The shape being asked about, as a padded box like `Solid`, and its path."""

    centre: Vec3
    u: Vec3
    v: Vec3
    w: Vec3
    radius: float
    motion: Vec3
    length: float
    limit: float  # the fraction of the motion beyond which nothing matters any more
    only: Filter
    forgiving: bool  # whether a shape that starts deep inside a solid may still move out of it


class Walk(Struct):
    """Progress through the solids that a query might touch."""

    solid: Solid  # the current one
    triangle: Solid  # where triangles are unpacked
    cached: bool
    next: int
    end: int
    next_collider: int
    stack: I32Array
    stacked: int
    reach: Vec3  # half the size of the box round the shape
    low: Vec3  # of the box round its path
    high: Vec3
    from_low: Vec3  # the start, moved by the shape's reach, so that the shape can be treated as a point
    from_high: Vec3
    inverse: Vec3


class Nearby(Struct):
    """Every solid on `layers` that reaches into a box: the mover asks about one place many times a tick."""

    layers: int  # 0 while nothing is cached
    low: Vec3
    high: Vec3
    crowded: bool  # there were too many to keep
    count: int
    links: StructArray[NearbyRow]
    triangles: StructArray[Solid]


class Plane(Struct):
    normal: Vec3
    depth: float


class Planes(Struct):
    count: int
    planes: StructArray[Plane]


class Found(Struct):
    hit: Hit


class CellWalk(Struct):
    """Progress through the cells that a query might touch."""

    solid: Solid  # where the current one is unpacked
    grid: int
    x: int
    y: int
    rows_left: int
    cells_left: int  # in this row


class CollisionWorld(Struct):
    mesh: Mesh
    colliders: StructArray[ColliderRow]
    collider_count: int
    collider_layers: int  # at least the layers in use
    # The rest is scratch.
    query: Query
    walk: Walk
    nearby: Nearby
    surfaces: Planes
    fences: Planes
    floors: Planes
    props: Planes
    found: StructArray[Found]
    cell_walk: CellWalk
    # Hosts read stored images by the offsets above, so what is new goes last.
    grids: StructArray[Cells]


def place(
    world: CollisionWorld, row: int, entity: int, shape: Shape, layer: int, pos: Vec3, rotation: Quat, vel: Vec3
) -> None:
    """Fills one row of the collider table."""
    collider = world.colliders[row]
    pose(collider, shape, pos, rotation)
    collider.entity = entity
    collider.layer = layer
    collider.ignored = False
    collider.rotation = rotation
    collider.vel = vel
    collider.is_hull = collider.is_rigid = collider.pushable = False
    world.collider_layers |= layer
    world.nearby.layers = 0


def set_collider_count(world: CollisionWorld, count: int) -> None:
    """Queries see the first `count` rows."""
    if count < 0 or count > len(world.colliders):
        raise Fault("too_many_colliders", "The room has more colliders than its table can hold.")
    world.collider_count = count
    world.nearby.layers = 0


def row_of(world: CollisionWorld, entity: int) -> int:
    """The stage lists colliders in order of id."""
    low, high = 0, world.collider_count - 1
    while low < high:
        middle = (low + high) // 2
        if world.colliders[middle].entity < entity:
            low = middle + 1
        else:
            high = middle
    return low


def pose(solid: Solid, shape: Shape, pos: Vec3, rotation: Quat) -> None:
    u, v, w = half_edges(shape, rotation)
    reach = reach_of(u, v, w, shape.radius)
    solid.a = pos
    solid.b = u
    solid.c = v
    solid.d = w
    solid.radius = shape.radius
    solid.low = pos - reach
    solid.high = pos + reach


def half_edges(shape: Shape, rotation: Quat) -> tuple[Vec3, Vec3, Vec3]:
    unit = rotation.normalized()
    return (
        unit.rotate(Vec3(shape.half.x, 0.0, 0.0)),
        unit.rotate(Vec3(0.0, shape.half.y, 0.0)),
        unit.rotate(Vec3(0.0, 0.0, shape.half.z)),
    )


def reach_of(u: Vec3, v: Vec3, w: Vec3, radius: float) -> Vec3:
    """Half the size of the upright box round a padded box."""
    return Vec3(
        abs(u.x) + abs(v.x) + abs(w.x) + radius,
        abs(u.y) + abs(v.y) + abs(w.y) + radius,
        abs(u.z) + abs(v.z) + abs(w.z) + radius,
    )


def lowest(a: Vec3, b: Vec3) -> Vec3:
    return Vec3(min(a.x, b.x), min(a.y, b.y), min(a.z, b.z))


def highest(a: Vec3, b: Vec3) -> Vec3:
    return Vec3(max(a.x, b.x), max(a.y, b.y), max(a.z, b.z))


def at_most(a: Vec3, b: Vec3) -> bool:
    return a.x <= b.x and a.y <= b.y and a.z <= b.z


def check_range(vector: Vec3) -> None:
    # Written so that NaN fails too.
    if not (
        abs(vector.x) <= MAX_COORDINATE_M and abs(vector.y) <= MAX_COORDINATE_M and abs(vector.z) <= MAX_COORDINATE_M
    ):
        raise Fault("invalid_query", "Positions, motions and distances must be finite and within 10,000 km.")
