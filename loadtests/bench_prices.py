"""Sets what a handler is charged beside what it costs: `python loadtests/bench_prices.py`.

Each line of work runs as a handler, in a room that then takes its hash. Machines differ in speed, so prices are
judged by their spread: the time for a unit should be within 3 times of its median, either way. Exits 1 if one is not.
"""

import statistics
import sys
import time

from measuring import build_of

from tickroom.bundle.game import load_game
from tickroom.sim.journal import RoomSpec
from tickroom.sim.simulation import Simulation

LEAST_UNITS = 10_000  # in one sample, so that a small handler is run many times
# Each is the body of a loop over `n`, with the number of turns.
WORK = {
    "arithmetic": ("total = (total + n * 3) % 1000", 5000),
    "a call": ("total = self.twice(n)", 5000),
    "a branch not taken": (
        "if n * n % 7 > 9 + total: total = self.twice(self.twice(n)) + self.twice(n) * self.count",
        5000,
    ),
    "a comprehension": ("total = len([each + n for each in range(100)])", 50),
    "vectors": ("spot = spot + step * 0.5", 5000),
    "reading fields": ("total = self.count + self.tiles[n]", 5000),
    "writing one field": ("self.count += 1", 5000),
    "moving entities": ("dots[n].pos += step", 500),
    "near": ("self.near(dots[n].pos, 1.0, Dot)", 500),
    "near, far": ("self.near(dots[n].pos, 20.0, Dot)", 50),
    "random": ("self.random.random()", 1000),
    "spawning": ("self.despawn(self.all(Spark)[0]); self.spawn(Spark())", 20),
    "one item": ("self.tiles[self.count % 5000] += 1", 1),
    "scattered items": ("self.tiles[n * 97] += 1", 50),
    "every item": ("self.tiles[n] += 1", 5000),
    "a new list of numbers": ("self.tiles = self.tiles[1:] + self.tiles[:1]", 1),
    "fields of records": ("self.rows[n * 17].count += 1", 200),
    "a queue of records": ("self.rows.insert(0, Row(name='new')); self.rows.pop()", 1),
    "new records": ("self.spare = [Row(name=str(self.count)) for _ in range(500)]", 1),
    "reordering records": ("self.rows.reverse()", 1),
    "keys": ("self.scores[n] = self.count", 200),
    "members": ("self.seen ^= {n}", 200),
    "tuples as keys": ("self.cells[n, 1] = self.count", 200),
    "a new dict of tuples": ("self.cells = {(each, self.count): 1 for each in range(200)}", 1),
    "frozen records": ("self.deck = [Card(each, self.count) for each in range(200)]", 1),
    "frozen members": ("self.hand ^= {Card(n, 1)}", 50),
    "long text": ("self.text = str(self.count) * 20_000", 1),
}
RULES = """
from tickroom import *

class Row(Record):
    name: str
    count: int = 0

class Card(FrozenRecord):
    rank: int
    suit: int

class Dot(Entity):
    pass

class Spark(Entity):
    pass

class Person(Player["Shop"]):
    pass

class Shop(Room):
    count: int = 0
    text: str = ""
    tiles: list[int] = field([])
    rows: list[Row] = field([])
    spare: list[Row] = field([])
    scores: dict[int, int] = field({})
    seen: set[int] = field(set())
    cells: dict[tuple[int, int], int] = field({})
    deck: list[Card] = field([])
    hand: set[Card] = field(set())

    def on_create(self) -> None:
        self.tiles, self.rows = list(range(5000)), [Row(name=str(n)) for n in range(5000)]
        for n in range(20):
            self.spawn(Spark())
        for n in range(500):
            self.spawn(Dot(pos=Vec3(n % 23 * 5.3, n // 23 * 5.3, 0)))

    def on_join(self, seat: Seat) -> Person:
        return Person()

    def twice(self, number: int) -> int:
        return 2 * number
"""
METHOD = """
    def work_{number}(self, dots) -> None:
        total, spot, step = 0, Vec3(), Vec3(0.001, 0.0, 0.0)
        self.count += 1
        for n in range({turns}):
            {line}
"""


def _room() -> Simulation:
    methods = [METHOD.format(number=n, line=line, turns=turns) for n, (line, turns) in enumerate(WORK.values())]
    build = build_of(RULES + "".join(methods), 'id = "shop"\nseats = 1\ntick_hz = 20\nbudget.handler = 400000')
    return Simulation.create(load_game(build), RoomSpec("bench", "main", b"seed"), 0)


def main() -> int:
    sim = _room()
    dots, samples = list(sim.world.state.entities.values())[20:], {name: [] for name in WORK}
    for _ in range(9):
        for number, name in enumerate(WORK):
            units, started = sim.world.outcome.units, time.process_time()
            while sim.world.outcome.units - units < LEAST_UNITS:
                if sim.run(getattr(sim.world.room, f"work_{number}"), dots).error:
                    sys.exit(str(sim.world.outcome.faults))
            samples[name].append(1e9 * (time.process_time() - started) / (sim.world.outcome.units - units))
            sim.take_changes()
    ns_per_unit = {name: statistics.median(each) for name, each in samples.items()}
    usual = statistics.median(ns_per_unit.values())
    for name, ns in ns_per_unit.items():
        print(f"{name:24}{ns:6.0f} ns a unit{ns / usual:6.2f} times the median")
    return int(not all(usual / 3 <= ns <= 3 * usual for ns in ns_per_unit.values()))


if __name__ == "__main__":
    sys.exit(main())
