"""How many ticks a transfer between live rooms takes, and what a slow or dead backend does to a room's ticks.

    python loadtests/bench_transfer.py [--transfers N] [--seconds S]

Starts its own `tickroom dev`. A transfer is timed at the client, from sending the command until the other room's first
state has come; its target is a median of 6 ticks. Prints JSON, and exits 1 if that is missed.
"""

import argparse
import asyncio
import json
import random
import statistics
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

from tickroom.backend import Backend
from tickroom.client import Seat, join

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.games import write_game
from support.servers import free_port
from support.stacks import DevStack
from support.studio import RULES, SECRET, TOML, open_service
from support.towns import TOWN, cross

TARGET_TICKS = 6
CALLS = 60  # made at once in each phase, of the 64 that a room may have waiting


def spread(values: list[float]) -> dict[str, float]:
    p99 = statistics.quantiles(values, n=100, method="inclusive")[98]
    return {"median": round(statistics.median(values), 2), "p99": round(p99, 2)}


async def time_transfers(url: str, count: int) -> dict[str, Any]:
    """One player stays in each room, so that both are live."""
    async with join(url, "town"), join(url, "town", kind="dungeon"), join(url, "town") as seat:
        tick_s, ticks, chance = 1 / seat.game["tick_hz"], [], random.Random(0)
        for _ in range(count):
            await asyncio.sleep(chance.uniform(tick_s, 2 * tick_s))  # so that it starts anywhere within a tick
            started = time.perf_counter()
            await cross(seat)
            ticks.append((time.perf_counter() - started) / tick_s)
        return {"tick_hz": seat.game["tick_hz"], "transfer_ticks": spread(ticks)}


async def time_ticks(seat: Seat, service: str, seconds: float) -> dict[str, object]:
    asking = asyncio.gather(*(seat.command("ask", text="", service=service, timeout=seconds) for _ in range(CALLS)))
    seen = [((await seat.snapshot()).tick, time.perf_counter())]
    while seen[-1][1] - seen[0][1] < seconds:
        seen.append(((await seat.snapshot()).tick, time.perf_counter()))
    await asking
    gaps_ms = [(later[1] - earlier[1]) * 1000 for earlier, later in pairwise(seen)]
    return {"ticks_per_s": round((seen[-1][0] - seen[0][0]) / (seen[-1][1] - seen[0][1]), 2), "gap_ms": spread(gaps_ms)}


async def time_backends(url: str, token: str, seconds: float) -> dict[str, object]:
    async with Backend(url, "realm", token) as backend, open_service() as well, open_service() as slow:
        slow.respond = lambda call: asyncio.Future()
        report: dict[str, object] = {}
        for name, address in {"well": well.url, "slow": slow.url, "dead": f"http://127.0.0.1:{free_port()}"}.items():
            await backend.set_service(name, address, SECRET)
            async with join(url, "realm", room=name) as seat:
                report[f"{name}_backend"] = await time_ticks(seat, name, seconds)
        return report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--transfers", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=5.0, help="with each kind of backend")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with DevStack(folder, TOWN, write_game(folder / "realm", RULES, TOML)) as stack:
            report = asyncio.run(time_transfers(stack.url, arguments.transfers))
            report |= asyncio.run(time_backends(stack.url, stack.operator_token, arguments.seconds))
    print(json.dumps(report, indent=2))
    return int(report["transfer_ticks"]["median"] > TARGET_TICKS)


if __name__ == "__main__":
    sys.exit(main())
