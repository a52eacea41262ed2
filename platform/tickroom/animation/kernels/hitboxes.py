"""Puts one character's hitboxes in a little world of their own, and asks it the room's own queries."""

from __future__ import annotations

from tickroom.animation.kernels.posing import in_world, pose_all
from tickroom.animation.kernels.rig import Bone, Part, Rig
from tickroom.physics.queries import cast, overlap
from tickroom.physics.shapes import ALL_LAYERS, HITBOX, UPRIGHT, Hit, Quat, Shape
from tickroom.physics.world import ZERO, Filter, place, set_collider_count
from tickroom.vec import Vec3


def meet_hitboxes(rig: Rig, length: int, tick: float, entity: Bone, shape: Shape, at: Bone, motion: Vec3 | None) -> Hit:
    """A cast, or with no motion an overlap. The hit's `entity` is its hitbox's number, from 1."""
    pose_all(rig, length, tick)
    for index in range(len(rig.parts)):
        solid, centre = _placed(rig, rig.parts[index], entity)
        place(rig.world, index, index + 1, solid, HITBOX, centre.pos, centre.rotation, ZERO)
    set_collider_count(rig.world, len(rig.parts))
    if motion is None:
        return overlap(rig.world, shape, at.pos, at.rotation, Filter(ALL_LAYERS))
    return cast(rig.world, shape, at.pos, motion, at.rotation, Filter(ALL_LAYERS))


def _placed(rig: Rig, part: Part, entity: Bone) -> tuple[Shape, Bone]:
    bone = in_world(rig, part.bone, entity)
    if part.to < 0:
        return part.shape, Bone(bone.point(part.at), bone.rotation * part.rotation)
    half = (in_world(rig, part.to, entity).pos - bone.pos) * 0.5
    return Shape(Vec3(0.0, 0.0, half.length()), part.shape.radius), Bone(bone.pos + half, _along(half))


def _along(line: Vec3) -> Quat:
    """Turns Z onto a line, either way round."""
    if line.dot(line) < 1e-18:
        return UPRIGHT
    up = line.normalized() if line.z >= 0.0 else -line.normalized()
    return Quat(-up.y, up.x, 0.0, 1.0 + up.z).normalized()
