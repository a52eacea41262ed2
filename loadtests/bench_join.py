"""From asking to join a live room until its first state has arrived, against the peer, on the reference workload.

    python loadtests/bench_join.py [--peer INSTALLED_COPY]

Starts its own `tickroom dev`. Needs ../shared beside the checkout, and Node. Prints JSON.
"""

import argparse
import asyncio
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench_sweep import SMALL, install_peer
from reference_workload import write_reference

from tickroom.client import join

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.stacks import DevStack, http

ROOMS, SEATS = 4, 8


async def time_joins(url: str, named: bool) -> list[float]:
    """One at a time, as the peer's bots join. Like them, a player needs no sign-in first, so guests are made before."""
    tokens = iter([http("POST", f"{url}/v1/guests")[2]["token"] for _ in range(ROOMS * SEATS)])
    times_ms = []
    async with contextlib.AsyncExitStack() as seated:
        for number in range(ROOMS * SEATS):
            room = f"match {number // SEATS}" if named else None
            started = time.perf_counter()
            await seated.enter_async_context(join(url, "reference", room=room, token=next(tokens)))
            if number % SEATS:  # the first of each room starts it
                times_ms.append((time.perf_counter() - started) * 1000)
    return times_ms


def time_tickroom(folder: Path) -> dict[str, float]:
    with DevStack(folder, write_reference(folder / "game")) as stack:
        ways = {"quick_play_ms": False, "named_ms": True}
        return {way: statistics.median(asyncio.run(time_joins(stack.url, named))) for way, named in ways.items()}


def time_peer(folder: Path) -> float:
    command = ["node", "run.mjs", "--level", str(SMALL), "--rooms", str(ROOMS), "--seconds", "1"]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=300)
    return float(json.loads(done.stdout)["join_ms"]["p50"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", type=Path, help="a copy of the peer in which `npm install` has run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        medians = time_tickroom(Path(ours)) | {"peer_ms": time_peer(arguments.peer or install_peer(Path(theirs)))}
    medians["quick_play_to_peer"] = medians["quick_play_ms"] / medians["peer_ms"]
    print(json.dumps({name: round(value, 2) for name, value in medians.items()}, indent=2))


if __name__ == "__main__":
    main()
