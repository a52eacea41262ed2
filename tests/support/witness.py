"""Players who remember every frame that they were shown, so that a test can hold a room to it."""

import asyncio
import contextlib
import itertools
import math
import random
from collections import defaultdict
from pathlib import Path

from support.waiting import until
from tickroom.client import Reset, Snapshot, join

LEDGER = Path(__file__).parents[1] / "stack/games/ledger"


class Witness:
    def __init__(self, seat):
        self.seat = seat
        self.shown = [seat.latest]
        self.times = [asyncio.get_running_loop().time()]
        self.resets = []
        seat.listen(self._record)

    def _record(self, happening):
        if isinstance(happening, Snapshot):
            self.shown.append(happening)
            self.times.append(asyncio.get_running_loop().time())
        elif isinstance(happening, Reset):
            self.resets.append(happening)

    @property
    def latest(self):
        assert self.seat.status != "closed", self.seat.reason
        return self.shown[-1]

    async def ticks(self, count, timeout=60):
        goal = self.latest.tick + count
        await until(lambda: self.latest.tick >= goal, f"{count} more ticks", timeout)

    async def outlives(self, generation, timeout=60):
        await until(lambda: self.latest.generation > generation, f"a generation after {generation}", timeout)
        await self.ticks(2)

    def assert_nothing_lost(self):
        assert not self.resets
        for before, after in itertools.pairwise(self.shown):
            assert after.tick >= before.tick, (before, after)
            assert after.generation >= before.generation, (before, after)
            if after.tick == before.tick and "stamp" in after.room:
                assert after.room.stamp == before.room.stamp, f"Tick {after.tick} was run twice."
            if after.tick == before.tick:
                assert after.me.pos == before.me.pos, f"Tick {after.tick} was run twice."

    def assert_unbroken(self):
        self.assert_nothing_lost()
        assert self.seat.status != "closed", self.seat.reason
        assert self.seat.reconnects == 0


@contextlib.asynccontextmanager
async def witnesses(url, game, rooms):
    """A player in each of the named rooms; repeat a name for more."""
    async with contextlib.AsyncExitStack() as seats:
        joins = [seats.enter_async_context(join(url, game, room=room, timeout_s=90)) for room in rooms]
        yield [Witness(seat) for seat in await asyncio.gather(*joins)]


@contextlib.asynccontextmanager
async def meanwhile(*works):
    """Runs coroutines for as long as the block does. One that fails, fails the block."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(work) for work in works]
        yield
        for task in tasks:
            task.cancel()


async def chase_coins(seat, seed):
    """Plays arena: runs at one of the nearest coins, jumping and shooting, and tries another every two seconds."""
    chance = random.Random(seed)
    for turn in itertools.count():
        snapshot = await seat.snapshot()
        me = snapshot.me.pos
        coins = [each.pos for each in snapshot.entities if each.kind == "Coin"] or [me]
        coins.sort(key=lambda coin: math.hypot(coin.x - me.x, coin.y - me.y, 4 * (coin.z - me.z)))
        if turn % 40 == 0:
            choice = chance.randrange(4) if turn else 0
        coin = coins[choice % len(coins)]
        yaw = math.atan2(coin.y - me.y, coin.x - me.x)
        seat.send(x=math.cos(yaw), y=math.sin(yaw), yaw=yaw, jump=chance.random() < 0.05, fire=chance.random() < 0.05)


def assert_coins_conserved(players, purse=lambda me: me.purse):
    """At every tick that all of them saw, each coin ever minted lies on the ground or is in one purse."""
    by_tick = defaultdict(dict)
    for player in players:
        for snapshot in player.shown:
            by_tick[snapshot.tick][player] = snapshot
        purses = [purse(snapshot.me) for snapshot in player.shown]
        assert purses == sorted(purses)
    whole = [list(seen.values()) for seen in by_tick.values() if len(seen) == len(players)]
    for views in whole:
        on_ground = sum(each.worth for each in views[0].entities if each.kind == "Coin")
        assert on_ground + sum(purse(view.me) for view in views) == views[0].room.minted, views[0]
    assert len(whole) > len(by_tick) / 2
    assert sum(purse(player.latest.me) for player in players) > 0


async def keep_paying(seat, receipts):
    """Plays ledger. Each reply is the room's running total, so a lost or doubled command shows in `receipts`."""
    while True:
        receipts.append(await seat.command("pay"))
        await seat.snapshot()


def assert_paid_once(receipts):
    assert receipts
    assert receipts == list(range(receipts[0], receipts[0] + len(receipts)))
