"""What a class of rope or cloth declares. These are fixed by the build, so they are neither saved nor sent."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from tickroom.errors import TickroomError
from tickroom.physics.shapes import UPRIGHT, Quat, Shape
from tickroom.physics.soft.limits import (
    MAX_CLOTH_SIDE,
    MAX_COLLIDERS,
    MAX_COORDINATE_M,
    MAX_ITERATIONS,
    MAX_SUBSTEPS,
)
from tickroom.rules.limits import COLOR_PATTERN
from tickroom.rules.types import QUAT, VEC3
from tickroom.vec import Vec3

SYSTEM = "tickroom.physics.soft.system:SoftSystem"
ORIGIN = Vec3()
UP = Vec3(0.0, 0.0, 1.0)


def invalid(message: str) -> TickroomError:
    return TickroomError("invalid_soft", message)


def check_number(name: str, value: float, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise invalid(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)


def check_count(name: str, value: int, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise invalid(f"{name} must be a whole number from {low} to {high}, not {value!r}.")
    return value


def check_place(place: Vec3) -> Vec3:
    checked: Vec3 = VEC3.check(place)
    if max(map(abs, checked)) > MAX_COORDINATE_M:
        raise invalid(f"Ropes and cloth stay within {MAX_COORDINATE_M / 1000:,.0f} km of the origin, unlike {place}.")
    return checked


def check_rotation(rotation: Quat) -> Quat:
    checked: Quat = QUAT.check(rotation)
    return checked.normalized()


@dataclass(frozen=True, kw_only=True)
class Material:
    radius: float = 0.02
    """Of each point, in collisions."""
    damping: float = 0.2
    """The share of its speed that it loses in a second, roughly."""
    gravity: float = 1.0
    """A factor on the room's gravity."""
    friction: float = 0.4
    stretch: float = 0.0
    """Compliance of each link, in metres per newton: 0 is as stiff as the solver can make it."""
    substeps: int = 16
    """In each tick. Collisions are solved in every one, and twice as many make it four times as stiff."""
    iterations: int = 2
    """In each substep. Twice as many make it twice as stiff."""
    hits_level: bool = True
    color: str = "#c8a064"

    def __post_init__(self) -> None:
        check_number("radius", self.radius, 0.001, 10.0)
        check_number("damping", self.damping, 0.0, 1000.0)
        check_number("gravity", self.gravity, -100.0, 100.0)
        check_number("friction", self.friction, 0.0, 10.0)
        check_number("stretch", self.stretch, 0.0, 1e6)
        check_count("substeps", self.substeps, 1, MAX_SUBSTEPS)
        check_count("iterations", self.iterations, 1, MAX_ITERATIONS)
        if not isinstance(self.color, str) or not COLOR_PATTERN.fullmatch(self.color):
            raise invalid(f"A color is written like '#ffcc00', not {self.color!r}.")


@dataclass(frozen=True, kw_only=True)
class Cord(Material):
    """What a class of rope is made of."""

    radius: float = 0.03
    substeps: int = 24
    particle_mass: float = 0.05
    """In kilograms. A rope that is very light beside what hits it gives way like elastic."""
    tear_at: float | None = None
    """The tension, in newtons over one step, that tears it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("particle_mass", self.particle_mass, 1e-6, 1e6)
        if self.tear_at is not None:
            check_number("tear_at", self.tear_at, 1e-6, 1e12)

    @cached_property
    def _numbers(self) -> tuple[float, ...]:
        """A kernel's `Material`."""
        shared = (self.particle_mass, self.radius, self.damping, self.gravity, self.friction)
        return (*shared, 0.0, 0.0, self.stretch, 0.0, 0.0, self.tear_at or 0.0, float(self.hits_level))


@dataclass(frozen=True, kw_only=True)
class Fabric(Material):
    """A grid of vertices. At rest it hangs from the middle of its top edge and faces +X, with columns along +Y."""

    cols: int
    rows: int
    width: float = 1.0
    height: float = 1.0
    rest: Sequence[Vec3] | None = None
    """Each vertex's place at rest, row by row from the top, for a shape other than a rectangle."""
    pins: Sequence[tuple[int, int]] | None = None
    """The (col, row) of each vertex that stays at its place. By default, the top row."""
    vertex_mass: float = 0.005
    shear: float = 0.01
    """Compliance across each cell, in metres per newton."""
    bend: float = 1.0
    """Compliance between vertices two apart: lower is more like leather, higher more like silk."""
    drag: float = 1.0
    """Air that meets it squarely at v m/s accelerates it by drag × v²."""
    flutter: float = 0.0
    """Ripples in moving air, as a share of that drag, from 0 to 1."""
    substeps: int = 8
    iterations: int = 1
    hits_level: bool = False
    color: str = "#c03a2b"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("cols", self.cols, 2, MAX_CLOTH_SIDE)
        check_count("rows", self.rows, 2, MAX_CLOTH_SIDE)
        for name in ("width", "height", "vertex_mass"):
            check_number(name, getattr(self, name), 1e-6, 1e4)
        for name in ("shear", "bend", "drag"):
            check_number(name, getattr(self, name), 0.0, 1e6)
        check_number("flutter", self.flutter, 0.0, 1.0)
        if len(self._rest) != self.cols * self.rows:
            raise invalid(f"rest needs {self.cols} × {self.rows} positions, not {len(self._rest)}.")
        if len(set(self._pinned)) != len(self._pinned):
            raise invalid("pins names one vertex twice.")

    def _vertex(self, col: int, row: int) -> int:
        """Below zero, each counts from the far edge."""
        check_count("col", col, -self.cols, self.cols - 1)
        check_count("row", row, -self.rows, self.rows - 1)
        return row % self.rows * self.cols + col % self.cols

    @cached_property
    def _rest(self) -> tuple[Vec3, ...]:
        if self.rest is not None:
            return tuple(map(check_place, self.rest))
        return tuple(
            Vec3(0.0, self.width * (col / (self.cols - 1) - 0.5), -self.height * row / (self.rows - 1))
            for row in range(self.rows)
            for col in range(self.cols)
        )

    @cached_property
    def _packed_rest(self) -> bytes:
        return b"".join(struct.pack("<3d", *place) for place in self._rest)

    @cached_property
    def _pinned(self) -> list[int]:
        return list(range(self.cols)) if self.pins is None else sorted(self._vertex(*pin) for pin in self.pins)

    @cached_property
    def _numbers(self) -> tuple[float, ...]:
        shared = (self.vertex_mass, self.radius, self.damping, self.gravity, self.friction)
        return (*shared, self.drag, self.flutter, self.stretch, self.shear, self.bend, 0.0, float(self.hits_level))


@dataclass(frozen=True)
class Plane:
    """A collider that fills all the space behind its normal."""

    normal: Vec3 = UP

    def __post_init__(self) -> None:
        if not check_place(self.normal).length() > 1e-9:
            raise invalid("A plane's normal must not be zero.")


@dataclass(frozen=True)
class ClothCollider:
    """A part of a cosmetic cloth's wearer, placed relative to the wearer or to one of its bones."""

    shape: Shape
    at: Vec3 = ORIGIN
    rotation: Quat = UPRIGHT
    bone: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.shape, Shape):
            raise invalid(f"A ClothCollider needs a Sphere, Capsule or Box, not {self.shape!r}.")
        check_place(self.at)
        check_rotation(self.rotation)


@dataclass(frozen=True)
class CosmeticCloth:
    """As a class attribute of any entity, it is worn by each of them. Browsers run it, and the server never does."""

    _system: ClassVar[str] = SYSTEM

    fabric: Fabric
    at: Vec3 = ORIGIN
    rotation: Quat = UPRIGHT
    bone: str | None = None
    colliders: Sequence[ClothCollider] = ()
    wind: Vec3 | str = ORIGIN
    """In m/s, or the name of a Vec3 field of the wearer or, failing that, of the room."""

    def __post_init__(self) -> None:
        if not isinstance(self.fabric, Fabric):
            raise invalid(f"A CosmeticCloth needs a Fabric, not {self.fabric!r}.")
        check_place(self.at)
        check_rotation(self.rotation)
        if not isinstance(self.wind, str):
            check_place(self.wind)
        if not all(isinstance(each, ClothCollider) for each in self.colliders):
            raise invalid("Each of a CosmeticCloth's colliders is a ClothCollider.")
        if len(self.colliders) > MAX_COLLIDERS:
            raise TickroomError("too_many_colliders", f"A cloth has at most {MAX_COLLIDERS} colliders.")
