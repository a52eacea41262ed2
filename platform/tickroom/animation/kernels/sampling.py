"""The value of one track at one time, as glTF defines it."""

from __future__ import annotations

from math import sqrt

from tickroom.animation.kernels.rig import CUBIC, HELD, STEP, Track
from tickroom.kernel.types import F32Array
from tickroom.physics.shapes import UPRIGHT, Quat

NEAR = 0.98  # the cosine from which the series in `_arc_share` is within 1e-9


def sample(track: Track, seconds: float, is_rotation: bool) -> Quat:
    if track.mode == HELD:
        return track.held
    times, values = track.times, track.values
    key = _key_at(times, seconds)
    start = times[key]
    if track.mode == STEP or seconds <= start or key == len(times) - 1:
        return _value(values, 3 * key + 1 if track.mode == CUBIC else key)
    span = times[key + 1] - start
    share = (seconds - start) / span
    if track.mode == CUBIC:
        value = _spline(values, 3 * key, span, share)
        return _unit(value) if is_rotation else value
    a, b = _value(values, key), _value(values, key + 1)
    return slerp(a, b, share) if is_rotation else _sum(a, 1.0 - share, b, share)


def slerp(a: Quat, b: Quat, share: float) -> Quat:
    """Along the shorter arc. Equal rotations come back bit for bit, so a bone that nothing moves stays put."""
    if a.x == b.x and a.y == b.y and a.z == b.z and a.w == b.w:
        return a
    cosine = _dot(a, b)
    if cosine < 0.0:
        b, cosine = Quat(-b.x, -b.y, -b.z, -b.w), -cosine
    while cosine < NEAR:  # halving a long arc, at most three times, is cheaper than trigonometry
        cosine = sqrt(0.5 + 0.5 * cosine)
        to_unit = 0.5 / cosine
        middle = _sum(a, to_unit, b, to_unit)
        if share < 0.5:
            b, share = middle, 2.0 * share
        else:
            a, share = middle, 2.0 * share - 1.0
    return _sum(a, _arc_share(1.0 - share, cosine - 1.0), b, _arc_share(share, cosine - 1.0))


def _arc_share(share: float, drop: float) -> float:
    """sin(share * angle) / sin(angle), as a series in cos(angle) - 1."""
    square = share * share
    tail = 1.0 + (square - 9.0) * (1.0 / 21.0) * drop * (1.0 + (square - 16.0) * (1.0 / 36.0) * drop)
    return share * (1.0 + (square - 1.0) * (1.0 / 3.0) * drop * (1.0 + (square - 4.0) * 0.1 * drop * tail))


def _key_at(times: F32Array, seconds: float) -> int:
    """The last key that is not after a time, or else the first."""
    low, high = 0, len(times) - 1
    first, last = times[0], times[high]
    if seconds >= last:
        return high
    if seconds < first:
        return 0
    middle = min(int((seconds - first) / (last - first) * high), high - 1)  # right at once, if keys are evenly spaced
    while True:
        if times[middle] > seconds:
            high = middle
        elif times[middle + 1] <= seconds:
            low = middle + 1
        else:
            return middle
        middle = (low + high) >> 1


def _spline(values: F32Array, at: int, span: float, share: float) -> Quat:
    rest = 1.0 - share
    arrived = share * share * (3.0 - 2.0 * share)
    ends = _sum(_value(values, at + 1), 1.0 - arrived, _value(values, at + 4), arrived)
    slopes = _sum(_value(values, at + 2), rest, _value(values, at + 3), -share)
    return _sum(ends, 1.0, slopes, span * share * rest)


def _value(values: F32Array, index: int) -> Quat:
    at = index << 2
    return Quat(values[at], values[at | 1], values[at | 2], values[at | 3])


def _sum(a: Quat, of_a: float, b: Quat, of_b: float) -> Quat:
    return Quat(a.x * of_a + b.x * of_b, a.y * of_a + b.y * of_b, a.z * of_a + b.z * of_b, a.w * of_a + b.w * of_b)


def _dot(a: Quat, b: Quat) -> float:
    return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w


def _unit(rotation: Quat) -> Quat:
    length = sqrt(_dot(rotation, rotation))
    return _sum(rotation, 1.0 / length, rotation, 0.0) if length > 1e-9 else UPRIGHT
