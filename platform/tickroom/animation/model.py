"""A character's skeleton and clips, out of its glTF file. Only builds import this.

Only the clips that states name are baked: their position, rotation and scale tracks, with step, linear or cubic-spline
keys.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tickroom.animation.kernels.rig import CUBIC, LINEAR, STEP, Transform
from tickroom.animation.limits import MAX_BONES, MAX_KEYS, MAX_VALUE
from tickroom.errors import BuildError
from tickroom.level.accessors import Accessors, Floats
from tickroom.level.document import Document, Part, invalid
from tickroom.level.files import LevelFiles
from tickroom.level.scene import TRS, Placed, numbered, walk
from tickroom.physics.shapes import UPRIGHT, Quat
from tickroom.vec import Vec3

PATHS = tuple(TRS)
POSITION, ROTATION, SCALE = range(3)
_MODES = {"STEP": STEP, "LINEAR": LINEAR, "CUBICSPLINE": CUBIC}


@dataclass(frozen=True)
class BakedBone:
    name: str
    node: int
    parent: int
    rest: Transform


@dataclass(frozen=True, eq=False)
class Channel:
    mode: int
    times: Floats
    values: Floats  # (keys, 4), or for CUBIC (3 * keys, 4)

    @property
    def keys(self) -> Floats:
        return self.values[1::3] if self.mode == CUBIC else self.values

    @property
    def is_held(self) -> bool:
        sloped = self.mode == CUBIC and (self.values[2:-1:3].any() or self.values[3::3].any())
        return not sloped and bool((self.keys == self.keys[0]).all())


@dataclass(frozen=True, eq=False)
class BakedClip:
    seconds: float
    channels: dict[tuple[int, int], Channel]  # by bone, and place in PATHS

    @property
    def is_pose(self) -> bool:
        return all(each.is_held for each in self.channels.values())


class Model:
    """Its bones are the joints and animated nodes, with all that lies above or below them. Parents come first."""

    def __init__(self, root: Path, path: str) -> None:
        self._path = path
        self._baked: dict[str, BakedClip] = {}
        self.key_count = 0
        with self._reading():
            files = LevelFiles(root / path, root)
            self._document = Document(files.read_model())
            self._accessors = Accessors(self._document, files)
            self.bones = _skeleton(self._document)
            animations = self._document.items("animations")
            self._animations = dict(zip(_unique_names(animations, "animation"), animations, strict=True))
        self._by_node = {bone.node: index for index, bone in enumerate(self.bones)}
        self.bone_numbers = {bone.name: index for index, bone in enumerate(self.bones)}
        self.clip_names = list(self._animations)

    def clip(self, name: str) -> BakedClip:
        """Only the clips that are played are read."""
        if name not in self._baked:
            with self._reading():
                self._baked[name] = self._bake(self._animations[name])
        return self._baked[name]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):  # what overflows is refused as out of range
                yield
        except BuildError as error:
            raise BuildError(error.message, self._path, code="invalid_model") from None

    def _bake(self, animation: Part) -> BakedClip:
        samplers, channels, seconds = animation.parts("samplers"), {}, 0.0
        for channel in animation.parts("channels"):
            if channel.whole("sampler") >= len(samplers):
                raise channel.bad("sampler", f"below {len(samplers)}")
            sampler, target = samplers[channel.whole("sampler")], channel.part("target")
            times = self._times(sampler)
            seconds = max(seconds, float(times[-1]))
            if "node" in target and target.whole("node") in self._by_node and target.text("path") in PATHS:
                path = PATHS.index(target.text("path"))
                channels[self._by_node[target.whole("node")], path] = self._channel(sampler, times, path)
        return BakedClip(seconds, channels)

    def _times(self, sampler: Part) -> Floats:
        self.key_count += self._accessors.count(sampler.whole("input"))
        if self.key_count > MAX_KEYS:
            raise invalid(f"The clips that are played have more than {MAX_KEYS:,} keys: resample or shorten them.")
        times = self._floats(sampler, "input", 1)[:, 0]
        if not len(times) or times[0] < 0.0 or (np.diff(times) < 0.0).any():
            raise sampler.bad("input", "times that start at 0 or later, and rise")
        return times

    def _channel(self, sampler: Part, times: Floats, path: int) -> Channel:
        mode = _MODES.get(sampler.text("interpolation", "LINEAR"))
        if mode is None:
            raise sampler.bad("interpolation", " or ".join(_MODES))
        count, width = len(times) * (3 if mode == CUBIC else 1), len(TRS[PATHS[path]])
        if self._accessors.count(sampler.whole("output")) != count:
            raise sampler.bad("output", f"{count:,} values, to go with its times")
        channel = Channel(mode, times, np.pad(self._floats(sampler, "output", width), ((0, 0), (0, 4 - width))))
        if path == ROTATION:
            keys = channel.keys
            if not (lengths(keys) > 1e-6).all():
                raise sampler.bad("output", "rotations that are not zero")
            keys /= lengths(keys)[:, None]  # quantized ones are a little off
        return channel

    def _floats(self, sampler: Part, key: str, width: int) -> Floats:
        index = sampler.whole(key)
        values = self._accessors.to_floats(index, self._accessors.raw(index, width))
        if not (np.abs(values) <= MAX_VALUE).all():
            raise sampler.bad(key, f"finite numbers of at most {MAX_VALUE:,.0f}")
        return values


def lengths(values: Floats) -> Floats:
    """Spelled out, so that it is the same on every machine."""
    x, y, z, w = values.T
    found: Floats = np.sqrt(x * x + y * y + z * z + w * w)
    return found


def _skeleton(document: Document) -> list[BakedBone]:
    if not document.array("scenes"):
        raise invalid("It has no scene.")
    scene = list(walk(document))
    parents = {child: each.index for each in scene for child in each.node.indices("children")}
    kept = _kept(document, scene, parents)
    if not 0 < len(kept) <= MAX_BONES:
        raise invalid(f"It has {len(kept):,} bones, and needs from 1 to {MAX_BONES}. Export it with its armature.")
    numbers = {each.index: number for number, each in enumerate(kept)}
    names = _unique_names([each.node for each in kept], "bone")
    return [
        BakedBone(name, each.index, numbers.get(parents.get(each.index, -1), -1), _rest(each.node))
        for name, each in zip(names, kept, strict=True)
    ]


def _kept(document: Document, scene: list[Placed], parents: dict[int, int]) -> list[Placed]:
    kept = {joint for skin in document.items("skins") for joint in skin.indices("joints")}
    for each in scene:
        if each.animated or parents.get(each.index) in kept:
            kept.add(each.index)
    for each in reversed(scene):
        if each.index in kept and each.index in parents:
            kept.add(parents[each.index])
    return [each for each in scene if each.index in kept]


def _unique_names(parts: list[Part], unnamed: str) -> list[str]:
    return numbered([part.text("name", "") or unnamed for part in parts])


def _rest(node: Part) -> Transform:
    pos, rotation, scale = (node.numbers(key, rest) for key, rest in TRS.items())
    matrix = node.numbers("matrix", [0.0] * 16)
    if max(map(abs, (*pos, *rotation, *scale, *matrix))) > MAX_VALUE or max(map(abs, rotation)) < 1e-6:
        raise invalid(f"Its {node.label} has a zero rotation, or a number beyond {MAX_VALUE:,.0f}.")
    if "matrix" in node:
        return _decomposed(*(Vec3(*matrix[at : at + 3]) for at in (0, 4, 8, 12)))
    return Transform(Vec3(*pos), Quat(*rotation).normalized(), Vec3(*scale))


def _decomposed(x: Vec3, y: Vec3, z: Vec3, pos: Vec3) -> Transform:
    """A mirror goes into the scale along X, as it does in the viewer."""
    volume = x.dot(y.cross(z))
    scale = Vec3(x.length() if volume >= 0.0 else -x.length(), y.length(), z.length())
    if not all(scale) or not volume:
        return Transform(pos, UPRIGHT, scale)
    x, y, z = x / scale.x, y / scale.y, z / scale.z
    # Each row is the rotation times one of its own parts. The longest is the best conditioned.
    rows = [
        Quat(1 + x.x - y.y - z.z, x.y + y.x, z.x + x.z, y.z - z.y),
        Quat(x.y + y.x, 1 - x.x + y.y - z.z, y.z + z.y, z.x - x.z),
        Quat(z.x + x.z, y.z + z.y, 1 - x.x - y.y + z.z, x.y - y.x),
        Quat(y.z - z.y, z.x - x.z, x.y - y.x, 1 + x.x + y.y + z.z),
    ]
    return Transform(pos, rows[max(range(4), key=lambda part: rows[part][part])].normalized(), scale)
