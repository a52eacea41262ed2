"""Bakes where a body can walk in a level. `kernels/survey.py` does the looking.

Two neighbouring places are joined if the real mover can walk between them both ways. Without the spots that mark its
corners, the area is the whole level. If that is too large, the area reaches `MARGIN_M` beyond the level's spots and
solids. Solids wider than `BACKDROP_M`, such as a ground plane, do not count for that.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from math import ceil, floor
from typing import TYPE_CHECKING, Any

import numpy as np

from tickroom.engine.linker import engine_compiler
from tickroom.errors import BuildError
from tickroom.kernel.compiler import Module
from tickroom.kernel.runtime import Instance
from tickroom.kernel.types import MAX_MEMORY, Fault
from tickroom.navigation.baked import Header
from tickroom.navigation.declarations import LevelNavigation
from tickroom.navigation.kernels.surface import UNREACHED, WALL, Surface
from tickroom.navigation.kernels.survey import Survey, find_islands, find_nodes, link_nodes
from tickroom.physics.scenery import build_world
from tickroom.physics.world import CollisionWorld
from tickroom.vec import Vec3

if TYPE_CHECKING:
    from tickroom.level import BakedLevel

CORNERS = "navigation"  # the group of spots that marks out the area
MAX_COLUMNS = 2**20
MAX_NODES = 2**21
BACKDROP_M = 100.0  # a solid that is wider does not count towards the area of a level that is too large
MARGIN_M = 10.0  # round those that do, and round its spots
LEAST_ISLAND = 3  # nodes; fewer are the top of a post, which would only mislead `nearest`
_PASSES = (find_nodes, link_nodes, find_islands)


def bake_surface(
    mesh: BakedLevel | None,
    shapes: Sequence[Mapping[str, Any]],
    spots: Mapping[str, Sequence[float]],
    body: LevelNavigation,
) -> bytes:
    """`shapes` and `spots` are those of game.toml. `baked.read_surface` reads the result."""
    instance = Instance(*_module(), MAX_MEMORY)
    memory = instance.memory
    vertices, indices = (mesh.vertices, mesh.indices) if mesh else (None, None)
    world = build_world(memory, vertices, indices, shapes, 0)
    solids = _solid_bounds(mesh, world)
    places = {name: pos for name, (pos, _) in (mesh.spots if mesh else {}).items()} | dict(spots)
    header = _lattice(solids, places, body._cell)
    surface = memory.new(Surface, width=header.width, height=header.height, cell=header.cell)
    surface.origin = Vec3(header.x, header.y, 0.0)
    for name, length in header._replace(nodes=MAX_NODES).lengths.items():
        setattr(surface, name, (memory.f32 if name == "heights" else memory.i32)(length))
    survey = memory.new(Survey, world=world, surface=surface, gait=body._gait)
    survey.top, survey.bottom = solids[:, 1, 2].max() + 1.0, solids[:, 0, 2].min() - 1.0
    survey.plain, survey.queue = memory.i32(MAX_NODES), memory.i32(MAX_NODES)
    try:
        for each in _PASSES:
            instance.function(each)(survey)
    except Fault as fault:
        raise BuildError(fault.message, code=fault.code) from None
    return _packed(header, surface, survey.count)


@cache
def _module() -> Module:
    return engine_compiler(False).fork().link(_PASSES)


def _solid_bounds(mesh: BakedLevel | None, world: CollisionWorld) -> Any:
    """The lowest and the highest corner of each triangle and static shape."""
    triangles = mesh.vertices[mesh.indices] if mesh else np.zeros((0, 3, 3))
    shapes = np.array([(each.low, each.high) for each in world.mesh.shapes]).reshape(-1, 2, 3)
    bounds = np.concatenate([np.stack([triangles.min(axis=1), triangles.max(axis=1)], axis=1), shapes])
    if not len(bounds):
        raise BuildError("It has no glTF file and no static shapes to walk on.", code="level_empty")
    return bounds


def _lattice(solids: Any, spots: Mapping[str, Sequence[float]], cell: float) -> Header:
    """Covers the marked area, or else the whole level, or if that is too large all but its backdrop."""
    corners = [pos[:2] for name, pos in spots.items() if name.partition(".")[0] == CORNERS]
    if len(corners) == 1:
        raise BuildError(f"It has one `{CORNERS}` spot, and two mark out an area.", code="invalid_navigation")
    header = _covering(np.array(corners) if corners else solids.reshape(-1, 3), 0.0, cell)
    detail = solids[(solids[:, 1, :2] - solids[:, 0, :2]).max(axis=1) <= BACKDROP_M].reshape(-1, 3)
    detail = np.vstack([detail, *(pos[:3] for pos in spots.values())])
    if header.width * header.height > MAX_COLUMNS and not corners and len(detail):
        header = _covering(detail, MARGIN_M, cell)
    if header.width * header.height > MAX_COLUMNS:
        raise BuildError(
            f"Its area is {header.width:,} by {header.height:,} cells of {cell} m, and the limit is {MAX_COLUMNS:,} in "
            f"all. Put the spots `{CORNERS}.1` and `{CORNERS}.2` at opposite corners of a smaller area.",
            code="level_too_large",
        )
    return header


def _covering(points: Any, margin: float, cell: float) -> Header:
    """Columns keep their places whatever the area is."""
    west, south = (floor((each - margin) / cell) for each in points.min(axis=0)[:2])
    east, north = (ceil((each + margin) / cell) for each in points.max(axis=0)[:2])
    return Header(max(east - west, 1), max(north - south, 1), 0, cell, (west + 0.5) * cell, (south + 0.5) * cell)


def _packed(header: Header, surface: Surface, count: int) -> bytes:
    islands = np.asarray(surface.islands)[:count]
    kept = np.bincount(islands)[islands] >= LEAST_ISLAND
    if not kept.any():
        raise BuildError("It has no floor on which a body of that size can stand.", code="level_empty")
    kept[0] = True
    before = np.concatenate([[0], np.cumsum(kept)])  # how many are kept before each, and so its new number
    blank = np.full(before[-1], UNREACHED)
    blank[0] = WALL
    arrays = {
        "first_nodes": before[np.asarray(surface.first_nodes)],
        "blank": blank,
        "columns": np.asarray(surface.columns)[:count][kept],
        "heights": np.asarray(surface.heights)[:count][kept],
        "islands": islands[kept],
        "links": before[np.asarray(surface.links).reshape(-1, 4)[:count][kept]],
    }
    header = header._replace(nodes=len(blank))
    parts = [arrays[name].astype("<f4" if name == "heights" else "<i4").tobytes() for name in header.lengths]
    return b"".join([header.packed(), *parts])
