"""A baked Tiled map as two files of a build: one that the rules read, and one that browsers draw.

The map itself stays out of the build, since its objects and their properties may be the game's secrets.
"""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Collection
from typing import Any

import msgpack

from tickroom.engine.grids import GridPlan
from tickroom.level.tiled.documents import ID_BITS
from tickroom.level.tiled.maps import TileMap
from tickroom.physics.cells import BLOCKED, PLATFORM, VALUES
from tickroom.rules.chunks import U16, Values
from tickroom.rules.grid import Grid, GridType, runs_of, solidity_of
from tickroom.vec import Vec3
from tickroom.wire.cells import whole_chunk
from tickroom.wire.grids import grid_header


def layer_plan(tiles: TileMap, name: str) -> GridPlan:
    layer = tiles.layers[name]
    return GridPlan(*tiles.size, 1.0, Vec3(*layer.origin), layer.solidity.tobytes())


def solids_plan(tiles: TileMap, fields: Collection[str]) -> GridPlan:
    """What is solid for good: not the layers that are `fields` of the room."""
    solids = tiles.solids(fields)
    solidity = solidity_of((BLOCKED,), (PLATFORM,)) if solids.any() else bytes(VALUES)
    return GridPlan(*tiles.size, 1.0, Vec3(*tiles.origin), solidity, solids.astype(U16).tobytes())


def for_rules(tiles: TileMap, fields: Collection[str]) -> bytes:
    stored = {
        "layers": {name: _stored(_grid(layer_plan(tiles, name), each.tiles)) for name, each in tiles.layers.items()},
        "solids": _stored(_grid(solids_plan(tiles, fields), tiles.solids(fields))),
        "properties": tiles.properties,
        "tile_properties": tiles.tile_properties,
        "objects": [each._replace(tile=each.tile & ID_BITS) for each in tiles.objects],
    }
    packed: bytes = msgpack.packb(stored)
    return packed


def for_browsers(tiles: TileMap) -> bytes:
    layers = []
    for drawn in tiles.drawing["layers"]:
        if layer := tiles.layers.get(drawn.get("name")):
            plan = layer_plan(tiles, drawn["name"])
            drawn = drawn | {"tiles": _sent(_grid(plan, layer.tiles)), "flips": _sent(_grid(plan, layer.flips))}
        layers.append(drawn)
    drawing = tiles.drawing | {"origin": tiles.origin, "size": tiles.size, "layers": layers}
    return json.dumps(drawing, separators=(",", ":")).encode()


def _grid(plan: GridPlan, cells: Values) -> Grid:
    grid = Grid._planned(plan)
    grid._array[:] = cells
    return grid


def _stored(grid: Grid) -> dict[str, Any]:
    return {**GridType(grid).encode(grid), "origin": grid.origin, "solidity": runs_of(grid._solidity)}


def _sent(grid: Grid) -> str:
    """As the wire has it: its shape, then a patch for every chunk."""
    chunks = [whole_chunk(grid, number) for number in range(len(grid._encoded))]
    return b64encode(b"".join([grid_header(grid), *chunks])).decode()
