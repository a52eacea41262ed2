"""Mistakes get a coded error that names their cause, and never reach pybullet."""

import subprocess
import sys

import pytest

from support.bodies import spawn, yard, yard_build
from tickroom import BuildError, Quat, TickroomError, Vec3
from tickroom.physics.rigid import Joint
from tickroom.testing import LocalRoom

BALL = "class Thing(RigidBody):\n    rigid = Rigid(Sphere(1)"
DECLARATIONS = {
    f"{BALL}, mass=0)": "mass must be a number from 0.001",
    f"{BALL}, restitution=float('nan'))": "restitution must be a number from 0 to 1",
    f"{BALL}, motion='floating')": "not 'floating'",
    f"{BALL}, lock='w')": "lock names axes",
    f"{BALL}, trigger=True, motion='dynamic')": "Nothing holds a trigger up",
    f"{BALL}, trigger=True, layer=SOLID)": "would stop players",
    f"{BALL}, motion='static', ccd=True)": "Only a dynamic body",
    f"{BALL})\n    collider = Collider(Sphere(1))": "gets its collider from its `rigid`",
    f"{BALL})\n    @predicted\n    def move(self, ctx: Move) -> None: pass": "cannot have a `move`",
    "class Thing(RigidBody):\n    rigid = Sphere(1)": "must be a Rigid",
    "shape = Rigid(Sphere(0.001))": "must measure from 0.01",
    "shape = Hull([Vec3(x, y, 0) for x in (0, 1) for y in (0, 1)])": "one plane",
    "shape = Hull([Vec3()] * 4)": "one plane",
    "shape = Hull([Vec3()] * 65)": "4 to 64 points",
    "rate = Physics(hz=0)": "hz must be a number from 1 to 1000",
    "\n".join(f"class T{n}(RigidBody): rigid = Rigid(Sphere(1), layer={n + 1})" for n in range(32)): "in 31 ways",
}


@pytest.mark.parametrize(("rules", "cause"), DECLARATIONS.items(), ids=DECLARATIONS.values())
def test_a_wrong_declaration_fails_the_build(rules, cause):
    with pytest.raises(BuildError) as refusal:
        yard_build(rules)
    assert cause in refusal.value.message
    assert refusal.value.file == "rules.py"


RULES = """
class Shapeless(RigidBody):
    pass
class Ball(RigidBody):
    rigid = Rigid(Sphere(0.5))
class Wall(RigidBody):
    rigid = Rigid(Box(Vec3(1, 1, 1)), motion="static")
class Yard(Grounds):
    physics = Physics()
"""
STRAY = {"fixed": False, "here": Vec3(), "there": Vec3(), "turned": Quat()}
USES = {
    "no rotation": (lambda ball, wall: setattr(ball, "rotation", Quat(0, 0, 0, 0)), "invalid_body"),
    "heading": (lambda ball, wall: setattr(ball, "heading", 1.0), "invalid_body"),
    "too far": (lambda ball, wall: setattr(ball, "pos", Vec3(1e7, 0, 0)), "invalid_body"),
    "too fast": (lambda ball, wall: ball.apply_impulse(Vec3(1e4, 0, 0)), "invalid_body"),
    "no force": (lambda ball, wall: ball.apply_force(Vec3(float("nan"), 0, 0)), "invalid_body"),
    "static": (lambda ball, wall: wall.apply_impulse(Vec3(1, 0, 0)), "invalid_body"),
    "gravity": (lambda ball, wall: setattr(ball.room.physics, "gravity", Vec3(0, 0, 1e9)), "invalid_body"),
    "backwards": (lambda ball, wall: ball.room.physics.step(-1), "invalid_body"),
    "unwatched": (lambda ball, wall: ball.room.physics.touching(ball), "invalid_body"),
    "itself": (lambda ball, wall: ball.join(ball), "invalid_joint"),
    "nothing dynamic": (lambda ball, wall: wall.join(None), "invalid_joint"),
    "unspawned": (lambda ball, wall: ball.join(type(ball)()), "invalid_joint"),
    "unborn": (lambda ball, wall: ball.joints.append(Joint(to=99, **STRAY)), "invalid_joint"),
    "joints": (lambda ball, wall: [ball.join(wall) for _ in range(17)], "too_many_joints"),
    "stepped": (
        lambda ball, wall: (setattr(ball, "spin", Vec3(1e99, 0, 0)), ball.room.physics.step(1)),
        "invalid_body",
    ),
}


@pytest.mark.parametrize(("use", "code"), USES.values(), ids=USES)
def test_a_wrong_use_is_undone_and_the_room_goes_on(use, code):
    room = yard(RULES, strict=False)
    ball, wall = spawn(room, "Ball", pos=Vec3(5, 0, 1)), spawn(room, "Wall", pos=Vec3(9, 0, 1))
    room.edit(lambda state: (use(ball, wall), state.ray(Vec3(5, 0, 9), Vec3(0, 0, -1), 20)))
    room.wait(0.7)
    assert [each.code for each in room.faults] == [code]
    assert ball.pos == pytest.approx((5, 0, 0.5), abs=0.01)


def test_a_class_with_no_shape_says_so_when_it_is_used():
    with pytest.raises(TickroomError, match="Shapeless needs a shape"):
        yard(RULES).rules.Shapeless()


def test_a_room_holds_a_thousand_bodies():
    room = yard(RULES, strict=False)
    for row in range(5):
        room.edit(lambda state, y=row: [state.spawn(room.rules.Wall(pos=Vec3(x, y, 9))) for x in range(200)])
    spawn(room, "Ball")
    assert [each.code for each in room.faults] == ["too_many_bodies"]


def test_without_pybullet_a_game_with_bodies_says_how_to_get_it(monkeypatch):
    build = yard_build(RULES)
    monkeypatch.setitem(sys.modules, "pybullet", None)
    with pytest.raises(TickroomError, match=r'pip install "tickroom\[physics\]"') as refusal:
        LocalRoom(build)
    assert refusal.value.code == "pybullet_missing"


def test_without_pybullet_the_other_starters_run():
    script = """
import sys
sys.modules["pybullet"] = None
import tickroom.physics.rigid
assert not {"numpy", "wasmtime"} & set(sys.modules)
from tickroom.starters import starter_folder
from tickroom.testing import LocalRoom
for name in ("arena", "quiz", "town"):
    room = LocalRoom(starter_folder(name))
    room.join("ann")
    room.step(5)
    room.restore(room.save())
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
