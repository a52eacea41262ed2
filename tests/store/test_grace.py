"""A player's grace counts only the time in which it could have come back. In virtual time."""

import asyncio

import pytest

from support.bank import Client, bank
from support.cosmos.cosmos import simulated
from support.waiting import until
from tickroom.sim.journal import Join, Reserve
from tickroom_actors.base.tasks import clock

GRACE_S = 10
OUTAGE_S = 25


async def every_process_dies(cosmos, room):
    cosmos.spares = 0
    for process in list(cosmos.hosts):
        cosmos.kill(process)
    await asyncio.sleep(OUTAGE_S)
    cosmos.spares = 2


async def every_process_stops(cosmos, room):
    cosmos.spares = 0
    for host in cosmos.hosts.values():
        host.stop()
    await asyncio.sleep(OUTAGE_S)
    cosmos.spares = 2


async def redis_is_away(cosmos, room):
    cosmos.storage.down = True
    await asyncio.sleep(OUTAGE_S)
    cosmos.storage.down = False


async def the_owner_freezes(cosmos, room):
    owner, cosmos.sweeping = await cosmos.owner(room), False
    owner.frozen = True
    await asyncio.sleep(OUTAGE_S)
    owner.thaw()


async def no_gateway_runs(cosmos, room):
    await cosmos.store.hosts.gateway_heartbeat()
    await asyncio.sleep(OUTAGE_S)

    async def beat():
        while True:
            await cosmos.store.hosts.gateway_heartbeat()
            await asyncio.sleep(0.5)

    cosmos.main.start(beat())


@pytest.mark.parametrize("tick_hz", [0, 2])
@pytest.mark.parametrize(
    "outage", [every_process_dies, every_process_stops, redis_is_away, the_owner_freezes, no_gateway_runs]
)
@simulated
async def test_an_outage_spends_neither_grace_nor_reservations(cosmos, outage, tick_hz):
    room = await cosmos.room(bank(tick_hz=tick_hz, grace_s=GRACE_S))
    ann, bob = await cosmos.enter(room, "ann"), await cosmos.enter(room, "bob")
    await ann.call("earn", token="first")
    await cosmos.rooms.submit(room, Reserve({"cyd": {}}, GRACE_S))
    ann.channel.close()
    bob.channel.close()
    await asyncio.sleep(1)

    await outage(cosmos, room)
    await cosmos.owner(room)
    since = clock()
    await asyncio.sleep(GRACE_S / 2)
    back = Client("ann")
    back.channel = await cosmos.rooms.connect(room, ann.seat, "ann", back)
    assert await back.call("earn", token="second") == 2
    await cosmos.rooms.join(room, Join("cyd", expected=True))

    await back.wait(lambda: len(back.last.entities) == 3)
    await back.wait(lambda: len(back.last.entities) == 2)  # bob's grace runs again, and ends
    assert clock() - since == pytest.approx(GRACE_S, abs=3)


@pytest.fixture
def two_hours(monkeypatch):
    monkeypatch.setattr("support.cosmos.cosmos.LIMIT_S", 7200)


@simulated
async def test_a_private_room_whose_players_dropped_keeps_its_code_for_an_hour(cosmos, two_hours):
    cosmos.limit = 1
    room = await cosmos.room(bank(tick_hz=0, grace_s=GRACE_S), code="ABCDEF")
    host = await cosmos.enter(room, "ann")
    await host.call("earn", token="first")
    await host.call("wind", seconds=50 * 60)  # an alarm wakes the room, and does not prolong the hour
    host.channel.close()
    await cosmos.reach(room, "asleep")
    cosmos.sweeping = False

    for minutes, state in ((51, "asleep"), (8, "asleep"), (2, "ended")):
        cosmos.loop.stall(minutes * 60)
        await asyncio.sleep(2)
        await cosmos.main.sweeper.sweep()
        await asyncio.sleep(5)
        assert (await cosmos.rooms.get(room)).state == state
        assert bool(await cosmos.rooms.find("bank", code="ABCDEF")) == (state == "asleep")
    assert (await cosmos.rooms.get(room)).generation == 2


@simulated
async def test_a_private_room_wakes_with_its_scores_and_one_that_was_left_ends(cosmos):
    kept, left = [await cosmos.room(bank(grace_s=2), code=code) for code in ("ABCDEF", "GHJKMN")]
    host = await cosmos.enter(kept, "ann")
    await host.call("earn", token="first")
    host.channel.close()
    await (await cosmos.enter(left, "bob")).leave()
    await cosmos.reach(left, "ended")
    await cosmos.reach(kept, "asleep")
    assert (await cosmos.enter(kept, "cyd")).last.room.minted == 1


@simulated
async def test_the_players_of_a_frozen_gateway_are_dropped_and_come_back_when_it_thaws(cosmos):
    room, gateway = await cosmos.room(bank(grace_s=60), "lobby"), cosmos.gateway()
    bob = await cosmos.enter(room, "bob")
    ghost = await gateway.start(Client("ann").enter(gateway.rooms, room))
    await asyncio.sleep(30)  # a quiet link is not a dead one

    def connected():
        return sum(each.connected for each in bob.last.entities)

    assert (connected(), ghost.statuses) == (2, [])
    gateway.frozen, since = True, clock()
    await until(lambda: connected() == 1, "the ghost to be dropped")
    assert clock() - since < 15
    gateway.thaw()
    await until(lambda: connected() == 2, "the player to return")


@simulated
async def test_time_runs_on_after_a_takeover_from_a_node_whose_clock_was_fast(cosmos, monkeypatch):
    room = await cosmos.room(bank(tick_hz=0), "lobby")
    with monkeypatch.context() as fast:
        fast.setattr(type(cosmos.world), "now_ms", lambda world: cosmos.now_ms() + 60_000)
        ann = await cosmos.enter(room, "ann")
        await ann.call("earn", token="first")
        cosmos.kill(await cosmos.owner(room))
    since = clock()
    for number in range(100):  # more than one burst
        await ann.call("earn", token=str(number))
    await ann.call("wind", seconds=2)
    await ann.wait(lambda: ann.last.room.rings == 1)
    assert clock() - since < 8
