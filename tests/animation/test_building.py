"""Mistakes in declarations and in models stop the build, and say where and what."""

import random
import runpy
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from support.animation import CHARACTER, Stage, actor_build, actor_rules, edited
from support.games import line_with, make_room
from tickroom import BuildError

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/make_playground_character.py"
WALK = 'animator = Animator({"all": Region({"go": Play("walk")})})'


def animator(play='Play("walk")', rule="", more=""):
    return f'animator = Animator({{"all": Region(\n{{"stop": Play(), "go":\n{play}}},\n[\n{rule}])}},\n{more})'


def refusal(body, **options):
    with pytest.raises(BuildError) as caught:
        actor_build(body, **options)
    return caught.value


@pytest.mark.parametrize(
    ("play", "words"),
    [
        ('Play("walk", lop=False)', "no key 'lop'. Did you mean 'loop'"),
        ('Play("walk", target="stop")', "no key 'target'"),
        ('Play("Wlak")', "no clip 'Wlak'. Did you mean 'walk'?"),
        ('Play("lean")', "'lean_left' or 'lean_right'"),
        ('Play("xyzzy")', "There are: idle, walk, run"),
        ('Play(BlendTree("level", {0: "idle", 1: "runn"}))', "no clip 'runn'"),
        ('Play(BlendTree("levle", {0: "idle", 1: "run"}))', "Did you mean 'level'"),
        ('Play(BlendTree("vel", {0: "idle", 1: "run"}))', "Actor.vel is not a number"),
        ('Play(BlendTree("level", {0: "idle"}))', "2 to 16"),
        ('Play("walk", mask=Mask(include="arm"))', "no bone 'arm'. Did you mean 'arm.R' or 'arm.L'?"),
        ('Play("walk", mask=Mask(exclude=["hed"]))', "Did you mean 'head'"),
        ('Play("walk", mask=Mask(includes="head"))', "Did you mean 'include'"),
        ('Play("walk", mask=Mask())', "at least one bone"),
        ('Play("walk", mask=Mask(include="head", exclude="head"))', "both included and excluded"),
        ('Play("walk", mask=Mask(exclude="root"))', "leaves no bone"),
        ('Play("walk", weight=1.5)', "`weight` must be a number from 0 to 1"),
        ('Play("walk", speed=float("nan"))', "`speed` must be"),
        ('Play("walk", crossfade=-1)', "`crossfade` must be"),
        ('Play("walk", blend="add")', "no blend 'add'"),
        ('Play("walk", layer="bass")', "Did you mean 'base'"),
        ("Play(weight=0.5)", "`weight` does nothing without a clip"),
    ],
)
def test_a_wrong_state_is_refused_at_its_line(play, words):
    error = refusal(animator(play))
    assert (error.file, error.line) == ("rules.py", line_with(actor_rules(animator(play)), play))
    assert words in error.message and error.code == "invalid_animation"


SOLID = "collider = Collider(Sphere(1.0))\n"
HEAD = 'hitboxes={"head": Hitbox("head", Sphere(0.2))}'


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (animator(rule='Transition("stop", "goo", on="go")'), "no state 'goo'. Did you mean 'go'?"),
        (animator(rule='Transition(["stop", "og"], "go", on="go")'), "no state 'og'"),
        (animator(rule='Transition("stop", "go")'), "Give it a condition"),
        (animator(rule='Transition("stop", "go", when="groundd")'), "Did you mean 'grounded'"),
        (animator(rule='Transition("go", "stop", at_end=True)'), "'go' never ends"),
        (animator(more='layers=["arms"]'), "No state plays on the layer 'arms'"),
        (animator(more='layers=["base"]'), "different names"),
        (animator(more="layer=[]"), "Did you mean 'layers'"),
        (WALK.replace("})})", '}), "more": Region({"go": Play("run")})})'), "both drive the layer 'base'"),
        ("animator = Animator({})", "`regions` must be"),
        ("pass", "needs `animator"),
        (WALK + '\nlook = Look("box")', "needs `look"),
        (animator(more=HEAD), "needs a `collider`"),
        (SOLID + animator(more=HEAD + ", hitbox_layer=SOLID"), "would hide them"),
        (SOLID + animator(more='hitboxes={"leg": Limb("thigh.L", "shin", 0.1)}'), "no bone 'shin'"),
    ],
)
def test_a_wrong_machine_is_refused(body, words):
    error = refusal(body)
    assert words in error.message and error.file == "rules.py" and error.line


def test_a_turn_based_room_cannot_animate():
    assert "cannot be 0" in refusal(WALK, toml="tick_hz = 0").message


def test_a_base_class_may_leave_things_to_its_subclasses():
    rules = actor_rules(WALK).replace("class Actor(Animated):", "class Base(Animated): pass\nclass Actor(Base):")
    room = make_room(rules, files={"assets/model.glb": CHARACTER.read_bytes()}, strict=False)
    room.edit(lambda state: state.spawn(room.rules.Base()))
    room.step()
    assert ["Base can only be a base class" in each.message for each in room.faults] == [True]


def sampler_of(document):
    return next(each for each in document["animations"] if each["name"] == "walk")["samplers"][1]


def overwrite(key, *values):
    def change(document, binary):
        view = document["bufferViews"][document["accessors"][sampler_of(document)[key]]["bufferView"]]
        struct.pack_into(f"<{len(values)}f", binary, view["byteOffset"], *values)

    return change


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (overwrite("input", 0.5, 0.25), "and rise"),
        (overwrite("output", float("nan")), "finite numbers"),
        (overwrite("output", 0, 0, 0, 0), "not zero"),
        (lambda document, _: sampler_of(document).update(interpolation="CUBICSPLINE"), "75 values"),
        (lambda document, _: sampler_of(document).update(interpolation="SMOOTH"), "STEP or LINEAR"),
        (lambda document, _: document["accessors"][sampler_of(document)["input"]].update(count=10**9), "keys"),
        (lambda document, _: document["nodes"][3]["children"].append(1), "cycle"),
        (lambda document, _: (document.pop("skins"), document.pop("animations")), "0 bones"),
    ],
)
def test_a_wrong_model_is_refused(change, words):
    error = refusal(WALK, model=edited(CHARACTER.read_bytes(), change))
    assert (error.code, error.file) == ("invalid_model", "assets/model.glb") and words in error.message


def test_a_damaged_model_is_refused_or_plays():
    rng, outcomes = random.Random(1), set()

    def damage(document, _):
        walk = next(each for each in document["animations"] if each["name"] == "walk")
        channel, accessor = rng.choice(walk["channels"]), document["accessors"][sampler_of(document)["output"]]
        part = rng.choice([rng.choice(document["nodes"]), channel, channel["target"], sampler_of(document), accessor])
        part[rng.choice(list(part))] = rng.choice([None, -1, 0, 7, 10**12, 1e308, "x", [], [0], [0, 0, 0], {}])

    for _ in range(40):
        try:
            stage = Stage(WALK, edited(CHARACTER.read_bytes(), damage))
        except BuildError:
            outcomes.add("refused")
        else:
            stage.step()
            outcomes.add("plays" if stage.pose() else "empty")
    assert outcomes == {"refused", "plays"}


def test_bones_with_one_name_are_numbered():
    def rename(document, _):
        for node, name in zip(document["nodes"][1:], ["link", "link", "link.2", "", "link"], strict=False):
            node["name"] = name

    pose = Stage(WALK, edited(CHARACTER.read_bytes(), rename)).pose()
    assert list(pose)[:6] == ["root", "link", "link.3", "link.2", "bone", "link.4"]


def test_playgrounds_character_is_what_its_script_writes():
    assert runpy.run_path(str(SCRIPT))["Writer"]().to_glb() == CHARACTER.read_bytes()


def test_a_build_is_repeatable_and_its_rooms_load_no_gltf_reader(tmp_path):
    build = actor_build(WALK)
    assert build.id == actor_build(WALK).id
    (tmp_path / "build").write_bytes(build.to_bytes())
    program = """
import sys
import tickroom.animation
assert not {"wasmtime", "numpy"} & sys.modules.keys()
from tickroom.bundle.build import Build
from tickroom.testing import LocalRoom
LocalRoom(Build.from_bytes(open("build", "rb").read())).state.actor.bone("head")
assert not {"tickroom.level", "numpy", "pygltflib"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, timeout=120)
