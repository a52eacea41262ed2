"""The character mover: an upright capsule that slides, climbs steps and keeps to the ground.

A sweep is a pure function of its arguments and the scene. Every move it makes has been cast first, so when its
casts run out it is still in a safe place.

It follows at most four surfaces in one call, and stops 1 mm short of what it meets. It may graze up to 3 mm into what
it passes, so it crosses seams and fits a corridor of exactly its width. It rolls over a step's edge at its own speed,
and can stop halfway. With a step height of 0, its round foot still rolls over about a third of its radius.
"""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from tickroom.kernel.types import Fault
from tickroom.math import cos
from tickroom.physics.broadphase import prefetch
from tickroom.physics.depenetration import squeezed
from tickroom.physics.ground import DOWN, LOOK_DOWN_M, edge_height, find_ground, is_footing
from tickroom.physics.headroom import fit
from tickroom.physics.planes import add, confine, flattened
from tickroom.physics.shapes import Capsule, Hit
from tickroom.physics.walker import GRAZE_M, NO_TOUCH, SKIN_M, Gait, Touch, Walker, feel
from tickroom.physics.world import MISS, UP, ZERO, CollisionWorld, Filter, check_range, highest, lowest
from tickroom.vec import Vec3

MAX_CASTS = 4
MIN_RADIUS_M = 0.02
MAX_REACH_M = 100.0
LOOK_AHEAD_M = 0.02  # without it, a slow push would sink through the skin before the wall was noticed
LOOK_ALONG_M = 0.2  # along a wall; less misses the far side of a shallow crease, and the capsule dithers in it
NEGLIGIBLE_M = 1e-7
EASE_OUT = 0.01  # the share of its motion that a capsule spends on leaving a surface it has sunk into


class Swept(NamedTuple):
    pos: Vec3
    vel: Vec3
    grounded: bool
    hit: Hit  # the first thing that it ran into or landed on
    ground: int  # the entity under it; 0 for the level, or in the air


class Slide(NamedTuple):
    pos: Vec3
    hit: Hit
    step: Touch  # the step that it was still climbing at the end
    bumped_head: bool


def sweep(world: CollisionWorld, pos: Vec3, vel: Vec3, motion: Vec3, gait: Gait, only: Filter) -> Swept:
    """Moves the capsule by `motion` as far as the scene lets it, and takes out of `vel` what was blocked."""
    walker = _prepare(world, pos, motion, gait, only)
    start, half, squeeze = fit(world, walker, pos)
    stoop = walker.half - half
    walker = walker._replace(half=half)
    if squeeze > GRAZE_M:
        walker = squeezed(walker, squeeze)
    rising = motion.z > 0.0
    ground = NO_TOUCH if rising else find_ground(world, walker, start, 0.0)
    slide = _slide(world, walker, start, motion, ground)
    end, hit = slide.pos, slide.hit
    if not rising and end != start:
        ground = _ground_after(world, walker, slide, end.z - start.z, gait.snap)
    grounded = ground.gap < inf
    if grounded:
        end = end + DOWN * ground.travel
        if not hit.hit and world.floors.count == 0:  # it came down within reach of the ground without striking it
            hit = Hit(True, ground.point, ground.normal, motion.length(), 1.0, ground.entity)
    stalled = hit.hit and abs(end.z - start.z) < 0.01 * abs(motion.z)
    vel = confine(world.fences, vel)
    if (vel.z < 0.0 and grounded) or (vel.z > 0.0 and slide.bumped_head) or (stalled and vel.z * motion.z > 0.0):
        vel = flattened(vel)
    return Swept(end + UP * stoop, vel, grounded, hit, ground.entity)


def _prepare(world: CollisionWorld, pos: Vec3, motion: Vec3, gait: Gait, only: Filter) -> Walker:
    check_range(pos)
    check_range(motion)
    check_gait(gait)
    half = Capsule(gait.radius, gait.height).half.z
    side = gait.radius + LOOK_ALONG_M + LOOK_AHEAD_M
    low = lowest(pos, pos + motion) - Vec3(side, side, 0.5 * gait.height + max(gait.snap, LOOK_DOWN_M) + LOOK_AHEAD_M)
    prefetch(world, low, highest(pos, pos + motion) + Vec3(side, side, half + side), only.layers)
    query = world.query
    query.u = ZERO
    query.v = ZERO
    query.only = only
    query.forgiving = True
    return Walker(gait.radius, half, gait.step_height, cos(gait.max_slope), GRAZE_M)


def check_gait(gait: Gait) -> None:
    if not (gait.radius >= MIN_RADIUS_M and gait.radius <= MAX_REACH_M):
        raise Fault("invalid_shape", "A sweep's radius must be from 0.02 to 100 m.")
    if not (gait.step_height >= 0.0 and gait.step_height <= MAX_REACH_M):
        raise Fault("invalid_query", "A sweep's step_height must be from 0 to 100 m.")
    if not (gait.snap >= 0.0 and gait.snap <= MAX_REACH_M):
        raise Fault("invalid_query", "A sweep's snap must be from 0 to 100 m.")
    if not (gait.max_slope >= 0.01 and gait.max_slope <= 1.5):
        raise Fault("invalid_query", "A sweep's max_slope is in radians, from 0.01 to 1.5.")


def _ground_after(world: CollisionWorld, walker: Walker, slide: Slide, rise: float, snap: float) -> Touch:
    if slide.step.gap < inf:  # the step holds it up: snapping must not undo the climb
        ground = find_ground(world, walker, slide.pos, rise - SKIN_M)
        return ground if ground.gap < inf else slide.step
    return find_ground(world, walker, slide.pos, snap + max(rise, 0.0) if world.floors.count > 0 else 0.0)


def _slide(world: CollisionWorld, walker: Walker, start: Vec3, motion: Vec3, ground: Touch) -> Slide:
    world.fences.count = 0
    _stand_on(world, ground)
    pos, hit, step, bumped_head = start, MISS, NO_TOUCH, False
    left = 1.0
    for _ in range(MAX_CASTS):
        leg, floor = _steer(world, motion * left)
        length = leg.length()
        if length < NEGLIGIBLE_M:
            break
        climbing = floor.z <= walker.ground_z and leg.z > 0.0
        # A long leg up a step's edge ends level with the edge, or it would launch the capsule.
        reach = length * min(1.0, (edge_height(walker, floor) + SKIN_M) / leg.z) if climbing else length
        direction = leg * (1.0 / length)
        touch = feel(world, walker, pos, direction, reach + (LOOK_ALONG_M if world.fences.count > 0 else LOOK_AHEAD_M))
        travel = min(touch.travel, reach)
        pos = pos + direction * travel
        left *= 1.0 - travel / length
        step = Touch(0.0, 0.0, floor, ground.point, ground.entity) if climbing else NO_TOUCH
        if touch.travel < reach:
            if not hit.hit:
                hit = Hit(True, touch.point, touch.normal, pos.distance(start), 1.0 - left, touch.entity)
            bumped_head = bumped_head or touch.normal.z < -walker.ground_z
            if _meet(world, walker, pos, touch, motion.z > 0.0):
                ground = touch
        elif reach < length:
            _stand_on(world, Touch(0.0, 0.0, UP, ZERO, 0))
        else:
            break
    return Slide(pos, hit, step, bumped_head)


def _stand_on(world: CollisionWorld, ground: Touch) -> None:
    """Forgets every surface but this ground, if it is any."""
    world.surfaces.count = 0
    world.floors.count = 0
    if ground.gap < inf:
        add(world.surfaces, ground.normal, -ground.gap - SKIN_M)
        add(world.floors, ground.normal)


def _meet(world: CollisionWorld, walker: Walker, pos: Vec3, touch: Touch, rising: bool) -> bool:
    """Records what a surface forbids, and tells whether it is ground."""
    normal = touch.normal
    add(world.surfaces, normal, -touch.gap - SKIN_M)
    if not rising and is_footing(world, walker, pos, normal):
        add(world.floors, normal)
        return True
    # A fence is a surface stood upright: pushing at a steep slope must not lift the capsule, nor an overhang sink it.
    is_steep = abs(normal.z) <= walker.ground_z
    if is_steep or (world.floors.count > 0 and normal.z > -0.9999):
        add(world.fences, flattened(normal).normalized())
    return False


def _steer(world: CollisionWorld, motion: Vec3) -> tuple[Vec3, Vec3]:
    """What the planes met so far leave of a motion, and the normal of the ground that it follows."""
    leg, floor = confine(world.fences, motion), UP
    if world.floors.count > 0:
        leg, floor = _along_ground(world, flattened(leg))
    leg = confine(world.surfaces, leg)
    length = leg.length()
    for index in range(world.surfaces.count):
        plane = world.surfaces.planes[index]
        if plane.depth > 0.0:
            eased = leg + plane.normal * min(plane.depth, EASE_OUT * length)
            leg = confine(world.surfaces, eased).limited(length)
    return leg, floor


def _along_ground(world: CollisionWorld, level: Vec3) -> tuple[Vec3, Vec3]:
    """Tilts a level motion onto the ground that rises most, keeping its heading and its length."""
    most, floor = -inf, UP
    for index in range(world.floors.count):
        normal = world.floors.planes[index].normal
        rise = -level.dot(normal) / max(normal.z, 0.05)
        if rise > most:
            most, floor = rise, normal
    return Vec3(level.x, level.y, most).limited(level.length()), floor
