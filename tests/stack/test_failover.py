"""Real room actors are killed and frozen under their players."""

import asyncio
import random

import psutil
import pytest

from support.stacks import is_alive
from support.witness import (
    LEDGER,
    assert_coins_conserved,
    assert_paid_once,
    chase_coins,
    keep_paying,
    meanwhile,
    until,
    witnesses,
)


@pytest.mark.parametrize("kills", [6, pytest.param(50, marks=[pytest.mark.long, pytest.mark.timeout(900)])])
async def test_a_busy_arena_loses_nothing_when_its_actor_is_killed(stack, kills):
    chance = random.Random(kills)
    async with witnesses(stack.url, "arena", [f"killed-{kills}"] * 8) as players:
        first = players[0].latest.generation
        async with meanwhile(*(chase_coins(each.seat, seed) for seed, each in enumerate(players))):
            for _ in range(kills):
                await players[0].ticks(chance.randint(1, 40))
                room = stack.room(players[0].seat.room)
                await asyncio.sleep(chance.random() / 20)  # so that kills land in every part of a tick
                psutil.Process(room["pid"]).kill()
                await asyncio.gather(*(each.outlives(room["generation"]) for each in players))
        assert players[0].latest.generation >= first + kills
        for player in players:
            player.assert_unbroken()
        assert_coins_conserved(players)


async def test_an_actor_frozen_past_its_lease_is_replaced_and_exits_when_it_thaws(stack):
    stack.deploy(LEDGER)
    receipts = []
    async with witnesses(stack.url, "ledger", ["frozen"]) as (player,), meanwhile(keep_paying(player.seat, receipts)):
        await player.ticks(5)
        old = stack.room(player.seat.room)
        actor = psutil.Process(old["pid"])
        actor.suspend()
        try:
            await player.outlives(old["generation"])
        finally:
            actor.resume()
        successor = stack.room(player.seat.room)
        await until(lambda: not is_alive(actor), "the old owner to exit", 15)  # sooner than the warden would end it
        await player.ticks(5)
        now = stack.room(player.seat.room)
        assert (now["pid"], now["generation"]) == (successor["pid"], successor["generation"])
        player.assert_unbroken()
        assert_paid_once(receipts)


@pytest.mark.long
async def test_the_warden_ends_an_actor_that_stays_frozen(stack):
    stack.deploy(LEDGER)
    async with witnesses(stack.url, "ledger", ["hung"]) as (player,):
        actor = psutil.Process(stack.room(player.seat.room)["pid"])
        actor.suspend()
        await until(lambda: not is_alive(actor), "the warden to end it", 120)
        await player.ticks(2)
        player.assert_unbroken()
