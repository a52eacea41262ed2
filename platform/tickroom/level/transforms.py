"""Affine transforms as arrays of shape (..., 3, 4).

Products are spelled out, because `@` goes through BLAS, whose last bit depends on the processor. The same level must
give the same build on every machine.
"""

from __future__ import annotations

import numpy as np

from tickroom.level.accessors import Floats

Y_UP_TO_Z_UP: Floats = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0]])


def from_parts(translation: Floats, rotation: Floats, scale: Floats) -> Floats:
    """Rotations are quaternions (x, y, z, w), used as written, like the viewer does."""
    x, y, z, w = np.moveaxis(rotation, -1, 0)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    linear = np.moveaxis(np.array(rows), (0, 1), (-2, -1)) * scale[..., None, :]
    return np.concatenate([linear, translation[..., None]], axis=-1)


def compose(outer: Floats, inner: Floats) -> Floats:
    product: Floats = outer[..., 0:1] * inner[..., 0:1, :]
    product += outer[..., 1:2] * inner[..., 1:2, :]
    product += outer[..., 2:3] * inner[..., 2:3, :]
    product[..., 3] += outer[..., 3]
    return product


def apply(transforms: Floats, points: Floats) -> Floats:
    """Each of k transforms applied to all n points: shape (k, n, 3)."""
    moved: Floats = transforms[:, None, :, 0] * points[:, 0:1]
    moved += transforms[:, None, :, 1] * points[:, 1:2]
    moved += transforms[:, None, :, 2] * points[:, 2:3]
    moved += transforms[:, None, :, 3]
    return moved


def determinants(transforms: Floats) -> Floats:
    (a, b, c), (d, e, f), (g, h, i) = np.moveaxis(transforms[..., :3], (-2, -1), (0, 1))
    found: Floats = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    return found
