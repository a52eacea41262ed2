"""A 16×16 cloth in Tickroom and in pybullet, by CPU time in one run; then what steps cost beside their price.

    python loadtests/bench_cloth.py

Both cloths are 1 m square and 1.28 kg, with stretch, shear and bend springs. They start level, hang from one edge,
and swing into a sphere. Both advance 1/240 s at a time, which is pybullet's default.
It exits with 1 if ours takes over a fifth of the time of the faster of its two solvers.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import pybullet
from measuring import build_of, cpu_s

from tickroom import Sphere, Vec3
from tickroom.physics.soft.jobs import Job
from tickroom.physics.soft.prices import step_price
from tickroom.testing import LocalRoom

SIDE = 16
TICK_HZ = 30
SUBSTEPS = 8
TICKS = 30
ROUNDS = 7
TARGET = 0.2
BALL_AT, BALL_RADIUS = Vec3(0.2, 0.5, -0.6), 0.25
FLAT = [Vec3(row / (SIDE - 1), col / (SIDE - 1), 0.0) for row in range(SIDE) for col in range(SIDE)]

RULES = f"""
from tickroom import *
from tickroom.physics.soft import *

class Sheet(Cloth):
    fabric = Fabric(cols={SIDE}, rows={SIDE}, rest={FLAT}, substeps={SUBSTEPS})

class Line(Rope): ...
class Visitor(Player): ...

class Yard(Room):
    def on_join(self, seat: Seat) -> Visitor:
        return Visitor()
"""
SETTINGS = f"""
id = "cloth"
seats = 1
tick_hz = {TICK_HZ}
shapes = [{{ shape = "box", size = [20, 20, 1], at = [0, 0, -3] }}]
"""


def cpu_us(work, times=TICKS):
    return 1e6 * cpu_s(work, times)


def add_sheet(yard, rules):
    sheet = yard.spawn(rules.Sheet())
    sheet.set_collider("ball", Sphere(BALL_RADIUS), BALL_AT)
    return sheet


def add_rope(yard, rules, height):
    rope = yard.spawn(rules.Line().between(Vec3(0, 0, height), Vec3(3, 0, height), points=24, slack=1.1))
    rope.anchor(0)
    return rope


def time_ours(room, add):
    """A tick of the whole system, the writing and hashing of fields included; the kernel alone; and the price."""
    thing = room.edit(lambda yard: add(yard, room.rules))
    system = room._sim.world.systems["soft"]
    whole_us = cpu_us(system.after_moves)
    job = Job([thing], 1 / TICK_HZ, Vec3(0, 0, -9.81))
    state = [part for each in job._members for part in (each.particles, each.rest)]
    kernel_us = cpu_us(lambda: system._machine.step(job._script, state))
    lowest, price = min(point.z for point in thing.points), step_price([thing])
    room.edit(lambda yard: yard.despawn(thing))
    return whole_us, kernel_us, price, lowest


def write_mesh(path):
    lines = [f"v {x} {y} {z}" for x, y, z in FLAT]
    for corner in (row * SIDE + col + 1 for row in range(SIDE - 1) for col in range(SIDE - 1)):
        lines += [f"f {corner} {corner + SIDE} {corner + 1}", f"f {corner + 1} {corner + SIDE} {corner + SIDE + 1}"]
    path.write_text("\n".join(lines))


def time_pybullet(mesh, deformable):
    """It has two cloth solvers: implicit mass-spring in the deformable world, and the older position-based one."""
    pybullet.resetSimulation(pybullet.RESET_USE_DEFORMABLE_WORLD if deformable else 0)
    pybullet.setGravity(0, 0, -9.81)
    pybullet.createMultiBody(0, pybullet.createCollisionShape(pybullet.GEOM_SPHERE, BALL_RADIUS), -1, BALL_AT)
    springs = {"useMassSpring": 1, "useBendingSprings": 1, "springElasticStiffness": 40, "springDampingStiffness": 0.1}
    cloth = pybullet.loadSoftBody(str(mesh), mass=1.28, collisionMargin=0.02, useSelfCollision=0, **springs)

    def points():
        return pybullet.getMeshData(cloth, -1, flags=pybullet.MESH_DATA_SIMULATION_MESH)[1]

    for vertex in [number for number, point in enumerate(points()) if point[0] < 0.01]:
        pybullet.createSoftBodyAnchor(cloth, vertex, -1, -1)
    tick_us = cpu_us(pybullet.stepSimulation, TICKS * SUBSTEPS) * SUBSTEPS
    return tick_us, min(point[2] for point in points())


def medians(rows):
    return [statistics.median(column) for column in zip(*rows, strict=True)]


def main():
    pybullet.connect(pybullet.DIRECT)
    with tempfile.TemporaryDirectory() as name:
        room, mesh = LocalRoom(build_of(RULES, SETTINGS)), Path(name, "cloth.obj")
        write_mesh(mesh)
        rounds = [
            (time_ours(room, add_sheet), time_pybullet(mesh, True), time_pybullet(mesh, False)) for _ in range(ROUNDS)
        ]
    (whole, kernel, price, lowest), *peers = (medians(each) for each in zip(*rounds, strict=True))
    print(f"One tick of 1/{TICK_HZ} s, in {SUBSTEPS} steps")
    print(f"  Tickroom               {whole:7.0f} µs  lowest point {lowest:.2f} m  (the kernel: {kernel:.0f} µs)")
    for label, (tick_us, low) in zip(("pybullet, deformable", "pybullet, soft body"), peers, strict=True):
        print(f"  {label:22} {tick_us:7.0f} µs  lowest point {low:.2f} m  ratio {whole / tick_us:.3f}")
    print(f"Price against time, in units of 100 ns\n  cloth                  {price:7.0f} for {10 * whole:.0f}")
    for label, height in (("rope in the air", 5.0), ("rope on the level", -2.47)):
        runs = [time_ours(room, lambda yard, rules, z=height: add_rope(yard, rules, z)) for _ in range(ROUNDS)]
        rope_us, _, rope_price, _ = medians(runs)
        print(f"  {label:22} {rope_price:7.0f} for {10 * rope_us:.0f}")
    return int(whole > TARGET * min(tick_us for tick_us, _ in peers))


if __name__ == "__main__":
    sys.exit(main())
