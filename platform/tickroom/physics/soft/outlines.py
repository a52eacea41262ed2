"""Reads the `outline` field of a rope or cloth, for clients written in Python. `kernels/outline.py` has the format."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from tickroom.errors import TickroomError
from tickroom.vec import Vec3

STEPS_PER_M = 256


class Outline(NamedTuple):
    cols: int
    rows: int  # 1 for a rope
    torn: list[int]
    points: list[Vec3]


def read_outline(outline: bytes) -> Outline:
    try:
        return _read(_codes(outline))
    except (struct.error, ValueError):
        raise TickroomError("outline_unreadable", "This outline is cut short or damaged.") from None


def _read(codes: Iterator[int]) -> Outline:
    cols, rows = next(codes), next(codes)
    torn = [next(codes) for _ in range(next(codes))]
    steps: list[Vec3] = []
    for _ in range(cols * rows):
        miss = [code >> 1 ^ -(code & 1) for code in (next(codes), next(codes), next(codes))]
        steps.append(_guess(steps, cols) + Vec3(*miss))
    return Outline(cols, rows, torn, [each / STEPS_PER_M for each in steps])


def _guess(steps: list[Vec3], cols: int) -> Vec3:
    row, col = divmod(len(steps), cols)
    if row and col:
        return steps[-1] + steps[-cols] - steps[-cols - 1]
    stride = 1 if col else cols
    return Vec3() if not steps else steps[-stride] if row + col == 1 else steps[-stride] * 2 - steps[-2 * stride]


def _codes(outline: bytes) -> Iterator[int]:
    """Raises ValueError at the end."""
    bits, at = "".join(f"{word:032b}" for (word,) in struct.iter_unpack("<I", outline)), 0
    while True:
        start = bits.index("1", at)
        at = 2 * start - at + 1
        if at > len(bits):
            raise ValueError
        yield int(bits[start:at], 2) - 1
