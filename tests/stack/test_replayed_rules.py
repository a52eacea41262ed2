"""Rules at the edges of what Python allows mean the same in a real room actor, and in the one that replaces it."""

import asyncio

import psutil
import pytest

from support.games import write_game
from support.witness import until, witnesses
from tickroom import TickroomError

pytestmark = pytest.mark.long

EDGES = """
from enum import IntFlag
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from numbers import Integral

class Status(IntFlag):
    WET = 1
    HOT = 2
    COLD = 4

class Side(Enum):
    left = 1
    right = 2

class Rank(NamedTuple):
    score: "Integral"
    time: int

class Purse(NamedTuple):
    coins: int

    def __bool__(self) -> bool:
        return self.coins > 0

class Controls(Input):
    slow: Held
    spin: Held

PRICES = tuple(number * number for number in range(256))

def gravity(body: "Runner") -> None:
    body.falls += 1

def drag(body: "Runner") -> None:
    body.drags += 2

class Walker(Player["Yard", Controls]):
    @property
    def reach(self) -> int:
        return 10

class Runner(Walker):
    moves: int = 0
    saw_dt: float = 0.0
    falls: int = 0
    drags: int = 0
    cooled: int = 0
    has_coins: bool = False
    is_best: bool = False
    is_left: bool = False
    is_ahead: bool = False
    halves: int = 0
    price: int = 0
    rest: float = 0.0

    @property
    def reach(self) -> int:
        return super().reach + self.halves

    @reach.setter
    def reach(self, value: int) -> None:
        self.halves = value // 2

    @predicted
    def move(self, ctx: Move) -> None:
        self.moves += 1
        if self.input.slow:
            ctx.dt *= 0.5
        self.saw_dt = ctx.dt
        for rule in (gravity, drag):
            rule(self)
        self.cooled = 255 & ~Status.HOT
        self.has_coins = bool(Purse(self.moves % 2))
        best: int | None = None
        side: Side | None = None
        if self.moves % 3:
            best = self.moves % 4
            side = Side.left
        self.is_best = best is not None and best == 3
        self.is_left = side is Side.left
        self.is_ahead = Rank(1, self.moves % 5) > Rank(1, 2)
        self.reach = self.moves
        self.price = PRICES[self.moves % 256] + self.reach
        if self.input.spin:
            for turn in range(90_000):
                self.rest = (1e300 + turn) % 1e-300

    @command
    def dive(self, levels: int) -> int:
        self.room.deepest = depth(levels)
        return self.room.deepest

def depth(levels: int) -> int:
    return depth(levels - 1) + 1 if levels > 1 else 1

class Yard(Room):
    deepest: int = 0

    def on_join(self, seat: Seat) -> Runner:
        return Runner()
"""
TICK_HZ = 16
KILLS = 3


def as_python_has_it(moves):
    return {
        "falls": moves,
        "drags": 2 * moves,
        "cooled": 5,
        "has_coins": moves % 2 == 1,
        "is_best": moves % 3 != 0 and moves % 4 == 3,
        "is_left": moves % 3 != 0,
        "is_ahead": moves % 5 > 2,
        "price": (moves % 256) ** 2 + 10 + moves // 2,
    }


@pytest.fixture
def edges(stack, tmp_path):
    stack.deploy(write_game(tmp_path, EDGES, f'id = "edges"\ntick_hz = {TICK_HZ}\nnamed_rooms = "anyone"'))
    return stack


async def kill(actor, players):
    """The heir replays the journal, and would set the room aside if any hash differed."""
    psutil.Process(actor["pid"]).kill()
    await asyncio.gather(*(each.outlives(actor["generation"]) for each in players))


async def test_moves_mean_what_python_means_through_kills(edges):
    async with witnesses(edges.url, "edges", ["moves"] * 3) as players:
        slow, _, spinning = players
        slow.seat.send(slow=True)
        await until(lambda: slow.latest.me.saw_dt == 0.5 / TICK_HZ, "slow motion")
        spinning.seat.send(spin=True)
        for _ in range(KILLS):
            await slow.ticks(3 * TICK_HZ + 5)  # past a checkpoint
            await kill(edges.room(slow.seat.room), players)

        for player in players:
            player.assert_unbroken()
            for me in (each.me for each in player.shown if each.me.moves):
                expected = as_python_has_it(me.moves)
                assert {name: me[name] for name in expected} == expected
                assert player is slow or me.saw_dt == 1 / TICK_HZ
        assert "over_budget" in (await asyncio.to_thread(edges.run, "room", "log", slow.seat.room)).stdout


async def test_recursion_ends_at_the_same_depth_live_and_in_a_replay(edges):
    async def reaches(levels):
        try:
            return await player.seat.command("dive", levels=levels) == levels
        except TickroomError as error:
            assert error.code == "rules_failed"
            return False

    async with witnesses(edges.url, "edges", ["recursion"]) as (player,):
        for levels in ([974, 977, 980], [998, 999, 1000], [999, 1000, 1001]):
            await player.ticks(3 * TICK_HZ + 5)
            actor = edges.room(player.seat.room)
            assert await asyncio.gather(*map(reaches, levels)) == [each < 1000 for each in levels]
            await kill(actor, [player])
            assert player.latest.room.deepest == min(max(levels), 999)
        player.assert_unbroken()
