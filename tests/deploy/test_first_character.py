"""A deploy that gives a game its first character field, to players who are seated already."""

import pytest

from support.gateways import OPERATOR, eventually
from support.mint import KEPT, UNKEPT, mint
from tickroom.errors import TickroomError
from tickroom.sim.seats import read_character
from tickroom.testing import LocalRoom


async def pay(studio, account, amount):
    body = {"id": f"pay-{amount}", "name": "pay", "arguments": {"amount": amount}}
    return (await studio.front.post(f"/v1/games/mint/accounts/{account}/commands", OPERATOR, json=body)).ok["value"]


async def test_those_who_are_seated_keep_what_they_earn_and_what_they_are_paid(studio):
    await studio.deploy(mint(UNKEPT))
    ann = await studio.play("hall", earn=2)
    assert (await studio.deploy(mint(KEPT), live=True))["state"] == "done"
    assert await ann.command("earn") == 3
    assert await pay(studio, ann.account, 100) == 103

    reloaded = await studio.play("hall", token=ann.token)
    assert await reloaded.command("earn") == 104
    await studio.put_to_sleep(reloaded)
    assert read_character((await studio.store.homes.get("mint", ann.account)).character)["fields"] == {"purse": 104}


async def test_a_seat_in_a_sleeping_room_takes_up_what_was_paid_before_it_woke(studio):
    await studio.deploy(mint(UNKEPT, grace_s=float("inf")))
    ann = await studio.play("hall")
    await ann.disconnect()
    await studio.until_state(ann.room, "asleep")
    await studio.deploy(mint(KEPT, grace_s=float("inf")), live=True)
    assert await pay(studio, ann.account, 100) == 100
    back = await studio.play("hall", token=ann.token)
    assert (back.id, await back.command("earn")) == (ann.id, 101)


async def test_an_account_that_sat_in_two_rooms_stays_in_one(studio):
    await studio.deploy(mint(UNKEPT))
    first = await studio.play("one", earn=1)
    second = await studio.play("two", earn=1, token=first.token)
    await studio.deploy(mint(KEPT), live=True)
    holder = (await studio.store.homes.get("mint", first.account)).room
    kept, other = sorted((first, second), key=lambda seat: seat.room != holder)
    assert await kept.command("earn") == 2
    await eventually(lambda: other.status == "closed", "the other seat to close")
    with pytest.raises(TickroomError, match="no longer held"):
        await other.command("earn")


def test_a_local_room_leases_as_a_deployment_does():
    room = LocalRoom(mint(UNKEPT))
    ann = room.join("ann")
    assert room._sim.seats[ann.id].lease == 0
    ann.command("earn")
    room.deploy(mint(KEPT))
    ann.leave()
    assert room.join("ann").player.purse == 1
