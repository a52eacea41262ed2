"""What sleep and failover cost, with real Redis and hosts in this process: Ray's start time is left out.

python loadtests/bench_store.py [--game arena] [--sleepers 10000]
"""

import argparse
import asyncio
import random
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.bank import Client, new_room, until
from support.hosts import LocalHosts
from support.servers import RedisServer
from tickroom.bundle.builder import build_game
from tickroom.sim.journal import Join, Leave
from tickroom.starters import starter_folder
from tickroom_actors.access import State
from tickroom_actors.store import keys

REPEATS = 9


async def median_ms(action, prepare=None, repeats=REPEATS):
    times = []
    for _ in range(repeats):
        if prepare:
            await prepare()
        start = time.perf_counter()
        await action()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


class Bench:
    def __init__(self, hosts, redis, build):
        self.hosts, self.rooms, self.store, self.redis, self.build = hosts, hosts.rooms, hosts.store, redis, build
        self.players = []

    async def warm_spare(self):
        async def ready():
            return any(host.room is None for host in await self.store.hosts.list() if host.id in alive())

        def alive():
            return [host.settings.id for host in self.hosts.running]

        if not await ready():
            self.hosts.start(warm=self.build.id)
        await until(ready, "a warm spare")

    async def enter(self):
        player = await Client(f"player {len(self.players)}").enter(self.rooms, self.room)
        self.players.append(player)
        await player.wait(lambda: bool(player.snapshots))

    async def put_to_sleep(self):
        while self.players:
            await self.players.pop().leave()
        if (await self.rooms.get(self.room)).owner:
            await self.hosts.drain(self.room)
        assert (await self.rooms.get(self.room)).state is State.ASLEEP
        await self.warm_spare()

    async def fail_over(self):
        player = self.players[0]
        generation = player.last.generation
        await self.hosts.kill(self.room)
        await player.wait(lambda: player.last.generation > generation)

    async def play_a_while(self):
        await self.warm_spare()
        await asyncio.sleep(2.5)  # nearly the longest journal that a takeover can meet

    async def join_and_list(self):
        async def join():
            room = await self.rooms.match(self.new)
            await self.rooms.submit(room.id, Leave(await self.rooms.join(room.id, Join("visitor"))))

        listing = await median_ms(lambda: self.rooms.listed(self.build.game, limit=20), repeats=5)
        return await median_ms(join, repeats=5), listing

    async def add_sleepers(self, count):
        """Copies the sleeping room, hints and all."""
        record = await self.rooms.get(self.room)
        for number in range(count):
            copy = replace(record, id=keys.new_room_id(random.Random(), f"sleeper {number}"))
            self.redis.restore(keys.room(copy.id)[0], 0, self.dump)
            await self.store.index.settle(replace(copy, state=State.ASLEEP, owner=None, summary=self.empty))

    async def run(self, sleepers):
        await self.store.builds.publish(self.build)
        self.new = new_room(self.build, sleeps=True, listed=True, pool="")
        self.room = (await self.rooms.create(self.new)).id
        tick_ms = 1000 / (self.build.manifest["kinds"][self.new.kind]["tick_hz"] or 20)
        await self.warm_spare()
        for _ in range(8):
            await self.enter()
        failover = await median_ms(self.fail_over, self.play_a_while)
        print(f"kill to next frame, 8 players: {failover:.0f} ms, {failover / tick_ms:.1f} ticks")
        waking = await median_ms(self.enter, self.put_to_sleep)
        print(f"join of a sleeping room to first frame: {waking:.0f} ms, {waking / tick_ms:.1f} ticks")

        await self.put_to_sleep()
        self.dump, self.empty = self.redis.dump(keys.room(self.room)[0]), (await self.rooms.get(self.room)).summary
        await self.add_sleepers(20)
        await self.enter()
        for key in keys.INDEX:
            self.redis.copy(key, f"{key}:other")
        memory = self.redis.info("memory")["used_memory"]
        await self.add_sleepers(sleepers)
        print(f"a sleeping room, hints included: {(self.redis.info('memory')['used_memory'] - memory) // sleepers} B")
        rounds = [await self.swap_index_and_measure() for _ in range(40)]
        for column, what in enumerate(("match, join and leave", "list")):
            few, many = (statistics.median(each[column] for each in rounds[start::2]) for start in (0, 1))
            print(f"{what}: {few:.1f} ms beside 20 sleepers, {many:.1f} ms beside {sleepers}")

    async def swap_index_and_measure(self):
        """The small index and the large one take turns, so that a noisy machine slows both alike."""
        for key in keys.INDEX:
            for old, new in [(key, "swap"), (f"{key}:other", key), ("swap", f"{key}:other")]:
                self.redis.rename(old, new)
        return await self.join_and_list()


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="arena")
    parser.add_argument("--sleepers", type=int, default=10_000)
    arguments = parser.parse_args()
    build = build_game(starter_folder(arguments.game))
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as server:
        async with LocalHosts(server.url, spares=0) as hosts:
            await Bench(hosts, server.client, build).run(arguments.sleepers)


if __name__ == "__main__":
    asyncio.run(main())
