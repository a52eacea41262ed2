"""Writes playground's rigged character: `python scripts/make_playground_character.py [OUT.glb]`.

It is drawn in the game's own axes, X forward and Z up, under a root that turns them into glTF's. So at rest every
bone's axes are its entity's, which makes offsets from bones easy to read.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pygltflib as gltf

from tickroom import Quat, Vec3, turn
from tickroom.math import cos, sin, tau

OUT = Path(__file__).resolve().parents[1] / "platform/tickroom/starters/playground/assets/character.glb"
TO_GLTF = Quat(-0.5, -0.5, -0.5, 0.5)
FORWARD, LEFT, UP = Vec3(1.0, 0.0, 0.0), Vec3(0.0, 1.0, 0.0), Vec3(0.0, 0.0, 1.0)
KEYS = 24  # in a clip
PAINTS = {
    "skin": (0.87, 0.56, 0.36),
    "shirt": (0.05, 0.33, 0.72),
    "trousers": (0.05, 0.07, 0.14),
    "dark": (0.03, 0.02, 0.02),
    "boots": (0.85, 0.85, 0.8),
}


class Block(NamedTuple):
    """A box on a bone, measured from it."""

    paint: str
    size: Vec3
    at: Vec3


class Joint(NamedTuple):
    parent: str | None
    at: Vec3  # from between the feet
    blocks: tuple[Block, ...] = ()


Pose = dict[str, Quat | Vec3]
"""By bone: a rotation, or for the key "lift" the hips' offset."""


def skeleton() -> dict[str, Joint]:
    eyes = [Block("dark", Vec3(0.02, 0.04, 0.06), Vec3(0.145, side * 0.065, 0.15)) for side in (1, -1)]
    hair = [
        Block("dark", Vec3(0.3, 0.32, 0.08), Vec3(0, 0, 0.295)),
        Block("dark", Vec3(0.06, 0.32, 0.2), Vec3(-0.13, 0, 0.16)),
    ]
    joints = {
        "root": Joint(None, Vec3()),
        "hips": Joint("root", Vec3(0, 0, 0.585), (Block("trousers", Vec3(0.2, 0.32, 0.15), Vec3(0, 0, 0.02)),)),
        "spine": Joint("hips", Vec3(0, 0, 0.675), (Block("shirt", Vec3(0.205, 0.33, 0.17), Vec3(0, 0, 0.065)),)),
        "chest": Joint("spine", Vec3(0, 0, 0.805), (Block("shirt", Vec3(0.22, 0.36, 0.18), Vec3(0, 0, 0.08)),)),
        "neck": Joint("chest", Vec3(0, 0, 0.975), (Block("skin", Vec3(0.1, 0.1, 0.08), Vec3(0, 0, 0.02)),)),
        "head": Joint(
            "neck", Vec3(0, 0, 1.015), (Block("skin", Vec3(0.28, 0.3, 0.28), Vec3(0, 0, 0.14)), *eyes, *hair)
        ),
    }
    return joints | _limbs("L", 1.0) | _limbs("R", -1.0)


def _limbs(tag: str, side: float) -> dict[str, Joint]:
    def hanging(paint: str, width: float, length: float) -> tuple[Block]:
        return (Block(paint, Vec3(width, width, length + 0.04), Vec3(0, 0, 0.01 - length / 2)),)

    arm, leg = 0.23 * side, 0.09 * side
    boot = Block("boots", Vec3(0.21, 0.125, 0.09), Vec3(0.04, 0, -0.035))
    return {
        f"arm.{tag}": Joint("chest", Vec3(0, arm, 0.925), hanging("shirt", 0.1, 0.19)),
        f"forearm.{tag}": Joint(f"arm.{tag}", Vec3(0, arm, 0.735), hanging("skin", 0.08, 0.16)),
        f"hand.{tag}": Joint(f"forearm.{tag}", Vec3(0, arm, 0.575), hanging("skin", 0.095, 0.06)),
        f"thigh.{tag}": Joint("hips", Vec3(0, leg, 0.555), hanging("trousers", 0.13, 0.24)),
        f"shin.{tag}": Joint(f"thigh.{tag}", Vec3(0, leg, 0.315), hanging("trousers", 0.115, 0.235)),
        f"foot.{tag}": Joint(f"shin.{tag}", Vec3(0, leg, 0.08), (boot,)),
    }


def _swing(forward: float) -> Quat:
    """Of a limb that hangs down."""
    return turn(-forward, LEFT)


def _gait(phase: float, stride: float, knee: float, elbow: float, stoop: float, bounce: float) -> Pose:
    """The left foot is in front at a quarter of the way through, in every gait, so that they blend."""
    angle = tau * phase
    pose: Pose = {
        "lift": UP * (bounce * (cos(2 * angle) - 1.0)),
        "hips": turn(-0.15 * stride * sin(angle)),
        "spine": _swing(-stoop),
        "chest": turn(0.4 * stride * sin(angle)),
        "head": turn(-0.25 * stride * sin(angle)) * _swing(0.7 * stoop),
    }
    for tag, side in (("L", 1.0), ("R", -1.0)):
        ahead, passing = side * sin(angle), max(side * cos(angle + 0.5), 0.0)
        pose[f"thigh.{tag}"] = _swing(stride * ahead + 0.2 * knee)
        pose[f"shin.{tag}"] = _swing(-knee * (0.2 + passing))
        pose[f"foot.{tag}"] = _swing(-0.3 * stride * ahead)
        pose[f"arm.{tag}"] = turn(0.1 * side, FORWARD) * _swing(-stride * ahead)
        pose[f"forearm.{tag}"] = _swing(elbow)
    return pose


def idle(phase: float) -> Pose:
    breath = sin(tau * phase)
    return _gait(0.0, 0.0, 0.0, 0.15 + 0.05 * breath, 0.02 * breath, 0.0) | {"head": turn(0.1 * breath)}


def walk(phase: float) -> Pose:
    return _gait(phase, stride=0.5, knee=0.6, elbow=0.3, stoop=0.03, bounce=0.02)


def run(phase: float) -> Pose:
    return _gait(phase, stride=0.85, knee=1.2, elbow=1.4, stoop=0.15, bounce=0.035)


def jump(phase: float) -> Pose:
    arms = {f"arm.{tag}": turn(side * (0.9 + 0.1 * sin(tau * phase)), FORWARD) for tag, side in (("L", 1), ("R", -1))}
    return _gait(0.12, stride=0.7, knee=1.0, elbow=0.6, stoop=0.0, bounce=0.0) | arms


def wave(phase: float) -> Pose:
    """The whole body stands and waves. The rules' mask takes only the arm."""
    flap = sin(3 * tau * phase)
    arm = {"arm.R": turn(-2.0, FORWARD), "forearm.R": turn(-0.6 + 0.5 * flap, FORWARD)}
    return idle(0.0) | arm | {"hand.R": turn(0.3 * flap, FORWARD)}


def lean(to_left: float) -> Callable[[float], Pose]:
    """A held pose, which an additive layer measures from the rest pose."""
    rolls = {"hips": -0.1, "spine": -0.15, "chest": -0.1, "head": 0.2}
    return lambda _: {bone: turn(roll * to_left, FORWARD) for bone, roll in rolls.items()}


CLIPS: dict[str, tuple[float, Callable[[float], Pose]]] = {  # with their lengths in seconds
    "idle": (2.4, idle),
    "walk": (0.7, walk),
    "run": (0.5, run),
    "jump": (0.8, jump),
    "wave": (1.5, wave),
    "lean_left": (0.0, lean(1.0)),
    "upright": (0.0, lean(0.0)),
    "lean_right": (0.0, lean(-1.0)),
}


class Writer:
    def __init__(self) -> None:
        self.model = gltf.GLTF2(scene=0, asset=gltf.Asset(generator="Tickroom"))
        self.joints = skeleton()
        self.names = list(self.joints)
        self._blob = bytearray()

    def to_glb(self) -> bytes:
        self._add_bones()
        self.model.meshes.append(gltf.Mesh(primitives=[self._primitive(paint) for paint in PAINTS]))
        self.model.nodes.append(gltf.Node(name="body", mesh=0, skin=0))
        self.model.scenes.append(gltf.Scene(nodes=[0, len(self.names)]))
        for name, (seconds, pose_at) in CLIPS.items():
            self._add_clip(name, seconds, pose_at)
        self.model.buffers.append(gltf.Buffer(byteLength=len(self._blob)))
        self.model.set_binary_blob(bytes(self._blob))
        return b"".join(self.model.save_to_bytes())

    def _offset(self, name: str) -> Vec3:
        joint = self.joints[name]
        return joint.at - self.joints[joint.parent].at if joint.parent else joint.at

    def _add_bones(self) -> None:
        for name, joint in self.joints.items():
            children = [number for number, each in enumerate(self.joints.values()) if each.parent == name]
            offset = [round(part, 6) for part in self._offset(name)]
            rotation = None if joint.parent else list(TO_GLTF)
            self.model.nodes.append(gltf.Node(name=name, children=children, translation=offset, rotation=rotation))
        # From the mesh, in glTF's axes, to each bone. The rows here are the matrix's columns.
        binds = [[0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, *-joint.at, 1] for joint in self.joints.values()]
        skin = gltf.Skin(joints=list(range(len(self.names))), inverseBindMatrices=self._accessor(binds, "MAT4"))
        self.model.skins.append(skin)

    def _primitive(self, paint: str) -> gltf.Primitive:
        corners = [
            (TO_GLTF.rotate(joint.at + corner), TO_GLTF.rotate(normal), (number, 0, 0, 0))
            for number, joint in enumerate(self.joints.values())
            for block in joint.blocks
            if block.paint == paint
            for corner, normal in _faces(block)
        ]
        points, normals, bones = zip(*corners, strict=True)
        attributes = gltf.Attributes(
            POSITION=self._accessor(points, "VEC3", bounded=True),
            NORMAL=self._accessor(normals, "VEC3"),
            JOINTS_0=self._accessor(bones, "VEC4", "u1"),
            WEIGHTS_0=self._accessor([(1, 0, 0, 0)] * len(points), "VEC4"),
        )
        surface = gltf.PbrMetallicRoughness(baseColorFactor=[*PAINTS[paint], 1.0], metallicFactor=0.0)
        self.model.materials.append(gltf.Material(name=paint, pbrMetallicRoughness=surface))
        triangles = [first + step for first in range(0, len(points), 4) for step in (0, 1, 3, 0, 3, 2)]
        indices = self._accessor(triangles, "SCALAR", "<u2")
        return gltf.Primitive(attributes=attributes, indices=indices, material=len(self.model.materials) - 1)

    def _add_clip(self, name: str, seconds: float, pose_at: Callable[[float], Pose]) -> None:
        phases = [key / KEYS for key in range(KEYS + 1)] if seconds else [0.0]
        times = self._accessor([phase * seconds for phase in phases], "SCALAR", bounded=True)
        poses, clip = [pose_at(phase) for phase in phases], gltf.Animation(name=name)
        for bone in poses[0]:
            values = np.array([pose[bone] for pose in poses])
            if bone == "lift":
                node, path, output = "hips", "translation", self._accessor(values + self._offset("hips"), "VEC3")
            else:
                node, path, output = bone, "rotation", self._accessor(values, "VEC4")
            target = gltf.AnimationChannelTarget(node=self.names.index(node), path=path)
            clip.channels.append(gltf.AnimationChannel(sampler=len(clip.samplers), target=target))
            clip.samplers.append(gltf.AnimationSampler(input=times, output=output))
        self.model.animations.append(clip)

    def _accessor(self, values: Any, kind: str, dtype: str = "<f4", *, bounded: bool = False) -> int:
        array = np.array(values, dtype).reshape(len(values), -1)
        view = gltf.BufferView(buffer=0, byteOffset=len(self._blob), byteLength=array.nbytes)
        self._blob += array.tobytes() + bytes(-array.nbytes % 4)
        component = {"<f4": gltf.FLOAT, "<u2": gltf.UNSIGNED_SHORT, "u1": gltf.UNSIGNED_BYTE}[dtype]
        accessor = gltf.Accessor(
            bufferView=len(self.model.bufferViews), componentType=component, count=len(array), type=kind
        )
        if bounded:
            accessor.min, accessor.max = array.min(axis=0).tolist(), array.max(axis=0).tolist()
        self.model.bufferViews.append(view)
        self.model.accessors.append(accessor)
        return len(self.model.accessors) - 1


def _faces(block: Block) -> Iterator[tuple[Vec3, Vec3]]:
    """Four corners for each face, with its normal."""
    for (normal, across), side in product(((FORWARD, LEFT), (LEFT, UP), (UP, FORWARD)), (1.0, -1.0)):
        along = (normal * side).cross(across)
        for v, u in product((-1.0, 1.0), repeat=2):
            unit = normal * side + across * u + along * v
            half = Vec3(*(part * size / 2 for part, size in zip(unit, block.size, strict=True)))
            yield block.at + half, normal * side


if __name__ == "__main__":
    (Path(sys.argv[1]) if sys.argv[1:] else OUT).write_bytes(Writer().to_glb())
