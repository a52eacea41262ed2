"""Authoritative cloth, as rules see it.

A pin is driven in both position and velocity: it travels to its new place during the step. A step that is over 2 m
longer than 30 m/s would explain is a teleport, and takes the whole cloth along.
"""

from __future__ import annotations

from typing import ClassVar

from tickroom.physics.shapes import UPRIGHT, Quat, turn
from tickroom.physics.soft import carriers
from tickroom.physics.soft.materials import ORIGIN, Fabric, check_number
from tickroom.physics.soft.soft_body import EDIT_UNITS, PARTICLE, Grip, Mount, SoftBody
from tickroom.rules.budget import charge
from tickroom.rules.entity import Entity
from tickroom.rules.fields import field
from tickroom.vec import Vec3


class Cloth(SoftBody):
    """Subclass it, give it a `fabric`, and spawn one. The fabric's pins hang from its `pos`, turned by its `heading`.

    A vertex is named by column and row, each from 0, or back from -1.
    """

    fabric: ClassVar[Fabric]

    wind: Vec3 = field(ORIGIN, visible="server")
    """In m/s."""

    soft_mount: Mount | None = field(None, visible="server")

    def attach(self, on: Entity, at: Vec3 = ORIGIN, *, rotation: Quat = UPRIGHT, bone: str | None = None) -> None:
        """Hangs the fabric's pins from an entity or its bone instead. They let go if that is despawned."""
        self.soft_mount = self._mount(at, on, bone, rotation)

    def detach(self) -> None:
        """Hangs it from its own `pos` again."""
        self.soft_mount = None

    def pin(
        self, col: int, row: int, at: Vec3 | None = None, *, on: Entity | None = None, bone: str | None = None
    ) -> None:
        """Holds a vertex where it is, or takes it to `at` over the next step, at the speed that this needs.

        With `on`, `at` is relative to that entity or to its bone.
        """
        self._hold(self.fabric._vertex(col, row), at, on, bone)

    def unpin(self, col: int, row: int) -> None:
        """The vertex keeps its velocity."""
        charge(EDIT_UNITS)
        self.soft_holds[self.fabric._vertex(col, row)] = Mount(grip=Grip.RELEASED)

    def push(self, col: int, row: int, newtons: Vec3) -> None:
        """Adds a force for the next step."""
        self._push(self.fabric._vertex(col, row), newtons)

    def point(self, col: int, row: int) -> Vec3:
        return self._point(self.fabric._vertex(col, row))

    def normal(self, col: int, row: int) -> Vec3:
        """Out of the side that faces +X at rest."""
        row, col = divmod(self.fabric._vertex(col, row), self.fabric.cols)
        across = self.point(min(col + 1, self.fabric.cols - 1), row) - self.point(max(col - 1, 0), row)
        down = self.point(col, min(row + 1, self.fabric.rows - 1)) - self.point(col, max(row - 1, 0))
        return down.cross(across).normalized()

    def sample(self, across: float, down: float) -> Vec3:
        """The point of the surface that is these shares, from 0 to 1, of the way across it and down it."""
        col, right = _cell(check_number("across", across, 0.0, 1.0), self.fabric.cols)
        row, lower = _cell(check_number("down", down, 0.0, 1.0), self.fabric.rows)
        top, bottom = (self.point(col, at) * (1.0 - right) + self.point(col + 1, at) * right for at in (row, row + 1))
        return top * (1.0 - lower) + bottom * lower

    @property
    def _material(self) -> Fabric:
        return self.fabric

    @property
    def _point_count(self) -> int:
        return self.fabric.cols * self.fabric.rows

    @property
    def _is_laid(self) -> bool:
        """False too if a new build has changed the grid."""
        return len(self.soft_particles) == PARTICLE.size * self._point_count

    def _hung_from(self) -> carriers.Pose:
        mount = self.soft_mount
        if mount is None or mount.on is None:
            return carriers.Pose(self.pos, turn(self.heading))
        return carriers.pose_of(mount.on, mount.bone).times(mount.at, mount.rotation)

    def _point(self, number: int) -> Vec3:
        if self._is_laid:
            return super()._point(number)
        charge(EDIT_UNITS)
        return self._hung_from().times(self.fabric._rest[number], UPRIGHT).pos

    def _particles(self) -> bytes:
        if self._is_laid:
            return self.soft_particles
        charge(40 * len(self.fabric._rest))
        pos, rotation = self._hung_from()
        return b"".join(PARTICLE.pack(*(pos + rotation.rotate(place)), *ORIGIN) for place in self.fabric._rest)


def _cell(share: float, vertices: int) -> tuple[int, float]:
    first = min(int(share * (vertices - 1)), vertices - 2)
    return first, share * (vertices - 1) - first
