"""Tickroom and the peer, side by side on the reference workload: `make bench LEVEL=collision-world.glb`.

Every process of ours is counted, idle or not, with the journal on. Prints a table, and exits 1 if a target is missed.
"""

import argparse
import math
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from bench_sweep import substep_costs
from measured_stack import Run, measure, print_json
from peer_runs import run_peer
from reference_workload import TICK_HZ, write_reference
from rich.console import Console
from rich.table import Table

SEATS, ROOMS, CROWD = 8, 4, 300
HOLDS_HZ = TICK_HZ * 0.99
TICK_MS = 1000 / TICK_HZ
ALIKE = ("mean_distance_m", "landings_per_player")


class Row(NamedTuple):
    name: str
    peer: float | None
    tickroom: float
    target: str
    met: bool


def run_both(level: Path, loads: list[int], seconds: int) -> dict[str, dict[int, Run]]:
    """The sides take turns, so that a noisy minute slows both."""
    runs: dict[str, dict[int, Run]] = {"peer": {}, "tickroom": {}}
    with tempfile.TemporaryDirectory() as folder:
        game = write_reference(Path(folder, "reference"), level)
        for rooms in loads:
            print(f"{rooms} rooms...", file=sys.stderr)
            if all(run["tick_hz"] >= HOLDS_HZ for run in runs["peer"].values()):
                runs["peer"][rooms] = run_peer("run.mjs", level=level, rooms=rooms, seconds=seconds)
            runs["tickroom"][rooms] = measure(game, rooms * SEATS, seconds)
    return runs


def cpu_per_room(runs: dict[int, Run]) -> dict[int, float]:
    """In percent of a core, at each load that held its tick rate."""
    return {
        rooms: run["server_cpu_pct_per_room"] if "address" in run else sum(run["cpu_pct"].values()) / rooms
        for rooms, run in runs.items()
        if run["tick_hz"] >= HOLDS_HZ and not run["drops"]
    }


def memory_per_further_room(runs: dict[int, Run]) -> float:
    totals = [
        run["server_rss_mib"] * 2**20 / 1e6 if "address" in run else sum(run["pss_mb"].values())
        for run in runs.values()
    ]
    return statistics.linear_regression(list(runs), totals).slope


def compare(runs: dict[str, dict[int, Run]], substep: dict[str, float], crowd: Run) -> list[Row]:
    theirs, ours = runs["peer"][ROOMS], runs["tickroom"][ROOMS]
    if min(theirs["tick_hz"], ours["tick_hz"]) < HOLDS_HZ:
        sys.exit(f"A side did not hold {TICK_HZ} Hz with {ROOMS} rooms, so nothing compares. Is the machine busy?")

    def at_most(name: str, peer: float, tickroom: float, target: str, limit: float) -> Row:
        return Row(name, peer, tickroom, target, tickroom <= limit)

    def alike(key: str) -> Row:
        return Row(key, theirs[key], ours[key], "within 20%", math.isclose(theirs[key], ours[key], rel_tol=0.2))

    their_cpu, our_cpu = (min(cpu_per_room(runs[side]).values()) for side in ("peer", "tickroom"))
    their_mb, our_mb = (memory_per_further_room(runs[side]) for side in ("peer", "tickroom"))
    their_bytes, our_bytes = (run["down_bytes_per_s_per_player"] for run in (theirs, ours))
    their_ack, our_ack = (run["input_to_ack_ms"]["p99"] for run in (theirs, ours))
    their_join, our_join = (run["join_ms"]["p50"] for run in (theirs, ours))
    crowd_holds = crowd["tick_hz"] >= HOLDS_HZ and not crowd["drops"]
    return [
        at_most("CPU per room at each side's best load, % of a core", their_cpu, our_cpu, "1/3", their_cpu / 3),
        at_most("Substep, µs", substep["rapier"], substep["tickroom"], "1/10", substep["rapier"] / 10),
        at_most("Bytes down per player, a second", their_bytes, our_bytes, "1/2", their_bytes / 2),
        at_most("Input to acknowledgement, p99, ms", their_ack, our_ack, "a tick more", their_ack + TICK_MS),
        at_most("Join, median, ms", their_join, our_join, "no more", their_join),
        at_most("Memory per further room, MB", their_mb, our_mb, "65", 65),
        Row(f"One room of {CROWD} players, Hz", None, crowd["tick_hz"], str(TICK_HZ), crowd_holds),
        *map(alike, ALIKE),
    ]


def print_table(rows: list[Row], runs: dict[str, dict[int, Run]]) -> None:
    table = Table("", "Peer", "Tickroom", "Target", "")
    their_cpu, our_cpu = cpu_per_room(runs["peer"]), cpu_per_room(runs["tickroom"])
    for rooms in runs["tickroom"]:
        cells = (f"{cpu[rooms]:.2f}" if rooms in cpu else f"under {TICK_HZ} Hz" for cpu in (their_cpu, our_cpu))
        table.add_row(f"CPU per room with {rooms}, % of a core", *cells)
    for row in rows:
        peer = "" if row.peer is None else f"{row.peer:.2f}"
        table.add_row(row.name, peer, f"{row.tickroom:.2f}", row.target, "met" if row.met else "MISSED")
    Console(stderr=True, width=120).print(table)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--level", type=Path, required=True, help="a glTF file with a floor under its origin")
    parser.add_argument("--rooms", type=int, nargs="+", default=[1, 8, 16], help=f"the loads to try, beside {ROOMS}")
    parser.add_argument("--seconds", type=int, default=15, help="for which each load is measured")
    parser.add_argument("--json", action="store_true", help="prints every measurement too")
    arguments = parser.parse_args()
    if not (level := arguments.level.resolve()).is_file():
        parser.error(f"there is no level at {level}")
    runs = run_both(level, sorted({ROOMS, *arguments.rooms}), arguments.seconds)
    crowd = measure(Path(__file__).with_name("crowd"), CROWD, arguments.seconds)
    substep = substep_costs(level)
    if arguments.json:
        print_json({**runs, "crowd": crowd, "us_per_substep": substep})
    rows = compare(runs, substep, crowd)
    print_table(rows, runs)
    return int(not all(row.met for row in rows))


if __name__ == "__main__":
    sys.exit(main())
