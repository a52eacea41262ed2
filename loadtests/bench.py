"""Tickroom and the peer, side by side on the reference workload: `make bench LEVEL=collision-world.glb`.

Our rooms run twice: each in its own actor, and sharing. Every process of ours is counted, idle or not, with the journal
on. Prints a table, and exits 1 if a target is missed.
"""

import argparse
import math
import statistics
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import bench_rooms
from bench_sweep import substep_costs
from measured_stack import Run, measure, print_json
from peer_runs import run_peer
from reference_workload import SEATS, SHARED_ROOMS, TICK_HZ, write_reference
from rich.console import Console
from rich.table import Table

ROOMS, CROWD = 4, 300
HOLDS_HZ = TICK_HZ * 0.99
RELEASED_BURST_S = 61  # what release 0.1.0 took, on two cores
SIDES = ("peer", "own", "shared")

Runs = dict[int, Run]  # by the number of rooms


class Row(NamedTuple):
    name: str
    figures: Mapping[str, float]  # by side
    most: Mapping[str, float]
    least: float = 0

    def is_met(self, side: str) -> bool:
        return side not in self.most or self.least <= self.figures[side] <= self.most[side]

    def cell(self, side: str) -> str:
        if side not in self.figures:
            return ""
        if side not in self.most:
            return f"{self.figures[side]:.2f}"
        target = f"at least {self.least:.2f}" if self.most[side] == math.inf else f"at most {self.most[side]:.2f}"
        return f"{self.figures[side]:.2f} ({target}){'' if self.is_met(side) else ' MISSED'}"


def run_peer_while_it_holds(level: Path, loads: list[int], seconds: int) -> Runs:
    runs: Runs = {}
    for rooms in loads:
        if all(map(holds, runs.values())):
            runs[rooms] = run_peer("run.mjs", level=level, rooms=rooms, seconds=seconds)
    return runs


def holds(run: Run) -> bool:
    return run["tick_hz"] >= HOLDS_HZ and not run["drops"]


def cpu_per_room(runs: Runs) -> dict[int, float]:
    """In percent of a core, at each load that held its tick rate."""
    return {
        rooms: run["server_cpu_pct_per_room"] if "address" in run else sum(run["cpu_pct"].values()) / rooms
        for rooms, run in runs.items()
        if holds(run)
    }


def memory_per_further_room(runs: Runs) -> float:
    totals = [
        run["server_rss_mib"] * 2**20 / 1e6 if "address" in run else sum(run["pss_mb"].values())
        for run in runs.values()
    ]
    return statistics.linear_regression(list(runs), totals).slope


def beside_the_peer(runs: dict[str, Runs]) -> list[Row]:
    if not all(holds(runs[side][ROOMS]) for side in SIDES):
        sys.exit(f"A side did not hold {TICK_HZ} Hz with {ROOMS} rooms, so nothing compares. Is the machine busy?")

    def row(name: str, figure: Callable[[Runs], float], own: float, shared: float, least: float = 0) -> Row:
        """The targets are shares of the peer's figure."""
        figures = {side: figure(runs[side]) for side in SIDES}
        peer = figures["peer"]
        return Row(name, figures, {"own": own * peer, "shared": shared * peer}, least * peer)

    memory = {side: memory_per_further_room(runs[side]) for side in SIDES}
    cpu = {side: cpu_per_room(runs[side]) for side in SIDES}
    return [
        *(
            Row(f"CPU per room with {rooms}, %", {side: cpu[side][rooms] for side in SIDES if rooms in cpu[side]}, {})
            for rooms in runs["shared"]
        ),
        row("CPU per room at the best load, %", lambda each: min(cpu_per_room(each).values()), 1 / 2, 1 / 3),
        Row("Memory per further room, MB", memory, {"own": 32, "shared": min(1, memory["peer"])}, -math.inf),
        row("Join, median, ms", lambda each: each[ROOMS]["join_ms"]["p50"], 1, 1),
        row("Input to acknowledgement, p99, ms", lambda each: each[ROOMS]["input_to_ack_ms"]["p99"], 1, 1),
        row("Bytes down per player, a second", lambda each: each[ROOMS]["down_bytes_per_s_per_player"], 1 / 2, 1 / 2),
        row("Metres that a bot travels", lambda each: each[ROOMS]["mean_distance_m"], 1.25, 1.25, 0.8),
        row("Times that a bot lands", lambda each: each[ROOMS]["landings_per_player"], 1.25, 1.25, 0.8),
        Row("The stack with no room, MB", {"own": sum(runs["own"][ROOMS]["no_room_mb"].values())}, {"own": 450}),
    ]


def at_the_limits(games: dict[str, Path], level: Path, seconds: int) -> list[Row]:
    substep = substep_costs(level)
    crowd = measure(Path(__file__).with_name("crowd"), [CROWD], seconds)[CROWD]
    bursts = {"own": bench_rooms.burst(1), "shared": bench_rooms.burst(SHARED_ROOMS)}
    tables = bench_rooms.idle_tables(seconds)
    kills = {"own": bench_rooms.playground_kill_ticks(), "shared": bench_rooms.shared_kill_ticks(games["shared"])}
    gaps = bench_rooms.longest_gaps(seconds)
    crowd_hz = 0 if crowd["drops"] else crowd["tick_hz"]
    return [
        Row("Substep, µs", {"peer": substep["rapier"], "own": substep["tickroom"]}, {"own": substep["rapier"] / 10}),
        Row(f"One room of {CROWD} players, Hz", {"own": crowd_hz}, {"own": math.inf}, HOLDS_HZ),
        Row("Seating 60 new rooms, s", bursts, {"own": RELEASED_BURST_S / 5, "shared": RELEASED_BURST_S / 30}),
        Row("2,000 idle quiz tables, MB", {"shared": sum(tables["mb"].values())}, {"shared": 2000}),
        Row("2,000 idle quiz tables, cores", {"shared": sum(tables["cores"].values())}, {"shared": 0.25}),
        Row("2,000 idle quiz tables, sockets lost", {"shared": tables["drops"]}, {"shared": 0}),
        Row("kill -9, worst, ticks: playground; 16 rooms", kills, {"own": 6, "shared": 20}),
        *(Row(f"Longest gap beside 20,000 entities' {work}, ticks", {"shared": gaps[work]}, {}) for work in gaps),
    ]


def print_table(rows: list[Row]) -> None:
    table = Table("", "Peer", "Own actor", "Shared actor")
    for row in rows:
        table.add_row(row.name, *map(row.cell, SIDES))
    Console(stderr=True, width=130).print(table)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--level", type=Path, required=True, help="a glTF file with a floor under its origin")
    parser.add_argument("--rooms", type=int, nargs="+", default=[1, 8, 16], help=f"the loads to try, beside {ROOMS}")
    parser.add_argument("--seconds", type=int, default=15, help="for which each load is measured")
    parser.add_argument("--peer-only", action="store_true", help="leaves out the rows that the peer has no part in")
    parser.add_argument("--json", action="store_true", help="prints every measurement beside the peer too")
    arguments = parser.parse_args()
    if not (level := arguments.level.resolve()).is_file():
        parser.error(f"there is no level at {level}")
    loads = sorted({ROOMS, *arguments.rooms})
    with tempfile.TemporaryDirectory() as folder:
        games = {
            side: write_reference(Path(folder, side, "reference"), level, most)
            for side, most in (("own", 1), ("shared", SHARED_ROOMS))
        }
        runs = {"peer": run_peer_while_it_holds(level, loads, arguments.seconds)}
        for side, game in games.items():
            print(f"Rooms in {side} actors...", file=sys.stderr)
            by_players = measure(game, [rooms * SEATS for rooms in loads], arguments.seconds)
            runs[side] = {players // SEATS: run for players, run in by_players.items()}
        if arguments.json:
            print_json(runs)
        rows = beside_the_peer(runs)
        print_table(rows)
        if not arguments.peer_only:
            limits = at_the_limits(games, level, arguments.seconds)
            print_table(limits)
            rows += limits
    return int(not all(row.is_met(side) for row in rows for side in SIDES))


if __name__ == "__main__":
    sys.exit(main())
