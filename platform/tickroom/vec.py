"""The vector of rules and kernels. Its methods are themselves in the kernel subset."""

from __future__ import annotations

from math import sqrt
from typing import NamedTuple


class Vec3(NamedTuple):
    """An immutable point or direction, in metres, with Z up."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0

    def __add__(self, other: Vec3) -> Vec3:  # type: ignore[override]
        return Vec3(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: Vec3) -> Vec3:
        return Vec3(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, factor: float) -> Vec3:  # type: ignore[override]
        return Vec3(self.x * factor, self.y * factor, self.z * factor)

    def __rmul__(self, factor: float) -> Vec3:  # type: ignore[override]
        return Vec3(self.x * factor, self.y * factor, self.z * factor)

    def __truediv__(self, divisor: float) -> Vec3:
        return Vec3(self.x / divisor, self.y / divisor, self.z / divisor)

    def __neg__(self) -> Vec3:
        return Vec3(-self.x, -self.y, -self.z)

    def dot(self, other: Vec3) -> float:
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross(self, other: Vec3) -> Vec3:
        return Vec3(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )

    def length(self) -> float:
        return sqrt(self.dot(self))

    def distance(self, other: Vec3) -> float:
        return (self - other).length()

    def normalized(self) -> Vec3:
        """The same direction with length 1. The zero vector stays zero."""
        length = self.length()
        return self / length if length > 0.0 else self

    def limited(self, most: float) -> Vec3:
        """The same direction, no longer than `most`."""
        length = self.length()
        return self * (most / length) if length > most else self
