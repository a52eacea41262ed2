"""What `wait_for_replicas=1` adds to a tick's commit, on a primary and a replica that share this machine."""

import asyncio
import contextlib
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from random import Random

import psutil
import redis
import uvloop

from tickroom_actors.store import Store, keys
from tickroom_actors.store.records import Endpoint, NewRoom
from tickroom_actors.store.writer import Step, Verdict
from tickroom_cli.stack.redis_server import find_redis_server, free_port

ROUNDS, COMMITS = 10, 800
ENTRY = bytes(200)


@contextlib.contextmanager
def server(*flags):
    with tempfile.TemporaryDirectory() as folder:
        port = free_port()
        own = ["--bind", "127.0.0.1", "--port", port, "--dir", folder, "--save", "", "--repl-diskless-sync-delay", 0]
        with psutil.Popen([find_redis_server(), *map(str, [*own, *flags])], stdout=subprocess.DEVNULL) as process:
            try:
                yield process, port
            finally:
                process.kill()


async def new_writer(store):
    room = keys.new_room_id(Random(), None)
    await store.rooms.create(room, NewRoom("bench", "0" * 24, "main"), 8)
    writer = store.rooms.writer(room, "bench", 60)
    await writer.activate(await store.rooms.get(room), Endpoint("host", "node", 0, "127.0.0.1", 0, b""), dead=False)
    return writer


async def commit_many(url, rooms, primary, figures):
    store, ticks = await Store.open(url), COMMITS // rooms
    writers = [await new_writer(store) for _ in range(rooms)]
    ours, theirs, before = time.process_time(), sum(primary.cpu_times()[:2]), b""
    for seq in range(1, ticks + 1):
        began, state = time.perf_counter(), seq.to_bytes(8)
        step = Step(seq, before, state, seq, b"", [])
        assert set(await asyncio.gather(*(each.commit(step, ENTRY) for each in writers))) == {Verdict.OK}
        figures["time to commit a tick, median"].append(time.perf_counter() - began)
        before = state
    figures["actor's CPU for each room"].append((time.process_time() - ours) / COMMITS)
    figures["primary's CPU for each room"].append((sum(primary.cpu_times()[:2]) - theirs) / COMMITS)
    await store.close()


async def compare(primary, port, rooms):
    plain, waiting = defaultdict(list), defaultdict(list)
    for _ in range(ROUNDS):  # in turns, so that both meet the same noise
        await commit_many(f"redis://127.0.0.1:{port}", rooms, primary, plain)
        await commit_many(f"redis://127.0.0.1:{port}?wait_for_replicas=1", rooms, primary, waiting)
    print(f"Rooms in the actor: {rooms}")
    for name in plain:
        average = statistics.median if "median" in name else statistics.mean
        without, with_it = average(plain[name]) * 1e6, average(waiting[name]) * 1e6
        print(f"  {name:30} {without:6.0f} µs without, {with_it:6.0f} µs with: {with_it / without:.1f}×")


def is_replicated(port):
    with contextlib.suppress(redis.ConnectionError), redis.Redis("127.0.0.1", port) as client:
        return client.pipeline(transaction=False).set("probe", 1).wait(1, 100).execute()[1]


if __name__ == "__main__":
    with server() as (primary, port), server("--replicaof", "127.0.0.1", port):
        while not is_replicated(port):
            time.sleep(0.1)
        for rooms in (1, 8):
            uvloop.run(compare(primary, port, rooms))
