"""Checks a room kind's ropes and cloth, and adds the solver and what viewers need to its build."""

from __future__ import annotations

import hashlib
import inspect
import json
from functools import cache
from typing import Any

from tickroom.engine.image import memory_size
from tickroom.engine.kinds import ABI_VERSION
from tickroom.engine.linker import STAGE_AT
from tickroom.errors import BuildError, TickroomError
from tickroom.kernel.compiler import Module, compile_functions
from tickroom.kernel.types import RESERVED
from tickroom.physics.soft import carriers
from tickroom.physics.soft.cloth import Cloth
from tickroom.physics.soft.kernels.solver import step_and_report, step_and_shade
from tickroom.physics.soft.machine import plan_memory
from tickroom.physics.soft.materials import Cord, CosmeticCloth, Fabric
from tickroom.physics.soft.rope import Rope
from tickroom.physics.soft.soft_body import SoftBody
from tickroom.rules.entity import Entity
from tickroom.rules.hints import near_name
from tickroom.sim.systems import Building


def build(building: Building) -> dict[str, Any]:
    classes = building.declared.entities
    drawn = {name: _drawn(cls) for name, cls in classes.items() if issubclass(cls, SoftBody)}
    worn = {name: cloths for name, cls in classes.items() if (cloths := _worn(building, cls))}
    layout = {
        "abi": ABI_VERSION,
        "memory": _plan(building),
        "sites": _module().sites,
        "gravity": carriers.declared_gravity(building.declared.room),
        "drawn": drawn,
        "worn": worn,
    }
    files = {"solver.wasm": _module().wasm, "layout.json": json.dumps(layout, separators=(",", ":")).encode()}
    for name, data in files.items():
        building.folder.add(building.prefix + name, data, public=True)
    materials = [_material(classes[name]) for name in drawn]
    digest = hashlib.sha256(_module().wasm + repr(materials).encode()).hexdigest()[:16]
    return {"wasm": f"{building.prefix}solver.wasm", "layout": f"{building.prefix}layout.json", "digest": digest}


@cache
def _module() -> Module:
    return compile_functions([step_and_report, step_and_shade])


def _plan(building: Building) -> dict[str, Any]:
    """The solver collides with the image that the engine was given, so no level is baked or downloaded twice."""
    kind_folder = building.prefix.removesuffix("/").rpartition("/")[0]
    images = [building.folder.files.get(f"{kind_folder}/{level}.image") for level in building.config.levels]
    sizes = [memory_size(image) for image in images if image is not None]
    return plan_memory(max(sizes), STAGE_AT) if sizes else plan_memory(RESERVED, None)


def _material(cls: type[Entity]) -> Cord | Fabric:
    name, wanted = ("cord", Cord) if issubclass(cls, Rope) else ("fabric", Fabric)
    material = getattr(cls, name, None)
    if not isinstance(material, Cord | Fabric) or not isinstance(material, wanted):
        raise BuildError(f"{cls.__name__} needs `{name} = {wanted.__name__}(...)`, with no annotation.", *cls._source)
    return material


def _drawn(cls: type[Entity]) -> dict[str, Any]:
    if cls.collider is not None or hasattr(cls, "move"):
        kind = "cloth" if issubclass(cls, Cloth) else "rope"
        raise BuildError(f"{cls.__name__} is a {kind}, so it can have neither a collider nor a move.", *cls._source)
    material = _material(cls)
    return {"radius": material.radius, "color": material.color}


def _worn(building: Building, cls: type[Entity]) -> list[dict[str, Any]]:
    cloths = inspect.getmembers(cls, lambda member: isinstance(member, CosmeticCloth))
    for name, cloth in cloths:
        try:
            _check_wind(building, cls, cloth)
            for bone in (cloth.bone, *(each.bone for each in cloth.colliders)):
                _check_bone(building, cls, bone)
        except TickroomError as error:
            raise BuildError(f"{cls.__name__}.{name}: {error.message}", *cls._source) from None
    return [_describe(name, cloth) for name, cloth in cloths]


def _check_bone(building: Building, cls: type[Entity], bone: str | None) -> None:
    if bone is not None:
        from tickroom.animation.building import bone_names

        if bone not in (names := bone_names(cls, building)):
            raise TickroomError("unknown_bone", f"{cls.__name__} has no bone {bone!r}.{near_name(bone, names)}")


def _check_wind(building: Building, cls: type[Entity], cloth: CosmeticCloth) -> None:
    fields = building.declared.room._fields | cls._fields
    public = [name for name, each in fields.items() if each.type.name == "vec3" and each.declared.visible == "all"]
    if isinstance(cloth.wind, str) and cloth.wind not in public:
        message = f"its wind, {cloth.wind!r}, is not a public Vec3 field of the wearer or the room."
        raise TickroomError("invalid_soft", message + near_name(cloth.wind, public))


def _describe(name: str, cloth: CosmeticCloth) -> dict[str, Any]:
    fabric, rotation = cloth.fabric, cloth.rotation.normalized()
    return {
        "name": name,
        **{key: getattr(fabric, key) for key in ("cols", "rows", "substeps", "iterations", "color", "hits_level")},
        "material": fabric._numbers,
        "rest": [part for place in fabric._rest for part in cloth.at + rotation.rotate(place)],
        "pins": fabric._pinned,
        "bone": cloth.bone,
        "wind": cloth.wind,
        "colliders": [
            {"bone": each.bone, "numbers": [*each.at, *each.rotation.normalized(), *each.shape.half, each.shape.radius]}
            for each in cloth.colliders
        ],
    }
