"""What a `@predicted` move is given. These methods are kernels themselves, compiled along with the game's code.

A move's write to `ctx.dt` or `ctx.tick` ends with that move, and changes no substep. If a build of release 0.1.0
assigns to any `.dt` or `.tick`, the server calls its moves one at a time, to reset `ctx` between them. Names on `ctx`
with a leading underscore are private, and the compiler refuses a write to or through one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar, overload

from tickroom.engine.body import Body, Pose
from tickroom.engine.masses import Masses, Other, mass_of, offer, set_passable
from tickroom.engine.touching import note_touches
from tickroom.kernel.abi import Meter
from tickroom.kernel.types import Fault, Struct, StructArray
from tickroom.physics import bouncing, escaping, mover, prices, queries, slider
from tickroom.physics.shapes import ALL_LAYERS, BLOCKING, ONE_WAY, UPRIGHT, Capsule, Hit, Quat, Shape
from tickroom.physics.walker import MAX_SLOPE, SNAP_M, STEP_HEIGHT_M, Gait
from tickroom.physics.world import ZERO, CollisionWorld, Filter, check_range, row_of
from tickroom.vec import Vec3

MAX_SUBSTEPS = 1024
SHARED_WITHIN_M = 50.0

F = TypeVar("F", bound=Callable[..., Any])


@overload
def predicted(move: F) -> F: ...
@overload
def predicted(*, shared: bool, within: float = SHARED_WITHIN_M) -> Callable[[F], F]: ...
def predicted(move: Any = None, *, shared: bool = False, within: float = SHARED_WITHIN_M) -> Any:
    """Marks `move` as a kernel: the server runs it every tick, and its owner's browser runs the same code ahead.

    A `shared` move belongs to no player. The browser of every player `within` so many metres runs it ahead.
    """
    if not (isinstance(within, int | float) and 0 < within <= 1e7):
        raise ValueError(f"A shared move's `within` is a distance above 0 and up to 10,000 km, not {within!r}.")

    def mark(function: F) -> F:
        vars(function).update(_predicted=True, _shared_within=float(within) if shared else 0.0)
        return function

    return mark if move is None else mark(move)


def shared_within(move: object) -> float:
    """0 for a move that is not shared."""
    return getattr(move, "_shared_within", 0.0)


def is_predicted(function: object) -> bool:
    return getattr(function, "_predicted", False) is True


class Step(NamedTuple):
    """One of a tick's equal substeps."""

    dt: float
    index: int  # type: ignore[assignment]
    count: int  # type: ignore[assignment]
    first: bool
    fraction: float  # of the tick that has passed when this step ends


class Sweepable(Protocol):
    pos: Vec3
    vel: Vec3
    grounded: bool


class Move(Struct):
    """Queries see the level, and other bodies where they stood when the tick began. They never see the mover itself."""

    dt: float  # the length of a tick, in seconds
    tick: int

    _tick_hz: int
    _meter: Meter
    _world: CollisionWorld
    _body: Body
    _poses: StructArray[Pose]
    _pose_count: int
    _divided: bool
    _masses: Masses

    def substeps(self, hz: int) -> Iterator[Step]:
        """Divides the tick, once per move. `hz` is a whole multiple of the tick rate."""
        if self._divided:
            raise Fault("invalid_substeps", "A move can use ctx.substeps() only once.")
        count = substep_count(hz, self._tick_hz)
        self._divided = True
        dt = 1.0 / float(hz)
        for index in range(count):
            yield Step(dt, index, count, index == 0, (index + 1) / count)
            pose = self._poses[index]
            pose.pos, pose.heading = self._body.pos, self._body.heading
            self._pose_count = index + 1

    def sweep(
        self,
        body: Sweepable,
        motion: Vec3,
        *,
        radius: float,
        height: float,
        step_height: float = STEP_HEIGHT_M,
        snap: float = SNAP_M,
        max_slope: float = MAX_SLOPE,
        layers: int = BLOCKING,
        exclude: int = 0,
    ) -> Hit:
        """Slides an upright capsule by `motion`, and writes the body's `pos`, `vel` and `grounded`.

        Returns the first thing that it ran into or landed on.
        """
        gait = Gait(radius, height, step_height, snap, max_slope)
        self._meter.charge(prices.sweep_price(self._world, motion, gait))
        only = self._only(layers, exclude)
        self._pass_masses(True)
        swept = mover.sweep(self._world, body.pos, body.vel, motion, gait, only)
        self._pass_masses(False)
        vel = note_touches(self._world, self._body, swept, body.vel, gait, only)
        body.pos, body.vel, body.grounded = swept.pos, vel, swept.grounded
        return swept.hit

    def bounce(
        self,
        body: Sweepable,
        motion: Vec3,
        shape: Shape,
        *,
        restitution: float = 0.5,
        friction: float = 0.0,
        rest: float = bouncing.REST_SPEED,
        rotation: Quat = UPRIGHT,
        layers: int = BLOCKING,
        exclude: int = 0,
    ) -> Hit:
        """Moves a shape by `motion`, bouncing off what it meets, and writes the body's `pos`, `vel` and `grounded`.

        Returns the first thing that it struck. It slides along what it meets more slowly than `rest`.
        """
        self._meter.charge(prices.bounce_price(self._world, shape, motion))
        flight = bouncing.Flight(body.pos, body.vel, motion, body.grounded, ZERO)
        rebound = bouncing.Rebound(restitution, friction, rest)
        self._pass_masses(True)
        flight, hit = bouncing.bounce(self._world, shape, rotation, flight, rebound, self._only(layers, exclude))
        self._pass_masses(False)
        body.pos, body.vel, body.grounded = flight.pos, flight.vel, flight.grounded
        return hit

    def other(self, entity: int) -> Other:
        """The pose, velocity and mass that an entity with a collider had when the tick began. Give it `hit.entity`."""
        self._meter.charge(2)
        row = self._world.colliders[row_of(self._world, entity)]
        if self._world.collider_count == 0 or row.entity != entity or row.layer == 0:
            return Other(False, ZERO, ZERO, UPRIGHT, 0.0)
        return Other(True, row.a, row.vel, row.rotation, mass_of(self._masses, entity))

    def push(self, entity: int, impulse: Vec3) -> None:
        """Once every body has moved, gives an entity this impulse, and the mover its opposite, if they have a mass."""
        self._meter.charge(4 + self._masses.count // 64)
        check_range(impulse)
        offer(self._masses, entity, impulse)
        offer(self._masses, self._body.id, -impulse)

    def escape(self, body: Sweepable, *, radius: float, height: float, reach: float = 5.0) -> bool:
        """If the body is wholly inside a closed mesh, moves it out through a face within `reach`, and returns True."""
        half, start = Capsule(radius, height).half.z, body.pos
        if not reach >= 0.0:
            raise Fault("invalid_query", "An escape's reach must be zero or more.")
        looking = escaping.LOOKS * prices.ray_price(self._world, escaping.LOOK_M)
        self._meter.charge(looking)
        if not escaping.is_buried(self._world, start):
            return False
        self._meter.charge((1 + escaping.LOOKS) * looking)
        body.pos = escaping.way_out(self._world, start, radius, half, min(reach, escaping.LOOK_M))
        return body.pos != start

    def slide(
        self,
        body: Sweepable,
        motion: Vec3,
        *,
        width: float,
        height: float,
        side_on: bool = False,
        layers: int = BLOCKING | ONE_WAY,
        exclude: int = 0,
    ) -> Hit:
        """For 2D games: slides a rectangle by `motion` in x and y, and writes the body's `pos`, `vel` and `grounded`.

        With `side_on`, down is -y, and the body keeps to the ground. Returns the first thing that it ran into.
        """
        rectangle = slider.Slider(width, height, side_on, body.grounded)
        self._meter.charge(slider.slide_price(self._world, motion, rectangle))
        self._pass_masses(True)
        slid = slider.slide(self._world, body.pos, body.vel, motion, rectangle, self._only(layers, exclude))
        self._pass_masses(False)
        body.pos, body.vel, body.grounded = slid.pos, slid.vel, slid.grounded
        return slid.hit

    def ray(self, origin: Vec3, direction: Vec3, distance: float, *, layers: int = ALL_LAYERS, exclude: int = 0) -> Hit:
        """The first thing within `distance` along a direction of any length. `exclude` is an entity's id."""
        self._meter.charge(prices.ray_price(self._world, distance))
        return queries.ray(self._world, origin, direction, distance, self._only(layers, exclude))

    def cast(
        self,
        shape: Shape,
        origin: Vec3,
        motion: Vec3,
        *,
        rotation: Quat = UPRIGHT,
        layers: int = ALL_LAYERS,
        exclude: int = 0,
    ) -> Hit:
        """The first thing that a shape meets when it moves by `motion` without turning."""
        self._meter.charge(prices.cast_price(self._world, shape, motion))
        return queries.cast(self._world, shape, origin, motion, rotation, self._only(layers, exclude))

    def overlap(
        self, shape: Shape, at: Vec3, *, rotation: Quat = UPRIGHT, layers: int = ALL_LAYERS, exclude: int = 0
    ) -> Hit:
        """What a shape overlaps most deeply."""
        self._meter.charge(prices.overlap_price(self._world, shape))
        return queries.overlap(self._world, shape, at, rotation, self._only(layers, exclude))

    @property
    def units_left(self) -> int:
        """Of this body's budget for this tick."""
        return self._meter.units_left

    def _pass_masses(self, passable: bool) -> None:
        if self._body.kind.mass > 0.0:
            set_passable(self._masses, self._world, passable)

    def _only(self, layers: int, exclude: int) -> Filter:
        return Filter(layers, self._body.id, exclude)


def substep_count(hz: int, tick_hz: int) -> int:
    if hz < tick_hz or hz % tick_hz or hz // tick_hz > MAX_SUBSTEPS:
        raise Fault("invalid_substeps", "The rate of substeps must be the tick rate times a whole number up to 1,024.")
    return hz // tick_hz
