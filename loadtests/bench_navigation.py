"""Times navigation from a handler, and compares each call with its price, whose unit is 100 ns.

    python loadtests/bench_navigation.py [LEVEL.glb ...]

The flow's peer is the breadth-first search of the dig workload, in plain Python, on the same map and from the same 30
goals: 128×128 cells, a quarter of them rock. The two take turns, and times are medians of CPU time.
"""

from __future__ import annotations

import random
import statistics
import sys
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measuring import build_of

from tickroom import Vec3
from tickroom.navigation.drawing import standing_places
from tickroom.rules import budget
from tickroom.testing import LocalRoom

N = 128
RULES = """
from tickroom import Entity, Player, Room, Seat
from tickroom.grid import Grid
from tickroom.navigation import GridNavigation, LevelNavigation

class Monster(Entity):
    pass

class Pawn(Player["World"]):
    pass

class World(Room):
    {declared}

    def on_join(self, seat: Seat) -> Pawn:
        return Pawn()
"""
ON_GRID = f'tiles: Grid = Grid({N}, {N}, solid=(1, 2))\n    nav = GridNavigation("tiles", radius=0.4)'
ON_LEVEL = "nav = LevelNavigation(radius=0.35, height=1.35)"


def python_flow(tiles: list[int], goals: list[Vec3]) -> list[int]:
    flow = [999] * (N * N)
    queue = deque(int(each.y) * N + int(each.x) for each in goals)
    for i in queue:
        flow[i] = 0
    while queue:
        i = queue.popleft()
        for j in (i + 1, i - 1, i + N, i - N):
            if not tiles[j] and flow[j] == 999:
                flow[j] = flow[i] + 1
                queue.append(j)
    return flow


def open_room(declared: str, level: Path | None = None) -> LocalRoom:
    files = {each.name: each.read_bytes() for each in level.parent.glob(level.stem + "*")} if level else {}
    model = f'level = "{level.name}"' if level else ""
    settings = f'id = "bench"\nseats = 1\ntick_hz = 20\n{model}'
    return LocalRoom(build_of(RULES.format(declared=declared), settings, files))


def timed(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[float, int]:
    """Microseconds, and units."""
    meter = budget.Meter()
    with budget.metered(meter):
        began = time.thread_time_ns()
        work(*arguments, **keywords)
        return (time.thread_time_ns() - began) / 1000, budget.UNLIMITED - meter.left


def report(name: str, samples: list[tuple[float, int]]) -> float:
    times, units = zip(*samples, strict=True)
    median = float(statistics.median(times))
    price = f"{statistics.median(units):>7,.0f} units, at most {max(units):,}" if max(units) else ""
    print(f"{name:<44}{median:>8,.0f} µs {price}")
    return median


def on_grid() -> None:
    room, chance = open_room(ON_GRID), random.Random(1)
    world, border = room.state, (0, N - 1)
    rows = [[2 if x in border or y in border else int(chance.random() < 0.25) for x in range(N)] for y in range(N)]
    room.edit(lambda _: world.tiles.paste(rows))
    tiles = [each for row in rows for each in row]
    free = [Vec3(index % N + 0.5, index // N + 0.5, 0.0) for index, each in enumerate(tiles) if not each]
    peer, ours, dug = [], [], []
    for _ in range(200):
        goals = chance.sample(free, 30)
        peer.append(timed(python_flow, tiles, goals))
        ours.append(timed(world.nav.flow, goals))
        room.edit(lambda _: world.tiles.fill(2, 0, 0, 1, 1))
        dug.append(timed(world.nav.flow, goals))
    python_us = report("The workload's search, in Python", peer)
    print(f"{'':<44}1/{python_us / report('A flow from 30 goals', ours):.1f} of that; the target is 1/20")
    print(f"{'':<44}1/{python_us / report('The same after an edit of the grid', dug):.1f} of that")
    report("A path between random cells", [timed(world.nav.path, *chance.sample(free, 2)) for _ in range(200)])
    crowd = room.edit(lambda _: [world.spawn(room.rules.Monster(pos=each)) for each in chance.sample(free, 200)])
    flow = world.nav.flow(goals)
    report("Moving a crowd of 200", [room.edit(lambda _: timed(flow.move, crowd, speed=3.0)) for _ in range(100)])


def on_level(level: Path) -> None:
    began = time.process_time()
    room, chance = open_room(ON_LEVEL, level), random.Random(1)
    seconds, build = time.process_time() - began, room._sim.build
    surface = build.files[room._sim.config["systems"]["navigation"]["surfaces"]["main"]["nav"]]
    centres, islands = standing_places(surface)
    print(f"\n{level.name}: {len(centres):,} places in {len(surface) / 1e6:.1f} MB; the build took {seconds:.1f} s")
    places = [Vec3(*each) for each in centres[islands == 0].tolist()]
    nav = room.state.nav
    report("A path on its largest island", [timed(nav.path, *chance.sample(places, 2)) for _ in range(200)])
    report("A flow over that", [timed(nav.flow, chance.sample(places, 1)) for _ in range(20)])


if __name__ == "__main__":
    on_grid()
    for given in sys.argv[1:]:
        on_level(Path(given))
