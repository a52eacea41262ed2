"""A match on a build that 0.1.0 made, in which bodies are pressed, riders carried, triggers crossed and shots rewound.

To write it, run `python -m compatibility.first_physics` with 0.1.0's `platform` folder and `tests` on PYTHONPATH.
"""

import json
from pathlib import Path

from support.bodies import WALKER, glb
from support.games import make_build
from tickroom.bundle.game import load_game
from tickroom.sim.journal import Entry, Join, RoomSpec, SeatInput
from tickroom.sim.simulation import Simulation

FOLDER = Path(__file__).with_name("releases") / "0.1.0" / "physics"
RULES = """
class Carton(RigidBody):
    rigid = Rigid(Box(Vec3(0.5, 0.5, 0.5)))
class Ferry(RigidBody):
    rigid = Rigid(Box(Vec3(20, 3, 0.2)), motion="kinematic")
class Vane(RigidBody):
    rigid = Rigid(Box(Vec3(4, 0.2, 1)), motion="kinematic")
class Door(Entity):
    collider = Collider(Box(Vec3(0.1, 8, 3)))
class Line(RigidBody):
    rigid = Rigid(Box(Vec3(4, 4, 0.06)), trigger=True)
    crossings: int = 0

    def on_touch(self, contact: Contact) -> None:
        self.crossings += 1

class Faller(Entity):
    collider = Collider(Capsule(0.35, 1.4))

    @predicted
    def move(self, ctx: Move) -> None:
        self.vel += Vec3(0.0, 0.0, -20.0 * ctx.dt)
        ctx.sweep(self, self.vel * ctx.dt, radius=0.35, height=1.4)

class Yard(Grounds):
    distances: list[float] = []

    def on_create(self) -> None:
        self.spawn(Carton(pos=Vec3(1.5, 0.02, 0.25)))
        self.spawn(Ferry(pos=Vec3(-20, 9, 1), vel=Vec3(5, 0, 0)))
        self.spawn(Faller(pos=Vec3(-20, 9, 1.801)))
        self.spawn(Door(pos=Vec3(-17, 9, 2.7)))
        self.spawn(Line(pos=Vec3(-9, -9, 20)))
        self.spawn(Vane(pos=Vec3(-9, -20, 5), spin=Vec3(0, 0, 3)))

    def tick(self) -> None:
        if self.ticks % 7 == 0:
            self.spawn(Faller(pos=Vec3(-9, -9, 25 + self.ticks / 9), vel=Vec3(0, 0, -70)))
            self.spawn(Door(pos=Vec3(-9, -26 + self.ticks / 30, 5), heading=1.5))
        if self.ticks % 20 == 0:
            self.all(Door)[1].pos += Vec3(0, -20, 0)
        for player in self.all(Walker):
            with self.as_seen_by(player):
                self.distances = [self.ray(Vec3(-8, -30, 5), Vec3(0, way, 0), 30.0).distance for way in (1, -1)]
"""


def play(build):
    game = load_game(build)
    sim = Simulation.create(game, RoomSpec("room", "main", b"seed"), 0)
    sim.step(Entry(0, False, [Join("ann")]))
    for seq in range(1, 61):
        given = SeatInput(1, seq, sim.world.kind.codec.pack({"x": 1.0}), max(256 * seq - 900, 1))
        outcome = sim.step(Entry(50 * seq, True, [], [given], checkpoint=seq % 22 == 0))
        yield " ".join([outcome.hash.hex(), str(outcome.units), *(fault.code for fault in outcome.faults)])
        if outcome.save:
            sim = Simulation.restore(game, outcome.save)


def yard():
    level = glb([[(-60, -60, 0), (60, 0, 0), (-60, 60, 0)], [(3, 30, 0), (3, -30, 0), (3, 0, 12)]])
    return make_build(WALKER + RULES, 'level = "level.glb"', {"level.glb": level})


if __name__ == "__main__":
    made = yard()
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "yard.build").write_bytes(made.to_bytes())
    (FOLDER / "yard.json").write_text(json.dumps(list(play(made)), indent=0) + "\n")
