"""A glTF mesh as triangles, in its own space. Points and lines are left out."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tickroom.level.accessors import Accessors, Floats, Ints
from tickroom.level.compression import decode_draco
from tickroom.level.document import DRACO, Part, invalid

_LIST, _STRIP, _FAN = 4, 5, 6


class Triangles(NamedTuple):
    vertices: Floats
    indices: Ints


def join(pieces: Iterable[Triangles]) -> Triangles:
    vertices, indices, first = [], [], 0
    for piece in pieces:
        vertices.append(piece.vertices)
        indices.append(piece.indices + first)
        first += len(piece.vertices)
    return Triangles(np.concatenate(vertices), np.concatenate(indices))


class Mesh:
    """Its triangles are counted from the JSON alone, so that a level past the limits is refused before decoding."""

    def __init__(self, mesh: Part, accessors: Accessors) -> None:
        self._accessors = accessors
        self._label = mesh.label
        counted = [(each, self._count(each)) for each in mesh.parts("primitives")]
        self.primitives = [each for each, count in counted if count]
        self.triangle_count = sum(count for _, count in counted)
        self.morphs = any(each.array("targets") for each in self.primitives)

    def read(self) -> Triangles:
        return join(map(self._read, self.primitives))

    def _count(self, primitive: Part) -> int:
        mode, attributes = primitive.whole("mode", _LIST), primitive.part("attributes")
        if mode > _FAN:
            raise primitive.bad("mode", "from 0 to 6")
        if mode < _LIST or "POSITION" not in attributes:
            return 0
        source = primitive.whole("indices") if "indices" in primitive else attributes.whole("POSITION")
        corners = self._accessors.count(source)
        return corners // 3 if mode == _LIST else max(corners - 2, 0)

    def _read(self, primitive: Part) -> Triangles:
        position = primitive.part("attributes").whole("POSITION")
        points, corners = self._decode(primitive, position)
        used, indices = np.unique(corners, return_inverse=True)
        if not len(used):
            raise invalid(f"Its {self._label} declares triangles but holds none.")
        if used[0] < 0 or used[-1] >= len(points):
            worst = used[0] if used[0] < 0 else used[-1]
            raise invalid(f"Its {self._label} has the index {worst}, but only {len(points):,} vertices.")
        vertices = self._accessors.to_floats(position, points[used])
        if not np.isfinite(vertices).all():
            raise invalid(f"Its {self._label} has a vertex that is not finite (NaN or infinity).")
        return Triangles(vertices, indices.reshape(-1, 3))

    def _decode(self, primitive: Part, position: int) -> tuple[NDArray[Any], Ints]:
        if draco := primitive.extension(DRACO):
            points, faces = decode_draco(self._accessors.view(draco.whole("bufferView")), draco)
            self._accessors.charge(points.nbytes + faces.nbytes)
            return points, faces.astype(np.int64)
        points = self._accessors.raw(position, 3)
        order = (
            self._accessors.indices(primitive.whole("indices")) if "indices" in primitive else np.arange(len(points))
        )
        return points, _triangulate(order, primitive.whole("mode", _LIST))


def _triangulate(order: Ints, mode: int) -> Ints:
    if mode == _LIST:
        return order[: len(order) // 3 * 3].reshape(-1, 3)
    if mode == _FAN:
        return np.column_stack([order[1:-1], order[2:], np.full(len(order) - 2, order[0])])
    strip = np.column_stack([order[:-2], order[1:-1], order[2:]])
    strip[1::2] = strip[1::2][:, [0, 2, 1]]
    return strip
