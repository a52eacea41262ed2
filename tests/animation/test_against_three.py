"""The server's bones against three.js's own AnimationMixer, and against the viewer's."""

import random

import numpy as np
import pytest

from support.animation import HZ, Stage, edited, in_node, text, viewer_job
from tickroom import Quat, Vec3, turn
from tickroom.animation.kernels.sampling import slerp

TOLERANCE = 1e-4  # of the model's size
LIFT = Vec3(0.0, 0.0, -1.35 / 2)
AXES = (Vec3(1.0, 0.0, 0.0), Vec3(0.0, 1.0, 0.0), Vec3(0.0, 0.0, 1.0))
INTERPOLATIONS = [
    f"{mode} {path}" for mode in ("Step", "Linear", "CubicSpline") for path in ("Scale", "Rotation", "Translation")
]


@pytest.fixture
def fox(shared):
    return (shared / "gltf/Fox.glb").read_bytes()


def with_markers(document, _):
    """A node's scale shows only in its children, so each gets one."""
    for node in list(document["nodes"]):
        node.setdefault("children", []).append(len(document["nodes"]))
        document["nodes"].append({"name": f"{node['name']} marker", "translation": [0.7, 1.1, -0.9]})


def error_of(pose, matrices, size):
    """The worst miss, as a share of the size: of a bone, or of a point a quarter of the size along one of its axes."""
    worst = 0.0
    for name, bone in pose.items():
        *axes, pos = (Vec3(z, x, y) for x, y, z, _ in np.reshape(matrices[name], (4, 4)).tolist())
        worst = max(worst, bone.pos.distance(pos + LIFT) / size)
        for ours, theirs in zip(AXES, axes, strict=True):
            if theirs.length() > 1e-6:  # a node scaled to nothing has no axes
                worst = max(worst, bone.rotation.rotate(ours).distance(theirs.normalized()) / 4)
    return worst


def compare(model, poses, cases, record_property):
    mixed = in_node("mixed", model=text(model), cases=cases)
    errors = [error_of(ours, theirs, mixed["size"]) for ours, theirs in zip(poses, mixed["poses"], strict=True)]
    record_property("worst", max(errors))
    assert max(errors) < TOLERANCE, cases[np.argmax(errors)]
    assert max(error_of(ours, mixed["poses"][0], mixed["size"]) for ours in poses) > 100 * TOLERANCE


def play_each(model, clips, speed, ticks):
    states = ", ".join(f"{clip!r}: Play({clip!r}, loop=False, speed={speed}, crossfade=0)" for clip in clips)
    rules = ", ".join(f"Transition({clips!r}, {clip!r}, on={clip!r})" for clip in clips)
    stage = Stage(f'animator = Animator({{"all": Region({{{states}}}, [{rules}])}})', model)
    poses, cases = [], []
    for clip in clips:
        stage.trigger(clip)
        for tick in range(ticks):
            poses.append(stage.pose())
            cases.append([{"clip": clip, "time": tick / HZ * speed}])
            stage.step()
    return poses, cases


def test_the_foxs_clips_match_the_mixer(fox, record_property):
    compare(fox, *play_each(fox, ["Survey", "Walk", "Run"], 1.37, 52), record_property)


def test_step_linear_and_cubic_spline_match_the_mixer(shared, record_property):
    model = edited((shared / "gltf/InterpolationTest.glb").read_bytes(), with_markers)
    compare(model, *play_each(model, INTERPOLATIONS, 0.93, 40), record_property)


def test_a_spline_with_slopes_matches_the_mixer(shared, record_property):
    """The tangents in the published file are nearly all zero."""

    def sloped(document, binary):
        with_markers(document, binary)
        rng = np.random.default_rng(1)
        for clip in document["animations"]:
            if clip["samplers"][0]["interpolation"] == "CUBICSPLINE":
                accessor = document["accessors"][clip["samplers"][0]["output"]]
                at = document["bufferViews"][accessor["bufferView"]].get("byteOffset", 0) + accessor.get(
                    "byteOffset", 0
                )
                keys = np.ndarray((accessor["count"] // 3, 3, int(accessor["type"][-1])), "<f4", binary, at)
                keys[:, ::2] = rng.uniform(-1.0, 1.0, keys[:, ::2].shape)
                if "Scale" in clip["name"]:
                    keys[:, 1] += 1.0  # so that no overshoot mirrors it

    model = edited((shared / "gltf/InterpolationTest.glb").read_bytes(), sloped)
    compare(model, *play_each(model, INTERPOLATIONS[6:], 0.93, 40), record_property)


def test_a_blend_of_two_clips_matches_the_mixer(fox, record_property):
    stage = Stage('animator = Animator({"legs": Region({"go": Play(BlendTree("level", {1: "Walk", 5: "Run"}))})})', fox)
    durations = in_node("mixed", model=text(fox), cases=[])["durations"]
    rng, phase, poses, cases = random.Random(1), 0.0, [], []
    for _ in range(100):
        share = rng.randrange(65) / 64
        stage.set(level=1 + 4 * share)
        stage.step()
        phase = (phase + 1 / HZ / (durations["Walk"] * (1 - share) + durations["Run"] * share)) % 1
        weights = {"Walk": 1 - share, "Run": share}
        poses.append(stage.pose())
        cases.append([{"clip": clip, "time": phase * durations[clip], "weight": weights[clip]} for clip in weights])
    compare(fox, poses, cases, record_property)


@pytest.mark.parametrize("weight", [1.0, 0.6])
def test_an_additive_layer_matches_the_mixer(fox, weight, record_property):
    stage = Stage(
        f"""
        animator = Animator(
            {{
                "legs": Region({{"go": Play("Survey")}}),
                "more": Region({{"go": Play("Run", layer="top", blend="additive", weight={weight})}}),
            }},
            layers=["top"],
        )""",
        fox,
    )
    poses, cases = [], []
    for tick in range(1, 23):
        stage.step()
        poses.append(stage.pose())
        added = {"clip": "Run", "time": tick / HZ, "additive": True, "weight": weight}
        cases.append([{"clip": "Survey", "time": tick / HZ}, added])
    compare(fox, poses, cases, record_property)


def test_a_crossfade_matches_the_mixers_weighted_pair(fox, record_property):
    region = 'Region({"a": Play("Survey"), "b": Play("Run", crossfade=1)}, [Transition("a", "b", on="go")])'
    stage = Stage(f'animator = Animator({{"legs": {region}}})', fox)
    stage.step(7)
    stage.trigger("go")
    poses, cases = [], []
    for tick in range(HZ + 1):
        fade = tick / HZ
        poses.append(stage.pose())
        old = {"clip": "Survey", "time": (7 + tick) / HZ, "weight": 1 - fade}
        cases.append([old, {"clip": "Run", "time": tick / HZ, "weight": fade}])
        stage.step()
    compare(fox, poses, cases, record_property)


def test_nodes_given_as_matrices_match_the_mixer(fox, record_property):
    def under_matrices(document, _):
        rng = np.random.default_rng(2)
        for number in range(8):
            matrix = np.eye(4)
            matrix[:3, :3] = np.linalg.qr(rng.normal(size=(3, 3)))[0] * rng.uniform(0.8, 1.2)
            matrix[:3, :3] *= np.sign(np.linalg.det(matrix))
            matrix[3, :3] = rng.normal(size=3) * 20
            scene = document["scenes"][0]
            document["nodes"].append({"name": f"over{number}", "matrix": matrix.ravel().tolist()})
            document["nodes"][-1]["children"], scene["nodes"] = scene["nodes"], [len(document["nodes"]) - 1]

    model = edited(fox, under_matrices)
    compare(model, *play_each(model, ["Run"], 1.0, 5), record_property)


LAYERED = """
animator = Animator(
    {
        "legs": Region(
            {"go": Play(BlendTree("level", {0: "Survey", 1: "Walk", 2: "Run"}, smoothing=0.5)), "stop": Play("Survey")},
            [Transition("go", "stop", on="legs"), Transition("stop", "go", on="legs")],
        ),
        "front": Region(
            {
                "off": Play(crossfade=0.4),
                "on": Play("Run", layer="front", crossfade=0.5, weight=0.8, mask=Mask(
                    include="b_Spine02_03", exclude="b_LeftUpperArm_09"
                )),
            },
            [Transition("off", "on", on="front"), Transition("on", "off", on="front")],
        ),
        "tail": Region({"wag": Play("Walk", layer="tail", blend="additive", mask=Mask(include="b_Tail01_012"))}),
    },
    layers=["front", "tail"],
    scale=0.01,
)"""


def test_the_viewers_bones_are_the_servers_with_masks_and_mid_crossfade(fox, record_property):
    stage, rng, poses, cases = Stage(LAYERED, fox), random.Random(2), [], []
    for _ in range(80):
        poses.append(stage.pose())
        cases.append(stage.state_for_viewer())
        stage.set(level=rng.uniform(0, 2), pos=Vec3(rng.uniform(-9, 9), 2.0, 1.0), heading=rng.uniform(-3, 3))
        if rng.random() < 0.3:
            stage.trigger(rng.choice(["legs", "front"]))
        stage.step()
    misses = [
        miss
        for pose, drawn in zip(poses, in_node("drawn", cases=cases, **viewer_job(stage.build)), strict=True)
        for name, bone in pose.items()
        for miss in (
            bone.pos.distance(Vec3(*drawn[name]["pos"])),
            bone.pos.distance(Vec3(*drawn[name]["matrix"][12:15])),
            min(
                np.abs(np.subtract(bone.rotation, np.multiply(drawn[name]["rotation"], side))).max() for side in (1, -1)
            ),
        )
    ]
    record_property("worst", max(misses))
    assert max(misses) < 1e-6


def test_a_masked_layer_leaves_the_other_bones_untouched(fox):
    masked, plain = Stage(LAYERED, fox), Stage(LAYERED, fox)
    masked.trigger("front")
    for _ in range(15):  # through the fade, and beyond it
        masked.step(), plain.step()
        ours, theirs = masked.pose(), plain.pose()
        differing = {name for name in ours if ours[name] != theirs[name]}
        assert differing == {
            name for name in ours if any(part in name for part in ("Spine02", "Neck", "Head", "Arm", "Hand"))
        }
    for upper, lower in (("b_Spine02_03", "b_LeftUpperArm_09"), ("b_LeftUpperArm_09", "b_LeftForeArm_010")):
        bent = [pose[upper].rotation.inverse() * pose[lower].rotation for pose in (ours, theirs)]
        assert bent[0] == pytest.approx(bent[1], abs=1e-6)  # the excluded arm is carried along, but not posed


def test_slerp_is_exact_at_every_angle():
    rng = random.Random(3)
    for _ in range(2000):
        start = Quat(*(rng.gauss(0, 1) for _ in range(4))).normalized()
        axis, angle, share = Vec3(*(rng.gauss(0, 1) for _ in range(3))), 3.14 * rng.random() ** 3, rng.random()
        side = rng.choice((1.0, -1.0))
        end = Quat(*(side * part for part in start * turn(angle, axis)))
        assert slerp(start, end, share) == pytest.approx(start * turn(angle * share, axis), abs=2e-9)
