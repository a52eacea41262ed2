"""How long a live deploy or rollback pauses a room, as its players see it, on the reference workload.

    python loadtests/bench_move.py [--moves 20]

A pause is the time from a player's last frame on one build to its first on the next, in ticks. With no pause at all,
frames are one tick apart. Starts its own `tickroom dev`. Needs ../shared beside the checkout. Prints JSON,
and exits 1 if the target is missed.
"""

import argparse
import asyncio
import contextlib
import json
import random
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from reference_workload import write_reference

from tickroom.client import Seat, join

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.stacks import DevStack

SEATS = 8
TARGET_TICKS = 4


async def play(seat: Seat, pauses: list[float], gaps: list[float]) -> None:
    chance, build, seen_at = random.Random(seat.id), seat.game["build"], time.perf_counter()
    while True:
        snapshot = await seat.snapshot()
        ticks = (time.perf_counter() - seen_at) * seat.game["tick_hz"]
        (gaps if seat.game["build"] == build else pauses).append(ticks)
        build, seen_at = seat.game["build"], time.perf_counter()
        if snapshot.tick % 10 == 0:
            seat.send(x=chance.uniform(-1, 1), y=chance.uniform(-1, 1))


async def measure(stack: DevStack, edited: Path, moves: int) -> dict[str, float]:
    rules = (edited / "rules.py").read_text()
    pauses: list[float] = []
    gaps: list[float] = []
    async with contextlib.AsyncExitStack() as seated:
        seats = [await seated.enter_async_context(join(stack.url, "reference", room="match")) for _ in range(SEATS)]
        playing = [asyncio.create_task(play(seat, pauses, gaps)) for seat in seats]
        for move in range(moves):
            # Each deploy has a new kernel and a new field, so that every move is a migration.
            changed = rules.replace("SPEED = 5.0", f"SPEED = {5 + (move + 1) / 100}")
            (edited / "rules.py").write_text(changed.replace("    respawns:", "    added: int = 0\n    respawns:"))
            command = ("rollback", "reference") if move % 2 else ("deploy", edited, "--live", "--no-check")
            done = await asyncio.to_thread(stack.run, *command)
            assert done.returncode == 0, done.stdout + done.stderr
        await asyncio.gather(*(seat.snapshot() for seat in seats))
        for task in playing:
            task.cancel()
        assert len(pauses) == moves * SEATS, "a player missed a move"
        closed = sum(seat.reconnects for seat in seats)
    medians = {"median_pause_ticks": statistics.median(pauses), "median_ordinary_gap_ticks": statistics.median(gaps)}
    return medians | {"longest_pause_ticks": max(pauses), "target_ticks": TARGET_TICKS, "sockets_closed": closed}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--moves", type=int, default=20)
    moves = parser.parse_args().moves
    with tempfile.TemporaryDirectory() as scratch:
        game = write_reference(Path(scratch, "game"))
        edited = shutil.copytree(game, Path(scratch, "edited"))  # one that the stack does not watch
        with DevStack(Path(scratch), game) as stack:
            figures = asyncio.run(measure(stack, edited, moves))
    print(json.dumps({"moves": moves} | {name: round(value, 2) for name, value in figures.items()}, indent=2))
    return int(figures["median_pause_ticks"] > TARGET_TICKS or figures["sockets_closed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
