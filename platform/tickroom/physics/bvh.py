"""Builds a bounding volume hierarchy over boxes, a whole layer of the tree at a time.

Items are sorted by a Morton code and split where their codes first differ. Before each halving of space the code has
a bit that sets apart the items too large for that scale, so a huge floor does not swell the boxes of small things.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

LEAF_ITEMS = 6
SCALES = 15
MAX_DEPTH = 4 * SCALES + 32  # equal codes are split by halves


class Bvh(NamedTuple):
    order: Ints  # the items, as the leaves refer to them
    bounds: NDArray[np.float32]  # (nodes, 6), rounded outwards
    nodes: Ints  # (nodes, 2), as `Mesh.nodes`
    depth: float  # of the average item


def build_bvh(low: Floats, high: Floats) -> Bvh:
    if not len(low):
        return Bvh(np.zeros(0, np.int64), np.zeros((0, 6), np.float32), np.zeros((0, 2), np.int64), 0.0)
    codes = _codes(low, high)
    order = np.argsort(codes, kind="stable")
    layers = _layers(codes[order])
    depth = sum(int(layer[:, 1].clip(0).sum()) * number for number, layer in enumerate(layers, 1)) / len(low)
    return Bvh(order, _bounds(layers, low[order], high[order]), np.concatenate(layers), depth)


def _codes(low: Floats, high: Floats) -> Ints:
    corner = low.min(axis=0)
    span = max(float((high.max(axis=0) - corner).max()), 1e-9)
    cells = (((low + high) * 0.5 - corner) * ((2**SCALES - 1) / span)).astype(np.int64).T.copy()
    size = (high - low).max(axis=1) / span
    codes = np.zeros(len(low), np.int64)
    for scale in range(SCALES):
        x, y, z = (cells >> (SCALES - 1 - scale)) & 1
        codes = (codes << 4) | ((size > 0.5 ** (scale + 1)) << 3) | (z << 2) | (y << 1) | x
    return codes


def _layers(codes: Ints) -> list[Ints]:
    """The nodes, root first. Those of one layer are numbered consecutively."""
    layers, made = [], 0
    first, end = np.array([0]), np.array([len(codes)])
    while len(first):
        made += len(first)
        nodes = np.stack([first, end - first], axis=1)
        inner = end - first > LEAF_ITEMS
        first, end = first[inner], end[inner]
        middle, axis = _split(codes, first, end)
        nodes[inner] = np.stack([made + 2 * np.arange(len(first)), -axis], axis=1)
        layers.append(nodes)
        first, end = np.stack([first, middle], axis=1).ravel(), np.stack([middle, end], axis=1).ravel()
    return layers


def _split(codes: Ints, first: Ints, end: Ints) -> tuple[Ints, Ints]:
    differing = codes[first] ^ codes[end - 1]
    bit = (np.searchsorted(1 << np.arange(4 * SCALES), differing, side="right") - 1).clip(0)
    middle = np.searchsorted(codes, codes[end - 1] >> bit << bit)
    return np.where(differing == 0, (first + end) // 2, middle), bit % 4


def _bounds(layers: list[Ints], low: Floats, high: Floats) -> NDArray[np.float32]:
    nodes = np.concatenate(layers)
    # Negating the high corner makes every union a minimum.
    boxes = np.empty((len(nodes), 6))
    leaves = np.flatnonzero(nodes[:, 1] > 0)
    leaves = leaves[np.argsort(nodes[leaves, 0])]
    boxes[leaves] = np.minimum.reduceat(np.hstack([low, -high]), nodes[leaves, 0])
    end = len(nodes)
    for layer in reversed(layers):
        inner = np.flatnonzero(layer[:, 1] <= 0)
        end -= len(layer)
        boxes[end + inner] = np.minimum(boxes[layer[inner, 0]], boxes[layer[inner, 0] + 1])
    narrow = boxes.astype(np.float32)
    narrow = np.where(narrow > boxes, np.nextafter(narrow, np.float32(-np.inf)), narrow)
    narrow[:, 3:] *= -1
    return narrow
