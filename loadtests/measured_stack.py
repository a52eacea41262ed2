"""Production's shape on loopback, with the CPU time and memory of every process in it."""

import asyncio
import contextlib
import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psutil
import uvloop
from bots import Crowd, Tally, percentiles

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.servers import wait_until
from support.stacks import Fleet, http
from tickroom_actors.store.hosts import HostInfo
from tickroom_cli.service import open_store

SPARES = 4  # the warden's default
# Every bot has the same address.
LIMITS = ("GUESTS", "JOINS", "ROOMS", "UNCLAIMED", "REQUESTS", "SOCKETS", "CONNECTIONS")
READERS = 32  # further bots skip the state in their frames, or the bots would be the limit

Run = dict[str, Any]


class MeasuredStack(Fleet):
    def processes(self) -> dict[psutil.Process, str]:
        """Each with its part. `ray` is all of a node but its actors, and `spares` are the actors without a room."""
        hosting = {host.pid for host in self._hosts() if host.rooms}
        parts = {psutil.Process(self.redis.process.pid): "redis"}
        parts |= {each: name for name in ("gateway", "warden") for each in self.services[name].family()}
        for each in self.services["node"].family():
            with contextlib.suppress(psutil.NoSuchProcess):
                is_actor = each.cmdline()[0].startswith("ray::RoomActor")
                parts[each] = "rooms" if each.pid in hosting else "spares" if is_actor else "ray"
        return parts

    def _hosts(self) -> list[HostInfo]:
        async def ask() -> list[HostInfo]:
            async with open_store(self.redis.url) as store:
                return await store.hosts.living()

        with ThreadPoolExecutor(1) as apart:  # the caller may have a loop running
            return apart.submit(asyncio.run, ask()).result()

    def settle(self) -> None:
        """Waits until the spares are refilled and warm, and no actor is starting or about to be retired."""

        def is_settled() -> bool:
            spares = [host for host in self._hosts() if not host.rooms and not host.reserved]
            warm = sum(bool(host.build) for host in spares)
            actors = sum(part == "spares" for part in self.processes().values())
            return warm >= SPARES - 1 and len(spares) >= SPARES and actors <= SPARES + 1  # one is kept for recalls

        wait_until(lambda: time.sleep(0.5) or is_settled(), "the pool of spares to settle", 180)


def cpu_seconds(processes: dict[psutil.Process, str]) -> Counter[str]:
    """By part: user and system time, of all threads and of the children that have ended."""
    seconds: Counter[str] = Counter()
    for process, part in processes.items():
        seconds[part] += sum(process.cpu_times()[:4])
    return seconds


def memory_mb(processes: dict[psutil.Process, str]) -> Counter[str]:
    """By part: the proportional set size, in which a shared page counts once."""
    megabytes: Counter[str] = Counter()
    for process, part in processes.items():
        with contextlib.suppress(psutil.NoSuchProcess):
            megabytes[part] += process.memory_full_info().pss / 1e6
    return megabytes


@contextlib.contextmanager
def measured_stack(*games: Path, places: int = 64, **variables: str) -> Iterator[MeasuredStack]:
    limits = {f"TICKROOM_LIMIT_{name}_PER_ADDRESS": "1000000" for name in LIMITS}
    with tempfile.TemporaryDirectory() as folder, MeasuredStack(Path(folder), **limits, **variables) as stack:
        stack.add_node("node", places, head=True)
        stack.add_warden("warden", SPARES)
        stack.add_gateway("gateway")
        wait_until(lambda: _is_ready(stack.url), "the gateway and a spare", 120)
        for game in games:
            stack.deploy(game)
        stack.settle()
        yield stack


def _is_ready(url: str) -> bool:
    with contextlib.suppress(OSError):
        return http("GET", f"{url}/readyz?need=rooms")[0] == 200
    return False


def measure(game: Path, crowds: list[int], seconds: float) -> dict[int, Run]:
    """Starts a stack, and has more and more bots play the game whose id is its folder's name, by quick play."""

    async def play(stack: MeasuredStack) -> dict[int, Run]:
        runs, joins_ms, no_room_mb = {}, list[float](), dict(memory_mb(stack.processes()))
        async with Crowd(stack.url, game.name) as crowd:
            for players in crowds:
                while len(joins_ms) < players:
                    joins_ms.append(await crowd.join(reads_state=len(joins_ms) < READERS))
                runs[players] = await watch(stack, crowd, seconds)
                runs[players] |= {"join_ms": percentiles(joins_ms), "no_room_mb": no_room_mb}
        return runs

    with measured_stack(game) as stack:
        return uvloop.run(play(stack))


async def watch(stack: MeasuredStack, crowd: Crowd, seconds: float) -> Run:
    """What the stack spends, and what its bots see, over `seconds` of steady play."""
    await asyncio.to_thread(stack.settle)
    processes = await asyncio.to_thread(stack.processes)
    await asyncio.sleep(2)
    crowd.tally, before, ours, began = Tally(), cpu_seconds(processes), time.process_time(), time.monotonic()
    await asyncio.sleep(seconds)
    after, elapsed = cpu_seconds(processes), time.monotonic() - began
    return crowd.report() | {
        "bots_cpu_pct": 100 * (time.process_time() - ours) / elapsed,
        "cpu_pct": {part: 100 * (after[part] - before[part]) / elapsed for part in sorted(after)},
        "pss_mb": dict(memory_mb(processes)),
    }


def print_json(report: dict[str, Any]) -> None:
    rounded = json.loads(json.dumps(report), parse_float=lambda text: round(float(text), 3))
    print(json.dumps(rounded, indent=2))
