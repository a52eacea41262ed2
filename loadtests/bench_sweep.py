"""One capsule substep against Rapier's, on the reference workload, and on a large level against a small one.

    python loadtests/bench_sweep.py

Needs ../shared beside the checkout, and Node. Prints JSON, and exits 1 if a ratio misses its target.
"""

import argparse
import json
import math
import statistics
import sys
import time
from pathlib import Path

from peer_runs import run_peer
from reference_workload import SHARED, SUBSTEPS, TICK_HZ, bot_script, build_reference

from tickroom import Vec3
from tickroom.bundle.game import RoomKind, load_game

SMALL, LARGE = SHARED / "gltf/collision-world.glb", SHARED / "gltf/truck_town/town_model.gltf"
SPAWN = Vec3(0.0, 0.0, 1.0)
# The town's middle and three of its densest blocks, one for each room. At the origin, bots would start underground.
TOWN_PLACES = [(-17.0, 26.0), (-24.0, 72.0), (-8.0, 72.0), (8.0, -24.0)]
PLAYERS, SEATS, SECONDS = 32, 8, 15  # the peer's defaults
MAX_SHARE_OF_RAPIER = 1 / 10
MAX_LARGE_TO_SMALL = 2.0


def play(kind: RoomKind, spawns: list[Vec3]) -> dict[str, float]:
    """Times `Engine.step` whole, with its call from Python, and describes the walk as the peer does."""
    ticks, seconds, metres, grounded, respawns = SECONDS * TICK_HZ, 0.0, 0.0, 0, 0
    for first_seed, spawn in zip(range(1, PLAYERS + 1, SEATS), spawns, strict=True):
        engine = kind.load_engine(kind.config["default_level"])
        bots = {engine.add("Runner", seed): bot_script(seed) for seed in range(first_seed, first_seed + SEATS)}
        for slot in bots:
            engine.set(slot, "pos", spawn)
        for tick in range(1, ticks + 1):
            before = {slot: engine.get(slot, "pos") for slot in bots}
            for slot, script in bots.items():
                engine.set_input(slot, kind.codec.values(kind.codec.pack(next(script))))
            start = time.process_time()
            report = engine.step(tick, kind.handler_units, kind.tick_units)
            seconds += time.process_time() - start
            if report.faults:
                sys.exit(f"A move faulted: {report.faults[0]}")
            moves = [math.dist(pos[:2], engine.get(slot, "pos")[:2]) for slot, pos in before.items()]
            metres += sum(moved for moved in moves if moved < 1.0)  # further is a respawn
            grounded += sum(engine.get(slot, "grounded") for slot in bots)
        respawns += sum(engine.get(slot, "respawns") for slot in bots)
    return {
        "us_per_substep": seconds * 1e6 / (PLAYERS * ticks * SUBSTEPS),
        "mean_distance_m": metres / PLAYERS,
        "grounded_share": grounded / (PLAYERS * ticks),
        "respawns": respawns,
    }


def load_kind(level: Path) -> RoomKind:
    build = build_reference(level)
    return load_game(build).kind(build.manifest["default_kind"])


def substep_costs(level: Path, rounds: int = 3) -> dict[str, float]:
    """Median microseconds, ours and Rapier's."""
    kind, spawns = load_kind(level), [SPAWN] * (PLAYERS // SEATS)
    runs = [{"rapier": run_peer("sweep-bench.mjs", level=level), "tickroom": play(kind, spawns)} for _ in range(rounds)]
    return {name: statistics.median(run[name]["us_per_substep"] for run in runs) for name in runs[0]}


def compare(rounds: int) -> dict[str, dict[str, float]]:
    """The contestants take turns, so that a noisy minute slows them all."""
    small, large = load_kind(SMALL), load_kind(LARGE)
    town = large.load_engine(large.config["default_level"])
    in_town = [town.ray(Vec3(x, y, 50.0), Vec3(0.0, 0.0, -1.0), 100.0).point + SPAWN for x, y in TOWN_PLACES]
    runs = [
        {
            "rapier": run_peer("sweep-bench.mjs", level=SMALL),
            "tickroom": play(small, [SPAWN] * len(in_town)),
            "truck_town": play(large, in_town),
        }
        for _ in range(rounds)
    ]
    return {
        name: {key: round(statistics.median(run[name][key] for run in runs), 3) for key in runs[0]["tickroom"]}
        for name in runs[0]
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    results = compare(parser.parse_args().rounds)
    cost = {name: result["us_per_substep"] for name, result in results.items()}
    share, growth = cost["tickroom"] / cost["rapier"], cost["truck_town"] / cost["tickroom"]
    print(json.dumps({**results, "share_of_rapier": round(share, 3), "truck_town_ratio": round(growth, 2)}, indent=2))
    ours, theirs, town = results["tickroom"], results["rapier"], results["truck_town"]
    alike = all(math.isclose(ours[key], theirs[key], rel_tol=0.2) for key in ("mean_distance_m", "grounded_share"))
    if not alike or town["grounded_share"] < 0.5:
        sys.exit("The bots did not walk and land as the peer's do, so the times do not compare.")
    return int(share > MAX_SHARE_OF_RAPIER or growth > MAX_LARGE_TO_SMALL)


if __name__ == "__main__":
    sys.exit(main())
