"""Compares a room of 50 tumbling bodies with a bare pybullet loop of the same scene, and times a checkpoint.

    python loadtests/bench_rigid.py [--hz 120] [--rounds 15]

The bare loop only steps: it reads nothing back. It exits 1 if a figure misses its target.
"""

import argparse
import statistics
import sys
from pathlib import Path

import pybullet
from measuring import cpu_s

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.bodies import HZ, PIT, yard_build
from tickroom.bundle.game import load_game
from tickroom.sim.journal import Entry, RoomSpec
from tickroom.sim.simulation import Simulation

TICKS = 90
MOST_RATIO = 1.3

# A paddle keeps the heap moving, so that every body has to be read, hashed and written on every tick.
RULES = """
class Crate(RigidBody):
    rigid = Rigid(Box(Vec3(1, 1, 1)), mass=10)
class Paddle(RigidBody):
    rigid = Rigid(Box(Vec3(7, 0.3, 0.6)), motion="kinematic")
class Yard(Grounds):
    bodies: int = 50
    physics = Physics(hz=RATE)

    def on_create(self) -> None:
        self.spawn(Paddle(pos=Vec3(0, 0, 0.35), spin=Vec3(0, 0, 1)))
        for n in range(self.bodies):
            pos = Vec3(n % 4 * 1.5 - 2.25, n // 4 % 4 * 1.5 - 2.25, 1.5 + n // 16 * 1.5)
            self.spawn(Crate(pos=pos, heading=self.random.random(), spin=Vec3(self.random.random(), 1, 0)))
"""


class Bare:
    """The same scene, written straight against pybullet with the same settings."""

    def __init__(self, sim, hz):
        self.steps = hz // HZ
        self.client = client = pybullet.connect(pybullet.DIRECT)
        self.own = own = {"physicsClientId": client}
        pybullet.setGravity(0, 0, -9.81, **own)
        settings = {"deterministicOverlappingPairs": 1, "collisionFilterMode": 0, "contactERP": 3 / hz}
        settings["contactBreakingThreshold"] = 0.001
        pybullet.setPhysicsEngineParameter(fixedTimeStep=1 / hz, numSolverIterations=50, **settings, **own)
        for shape in sim.config["levels"][sim.level_name]["shapes"]:
            self._box(0, shape["size"], shape["at"], (0, 0, 0, 1), 1.0, 0.0)
        paddle, *crates = sim.world.state.entities.values()
        self.paddle = self._body(paddle, 1e15)
        pybullet.setCollisionFilterGroupMask(self.paddle, -1, 4, 1, **own)
        for crate in crates:
            self._body(crate, crate.rigid.mass)

    def _body(self, entity, mass):
        rigid, rotation = entity.rigid, entity.rotation.normalized()
        damping = rigid.spin_damping if rigid._dynamic else 0.0
        body = self._box(mass, rigid.shape.size(), entity.pos, rotation, rigid.friction, damping)
        pybullet.resetBaseVelocity(body, entity.vel, entity.spin, **self.own)
        return body

    def _box(self, mass, size, pos, rotation, friction, damping):
        shape = pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=[side / 2 for side in size], **self.own)
        body = pybullet.createMultiBody(mass, shape, -1, pos, rotation, useMaximalCoordinates=True, **self.own)
        pybullet.changeDynamics(body, -1, lateralFriction=friction, linearDamping=0, angularDamping=damping, **self.own)
        return body

    def tick(self):
        for _ in range(self.steps):
            lift = (0, 0, 9.81e15)
            pybullet.applyExternalForce(self.paddle, -1, lift, (0, 0, 0.35), pybullet.WORLD_FRAME, self.client)
            pybullet.stepSimulation(self.client)

    def contacts(self):
        return len(pybullet.getContactPoints(**self.own))


def one_round(game, hz, seed):
    """Seconds a tick for the room and for the bare loop, which take turns, and what a checkpoint adds to two ticks."""
    sim = Simulation.create(game, RoomSpec("bench", game.build.manifest["default_kind"], bytes([seed])), 0)
    bare = Bare(sim, hz)

    def tick(checkpoint=False):
        assert not sim.step(Entry(0, True, checkpoint=checkpoint)).faults
        sim.take_changes()

    for _ in range(HZ):  # until the bodies have landed
        tick()
        bare.tick()
    times = [(cpu_s(tick), cpu_s(bare.tick)) for _ in range(TICKS)]
    room, alone = (statistics.fmean(column) for column in zip(*times, strict=True))
    assert bare.contacts() > 100
    saving, rebuilding = cpu_s(lambda: tick(True)) - room, cpu_s(tick) - room
    sim.close()
    pybullet.disconnect(bare.client)
    return room, alone, saving, rebuilding


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hz", type=int, default=120, help=f"the solver's rate, a multiple of {HZ}")
    parser.add_argument("--rounds", type=int, default=15)
    given = parser.parse_args()
    game = load_game(yard_build(RULES.replace("RATE", str(given.hz)), PIT))
    rounds = [one_round(game, given.hz, seed) for seed in range(given.rounds)]
    room, alone, saving, rebuilding = (statistics.median(column) * 1000 for column in zip(*rounds, strict=True))
    ratio, delay = statistics.median(each[0] / each[1] for each in rounds), max(saving, rebuilding) * HZ / 1000
    print(f"A tick of 50 bodies at {given.hz} Hz: {room:.2f} ms in a room, {alone:.2f} ms bare")
    print(f"  ratio {ratio:.2f} (target: at most {MOST_RATIO})")
    print(f"A checkpoint adds {saving:.1f} ms to its own tick, and {rebuilding:.1f} ms to the next")
    print(f"  delay {delay:.2f} ticks (target: at most 1)")
    return int(ratio > MOST_RATIO or delay > 1)


if __name__ == "__main__":
    sys.exit(main())
