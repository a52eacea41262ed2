"""Moves frames through a step, and shares corrections with the dynamic ones.

Rigid bodies have stepped already, so a frame retraces its body's path. What ropes do to it is kept apart, as a
departure from that path: a body that nothing touches ends exactly where it is.
"""

from __future__ import annotations

from tickroom.physics.shapes import UPRIGHT, Quat
from tickroom.physics.soft.kernels.workspace import Frame, Pose
from tickroom.physics.world import ZERO
from tickroom.vec import Vec3

# A frame that goes further than this in a step was teleported, and sweeps nothing aside on its way.
JUMP_M = 2.0
JUMP_M_PER_S = 30.0


def begin_frame(frame: Frame, vel: Vec3, seconds: float) -> None:
    """A dynamic frame accelerates evenly, so as to end with the velocity `vel`. Others move at a steady speed."""
    moved = frame.end.pos - frame.start.pos
    frame.jumped = not frame.dynamic and moved.length() > JUMP_M + JUMP_M_PER_S * seconds
    frame.jump = frame.start
    frame.curve = vel * seconds - moved if frame.dynamic else ZERO
    if frame.jumped:
        frame.start = frame.end
    frame.now = frame.start
    frame.previous = frame.start
    frame.shift = ZERO
    frame.twist = UPRIGHT
    frame.impulse = ZERO
    frame.torque = ZERO


def advance_frame(frame: Frame, share: float, seconds: float) -> None:
    """Moves it by one substep, to `share` of the way through the step."""
    start, end = frame.start, frame.end
    frame.previous = frame.now
    pos = end.pos + (start.pos - end.pos) * (1.0 - share) + frame.curve * (share * (share - 1.0))
    rotation = _blend(start.rotation, end.rotation, share)
    if frame.dynamic:
        frame.shift += _scaled(frame.impulse, frame.inverse_mass) * seconds
        frame.twist = _turned(frame.twist, frame.inverse_inertia.times(frame.torque) * seconds)
        pos += frame.shift
        rotation = frame.twist * rotation
    frame.now = Pose(pos, rotation)


def inverse_mass_at(frame: Frame, point: Vec3, direction: Vec3) -> float:
    """n·M⁻¹n + (r×n)·I⁻¹(r×n): how readily a point of the frame gives way along a unit direction."""
    if not frame.dynamic:
        return 0.0
    arm = (point - frame.now.pos).cross(direction)
    return direction.dot(_scaled(direction, frame.inverse_mass)) + arm.dot(frame.inverse_inertia.times(arm))


def push_frame(frame: Frame, point: Vec3, push: Vec3, rate: float) -> None:
    """Gives a dynamic frame its part of a correction, which is in kg m."""
    moment = (point - frame.now.pos).cross(push)
    shift, turn = _scaled(push, frame.inverse_mass), frame.inverse_inertia.times(moment)
    frame.shift += shift
    frame.twist = _turned(frame.twist, turn)
    frame.now = Pose(frame.now.pos + shift, _turned(frame.now.rotation, turn))
    frame.impulse += push * rate
    frame.torque += moment * rate


def carried(frame: Frame, point: Vec3) -> Vec3:
    """How far the frame has carried a point in this substep."""
    return point - frame.previous.point(frame.now.local(point))


def _scaled(vector: Vec3, by: Vec3) -> Vec3:
    return Vec3(vector.x * by.x, vector.y * by.y, vector.z * by.z)


def _turned(rotation: Quat, turn: Vec3) -> Quat:
    return (Quat(0.5 * turn.x, 0.5 * turn.y, 0.5 * turn.z, 1.0) * rotation).normalized()


def _blend(a: Quat, b: Quat, share: float) -> Quat:
    rest = 1.0 - share if a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w >= 0.0 else share - 1.0
    return Quat(
        a.x * rest + b.x * share, a.y * rest + b.y * share, a.z * rest + b.z * share, a.w * rest + b.w * share
    ).normalized()
