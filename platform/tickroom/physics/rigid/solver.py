"""All calls to pybullet. It knows handles and centres of mass, and nothing of entities."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from tickroom.errors import TickroomError
from tickroom.physics.rigid.hull import Hull
from tickroom.physics.rigid.lending import lent
from tickroom.physics.rigid.profiles import Filter, filter_of, scenery_filter
from tickroom.physics.rigid.traits import Rigid
from tickroom.physics.shapes import Quat, Shape
from tickroom.physics.world import ZERO
from tickroom.vec import Vec3

Floats = Sequence[float]

# pybullet has no kinematic bodies, and a static one drags nothing along. So they are dynamic, and too heavy to disturb.
DRIVEN_KG = 1e15
EASE_OUT = 3.0  # overlaps shrink at this rate a second; more adds to every bounce, and less lets piles sink
CONTACT_SHARE = 0.001  # of a body's size: contacts this far apart are kept; more makes a fast ball hop on a mesh
CCD_SHARE = 0.8  # of the largest ball inside a body; with all of it, a body that rests on a floor would stick to it

# Places in one of pybullet's contact points
FIRST, SECOND, POINT, NORMAL, GAP, FORCE = 1, 2, 6, 7, 8, 9


def load_pybullet() -> Any:
    try:
        import pybullet
    except ImportError:
        message = (
            'This game has rigid bodies, which need pybullet. Install it with: pip install "tickroom[physics]". '
            "Where pybullet has no wheel, that takes a C++ compiler."
        )
        raise TickroomError("pybullet_missing", message) from None
    return pybullet


class Solver:
    def __init__(self, hz: int, iterations: int, masks: Mapping[Filter, tuple[int, int]]) -> None:
        self.dt = 1.0 / hz
        self._iterations = iterations
        self.masks = masks
        self._bullet = bullet = load_pybullet()
        self._client: int = bullet.connect(bullet.DIRECT)
        if self._client < 0:
            raise TickroomError("too_many_worlds", "This process holds as many physics worlds as pybullet allows.")
        self._release = weakref.finalize(self, bullet.disconnect, self._client)  # for a room that is never closed
        self._release.atexit = False
        self._shapes: dict[tuple[Shape | Hull, Vec3], int] = {}
        self.step = partial(bullet.stepSimulation, self._client)

    def close(self) -> None:
        self._release()
        vars(self).clear()  # the next world is given the same number, and this must not reach it

    def reset(self) -> None:
        """Forgets everything. No less than this gives two worlds the same future."""
        self._call("resetSimulation")
        self._shapes.clear()
        self._call(
            "setPhysicsEngineParameter",
            fixedTimeStep=self.dt,
            numSolverIterations=self._iterations,
            deterministicOverlappingPairs=1,
            collisionFilterMode=0,
            contactBreakingThreshold=CONTACT_SHARE,
            contactERP=min(EASE_OUT * self.dt, 0.2),
        )

    def set_gravity(self, gravity: Vec3) -> None:
        self._call("setGravity", *gravity)

    def add(self, rigid: Rigid, centre: Vec3, rotation: Quat) -> int:
        mass = {"dynamic": rigid.mass, "kinematic": DRIVEN_KG, "static": 0.0}[rigid.motion]
        handle = self._body(mass, self._shape(rigid.shape, rigid._centre), centre, rotation)
        self._call(
            "changeDynamics",
            handle,
            -1,
            lateralFriction=rigid.friction,
            restitution=rigid.restitution,
            linearDamping=rigid.damping if rigid._dynamic else 0.0,
            angularDamping=rigid.spin_damping if rigid._dynamic else 0.0,
            **({"ccdSweptSphereRadius": CCD_SHARE * _inner_radius(rigid)} if rigid.ccd else {}),
        )
        if mass:
            self.set_inertia(handle, mass, rigid._inertia if rigid._dynamic else Vec3(mass, mass, mass))
        return self._filtered(handle, filter_of(rigid))

    def add_scenery(self, shape: Shape, pos: Vec3, rotation: Quat, layer: int) -> int:
        return self._as_scenery(self._body(0.0, self._shape(shape, ZERO), pos, rotation), layer)

    def add_mesh(self, vertices: Floats, indices: Sequence[int], layer: int) -> int:
        """A bad index would crash the process: `terrain` makes them all."""
        bullet = self._bullet
        points = list(zip(vertices[0::3], vertices[1::3], vertices[2::3], strict=True))
        flags = bullet.GEOM_FORCE_CONCAVE_TRIMESH | bullet.GEOM_CONCAVE_INTERNAL_EDGE
        with lent(points, indices) as mesh:
            shape = self._call("createCollisionShape", bullet.GEOM_MESH, flags=flags, **mesh)
        return self._as_scenery(self._call("createMultiBody", 0.0, shape), layer)  # only so are seams smoothed

    def add_anchor(self) -> int:
        """The world, as something that a joint can hold on to."""
        handle = self._body(0.0, self._shape(Shape(ZERO, 0.01), ZERO), ZERO, Quat())
        self._call("setCollisionFilterGroupMask", handle, -1, 0, 0)
        return handle

    def remove(self, handle: int) -> None:
        self._call("removeBody", handle)

    def set_inertia(self, handle: int, mass: float, inertia: Vec3) -> None:
        """It cannot turn about an axis whose inertia is zero."""
        self._call("changeDynamics", handle, -1, mass=mass, localInertiaDiagonal=inertia)

    def pin(self, one: int, other: int, here: Vec3, there: Vec3) -> int:
        """Holds a point of each body together. Both are given from its centre of mass, in its own frame."""
        kind = self._bullet.JOINT_POINT2POINT
        return int(self._call("createConstraint", one, -1, other, -1, kind, ZERO, here, there))

    def unpin(self, pins: Iterable[int]) -> None:
        for pin in pins:
            self._call("removeConstraint", pin)

    def read(self, handle: int) -> tuple[Floats, Floats, Floats, Floats]:
        """Its centre, rotation, velocity and spin."""
        return self.read_all((handle,))[0]

    def read_all(self, handles: Iterable[int]) -> list[tuple[Floats, Floats, Floats, Floats]]:
        pose, velocity, client = self._bullet.getBasePositionAndOrientation, self._bullet.getBaseVelocity, self._client
        return [pose(handle, client) + velocity(handle, client) for handle in handles]

    def place(self, handle: int, centre: Floats, rotation: Floats) -> None:
        """This stops it too."""
        self._bullet.resetBasePositionAndOrientation(handle, centre, rotation, self._client)

    def launch(self, handle: int, vel: Floats, spin: Floats) -> None:
        self._bullet.resetBaseVelocity(handle, vel, spin, self._client)

    def load(self, handle: int, rigid: Rigid, force: Vec3, torque: Vec3) -> None:
        """For the next step only. pybullet's friction overlooks torques, so that a loaded crate would slide."""
        bullet, client = self._bullet, self._client
        centre, rotation, vel, spin = self.read(handle)
        bullet.applyExternalForce(handle, -1, force, centre, bullet.WORLD_FRAME, client)
        if torque != ZERO:
            self.launch(handle, vel, Vec3(*spin) + rigid._spin_from(torque * self.dt, Quat(*rotation)))

    def contacts(self, handle: int = -1) -> Sequence[Any]:
        """Of one body, which comes first in each, or of all."""
        return self._bullet.getContactPoints(handle, physicsClientId=self._client)  # type: ignore[no-any-return]

    def closest(self, one: int, other: int, within_m: float) -> Sequence[Any]:
        return self._bullet.getClosestPoints(one, other, within_m, physicsClientId=self._client)  # type: ignore[no-any-return]

    def closest_if_at(self, one: int, rigid: Rigid, centre: Vec3, rotation: Floats, within_m: float) -> Sequence[Any]:
        """As `closest`, with a body's shape somewhere that the body is not."""
        shape = self._shape(rigid.shape, rigid._centre)
        pose = {"collisionShapePositionB": centre, "collisionShapeOrientationB": rotation}
        return self._call("getClosestPoints", one, -1, within_m, collisionShapeB=shape, **pose)  # type: ignore[no-any-return]

    def around(self, handle: int, margin_m: float) -> set[int]:
        """The bodies whose bounds are near this one's."""
        low, high = self._bullet.getAABB(handle, -1, self._client)
        box = [part - margin_m for part in low], [part + margin_m for part in high]
        return {each for each, _ in self._bullet.getOverlappingObjects(*box, self._client) or ()}

    def _body(self, mass: float, shape: int, centre: Vec3, rotation: Quat) -> int:
        pose = {"basePosition": centre, "baseOrientation": rotation}
        return int(self._call("createMultiBody", mass, shape, useMaximalCoordinates=True, **pose))

    def _as_scenery(self, handle: int, layer: int) -> int:
        self._call("changeDynamics", handle, -1, lateralFriction=1.0, restitution=1.0)
        return self._filtered(handle, scenery_filter(layer))

    def _filtered(self, handle: int, chosen: Filter) -> int:
        self._call("setCollisionFilterGroupMask", handle, -1, *self.masks[chosen])
        return handle

    def _shape(self, shape: Shape | Hull, centre: Vec3) -> int:
        """pybullet frees no shape until it is reset, so bodies share them."""
        if (shape, centre) not in self._shapes:
            self._shapes[shape, centre] = self._new_shape(shape, centre)
        return self._shapes[shape, centre]

    def _new_shape(self, shape: Shape | Hull, centre: Vec3) -> int:
        bullet = self._bullet
        if isinstance(shape, Hull):
            with lent([point - centre for point in shape.points]) as mesh:
                return int(self._call("createCollisionShape", bullet.GEOM_MESH, **mesh))
        sizes: dict[str, Any]
        if shape.radius == 0.0:
            kind, sizes = bullet.GEOM_BOX, {"halfExtents": shape.half}
        elif shape.half.z:
            kind, sizes = bullet.GEOM_CAPSULE, {"radius": shape.radius, "height": 2.0 * shape.half.z}
        else:
            kind, sizes = bullet.GEOM_SPHERE, {"radius": shape.radius}
        return int(self._call("createCollisionShape", kind, collisionFramePosition=-centre, **sizes))

    def _call(self, name: str, *arguments: Any, **named: Any) -> Any:
        return getattr(self._bullet, name)(*arguments, **named, physicsClientId=self._client)


def _inner_radius(rigid: Rigid) -> float:
    shape, centre = rigid.shape, rigid._centre
    if isinstance(shape, Hull):
        return max(min(offset - normal.dot(centre) for normal, offset in shape._planes), 0.0)
    return max(0.5 * min(shape.size()) - centre.length(), 0.0)
