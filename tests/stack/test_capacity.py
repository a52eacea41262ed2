"""A real node that is full, and callers who would take what its matches need."""

import asyncio
import itertools
import os
import signal

import aiohttp
import psutil
import pytest

from support.games import write_game
from support.stacks import http, one_of_each
from support.witness import LEDGER, meanwhile, until, witnesses
from tickroom.client import join

pytestmark = pytest.mark.long

CROWDED = """
import os, time

time.sleep(2.5)  # as a large level would take to load

class Rock(Entity):
    weight: int = 0

class Visitor(Player["Quarry"]):
    purse: int = field(0, character=True)

    @command
    def crash(self) -> None:
        os._exit(1)

    @command
    def earn(self) -> int:
        self.purse += 1
        return self.purse

class Quarry(Room):
    def on_create(self) -> None:
        for number in range(2000):
            self.spawn(Rock(weight=number))

    def on_join(self, seat: Seat) -> Visitor:
        return Visitor()
"""


@pytest.fixture
def fleet(tmp_path):
    with one_of_each(tmp_path, rooms=2) as fleet:
        fleet.deploy(LEDGER)
        yield fleet


@pytest.fixture
def quarry(fleet, tmp_path):
    toml = 'id = "quarry"\nnamed_rooms = "anyone"\nbudget.handler = 10_000_000\nbudget.tick = 10_000_000\n'
    fleet.deploy(write_game(tmp_path / "quarry", CROWDED, toml))
    return fleet


def ask_for(fleet, name):
    token = http("POST", f"{fleet.url}/v1/guests", {})[2]["token"]
    status, headers, body = http("POST", f"{fleet.url}/v1/games/ledger/join", {"room": name}, token)
    return status, body.get("error", {}).get("code"), "Retry-After" in headers


async def test_a_full_node_refuses_new_rooms_keeps_its_own_and_takes_one_when_another_leaves(fleet):
    async with witnesses(fleet.url, "ledger", ["a", "b"]) as players:
        await asyncio.gather(*(each.ticks(2) for each in players))
        starts = [len(each.shown) for each in players]
        refusals = await asyncio.gather(*(asyncio.to_thread(ask_for, fleet, f"late-{number}") for number in range(4)))
        assert set(refusals) == {(503, "cluster_full", True)}
        for player, start in zip(players, starts, strict=True):
            player.assert_unbroken()
            ticks = [each.tick for each in player.shown[start:]]
            assert ticks and set(ticks) == set(range(ticks[0], ticks[-1] + 1))
            assert len(ticks) < 20 * 10  # so the refusals did not wait for their deadline
            assert player.latest.generation == player.shown[0].generation

        async with join(fleet.url, "ledger", room="a") as second:  # a seat needs no place
            assert second.room == players[0].seat.room
        await players[1].seat.leave()
        async with join(fleet.url, "ledger", room="late-0", timeout_s=90) as late:
            await late.snapshot()


@pytest.mark.parametrize("watched", [True, False], ids=["watched", "its player has dropped"])
async def test_a_crashed_match_gets_its_place_back_while_new_rooms_ask_for_it(fleet, watched):
    async def barge(number):
        while True:
            assert (await asyncio.to_thread(ask_for, fleet, f"late-{number}"))[0] == 503

    async with witnesses(fleet.url, "ledger", ["a", "b"]) as (player, _), meanwhile(*map(barge, range(3))):
        if not watched:
            await player.seat.disconnect()
        for _ in range(3):
            room = fleet.room(player.seat.room)
            psutil.Process(room["pid"]).kill()

            def is_back(room=room):
                now = fleet.room(room["id"])
                return now["state"] == "live" and now["generation"] > room["generation"]

            await until(is_back, "the match to run again")


async def test_the_player_of_a_frozen_gateway_is_dropped_and_returns(fleet):
    fleet.add_gateway("frozen").until_said("The gateway is running")
    async with witnesses(fleet.url, "ledger", ["a"]) as (seer,), join(fleet.urls["frozen"], "ledger", room="a"):

        def connected():
            return sum(each.connected for each in seer.latest.entities)

        await until(lambda: connected() == 2, "both to be connected")
        os.kill(fleet.services["frozen"].process.pid, signal.SIGSTOP)
        try:
            await until(lambda: connected() == 1, "the ghost to be dropped")
        finally:
            os.kill(fleet.services["frozen"].process.pid, signal.SIGCONT)
        await until(lambda: connected() == 2, "the player to return")


async def test_a_flood_of_snapshots_with_no_token_stops_no_room(quarry, record_property):
    async with witnesses(quarry.url, "quarry", ["pit"]) as (player,), aiohttp.ClientSession() as session:

        async def read(number):
            await asyncio.sleep(number / 100)
            async with session.get(f"{quarry.url}/v1/rooms/{player.seat.room}/snapshot") as answer:
                return answer.status, len(await answer.read()) > 100_000

        await player.ticks(5)
        start = len(player.times)
        answers = await asyncio.gather(*map(read, range(1500)))
        record_property("longest_gap_s", max(b - a for a, b in itertools.pairwise(player.times[start:])))
        assert (200, True) in answers and {status for status, _ in answers} <= {200, 429}
        assert (player.latest.generation, player.seat.status) == (player.shown[0].generation, "live")
        assert player.latest.tick - player.shown[start].tick > 0.8 * 20 * 15


async def test_a_fatal_command_is_dropped_in_a_room_that_loads_slowly(quarry):
    async with join(quarry.url, "quarry", room="pit", timeout_s=90) as seat:
        with pytest.raises(Exception, match="kept crashing"):
            await seat.command("crash")
        assert await seat.command("earn") == 1
        assert seat.latest.generation <= 6
