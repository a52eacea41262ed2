"""Arena under churn, to see whether memory stays flat: `python loadtests/soak.py --minutes 20`.

Players come, play, and leave or drop. Some meet in a room that never empties, some in named rooms that sleep and wake,
and the rest in matches that start and end. Exits 1 if a part grew in the last third of the run.
"""

import argparse
import asyncio
import random
import statistics
import sys
import time
from collections import Counter

import psutil
import uvloop
from measured_stack import MeasuredStack, measured_stack, print_json

from tickroom.client import join
from tickroom.errors import TickroomError
from tickroom.starters import starter_folder
from tickroom.wire.inputs import InputCodec

PLAYERS, NAMED_ROOMS = 16, 6
LOBBY_PLAYERS = 4
SAMPLE_S = 10
FLAT_MB = 1.0  # of growth in the last third: Python and jemalloc take memory in steps of up to this size


async def visit(url: str, token: str | None, room: str | None, seconds: float) -> str:
    async with join(url, "arena", room=room, token=token) as seat:
        codec, end = InputCodec(seat.game["schema"]["input"]), time.monotonic() + seconds
        while time.monotonic() < end:
            seat.send(**codec.random(random.Random()))
            await asyncio.sleep(0.5)
        if random.random() < 0.25:
            await seat.disconnect()
        return seat.token


async def player(url: str, number: int, counts: Counter[str]) -> None:
    token = None
    while True:
        elsewhere = f"room {random.randrange(NAMED_ROOMS)}" if number == LOBBY_PLAYERS else None
        room = "lobby" if number < LOBBY_PLAYERS else elsewhere
        try:
            token = await visit(url, token, room, random.uniform(2, 8))
            counts["visits"] += 1
        except TickroomError as error:
            counts[error.code] += 1
        if room is None and time.monotonic() % 60 > 40:  # they all pause, so that matches empty and end
            await asyncio.sleep(60 - time.monotonic() % 60)


def sample(stack: MeasuredStack, lobby: psutil.Process) -> dict[str, float]:
    """Anonymous memory, in MB. A library's pages would count as a process's own whenever no other has them mapped."""
    parts: dict[str, list[float]] = {}
    for process, part in (stack.processes() | {lobby: "lobby's actor"}).items():
        try:
            memory, name = process.memory_info(), "other actors" if part in ("rooms", "spares") else part
            parts.setdefault(name, []).append((memory.rss - memory.shared) / 1e6)
        except psutil.NoSuchProcess:
            if process == lobby:
                sys.exit("The lobby's actor was replaced, so its memory says nothing.")
    megabytes = {part: max(sizes) if part == "other actors" else sum(sizes) for part, sizes in parts.items()}
    return megabytes | {"redis data": stack.redis.client.info("memory")["used_memory"] / 1e6}


async def soak(stack: MeasuredStack, minutes: float) -> tuple[list[dict[str, float]], Counter[str]]:
    samples, counts, end = [], Counter[str](), time.monotonic() + minutes * 60
    async with join(stack.url, "arena", room="lobby") as keeper:
        lobby = psutil.Process(stack.room(keeper.room)["pid"])
        players = [asyncio.create_task(player(stack.url, number, counts)) for number in range(PLAYERS)]
        while time.monotonic() < end:
            await asyncio.sleep(SAMPLE_S)
            samples.append(await asyncio.to_thread(sample, stack, lobby))
        for task in players:
            task.cancel()
        await asyncio.wait(players)
    return samples, counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=20)
    with measured_stack(starter_folder("arena")) as stack:
        samples, counts = uvloop.run(soak(stack, max(1, parser.parse_args().minutes)))
    size = len(samples) // 6
    sixths = [samples[-(6 - part) * size :][:size] for part in range(6)]
    medians = {name: [statistics.median(each[name] for each in part) for part in sixths] for name in samples[-1]}
    print_json({"outcomes": counts, "median_mb_in_each_sixth": medians})
    return int(any(sizes[5] - sizes[3] > FLAT_MB for sizes in medians.values()))


if __name__ == "__main__":
    sys.exit(main())
