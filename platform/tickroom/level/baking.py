"""Every solid triangle of a scene, in world space.

Triangles, strips and fans are baked, also those of zero area, and so are the copies of `EXT_mesh_gpu_instancing`.
Points and lines are skipped. The winding of mirrored objects is corrected. No image is opened.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tickroom.errors import BuildError
from tickroom.level import transforms
from tickroom.level.accessors import Accessors, Floats
from tickroom.level.document import INSTANCING, Document, Part, invalid
from tickroom.level.files import LevelFiles
from tickroom.level.limits import MAX_COORDINATE_M, MAX_PRIMITIVES, check_triangles, too_large
from tickroom.level.meshes import Mesh, Triangles, join
from tickroom.level.scene import TRS, Placed, find_spots, walk
from tickroom.level.skins import Skin, influence_names
from tickroom.vec import Vec3

if TYPE_CHECKING:
    from tickroom.level.tiled.maps import TileMap


@dataclass(frozen=True, eq=False)
class BakedLevel:
    """Metres, with Z up. Triangles wind anticlockwise seen from the front; those of zero area are kept."""

    vertices: NDArray[np.float64]  # (n, 3)
    indices: NDArray[np.int32]  # (m, 3)
    spots: dict[str, tuple[Vec3, float]]  # position and heading
    files: tuple[str, ...]  # what a browser needs to draw it, from the root; a glTF model is first
    _map: TileMap | None = None

    @property
    def tiles(self) -> dict[str, NDArray[np.uint16]]:
        """A Tiled map's tile layers by name. Each holds gids, as `[y, x]` with the map's bottom row first."""
        return {name: layer.tiles for name, layer in self._map.layers.items()} if self._map else {}


@dataclass
class _Copies:
    mesh: Mesh
    skin: Skin | None
    nodes: list[Placed] = field(default_factory=list)


def bake(
    path: str | os.PathLike[str],
    *,
    root: str | os.PathLike[str] | None = None,
    rest_pose: bool = False,
    solid_layers: Iterable[str] = (),
    one_way_layers: Iterable[str] = (),
) -> BakedLevel:
    """Bakes a .glb or .gltf file, or a Tiled map, or raises BuildError.

    All its files must lie inside `root`, by default the file's own folder. With `rest_pose`, geometry that is skinned,
    animated or morphing is baked unposed instead of being refused. The other two name layers of a Tiled map.
    """
    model = Path(path)
    files = LevelFiles(model, model.parent if root is None else Path(root))
    try:
        data = files.read_model()
        if _is_tiled(model, data):
            return _bake_tiled(files, data, solid_layers, one_way_layers)
        with np.errstate(all="ignore"):  # what overflows is refused as not finite
            return _bake(files, data, rest_pose)
    except BuildError as error:
        raise BuildError(error.message, files.name, code=error.code) from None


def _is_tiled(path: Path, data: bytes) -> bool:
    """Both a map and a glTF file may be named .json."""
    if path.suffix.lower() == ".json":
        return b'"tilewidth"' in data or not re.search(rb'"asset"\s*:', data)
    return path.suffix.lower() in (".tmx", ".tmj", ".tsx", ".tsj")


def _bake_tiled(files: LevelFiles, data: bytes, solid: Iterable[str], one_way: Iterable[str]) -> BakedLevel:
    from tickroom.level.tiled import maps  # only a game with a map loads the library

    tiles = maps.bake_map(files, data, dict.fromkeys(solid, maps.SOLID) | dict.fromkeys(one_way, maps.ONE_WAY))
    check_triangles(len(tiles.walls))
    vertices = np.array(tiles.walls, np.float64).reshape(-1, 3)
    indices = np.arange(len(vertices), dtype=np.int32).reshape(-1, 3)
    return BakedLevel(vertices, indices, tiles.spots(), tuple(tiles.images), tiles)


def _bake(files: LevelFiles, data: bytes, rest_pose: bool) -> BakedLevel:
    document = Document(data)
    needed = files.needed_to_draw(document)
    accessors = Accessors(document, files)
    scene = list(walk(document))
    groups = _group_by_mesh(document, accessors, scene, rest_pose)
    if not rest_pose:
        for group in groups:
            _refuse_motion(group)
    vertices, indices = join(_place(group, accessors) for group in groups)
    check_triangles(len(indices))  # Draco data may hold more than its accessors declare
    return BakedLevel(vertices + 0.0, indices.astype(np.int32), find_spots(document, scene), needed)


def _group_by_mesh(document: Document, accessors: Accessors, scene: list[Placed], rest_pose: bool) -> list[_Copies]:
    groups: dict[tuple[int, int | None], _Copies] = {}  # by mesh and skin
    placements = {each.index: each.transform for each in scene}
    triangles = primitives = 0
    for placed in (each for each in scene if each.solid and "mesh" in each.node):
        skin = _skin_of(document, placed.node) if rest_pose else None
        index = placed.node.whole("mesh"), skin
        if index not in groups:
            mesh = document.item("meshes", index[0])
            if (primitives := primitives + len(mesh.array("primitives"))) > MAX_PRIMITIVES:
                raise too_large(f"at least {primitives:,} primitives", f"{MAX_PRIMITIVES:,}", "join small objects")
            bones = None if skin is None else Skin(document.item("skins", skin), placements, accessors)
            groups[index] = _Copies(Mesh(mesh, accessors), bones)
        if added := groups[index].mesh.triangle_count * _instance_count(placed.node, accessors):
            check_triangles(triangles := triangles + added)
            groups[index].nodes.append(placed)
    if not triangles:
        raise BuildError("Its scene has no solid triangles, so there is nothing to stand on.", code="level_empty")
    return [group for group in groups.values() if group.nodes]


def _skin_of(document: Document, node: Part) -> int | None:
    """A skin has no hold on a mesh that names no joints."""
    primitives = document.item("meshes", node.whole("mesh")).parts("primitives") if "skin" in node else []
    return node.whole("skin") if any(influence_names(each.part("attributes")) for each in primitives) else None


def _refuse_motion(group: _Copies) -> None:
    for placed in group.nodes:
        motions = {"is skinned": "skin" in placed.node, "morphs": group.mesh.morphs, "is animated": placed.animated}
        if motion := next((name for name, applies in motions.items() if applies), None):
            message = (
                f"Its {placed.node.label} {motion}, but a level cannot move: mark the node as visual only, "
                "or bake it unposed with --rest-pose (`rest_pose = true` in game.toml)."
            )
            raise BuildError(message, code="level_moves")


def _place(group: _Copies, accessors: Accessors) -> Triangles:
    local = group.mesh.read(group.skin)
    nodes = [replace(each, transform=transforms.Y_UP_TO_Z_UP) for each in group.nodes] if group.skin else group.nodes
    per_node = [_instances(placed, accessors) for placed in nodes]
    copies = np.concatenate(per_node)
    check_triangles(len(copies) * len(local.indices))
    vertices = transforms.apply(copies, local.vertices)
    within = (np.abs(vertices) <= MAX_COORDINATE_M).all(axis=(1, 2))
    if not within.all():
        owners = np.repeat(np.arange(len(per_node)), [len(each) for each in per_node])
        label = group.nodes[owners[within.argmin()]].node.label
        raise invalid(f"Its {label} has a vertex that is not finite or is over {MAX_COORDINATE_M:,.0f} m away.")
    mirrored = transforms.determinants(copies) < 0
    indices = np.where(mirrored[:, None, None], local.indices[:, [0, 2, 1]], local.indices)
    indices += np.arange(len(copies))[:, None, None] * len(local.vertices)
    return Triangles(vertices.reshape(-1, 3), indices.reshape(-1, 3))


def _instance_count(node: Part, accessors: Accessors) -> int:
    if not (instancing := node.extension(INSTANCING)):
        return 1
    attributes = instancing.part("attributes")
    counts = {accessors.count(attributes.whole(key)) for key in attributes.values}
    if len(counts) > 1:
        raise invalid(f"Its {node.label} has instance attributes of different lengths.")
    return counts.pop() if counts else 1


def _instances(placed: Placed, accessors: Accessors) -> Floats:
    if not (instancing := placed.node.extension(INSTANCING)):
        return placed.transform[None]
    attributes, count = instancing.part("attributes"), _instance_count(placed.node, accessors)
    parts = []
    for key, rest in TRS.items():
        if key.upper() in attributes:
            index = attributes.whole(key.upper())
            parts.append(accessors.to_floats(index, accessors.raw(index, len(rest))))
        else:
            parts.append(np.tile(rest, (count, 1)))
    return transforms.compose(placed.transform, transforms.from_parts(*parts))
