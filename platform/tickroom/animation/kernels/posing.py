"""Lays the layers over each other, a bone at a time, so that one bone costs only its own chain."""

from __future__ import annotations

from tickroom.animation.kernels.rig import ABSENT, Bone, Clip, Rig, Shown, Transform
from tickroom.animation.kernels.sampling import sample, slerp
from tickroom.animation.kernels.timing import prepare
from tickroom.physics.shapes import UPRIGHT, Quat
from tickroom.vec import Vec3

FROM_GLTF = Quat(0.5, 0.5, 0.5, 0.5)  # a model faces +Z with Y up, and an entity faces +X with Z up


def pose_all(rig: Rig, length: int, tick: float) -> None:
    """Fills `rig.pose`, for the tape's first `length` bytes at a tick that need not be whole."""
    prepare(rig, length, tick)
    for bone in range(len(rig.joints)):
        rig.pose[bone].transform = _layered(rig, bone)


def pose_bone(rig: Rig, length: int, tick: float, bone: int, entity: Bone) -> Bone:
    prepare(rig, length, tick)
    link = bone
    while link >= 0:
        rig.pose[link].transform = _layered(rig, link)
        link = rig.joints[link].parent
    return in_world(rig, bone, entity)


def in_world(rig: Rig, bone: int, entity: Bone) -> Bone:
    """Its chain must be posed. Scale moves a bone's children, but does not skew their axes."""
    pos, rotation = Vec3(0.0, 0.0, 0.0), UPRIGHT
    while bone >= 0:
        local = rig.pose[bone].transform
        scaled = Vec3(pos.x * local.scale.x, pos.y * local.scale.y, pos.z * local.scale.z)
        pos, rotation = local.pos + local.rotation.rotate(scaled), local.rotation * rotation
        bone = rig.joints[bone].parent
    offset = Vec3(pos.z, pos.x, pos.y) * rig.scale + Vec3(0.0, 0.0, rig.lift)
    return Bone(entity.point(offset), (entity.rotation * FROM_GLTF * rotation).normalized())


def _layered(rig: Rig, bone: int) -> Transform:
    """Each state of a fade is laid over the layers below by itself, and then the results are mixed."""
    below = rig.joints[bone].rest
    result = below
    for index in range(rig.step_count):
        step = rig.steps[index]
        if step.opens:
            below = result
        played = _played(step.shown, bone, below) if step.plays and step.shown.state.mask[bone] != 0 else below
        result = played if step.opens else _mixed(result, played, step.shown.fade)
    return result


def _played(shown: Shown, bone: int, below: Transform) -> Transform:
    state = shown.state
    full = _over(shown.first, bone, shown.phase, below, state.additive)
    if shown.share > 0.0:
        full = _mixed(full, _over(shown.second, bone, shown.phase, below, state.additive), shown.share)
    return full if state.weight >= 1.0 else _mixed(below, full, state.weight)


def _over(clip: Clip, bone: int, phase: float, below: Transform, additive: bool) -> Transform:
    """One clip at full weight. What it has no track for stays as it is below."""
    pos, rotation, scale = below
    seconds = phase * clip.seconds
    moves, turns, grows = clip.tracks[3 * bone], clip.tracks[3 * bone + 1], clip.tracks[3 * bone + 2]
    if moves.mode != ABSENT:
        value = _vector(sample(moves, seconds, False))
        pos = pos + (value - _vector(moves.origin)) if additive else value
    if turns.mode != ABSENT:
        turned = sample(turns, seconds, True)
        rotation = rotation * (turns.origin.inverse() * turned) if additive else turned
    if grows.mode != ABSENT:
        value = _vector(sample(grows, seconds, False))
        scale = scale + (value - _vector(grows.origin)) if additive else value
    return Transform(pos, rotation, scale)


def _mixed(a: Transform, b: Transform, share: float) -> Transform:
    rotation = slerp(a.rotation, b.rotation, share)
    return Transform(a.pos + (b.pos - a.pos) * share, rotation, a.scale + (b.scale - a.scale) * share)


def _vector(value: Quat) -> Vec3:
    return Vec3(value.x, value.y, value.z)
