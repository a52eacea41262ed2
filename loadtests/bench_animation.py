"""Posing a 24-bone character with three layers, against three.js's mixer: `python loadtests/bench_animation.py`.

It needs a checkout with `platform/web/node_modules`, and the Khronos sample Fox.glb: by default in ../shared/gltf,
or else the first argument. Both sides play the same four clips at once on every bone (a blend of two, a half-weight
layer and an additive one), and write the result into the same three.js nodes. All times are CPU time.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.animation import HZ, Stage, in_node, viewer_job  # noqa: E402
from tickroom import HITBOX, Sphere, Vec3  # noqa: E402
from tickroom.animation.kernels.posing import pose_all  # noqa: E402
from tickroom.sim.journal import Entry  # noqa: E402

ACTOR = """
collider = Collider(Sphere(0.5))
animator = Animator(
    {
        "legs": Region({"go": Play(BlendTree("pace", {0: "Walk", 1: "Run"}))}),
        "look": Region({"go": Play("Survey", layer="look", weight=0.5)}),
        "more": Region({"go": Play("Run", layer="more", blend="additive", weight=0.5)}),
    },
    layers=["look", "more"],
    scale=0.01,
    hitboxes={f"part{number}": Limb("b_Hip_01", "b_Head_05", 0.1) for number in range(10)},
)

@property
def pace(self) -> float:
    return self.room.ticks % 100 / 100 if self.flag else 0.4
"""
ACTIONS = [
    {"clip": "Walk", "weight": 0.3, "loop": True},
    {"clip": "Run", "weight": 0.2, "loop": True},
    {"clip": "Survey", "weight": 0.5, "loop": True},
    {"clip": "Run", "weight": 0.5, "loop": True, "additive": True},
]
ROUNDS, POSES, CROWD = 15, 10_000, 50


def microseconds(work: Callable[[int], Any], count: int) -> float:
    times = []
    for _ in range(ROUNDS):
        start = time.process_time()
        for number in range(count):
            work(number)
        times.append((time.process_time() - start) / count * 1e6)
    return median(times)


def posing(stage: Stage) -> None:
    job = stage.state_for_viewer() | viewer_job(stage.build)
    times = in_node("timed", **job, actions=ACTIONS, tickHz=HZ, rounds=ROUNDS, poses=POSES)
    mixer, viewer = median(times["mixer"]), median(times["viewer"])
    rig = stage.actor._animations._kind(stage.actor).rig
    pose, length = rig._instance.function(pose_all), rig._load(stage.actor.animation)
    server = microseconds(lambda number: pose(rig._rig, length, number / 3), POSES // 5)
    print(f"{'A whole pose':<44}{'µs':>8}{'ratio':>8}")
    for name, cost in (
        ("three.js's mixer, Node", mixer),
        ("The viewer, Node", viewer),
        ("The server, from Python", server),
    ):
        print(f"{name:<44}{cost:>8.2f}{cost / mixer:>8.2f}")


def prices(stage: Stage) -> None:
    room, meter, head = stage.state, stage.state._world.meter, stage.actor.bone("b_Head_05").pos
    calls: dict[str, Callable[[Any], Any]] = {
        "bone(), 10 deep": lambda _: room.actor.bone("b_LeftHand_011"),
        "A ray that meets 10 hitboxes": lambda _: room.ray(head + Vec3(0, 5, 0), Vec3(0, -1, 0), 9, layers=HITBOX),
        "A cast that meets 10 hitboxes": lambda _: room.cast(
            Sphere(0.1), head + Vec3(0, 5, 0), Vec3(0, -9, 0), layers=HITBOX
        ),
    }
    print(f"\n{'In a handler':<44}{'µs':>8}{'units':>8}")
    for name, call in calls.items():
        units = stage.edit(lambda _, call=call: (meter.left, call(0), meter.left))
        print(f"{name:<44}{microseconds(call, 300):>8.2f}{units[0] - units[2]:>8}")


def machines(stage: Stage) -> None:
    sim, actor = stage._sim, type(stage.actor)
    tick = Entry(0, True, [], [], False)
    alone = microseconds(lambda _: sim.step(tick), 20)
    stage.edit(lambda room: [room.spawn(actor()) for _ in range(CROWD)])
    for name, flag in (("A machine's tick, steady", False), ("A machine's tick, its blend moving", True)):
        stage.edit(lambda room, flag=flag: [setattr(each, "flag", flag) for each in room.all(actor)])
        cost = (microseconds(lambda _: sim.step(tick), 20) - alone) / CROWD
        print(f"{name:<44}{cost:>8.2f}{sim.world.moved_units // (CROWD + 1):>8}")
    print(f"\nIts state is {len(stage.actor.animation)} bytes.")


def main() -> None:
    fox = Path(sys.argv[1]) if sys.argv[1:] else ROOT.parent / "shared/gltf/Fox.glb"
    if not fox.is_file():
        sys.exit(f"There is no {fox}. Give the path of Fox.glb from Khronos's glTF sample assets.")
    stage = Stage(ACTOR, fox)
    stage.step()
    posing(stage)
    prices(stage)
    machines(stage)


if __name__ == "__main__":
    main()
