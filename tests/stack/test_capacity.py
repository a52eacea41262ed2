"""A real node that is full."""

import asyncio

import pytest

from support.stacks import Fleet, http
from support.witness import LEDGER, witnesses
from tickroom.client import join


@pytest.mark.long
async def test_a_full_node_refuses_new_rooms_keeps_its_own_and_takes_one_when_another_leaves(tmp_path):
    def ask_for(name):
        token = http("POST", f"{fleet.url}/v1/guests", {})[2]["token"]
        status, headers, body = http("POST", f"{fleet.url}/v1/games/ledger/join", {"room": name}, token)
        return status, body.get("error", {}).get("code"), "Retry-After" in headers

    with Fleet(tmp_path) as fleet:
        gateway = fleet.add_gateway("gateway")
        fleet.add_node("only", rooms=2, head=True).until_said("has places for")
        fleet.add_warden("warden")
        gateway.until_said("The gateway is running")
        fleet.deploy(LEDGER)
        async with witnesses(fleet.url, "ledger", ["a", "b"]) as players:
            await asyncio.gather(*(each.ticks(2) for each in players))
            starts = [len(each.shown) for each in players]
            refusals = await asyncio.gather(*(asyncio.to_thread(ask_for, f"late-{number}") for number in range(4)))
            assert set(refusals) == {(503, "cluster_full", True)}
            for player, start in zip(players, starts, strict=True):
                player.assert_unbroken()
                ticks = [each.tick for each in player.shown[start:]]
                assert ticks and set(ticks) == set(range(ticks[0], ticks[-1] + 1))
                assert player.latest.generation == player.shown[0].generation

            async with join(fleet.url, "ledger", room="a") as second:  # a seat needs no place
                assert second.room == players[0].seat.room
            await players[1].seat.leave()
            async with join(fleet.url, "ledger", room="late-0", timeout_s=90) as late:
                await late.snapshot()
