"""Times the steps of a room that changes to a level of 500,000 triangles, against loading that level in one go.

    python loadtests/bench_level_change.py

The room has 200 colliders, and then 20 rigid bodies as well. Times are CPU time, and medians of five changes.
"""

from __future__ import annotations

import statistics
from collections.abc import Callable

import numpy as np
from measuring import build_of, cpu_s

from tickroom.level import BakedLevel
from tickroom.navigation.drawing import to_glb
from tickroom.testing import LocalRoom

SIDE = 500  # squares
RULES = """
from tickroom import *

class Post(Entity):
    collider = Collider(Box(Vec3(0.2, 0.2, 1.0)))

class Pawn(Player["Site"]):
    pass

class Site(Room):
    def on_join(self, seat: Seat) -> Pawn:
        return Pawn()

    def on_create(self) -> None:
        for number in range(200):
            self.spawn(Post(pos=Vec3(number, 20, 1)))
"""
BODIES = """
        for number in range(20):
            self.spawn(Crate(pos=Vec3(10 + 2 * number, 10, 1)))

from tickroom.physics.rigid import Rigid, RigidBody

class Crate(RigidBody):
    rigid = Rigid(Box(Vec3(1, 1, 1)))
"""
SETTINGS = """
id = "bench"
seats = 1
tick_hz = 20
levels.small.shapes = [{ shape = "box", size = [200, 200, 1], at = [0, 0, -0.3] }]
levels.large = "large.glb"
"""


def terrain() -> bytes:
    x, y = np.meshgrid(*[np.arange(SIDE + 1.0)] * 2)
    vertices = np.stack([x, y, 0.1 * np.sin(x) * np.cos(y)], axis=2).reshape(-1, 3)
    corners = (np.arange(SIDE)[:, None] * (SIDE + 1) + np.arange(SIDE)).reshape(-1, 1)
    indices = (corners + np.array([0, 1, SIDE + 2, 0, SIDE + 2, SIDE + 1])).reshape(-1, 3)
    return to_glb(BakedLevel(vertices, indices.astype(np.int32), {}, ()), None, 0.0)


def cpu_ms(work: Callable[[], object]) -> float:
    return 1000 * cpu_s(work)


def change(room: LocalRoom) -> tuple[float, ...]:
    usual, steps = statistics.median(cpu_ms(room.step) for _ in range(9)), []
    room.edit(lambda site: site.level.change("large"))
    while room.state.level.next:
        steps.append(cpu_ms(room.step))
    save = room.save()
    checkpoint, whole = cpu_ms(room.step), cpu_ms(lambda: room.restore(save))
    room.edit(lambda site: site.level.change("small"))
    room.step(2)
    return usual, len(steps), max(steps[:-1]), steps[-1], checkpoint, whole


def main() -> None:
    for name, rules in (("Colliders", RULES), ("With rigid bodies", RULES + BODIES)):
        room = LocalRoom(build_of(rules, SETTINGS, {"large.glb": terrain()}))
        usual, ticks, loading, last, checkpoint, whole = np.median([change(room) for _ in range(5)], axis=0)
        print(f"{name}: a tick takes {usual:.1f} ms, and {checkpoint:.1f} ms after a checkpoint in the large level.")
        print(f"  Loading takes {ticks:.0f} ticks, of at most {loading:.1f} ms, and the change itself {last:.1f} ms.")
        print(f"  Restoring the room there in one go takes {whole:.1f} ms.")


if __name__ == "__main__":
    main()
