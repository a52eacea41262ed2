"""What clients are sent of a rope or cloth: its points on a grid, each as its difference from a guess.

The bits are Exp-Golomb codes, highest bit first in little-endian 32-bit words: cols, rows, the number of torn links,
each of those, then x, y and z of every point, zigzagged. The guess continues the line of the two points before or, past
a cloth's first row and column, completes the parallelogram.
"""

from __future__ import annotations

from math import floor

from tickroom.physics.soft.kernels.workspace import Thing, Workspace
from tickroom.physics.soft.outlines import STEPS_PER_M
from tickroom.vec import Vec3

FARTHEST_M = 2e6  # what has fallen further is drawn here


def write_outline(space: Workspace, thing: Thing) -> None:
    """Appends whole words. It leaves each particle's `previous` on the grid, so it comes last in a step."""
    space.bits = space.bit_count = 0
    _put(space, thing.cols)
    _put(space, thing.rows)
    _put_tears(space, thing)
    particles, cols, first = space.particles, thing.cols, thing.particles.first
    for row in range(thing.rows):
        for col in range(cols):
            index = first + row * cols + col
            pos = particles[index].pos
            particles[index].previous = Vec3(_on_grid(pos.x), _on_grid(pos.y), _on_grid(pos.z))
            miss = particles[index].previous - _guess(space, index, col, row, cols)
            _put_signed(space, int(miss.x))
            _put_signed(space, int(miss.y))
            _put_signed(space, int(miss.z))
    _append(space, 0, -space.bit_count % 32)


def _on_grid(metres: float) -> float:
    return float(floor(min(max(metres, -FARTHEST_M), FARTHEST_M) * STEPS_PER_M + 0.5))


def _guess(space: Workspace, index: int, col: int, row: int, cols: int) -> Vec3:
    particles = space.particles
    if col > 0 and row > 0:
        return particles[index - 1].previous + particles[index - cols].previous - particles[index - cols - 1].previous
    if col + row == 0:
        return Vec3()
    stride = 1 if col > 0 else cols
    last = particles[index - stride].previous
    return last if col + row == 1 else last * 2.0 - particles[index - 2 * stride].previous


def _put_tears(space: Workspace, thing: Thing) -> None:
    links, count = thing.cols - 1 if thing.rows == 1 else 0, 0
    for number in range(links):
        count += int(space.state[thing.rest_at + number] <= 0.0)
    _put(space, count)
    for number in range(links):
        if space.state[thing.rest_at + number] <= 0.0:
            _put(space, number)


def _put_signed(space: Workspace, value: int) -> None:
    _put(space, 2 * value if value >= 0 else -2 * value - 1)


def _put(space: Workspace, value: int) -> None:
    code, zeros = value + 1, 0
    while code >> zeros > 1:
        zeros += 1
    if zeros < 15:
        _append(space, code, 2 * zeros + 1)
    else:
        _append(space, 0, zeros - 14)
        _append(space, code >> 16, zeros - 1)
        _append(space, code & 0xFFFF, 16)


def _append(space: Workspace, bits: int, count: int) -> None:
    """At most 31 bits at a time."""
    space.bits = space.bits << count | bits
    space.bit_count += count
    if space.bit_count >= 32:
        space.bit_count -= 32
        word = space.bits >> space.bit_count
        space.bits -= word << space.bit_count
        space.outlines[space.words] = word - (word >> 31 << 32)
        space.words += 1
