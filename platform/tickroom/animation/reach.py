"""How far from its entity a hitbox can ever be, so that a query need pose only the characters that it comes near."""

from __future__ import annotations

from math import ceil

import numpy as np

from tickroom.animation.declarations import Animator, Limb
from tickroom.animation.kernels.rig import CUBIC
from tickroom.animation.limits import MAX_VALUE
from tickroom.animation.model import POSITION, SCALE, Channel, Model, lengths
from tickroom.level.accessors import Floats

_TANGENT_PULL = 4 / 27  # the most that a cubic spline takes of one tangent


def hitbox_reach(animator: Animator, model: Model, lift: float) -> float:
    """An upper bound, in metres: every chain is taken to be straight, and as long as any clip makes it."""
    offsets, scales = _largest(animator, model, POSITION), _largest(animator, model, SCALE)
    reaches, stretches = {-1: abs(lift)}, {-1: float(animator.scale)}
    for number, bone in enumerate(model.bones):
        reaches[number] = reaches[bone.parent] + stretches[bone.parent] * offsets[number]
        stretches[number] = stretches[bone.parent] * scales[number]
    farthest = 0.0
    for each in animator.hitboxes.values():
        reach = reaches[model.bone_numbers[each.bone]]
        if isinstance(each, Limb):
            reach = max(reach, reaches[model.bone_numbers[each.to]]) + each.radius
        else:
            reach += each.at.length() + each.shape.half.length() + each.shape.radius
        if not reach <= MAX_VALUE:
            raise each._error(f"It can be more than {MAX_VALUE:,.0f} m from its entity. Check the model's scale.")
        farthest = max(farthest, reach)
    return ceil(farthest * 100 + 1) / 100


def _largest(animator: Animator, model: Model, path: int) -> list[float]:
    """For each bone, the most that its offset or scale can be."""
    rest = np.array([(*bone.rest[path], 0.0) for bone in model.bones])
    most, added = _sizes(rest, path), {layer: np.zeros(len(rest)) for layer in animator._layers}
    for _, _, play in animator._states:
        additive = play.blend == "additive"
        found = added[play.layer] if additive else most
        for clip in map(model.clip, play._clips):
            is_pose = clip.is_pose
            for bone, channel in ((bone, each) for (bone, kind), each in clip.channels.items() if kind == path):
                origin = (rest[bone] if is_pose else channel.keys[0]) if additive else 0.0
                found[bone] = max(found[bone], _sizes(channel.keys - origin, path).max() + _overshoot(channel))
    return [float(each) for each in sum(added.values(), most)]


def _sizes(values: Floats, path: int) -> Floats:
    sizes: Floats = lengths(values) if path == POSITION else np.abs(values).max(axis=1)
    return sizes


def _overshoot(channel: Channel) -> float:
    if channel.mode != CUBIC:
        return 0.0
    tangents = lengths(channel.values[2:-1:3]) + lengths(channel.values[3::3])
    return _TANGENT_PULL * float((tangents * np.diff(channel.times)).max(initial=0.0))
