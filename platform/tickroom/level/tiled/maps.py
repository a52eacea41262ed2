"""A whole map. A tile is a square metre, and y is up, so Tiled's bottom row is row 0."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pytiled_parser import ImageLayer, Layer, LayerGroup, ObjectLayer, TileLayer, Tileset

from tickroom.errors import BuildError
from tickroom.level.document import invalid, shown
from tickroom.level.files import LevelFiles
from tickroom.level.limits import MAX_OBJECTS, MAX_TILE_ID, check_tiles, too_large
from tickroom.level.scene import numbered
from tickroom.level.tiled.documents import ID_BITS, MapDocument
from tickroom.level.tiled.objects import BakedObject, Frame, Point, bake_object, static_shape_of, walls_of
from tickroom.vec import Vec3

OPEN, SOLID, ONE_WAY = range(3)  # as kernels know them
_SOLID_NAMES = ("solid", "collides", "collision", "collisions")
_ONE_WAY_NAMES = ("one_way", "oneway", "one-way", "one way")


class BakedLayer(NamedTuple):
    tiles: NDArray[np.uint16]  # [y, x], gids without their flips
    flips: NDArray[np.uint16]  # 4 for horizontal, 2 for vertical and 1 for diagonal
    solidity: NDArray[np.uint8]  # by gid
    origin: Point


@dataclass
class TileMap:
    origin: Point  # of the lowest corner; an infinite map may reach below 0
    size: tuple[int, int]
    properties: dict[str, Any]
    layers: dict[str, BakedLayer] = field(default_factory=dict)
    objects: list[BakedObject] = field(default_factory=list)
    tile_properties: dict[int, dict[str, Any]] = field(default_factory=dict)
    shapes: list[dict[str, Any]] = field(default_factory=list)
    walls: list[Any] = field(default_factory=list)  # triangles
    drawing: dict[str, Any] = field(default_factory=dict)  # for the viewer, less the layers' tiles
    images: list[str] = field(default_factory=list)
    missing_images: set[str] = field(default_factory=set)  # as the map writes them

    def spots(self) -> dict[str, tuple[Vec3, float]]:
        """Each object that has a name, or else a class."""
        named = [(each.name or each.kind, each) for each in self.objects if each.name or each.kind]
        names = numbered([name for name, _ in named])
        return {name: (Vec3(*each.pos), each.heading) for name, (_, each) in zip(names, named, strict=True)}

    def solids(self, without: Collection[str]) -> NDArray[np.uint16]:
        """What each cell is to a body, in all layers but these."""
        solids = np.zeros(self.size[::-1], np.uint16)
        for name, layer in self.layers.items():
            if name not in without:
                kinds = layer.solidity[layer.tiles]
                solids = np.where((solids == SOLID) | (kinds == OPEN), solids, kinds)
        return solids


class _Placed(NamedTuple):
    """A layer, with what it inherits from its groups."""

    layer: Any
    offset: Point = (0.0, 0.0)
    opacity: float = 1.0  # 0 if it is hidden
    stops: int | None = None  # what all of it is to a body, if it says
    above: bool = False


def bake_map(files: LevelFiles, data: bytes, marked: Mapping[str, int]) -> TileMap:
    """`marked` gives layers that game.toml calls `SOLID` or `ONE_WAY`."""
    document = MapDocument(files, data)
    orientation = document.root.get("orientation")
    if orientation is None:
        raise invalid("It is no map: it has no orientation. A tileset or a world cannot be a level.")
    if orientation != "orthogonal":
        raise invalid(f"Its orientation is {shown(str(orientation))}, and only orthogonal maps can be levels.")
    try:
        return _Baker(files, document, marked).map
    except BuildError:
        raise
    except Exception as error:  # the library checks nothing, so a damaged map can raise anything
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise invalid(f"It is damaged ({cause}): open it in Tiled, and save it again.") from None


class _Baker:
    def __init__(self, files: LevelFiles, document: MapDocument, marked: Mapping[str, int]) -> None:
        root = document.root
        self._files = files
        self._marked = marked
        self._frame = Frame(float(root.get("tilewidth")), float(root.get("tileheight")), int(root.get("height")))
        if not (self._frame.tile_width > 0 and self._frame.tile_height > 0):
            raise invalid("Its tiles have no size.")
        tilesets = list(document.tilesets())
        self._tilesets = sorted((each for each, _ in tilesets), key=lambda each: each.firstgid)
        self._tiles = {each.firstgid + key: tile for each, _ in tilesets for key, tile in (each.tiles or {}).items()}
        layers = list(self._walk(document.layers(), _Placed(None)))
        known = sorted({each.layer.name for each in layers})
        for name in sorted(marked.keys() - known):
            has = shorten(", ".join(map(shown, known)), 200) or "none"
            raise invalid(f"It has no layer {shown(name)}, which game.toml names. It has: {has}.")
        self._left, self._top, right, bottom = self._bounds(layers, int(root.get("width")))
        size = right - self._left, bottom - self._top
        names = numbered([each.layer.name for each in layers if isinstance(each.layer, TileLayer)])
        check_tiles(*size, len(names))
        self._names = iter(names)
        self.map = TileMap((float(self._left), float(self._frame.rows - bottom)), size, document.properties())
        self.map.tile_properties = {gid: dict(tile.properties) for gid, tile in self._tiles.items() if tile.properties}
        self.map.drawing = {
            "tile": self._frame[:2],
            "background": root.get("backgroundcolor"),
            "tilesets": [self._drawn_tileset(*each) for each in tilesets],
            "layers": [],
        }
        for each in layers:
            drawn = self._bake_layer(each)
            if each.opacity > 0:
                self.map.drawing["layers"].append(drawn | {"opacity": each.opacity, "above": each.above})

    def _walk(self, layers: Iterable[Layer], group: _Placed) -> Iterator[_Placed]:
        """Groups too, before their layers."""
        for layer in layers:
            own = layer.properties or {}
            stops = self._marked.get(layer.name, _stops(own, _stops({layer.name: True}, group.stops)))
            offset = group.offset[0] + layer.offset.x, group.offset[1] + layer.offset.y
            opacity = group.opacity * layer.opacity * bool(layer.visible)
            placed = _Placed(layer, offset, opacity, stops, own.get("above", group.above) is True)
            yield placed._replace(opacity=0.0) if isinstance(layer, LayerGroup) else placed
            if isinstance(layer, LayerGroup):
                yield from self._walk(layer.layers or (), placed)

    def _bounds(self, layers: list[_Placed], width: int) -> tuple[int, int, int, int]:
        """In Tiled's own cells. An infinite map reaches as far as its chunks."""
        left, top, right, bottom = 0, 0, max(width, 1), max(self._frame.rows, 1)
        for chunk in (chunk for each in layers for chunk in getattr(each.layer, "chunks", None) or ()):
            (x, y), (wide, high) = map(int, chunk.coordinates), map(int, chunk.size)
            left, top, right, bottom = min(left, x), min(top, y), max(right, x + wide), max(bottom, y + high)
        return left, top, right, bottom

    def _bake_layer(self, placed: _Placed) -> dict[str, Any]:
        """Returns what the viewer needs of it."""
        layer, frame = placed.layer, self._frame._replace(offset=placed.offset)
        if isinstance(layer, TileLayer):
            name = next(self._names)
            self.map.layers[name] = self._tile_layer(layer, placed, frame)
            return {"name": name}
        if isinstance(layer, ObjectLayer):
            return {"sprites": self._objects(layer, placed, frame)}
        if isinstance(layer, ImageLayer):
            return {"image": self._image(layer.image, self._files.model), "corner": frame.place(0, 0)}
        return {}

    def _tile_layer(self, layer: TileLayer, placed: _Placed, frame: Frame) -> BakedLayer:
        gids = np.zeros(self.map.size[::-1], np.uint32)
        parts: list[Any] = [(chunk.coordinates, chunk.size, chunk.data) for chunk in layer.chunks or ()]
        if layer.data:
            parts.append(((0, 0), layer.size, layer.data))
        for (x, y), (wide, high), rows in parts:
            area = gids[int(y) - self._top :, int(x) - self._left :][: int(high), : int(wide)]
            if (len(rows), len(rows[0]), len(rows[-1])) != (*area.shape, area.shape[1]):
                raise invalid(f"Its layer {shown(layer.name)} does not have the number of tiles that its size says.")
            area[:] = rows
        gids = gids[::-1]
        if (highest := int((gids & ID_BITS).max())) > MAX_TILE_ID:
            raise too_large(f"a tile numbered {highest:,}", f"{MAX_TILE_ID:,}", "remove tilesets that it does not use")
        tiles, solidity = (gids & ID_BITS).astype(np.uint16), self._solidity(placed.stops)
        if placed.offset != (0, 0) and solidity[tiles].any():
            raise invalid(f"Its layer {shown(layer.name)} has solid tiles, so it cannot have an offset.")
        origin = frame.place(self._left * frame.tile_width, (self._top + len(gids)) * frame.tile_height)
        return BakedLayer(tiles, (gids >> 29).astype(np.uint16), solidity, origin)

    def _solidity(self, of_layer: int | None) -> NDArray[np.uint8]:
        """A tile's own word comes before its layer's, unless the layer says that nothing in it is solid."""
        solidity = np.full(MAX_TILE_ID + 1, of_layer or OPEN, np.uint8)
        for gid, properties in self.map.tile_properties.items() if of_layer != OPEN else ():
            if gid <= MAX_TILE_ID:
                solidity[gid] = _stops(properties, of_layer) or OPEN
        solidity[0] = OPEN
        return solidity

    def _objects(self, layer: ObjectLayer, placed: _Placed, frame: Frame) -> list[Any]:
        """Returns the scenery among them: tiles that have no name or class for the rules to know them by."""
        sprites = []
        for each in layer.tiled_objects:
            gid = getattr(each, "gid", 0) & ID_BITS
            anchor, kind = self._anchor(gid), gid in self._tiles and self._tiles[gid].class_
            found = bake_object(each, layer.name, frame, anchor, kind or "", self.map.tile_properties.get(gid, {}))
            self.map.objects.append(found)
            if len(self.map.objects) > MAX_OBJECTS:
                raise too_large("more objects than that", f"{MAX_OBJECTS:,}", "draw scenery in tile layers")
            stops = OPEN if placed.stops == OPEN else _stops(found.properties, placed.stops)
            if stops == ONE_WAY:
                raise invalid(f"Its object {found.id} is one-way, which only a tile in a tile layer can be.")
            if stops == SOLID and (shape := static_shape_of(found, frame)):
                self.map.shapes.append(shape)
            elif stops == SOLID:
                self.map.walls += walls_of(found)
            if gid and each.visible and not (found.name or found.kind) and found.points:
                sprites.append({"tile": gid, "flips": found.tile >> 29, "corners": found.points})
        return sprites

    def _anchor(self, gid: int) -> Point:
        if not gid:
            return 0.0, 0.0
        said = next((each.alignment for each in reversed(self._tilesets) if each.firstgid <= gid), None)
        said = "bottomleft" if said in (None, "unspecified") else str(said)
        x = 0.0 if "left" in said else 1.0 if "right" in said else 0.5
        return x, 0.0 if "top" in said else 1.0 if "bottom" in said else 0.5

    def _drawn_tileset(self, tileset: Tileset, path: Path) -> dict[str, Any]:
        separate = {
            key: [self._image(tile.image, path), tile.x, tile.y, tile.width, tile.height]
            for key, tile in (tileset.tiles or {}).items()
            if tile.image
        }
        return {
            "first": tileset.firstgid,
            "image": self._image(tileset.image, path),
            "size": [tileset.tile_width, tileset.tile_height],
            "margin": tileset.margin,
            "spacing": tileset.spacing,
            "offset": tileset.tile_offset or [0, 0],
            "separate": separate,
        }

    def _image(self, written: Path | None, named_in: Path) -> str | None:
        path = self._files.image(written.as_posix(), named_in) if written else None
        if path and path not in self.map.images:
            self.map.images.append(path)
        if written and written.name and not path:
            self.map.missing_images.add(written.as_posix())
        return path


def _stops(properties: Mapping[str, Any], otherwise: int | None) -> int | None:
    """What the properties of a tile, an object or a layer say that it is to a body."""
    said = {name.lower(): value in (True, "true") for name, value in properties.items()}
    if any(said.get(name) for name in _ONE_WAY_NAMES):
        return ONE_WAY
    return next((SOLID if said[name] else OPEN for name in _SOLID_NAMES if name in said), otherwise)
