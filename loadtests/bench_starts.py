"""Compares actors that are forked with those that start plainly: `python loadtests/bench_starts.py [--rooms 60]`.

For each, it starts production's shape on the reference game, and reads every process's memory and CPU with no room.
Then it asks for many new rooms at once, each with one bot. A room's memory is its share of the whole stack's growth.
"""

import argparse
import array
import asyncio
import mmap
import re
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import psutil
import uvloop
from bots import Crowd
from measured_stack import MeasuredStack, Run, cpu_seconds, measured_stack, memory_mb, print_json
from reference_workload import write_reference

IDLE_S = 10
_PRESENT_FILE_PAGE = 1 << 63 | 1 << 61  # in /proc/PID/pagemap


def memory_alone_mb(processes: Iterable[psutil.Process]) -> float:
    """Each page once. Unlike PSS, it does not fall when other programs on the machine map the same libraries."""
    anonymous_kb, file_pages = 0, set[tuple[str, str, int]]()
    for process in processes:
        folder = Path("/proc", str(process.pid))
        anonymous_kb += int(re.findall(r"Pss_Anon: +(\d+)", (folder / "smaps_rollup").read_text())[0])
        with (folder / "pagemap").open("rb", buffering=0) as pagemap:
            for span, _, offset, device, inode, *_ in map(str.split, (folder / "maps").read_text().splitlines()):
                if inode != "0":
                    start, end, first = (int(each, 16) // mmap.PAGESIZE for each in (*span.split("-"), offset))
                    pagemap.seek(8 * start)
                    pages = enumerate(array.array("Q", pagemap.read(8 * (end - start))), first)
                    file_pages |= {
                        (device, inode, page) for page, bits in pages if bits & _PRESENT_FILE_PAGE == _PRESENT_FILE_PAGE
                    }
    return (anonymous_kb * 1024 + len(file_pages) * mmap.PAGESIZE) / 1e6


def with_no_room(stack: MeasuredStack) -> Run:
    processes = stack.processes()
    before = cpu_seconds(processes)
    time.sleep(IDLE_S)
    idle_s, megabytes = cpu_seconds(processes) - before, memory_mb(processes)
    return {
        "no_room_mb": {**megabytes, "all": megabytes.total(), "each_page_once": memory_alone_mb(processes)},
        "idle_cpu_pct": {part: 100 * seconds / IDLE_S for part, seconds in {**idle_s, "all": idle_s.total()}.items()},
    }


async def burst(stack: MeasuredStack, rooms: int) -> Run:
    idle_mb = memory_alone_mb(stack.processes())
    async with Crowd(stack.url, "reference") as crowd:
        began = time.monotonic()
        await asyncio.gather(*(crowd.join(False, room=f"room-{number}") for number in range(rooms)))
        seated_s = time.monotonic() - began
        await asyncio.to_thread(stack.settle)
        processes = await asyncio.to_thread(stack.processes)
        assert list(processes.values()).count("rooms") == rooms
        return {
            "seconds_to_seat_all": seated_s,
            "mb_per_room": (memory_alone_mb(processes) - idle_mb) / rooms,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=60)
    parser.add_argument("--starts", nargs="+", choices=["fork", "plain"], default=["fork", "plain"])
    options = parser.parse_args()
    report = {}
    with tempfile.TemporaryDirectory() as folder:
        game = write_reference(Path(folder, "reference"))
        for start in options.starts:
            with measured_stack(game, places=options.rooms + 5, TICKROOM_ACTOR_START=start) as stack:
                report[start] = with_no_room(stack) | uvloop.run(burst(stack, options.rooms))
    print_json(report)


if __name__ == "__main__":
    main()
