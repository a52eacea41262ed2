"""Writes arena's level: `python scripts/make_arena_level.py [OUT.glb]`.

It is laid out in the game's coordinates (metres, Z up) for a runner who jumps 1.6 m and steps up 0.35 m.
"""

from __future__ import annotations

import math
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pygltflib as gltf

OUT = Path(__file__).resolve().parents[1] / "platform/tickroom/starters/arena/level.glb"

HALF = 18.0  # from the centre to a wall
KEEP_TOP = 2.5
RUNNER_CENTRE = 0.6875  # just over half a runner's height
COIN_HOVER = 0.7

# Each node has one color. A suffix makes it visual only or collision only.
COLORS = {
    "floor-collision": "#ffffff",
    "fence-collision": "#ffffff",
    "light tiles-visual": "#e9dfc8",
    "dark tiles-visual": "#dccfb2",
    "walls": "#7f93b2",
    "trim": "#f4f1ea",
    "keep": "#e07a5f",
    "ramps": "#3fa7a0",
    "stairs": "#f2cc8f",
    "ledges": "#8d7cc7",
    "crates": "#c99a5b",
    "roofs-visual": "#c8553d",
    "lawn-visual": "#86b874",
    "leaves-visual": "#4c9160",
    "trunks-visual": "#7a5a40",
}

Point = tuple[float, float, float]
Span = tuple[float, float]


class Level:
    def __init__(self) -> None:
        self.triangles: dict[str, list[Point]] = defaultdict(list)
        self.spots: dict[str, list[tuple[Point, float]]] = defaultdict(list)
        self.quarter_turns = 0  # applied to whatever is added

    def face(self, node: str, *corners: Point) -> None:
        """A convex polygon, anticlockwise seen from the front."""
        first, *rest = map(self._turned, corners)
        for index in range(len(rest) - 1):
            self.triangles[node] += [first, rest[index], rest[index + 1]]

    def box(self, node: str, x: Span, y: Span, z: Span) -> None:
        low, high = _rectangle(x, y, z[0]), _rectangle(x, y, z[1])
        self.face(node, *high)
        self.face(node, *reversed(low))
        for side in range(4):
            self.face(node, low[side - 1], low[side], high[side], high[side - 1])

    def ramp(self, node: str, x: Span, y: Span, height: float) -> None:
        """Falls towards +Y."""
        a, b, c, d = _rectangle(x, y, 0.0)
        above_a, above_b, _, _ = _rectangle(x, y, height)
        for corners in ((above_a, above_b, c, d), (a, b, above_b, above_a), (b, c, above_b), (d, a, above_a)):
            self.face(node, *corners)

    def spire(self, node: str, x: float, y: float, half: float, z: Span) -> None:
        base = _rectangle(_about(x, half), _about(y, half), z[0])
        self.face(node, *reversed(base))
        for side in range(4):
            self.face(node, base[side - 1], base[side], (x, y, z[1]))

    def coin(self, x: float, y: float, floor: float = 0.0) -> None:
        self.spots["coin"].append((self._turned((x, y, floor + COIN_HOVER)), 0.0))

    def spawn(self, x: float, y: float, ahead_x: int, ahead_y: int) -> None:
        """A place to start, with a coin 3 m ahead of it."""
        self.spots["spawn"].append(((x, y, RUNNER_CENTRE), math.atan2(ahead_y, ahead_x)))
        self.coin(x + 3 * ahead_x, y + 3 * ahead_y)

    def _turned(self, point: Point) -> Point:
        x, y, z = point
        for _ in range(self.quarter_turns):
            x, y = -y, x
        return x, y, z


def _rectangle(x: Span, y: Span, z: float) -> list[Point]:
    return [(x[0], y[0], z), (x[1], y[0], z), (x[1], y[1], z), (x[0], y[1], z)]


def _about(centre: float, half: float) -> Span:
    return centre - half, centre + half


def add_ground(level: Level) -> None:
    level.box("floor-collision", _about(0, HALF + 1), _about(0, HALF + 1), (-1, 0))
    for column in range(12):
        for row in range(12):
            x, y = 3 * column - HALF, 3 * row - HALF
            shade = "light" if (column + row) % 2 else "dark"
            level.face(f"{shade} tiles-visual", *_rectangle((x, x + 3), (y, y + 3), 0.0))


def add_side(level: Level) -> None:
    """A wall, with the tower at its end and the country behind it. The unseen fence is too tall to jump."""
    level.box("walls", (-HALF, HALF), (HALF, HALF + 1), (0, 3.2))
    level.box("trim", (-HALF, HALF), (HALF, HALF + 1), (3.2, 3.5))
    level.box("fence-collision", _about(0, HALF + 1), (HALF, HALF + 1), (3.5, 12))
    level.box("walls", (HALF, HALF + 3), (HALF, HALF + 3), (0, 6))
    level.spire("roofs-visual", HALF + 1.5, HALF + 1.5, 2.0, (6, 9))
    level.face("lawn-visual", *_rectangle((-HALF, 300), (HALF, 300), 0.0))
    for x, y, height in ((-13, 25, 8), (-6, 30, 11), (1, 24, 7), (8, 28, 10), (14, 24, 7), (27, 29, 12)):
        level.box("trunks-visual", _about(x, 0.3), _about(y, 0.3), (0, 2))
        level.spire("leaves-visual", x, y, height / 4, (2, height * 0.75))
        level.spire("leaves-visual", x, y, height / 6, (height / 2, height))


def add_keep(level: Level) -> None:
    """A tunnel runs through it along X. A ramp climbs it from the north, and stairs from the south."""
    for y in ((-4, -1.5), (1.5, 4)):
        level.box("keep", (-4, 4), y, (0, KEEP_TOP - 0.25))
    level.box("trim", (-4, 4), (-4, 4), (KEEP_TOP - 0.25, KEEP_TOP))
    level.box("ramps", (-1, 1), (-1, 1), (KEEP_TOP, KEEP_TOP + 0.75))
    for x in (-3.6, 3.6):
        for y in (-3.6, 3.6):
            level.box("keep", _about(x, 0.4), _about(y, 0.4), (KEEP_TOP, KEEP_TOP + 0.9))
    level.ramp("ramps", (-2, 2), (4, 11), KEEP_TOP)
    for step in range(10):
        level.box("stairs", (-2, 2), (-4.5 - step / 2, -4 - step / 2), (0, KEEP_TOP - step / 4))
    for x, y, floor in ((-2, 0, 0), (2, 0, 0), (0, 7.5, 1.25), (0, -6.75, 1.25), (0, 0, KEEP_TOP + 0.75)):
        level.coin(x, y, floor)


def add_ledges(level: Level) -> None:
    """Three jumps up into a corner, and then along the wall over a gap."""
    for step in range(3):
        level.box("ledges", (14, HALF), (7 + 3.5 * step, HALF if step == 2 else 10.5 + 3.5 * step), (0, step + 1))
    for x in ((9, 14), (2, 7.5)):
        level.box("ledges", x, (16, HALF), (2.7, 3))
    for x, y, floor in ((16, 8.75, 1), (16, 16, 3), (4, 17, 3)):
        level.coin(x, y, floor)


def add_crates(level: Level) -> None:
    level.box("crates", (-14, -12), (11, 13), (0, 2))
    level.box("crates", (-12, -10.8), (11.4, 12.6), (0, 1))
    level.box("crates", (-15.5, -14.3), (8, 9.2), (0, 1.2))
    level.coin(-13, 12, 2)


def design() -> Level:
    level = Level()
    add_ground(level)
    for x in (-7, 7):
        level.spawn(x, -11, 0, 1)
        level.spawn(x, 11, 0, -1)
    for y in (-3, 3):
        level.spawn(-12.5, y, 1, 0)
        level.spawn(12.5, y, -1, 0)
    add_keep(level)
    for level.quarter_turns in range(4):
        add_side(level)
    for level.quarter_turns in (0, 2):
        add_ledges(level)
        add_crates(level)
    return level


def _y_up(point: Point) -> list[float]:
    return [point[0] + 0.0, point[2] + 0.0, 0.0 - point[1]]


def _material(name: str) -> gltf.Material:
    linear = [round(((channel / 255 + 0.055) / 1.055) ** 2.4, 4) for channel in bytes.fromhex(COLORS[name][1:])]
    surface = gltf.PbrMetallicRoughness(baseColorFactor=[*linear, 1.0], metallicFactor=0.0)
    return gltf.Material(name=name, pbrMetallicRoughness=surface)


def _add_mesh(model: gltf.GLTF2, blob: bytearray, name: str, corners: list[Point]) -> None:
    """Without normals, which makes a viewer shade it flat."""
    points, index = np.array([_y_up(corner) for corner in corners], "<f4"), len(model.meshes)
    view = gltf.BufferView(buffer=0, byteOffset=len(blob), byteLength=points.nbytes, target=gltf.ARRAY_BUFFER)
    blob += points.tobytes()
    bounds = {"min": points.min(axis=0).tolist(), "max": points.max(axis=0).tolist()}
    accessor = gltf.Accessor(bufferView=index, componentType=gltf.FLOAT, count=len(points), type=gltf.VEC3, **bounds)
    model.bufferViews.append(view)
    model.accessors.append(accessor)
    model.materials.append(_material(name))
    primitive = gltf.Primitive(attributes=gltf.Attributes(POSITION=index), material=index)
    model.meshes.append(gltf.Mesh(primitives=[primitive]))
    model.nodes.append(gltf.Node(name=name, mesh=index))


def to_glb(level: Level) -> bytes:
    model, blob = gltf.GLTF2(scene=0), bytearray()
    for name, corners in level.triangles.items():
        _add_mesh(model, blob, name, corners)
    for kind, spots in level.spots.items():
        for number, (point, heading) in enumerate(spots, start=1):
            rotation = [0.0, round(math.sin(heading / 2), 9), 0.0, round(math.cos(heading / 2), 9)]
            model.nodes.append(gltf.Node(name=f"{kind}.{number}", translation=_y_up(point), rotation=rotation))
    model.scenes.append(gltf.Scene(nodes=list(range(len(model.nodes)))))
    model.buffers.append(gltf.Buffer(byteLength=len(blob)))
    model.set_binary_blob(bytes(blob))
    model.asset = gltf.Asset(generator="Tickroom")  # by default it names pygltflib's version
    return b"".join(model.save_to_bytes())


if __name__ == "__main__":
    (Path(sys.argv[1]) if sys.argv[1:] else OUT).write_bytes(to_glb(design()))
