"""Rooms' processes are killed again and again under players, who reach them through a real gateway and Redis.

Each frame carries the wall times of the room's last ticks. A tick that was lost and run again has another time.

A table is one room in an actor of its own, or several that share one. Rooms that have outlived a few actors together
are parted, so a table of those takes new rooms whenever its old ones have come to run alone.
"""

import asyncio
import contextlib
import random

import pytest

from support.forked_hosts import forked_hosts
from support.games import make_build
from support.gateways import OPERATOR, eventually, open_front
from tickroom import TickroomError
from tickroom.client import Snapshot, join
from tickroom_actors.store import Store, keys

RULES = """
class Clerk(Player["Ledger"]):
    @command
    def pay(self) -> int:
        self.room.total += 1
        return self.room.total

class Ledger(Room):
    total: int = 0
    steps: int = 0
    stamps: list[float] = field([])

    def on_join(self, seat: Seat) -> Clerk:
        return Clerk()

    def tick(self) -> None:
        self.steps += 1
        self.stamps = [*self.stamps[-49:], self.now]  # on a busy machine, frames may be seconds apart
"""
TICK_HZ = 5
TOML = f'id = "ledger"\nseats = 2\ntick_hz = {TICK_HZ}\nempty_s = 0\n'
KIND = '[kinds.table-{}]\nclass = "Ledger"\nrooms_per_actor = {}\n'  # so that no actor has rooms of two tables
MOST_ROOMS = 64  # of a kind that shares. Four deaths then part its rooms
LIFE_TICKS = 12  # a run of shorter lives is a crash loop, which a room is right to resist
SPARES = 4


class Player:
    def __init__(self, seat):
        self.seat, self.stamps, self.lost, self.receipts = seat, {}, [], []
        self.has_finished = False
        self.unchecked = 0  # frames that overlapped with no earlier one
        self._see(seat.latest)
        seat.listen(self._see)

    def _see(self, happening):
        if isinstance(happening, Snapshot):
            room, newest = happening.room, max(self.stamps, default=0)
            shown = dict(enumerate(room.stamps, room.steps + 1 - len(room.stamps)))
            self.unchecked += bool(newest) and min(shown, default=0) > newest
            self.lost += range(room.steps + 1, newest + 1)
            self.lost += [tick for tick, stamp in shown.items() if self.stamps.setdefault(tick, stamp) != stamp]

    async def pay(self):
        try:
            self.receipts.append(await self.seat.command("pay"))
        except TickroomError as error:
            if error.code != "input_dropped":  # a room that died twice at one tick says that it did not run this
                raise

    async def ticks(self, count):
        for _ in range(count):
            await self.seat.snapshot()

    async def finish(self):
        await self.pay()
        assert (self.lost, self.unchecked, self.seat.reconnects) == ([], 0, 0)
        assert self.receipts == list(range(1, len(self.receipts) + 1))
        await self.seat.leave()
        self.has_finished = True


class Killer:
    def __init__(self, store, hosts, seat_table, tables):
        self.store, self.hosts, self._seat_table, self.tables = store, hosts, seat_table, tables
        self.players = [player for table in tables for player in table]
        self.kills, self.shared_kills, self.rooms_killed, self.random = 0, 0, 0, random.Random(14)

    async def until(self, kills):
        async def harry(number, table):
            while self.kills < kills:
                async with asyncio.timeout(120):
                    await self._end_a_life(table)
                    if len({room.owner.pid for room in await self._rooms(table)}) == len(table) > 1:
                        await asyncio.gather(*(each.finish() for each in table))
                        table = await self._seat_table(number)
                        self.players += table

        async with asyncio.TaskGroup() as group:
            for number, table in enumerate(self.tables):
                group.create_task(harry(number, table))

    async def _end_a_life(self, table):
        """At the instant a frame is shown, or anywhere in a tick, with each player's command on its way."""
        life = LIFE_TICKS + self.random.randrange(8)  # so that some lives outlast a checkpoint
        await asyncio.gather(*(each.ticks(life) for each in table))
        rooms, target = await self._rooms(table), self.random.randrange(len(table))
        await table[target].ticks(1)
        await asyncio.sleep(self.random.choice([0, self.random.random() / TICK_HZ]))
        paying = asyncio.gather(*(each.pay() for each in table))
        await asyncio.sleep(self.random.choice([0, self.random.random() * 0.01]))
        dead = self.kill(rooms[target], rooms)
        if self.random.random() < 0.1:  # and its heir, which is loading or has just begun
            heir = await self._heir_of(rooms[target])
            dead |= self.kill(heir, await self._rooms(table))
        await paying
        for player in table:
            while player.seat.latest.generation <= dead.get(player.seat.room, 0):
                await player.ticks(1)

    async def _rooms(self, table):
        return [await self.store.rooms.get(each.seat.room) for each in table]

    async def _heir_of(self, dead):
        while not ((room := await self.store.rooms.get(dead.id)).owner and room.generation > dead.generation):
            await asyncio.sleep(0.005)
        return room

    def kill(self, room, neighbours):
        """Returns the generation of each room that its actor had."""
        self.hosts.kill(room.owner.pid)
        self.hosts.start()
        dead = {each.id: each.generation for each in neighbours if each.owner == room.owner}
        self.kills += 1
        self.shared_kills += len(dead) > 1
        self.rooms_killed += len(dead)
        return dead


@contextlib.asynccontextmanager
async def killer(redis_url, sizes):
    """`sizes` has each table's number of rooms."""

    async def seat_table(number):
        joins = [
            join(front.url, "ledger", kind=f"table-{number}", private=True, timeout_s=90) for _ in range(sizes[number])
        ]
        return [Player(await stack.enter_async_context(each)) for each in joins]

    kinds = "".join(KIND.format(number, MOST_ROOMS if size > 1 else 1) for number, size in enumerate(sizes))
    async with contextlib.AsyncExitStack() as stack:
        hosts = stack.enter_context(forked_hosts(redis_url))
        store = await Store.open(redis_url)
        stack.push_async_callback(store.close)
        front = await stack.enter_async_context(open_front(redis_url))
        assert (await front.post("/v1/builds", OPERATOR, data=make_build(RULES, TOML + kinds).to_bytes())).ok
        for _ in range(sum(sizes) + SPARES):
            hosts.start()
        await eventually(store.hosts.list, "a host", 120)
        yield Killer(store, hosts, seat_table, [await seat_table(number) for number in range(len(sizes))])


@pytest.mark.parametrize(
    ("kills", "sizes"),
    [(5, [1, 1, 1, 1, 2]), pytest.param(1000, [1, 3] * 6, marks=[pytest.mark.long, pytest.mark.timeout(3600)])],
    ids=["5", "1000"],
)
async def test_no_tick_that_was_shown_is_lost(redis_url, kills, sizes):
    async with killer(redis_url, sizes) as run:
        await run.until(kills)
        await asyncio.gather(*(each.finish() for each in run.players if not each.has_finished))
        takeovers = sum(player.seat.latest.generation - 1 for player in run.players)
        assert takeovers >= run.rooms_killed > run.kills >= kills
        assert run.shared_kills >= kills // 4
        ticks, commands = (sum(len(getattr(each, name)) for each in run.players) for name in ("stamps", "receipts"))
        print(f"{run.kills} kills, {run.shared_kills} of an actor with several rooms, {takeovers} takeovers,")
        print(f"{len(run.players)} rooms, {ticks} ticks shown, {commands} commands answered")


async def test_a_player_notices_ticks_that_redis_forgot(redis_url, redis_server):
    async with killer(redis_url, [1]) as run:
        (player,), redis = run.players, redis_server.client
        room = await run.store.rooms.get(player.seat.room)
        dumps = {key: redis.dump(key) for key in keys.room(room.id)}
        await player.ticks(3)
        run.kill(room, [room])
        for key, dump in dumps.items():
            redis.restore(key, 0, dump, replace=True) if dump else redis.delete(key)
        await eventually(lambda: player.lost, "the loss to show", 120)
