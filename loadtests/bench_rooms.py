"""What it costs to start rooms, to keep idle ones, and to lose their actor. `bench.py` reports these.

Each measurement starts a stack of its own. Alone: `python loadtests/bench_rooms.py burst|tables|kills|large`.
"""

import argparse
import asyncio
import random
import re
import shutil
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil
import uvloop
from bots import Crowd, Tally
from measured_stack import MeasuredStack, Run, cpu_seconds, measured_stack, memory_mb, print_json
from reference_workload import SEATS, SHARED_ROOMS, TICK_HZ, write_reference

from tickroom.starters import starter_folder

BURST_ROOMS, TABLES, KILLED_ROOMS = 60, 2000, 16
JOINERS = 16  # tables that are being opened at any moment
PLAYGROUND_HZ, PLAYGROUND_KILLS = 30, 8
SNAPSHOTS_PER_S = 100


def burst(rooms_per_actor: int) -> float:
    """Seconds until each of many new quiz tables, asked for at once, has shown its first player a frame.

    As many rooms that tick would keep two cores busy, and the last of them would be refused.
    """

    async def ask(stack: MeasuredStack) -> float:
        async with Crowd(stack.url, "quiz") as crowd:
            began = time.monotonic()
            await asyncio.gather(*(crowd.join(False, room=f"room-{number}") for number in range(BURST_ROOMS)))
            return time.monotonic() - began

    with tempfile.TemporaryDirectory() as folder:
        config = shutil.copytree(starter_folder("quiz"), Path(folder, "quiz")) / "game.toml"
        config.write_text(re.sub(r"rooms_per_actor = \d+", f"rooms_per_actor = {rooms_per_actor}", config.read_text()))
        with measured_stack(config.parent, places=BURST_ROOMS + 5) as stack:
            return uvloop.run(ask(stack))


def idle_tables(seconds: float, count: int = TABLES) -> Run:
    """The whole stack, with two players at each quiz table. They send nothing but their clients' pings."""

    async def sit(stack: MeasuredStack) -> Run:
        async with Crowd(stack.url, "quiz") as crowd:
            names = (f"table-{number}" for number in range(count))

            async def open_tables() -> None:
                for name in names:
                    await crowd.join(False, room=name)
                    await crowd.join(False, room=name)

            began = time.monotonic()
            await asyncio.gather(*(open_tables() for _ in range(JOINERS)))
            opened_s = time.monotonic() - began
            await asyncio.to_thread(stack.settle)
            processes = await asyncio.to_thread(stack.processes)
            await asyncio.sleep(5)
            before, began = cpu_seconds(processes), time.monotonic()
            await asyncio.sleep(seconds)
            after, elapsed = cpu_seconds(processes), time.monotonic() - began
            cores = {part: (after[part] - before[part]) / elapsed for part in after}
            return {"opened_s": opened_s, "drops": crowd.tally.drops, "cores": cores, "mb": memory_mb(processes)}

    with measured_stack(starter_folder("quiz")) as stack:
        return uvloop.run(sit(stack))


def longest_gaps(seconds: float) -> dict[str, float]:
    """In ticks, between two frames of a room of 20,000 still entities or of its neighbour in the same actor."""

    async def flood(url: str) -> None:
        async def read() -> None:
            async with http.get(url, raise_for_status=True) as answer:  # a refusal would flatter the gap
                await answer.read()

        async with aiohttp.ClientSession() as http, asyncio.TaskGroup() as readers:
            for _ in range(round(seconds * SNAPSHOTS_PER_S)):
                readers.create_task(read())
                await asyncio.sleep(1 / SNAPSHOTS_PER_S)

    async def play(stack: MeasuredStack) -> dict[str, float]:
        async with Crowd(stack.url, "forest") as crowd:
            for room in ("large", "small"):
                await crowd.join(False, room=room, options={"is_large": room == "large"})
            await asyncio.to_thread(stack.settle)
            rooms = {room["name"]: room for room in await asyncio.to_thread(stack.rooms)}
            assert rooms["large"]["pid"] == rooms["small"]["pid"]
            await asyncio.sleep(5)
            crowd.tally = calm = Tally()
            await asyncio.sleep(seconds)
            crowd.tally = flooded = Tally()
            # Apart, since reading the answers would delay the bots.
            await asyncio.to_thread(asyncio.run, flood(f"{stack.url}/v1/rooms/{rooms['large']['id']}/snapshot"))
            tallies = {"checkpoints": calm, "snapshots": flooded}
            return {name: max(tally.gaps_ms) * TICK_HZ / 1000 for name, tally in tallies.items()}

    with measured_stack(Path(__file__).with_name("forest")) as stack:
        return uvloop.run(play(stack))


def kills(game: Path, players: int, count: int) -> list[float]:
    """Seconds from `kill -9` of every room's actor until the last player has a frame from its room's next one."""

    async def play(stack: MeasuredStack) -> list[float]:
        chance, waits = random.Random(1), []
        async with Crowd(stack.url, game.name) as crowd:
            for _ in range(players):
                await crowd.join()
            for _ in range(count):
                await asyncio.to_thread(stack.settle)
                pids = {room["pid"] for room in await asyncio.to_thread(stack.rooms)}
                await asyncio.sleep(chance.uniform(1, 4))  # anywhere between two checkpoints
                behind, killed = {bot: bot.generation for bot in crowd.bots}, time.monotonic()
                for pid in pids:
                    psutil.Process(pid).kill()
                async with asyncio.timeout(60):
                    while behind := {bot: was for bot, was in behind.items() if bot.generation == was}:
                        await asyncio.sleep(0.002)
                waits.append(time.monotonic() - killed)
        return waits

    with measured_stack(game) as stack:
        return uvloop.run(play(stack))


def playground_kill_ticks() -> float:
    return PLAYGROUND_HZ * max(kills(starter_folder("playground"), SEATS, PLAYGROUND_KILLS))


def shared_kill_ticks(game: Path) -> float:
    """Once, since a second death would spread the rooms over more actors."""
    return TICK_HZ * max(kills(game, KILLED_ROOMS * SEATS, 1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["burst", "tables", "kills", "large"])
    parser.add_argument("--tables", type=int, default=TABLES)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        shared = write_reference(Path(folder, "reference"), rooms_per_actor=SHARED_ROOMS)
        if options.what == "burst":
            print_json({"own_s": burst(1), "shared_s": burst(SHARED_ROOMS)})
        elif options.what == "large":
            print_json(longest_gaps(15))
        elif options.what == "tables":
            print_json(idle_tables(15, options.tables))
        else:
            print_json({"playground_ticks": playground_kill_ticks(), "shared_ticks": shared_kill_ticks(shared)})
