"""Bytes down per player, and the hub's CPU time per tick, with no sockets.

    python loadtests/bench_wire.py [--level FILE.glb] [--seconds 30] [--crowd 300]

The reference workload is 8 arena players at 20 Hz, each taking a new direction every second and jumping about every
two. The crowd does the same on a flat floor, seeing only those within 20 m. Exits 1 above half the peer's bytes.
"""

import argparse
import json
import math
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from tickroom.bundle.builder import build_game
from tickroom.bundle.game import load_game
from tickroom.sim.journal import Attach, Entry, Join, RoomSpec
from tickroom.sim.simulation import Simulation
from tickroom.wire.hub import Hub
from tickroom.wire.session import Session

TICK_HZ = 20
TICK_MS = 1000 // TICK_HZ
PEER_BYTES_PER_S = 4400
WARM_UP_TICKS = 2 * TICK_HZ

RULES = """
from tickroom import Axis, Input, Move, Player, Press, Room, Seat, Vec3, predicted
from tickroom.math import atan2

class Controls(Input):
    x: Axis
    y: Axis
    jump: Press

class Runner(Player["Field", Controls]):
    @predicted
    def move(self, ctx: Move) -> None:
        self.heading = atan2(self.input.y, self.input.x)
        for step in ctx.substeps(60):
            up = 10.0 if step.first and self.input.jump and self.grounded else self.vel.z - 30.0 * step.dt
            self.vel = Vec3(self.input.x * 5.0, self.input.y * 5.0, up)
            ctx.sweep(self, self.vel * step.dt, radius=0.35, height=1.35)

class Field(Room):
    def on_join(self, seat: Seat) -> Runner:
        return Runner(pos=Vec3(self.random.uniform(-70, 70), self.random.uniform(-70, 70), 1.0))
"""


def arena_build(folder, level):
    from tickroom.starters import starter_folder

    shutil.copytree(starter_folder("arena"), folder)
    if level:
        shutil.copy(level, folder / "level.glb")
        spots = "".join(f'"spawn.{number}" = [{number - 4}.0, 0.0, 2.0]\n' for number in range(8))
        with (folder / "game.toml").open("a") as toml:
            toml.write(f'\n[spots]\n"coin.1" = [0.0, 0.0, 50.0]\n{spots}')
    return build_game(folder)


def crowd_build(folder, players):
    folder.mkdir()
    (folder / "rules.py").write_text(RULES)
    floor = '{shape = "box", size = [900, 900, 2], at = [0, 0, -1]}'
    toml = f'id = "crowd"\nseats = {players}\ntick_hz = {TICK_HZ}\ninterest_m = 20\nshapes = [{floor}]\n'
    (folder / "game.toml").write_text(toml)
    return build_game(folder)


def with_websocket_header(size):
    return size + (2 if size < 126 else 4 if size < 65_536 else 10)


class Bench:
    def __init__(self, build, players):
        self.now_ms = 1_000_000
        spec = RoomSpec("bench", build.manifest["default_kind"], b"seed")
        self.sim = Simulation.create(load_game(build), spec, self.now_ms)
        self.hub = Hub(self.sim, 1, "bench")
        self.rng = random.Random(1)
        self.sessions = [Session() for _ in range(players)]
        self.bytes = self.receive_s = self.send_s = self.step_s = 0
        seats = self.commit([Join(f"bot-{number}") for number in range(players)])
        epochs = self.commit([Attach(seat, f"bot-{number}") for number, seat in enumerate(seats)])
        for conn, (seat, epoch) in enumerate(zip(seats, epochs, strict=True)):
            self.hub.attach(conn, seat, epoch)
        self.deliver(self.hub.take_output())

    def commit(self, arrivals):
        entry = Entry(self.now_ms, False, arrivals)
        outcome = self.sim.step(entry)
        self.hub.committed(entry, outcome)
        return [answer.value for answer in outcome.answers]

    def deliver(self, output):
        for conn, payload in output:
            self.bytes += with_websocket_header(len(payload))
            self.sessions[conn].receive(payload, self.now_ms)

    def play(self):
        for conn, session in enumerate(self.sessions):
            if (self.sim.tick + conn) % TICK_HZ == 0:
                angle = self.rng.uniform(0, math.tau)
                session.send({"x": math.cos(angle), "y": math.sin(angle)})
            session.send({"jump": self.rng.random() < 1 / 40})
            yield from ((conn, payload) for payload in session.take_output(self.now_ms))

    def tick(self):
        arriving = list(self.play())
        began = time.process_time()
        for conn, payload in arriving:
            self.hub.receive(conn, payload, self.now_ms)
        self.now_ms += TICK_MS
        entry = Entry(self.now_ms, True, self.hub.take_arrivals(self.now_ms), self.hub.take_inputs())
        received = time.process_time()
        outcome = self.sim.step(entry)
        stepped = time.process_time()
        self.hub.committed(entry, outcome)
        output = self.hub.take_output()
        self.send_s += time.process_time() - stepped
        self.step_s += stepped - received
        self.receive_s += received - began
        self.deliver(output)


def measure(build, players, seconds):
    bench = Bench(build, players)
    for _ in range(WARM_UP_TICKS):
        bench.tick()
    bench.bytes = bench.receive_s = bench.send_s = bench.step_s = 0
    ticks, moving = seconds * TICK_HZ, 0
    for _ in range(ticks):
        before = [session.snapshot.me.pos for session in bench.sessions]
        bench.tick()
        moving += sum(session.snapshot.me.pos != pos for session, pos in zip(bench.sessions, before, strict=True))
    return {
        "players": players,
        "share_moving": round(moving / ticks / players, 2),
        "entities_in_sight": round(sum(len(session.snapshot.entities) for session in bench.sessions) / players),
        "bytes_per_player_s": round(bench.bytes / players / seconds),
        "hub_receive_us_per_tick": round(bench.receive_s / ticks * 1e6),
        "hub_send_us_per_tick": round(bench.send_s / ticks * 1e6),
        "simulation_us_per_tick": round(bench.step_s / ticks * 1e6),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--level", type=Path, help="a GLB to play in place of arena's own")
    parser.add_argument("--seconds", type=int, default=30, help="of game time")
    parser.add_argument("--crowd", type=int, default=300, help="players in the large room; 0 skips it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report = {"reference": measure(arena_build(Path(folder, "arena"), arguments.level), 8, arguments.seconds)}
        if arguments.crowd:
            report["crowd"] = measure(crowd_build(Path(folder, "crowd"), arguments.crowd), arguments.crowd, 3)
    share = report["reference"]["bytes_per_player_s"] / PEER_BYTES_PER_S
    print(json.dumps({**report, "share_of_peer_bytes": round(share, 2)}, indent=2))
    return share <= 0.5


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
