"""Adds the navigation kernels to a build, and the walkable surface of each level for each body."""

from __future__ import annotations

import hashlib
import json
from functools import cache
from typing import Any

from tickroom.errors import BuildError
from tickroom.kernel.compiler import Compiler, Module
from tickroom.kernel.frame import Frame
from tickroom.kernel.values import INT, NONE, Place, Value, scalar
from tickroom.navigation.baking import bake_surface
from tickroom.navigation.declarations import GridNavigation, LevelNavigation, declared_in
from tickroom.navigation.kernels.spreading import plus, put
from tickroom.navigation.machine import ENTRY_POINTS
from tickroom.rules.hints import near_name
from tickroom.rules.room import Room
from tickroom.sim.systems import Building


def build(building: Building) -> dict[str, Any]:
    room, folder = building.declared.room, building.folder
    paths = {"wasm": f"{building.prefix}kernels.wasm", "sites": f"{building.prefix}sites.json"}
    folder.add(paths["wasm"], _module().wasm, public=False)
    folder.add(paths["sites"], json.dumps(_module().sites, separators=(",", ":")).encode(), public=False)
    surfaces: dict[str, dict[str, str]] = {level: {} for level in building.config.levels}
    digest = hashlib.sha256(_module().wasm)
    for number, (name, declared) in enumerate(declared_in(room).items()):
        if isinstance(declared, GridNavigation):
            _check_grid(room, name, declared)
        elif isinstance(declared, LevelNavigation):
            for level in surfaces:
                surface = _bake(building, level, name, declared)
                surfaces[level][name] = f"{building.prefix}{level}.{number}.surface"
                folder.add(surfaces[level][name], surface, public=False)
                digest.update(surface)
    return paths | {"surfaces": surfaces, "digest": digest.hexdigest()[:16]}


@cache
def _module() -> Module:
    compiler = Compiler()
    compiler.intrinsics[plus] = lambda frame, first, second: scalar(INT, f"(i64.add {first.code} {second.code})")
    compiler.intrinsics[put] = _unchecked_put
    return compiler.link(ENTRY_POINTS)


def _unchecked_put(frame: Frame, numbers: Value, index: Value, value: Value) -> Value:
    offset = f"(i32.shl (i32.wrap_i64 {index.code}) (i32.const 2))"
    address = frame.out.temporary("i32", f"(i32.add {numbers.parts[0]} {offset})")
    frame.out.store(Place(INT, address, 0, storage="i32"), value)
    return Value(NONE)


def _check_grid(room: type[Room], name: str, declared: GridNavigation) -> None:
    grids = [key for key, each in room._fields.items() if each.type.name == "grid"]
    if declared._grid is not None and declared._grid not in grids:
        message = f"{room.__name__}.{name} names {declared._grid!r}, which is not a Grid field of the room."
        raise BuildError(message + near_name(declared._grid, grids), *room._source, code="invalid_navigation")


def _bake(building: Building, level: str, name: str, declared: LevelNavigation) -> bytes:
    room, config = building.declared.room, building.config.levels[level]
    try:
        return bake_surface(building.meshes[level], config.shapes, config.spots, declared)
    except BuildError as error:
        message = f"{room.__name__}.{name} cannot be baked for the level {level!r}. {error.message}"
        raise BuildError(message, *room._source, code=error.code) from None
