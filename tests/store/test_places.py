"""Running matches come first: for a place in the cluster, and for their room's loop. In virtual time."""

import asyncio
import json

import pytest

from support.bank import bank
from support.cosmos.cosmos import simulated
from support.cosmos.processes import CURRENT
from support.waiting import until
from tickroom.errors import TickroomError
from tickroom.sim.journal import Join, Reserve
from tickroom.sim.simulation import Simulation
from tickroom_actors.base.tasks import clock
from tickroom_actors.host import live


async def outcome(attempt):
    try:
        return await attempt
    except TickroomError as error:
        return error.code


@pytest.mark.parametrize(("watched", "dial_s"), [(True, 0), (False, 0), (False, 1.3)])
@simulated
async def test_a_crashed_match_gets_its_place_back_before_a_crowd_of_new_rooms(cosmos, watched, dial_s):
    """While a slow warden dials the spare that it has claimed, that spare offers itself again."""
    dial = cosmos.world.dial

    async def slow_dial(*arguments):
        await asyncio.sleep(dial_s if CURRENT.get().name.startswith("warden") else 0)
        await dial(*arguments)

    cosmos.world.dial = slow_dial
    cosmos.limit = 1
    room = await cosmos.room(bank(), "match")
    ann = await cosmos.enter(room, "ann")
    await ann.call("earn", token="first")

    async def barge(number):
        late = await cosmos.room(bank(), f"late-{number}")
        while await outcome(cosmos.rooms.join(late, Join(late))) == "cluster_full":
            pass

    for number in range(8):
        cosmos.main.start(barge(number))
    await asyncio.sleep(1)
    if not watched:
        ann.channel.close()
    owner, cosmos.limit = await cosmos.owner(room), 0
    cosmos.kill(owner)
    await asyncio.sleep(1 if watched else 9)  # the time that an actor takes to start, or a lease to run out
    cosmos.limit = 1
    await until(lambda: any(host.rooms for host in cosmos.hosts.values()), "the place to be taken")
    assert [host.rooms for host in cosmos.hosts.values()] == [(room,)]


@simulated
async def test_a_match_whose_next_actor_dies_too_is_taken_over_at_once(cosmos):
    """The warden still lists the first actor, and hears of both in each survey."""
    cosmos.sweeping, room = False, await cosmos.room(bank(), "match")
    (await cosmos.enter(room, "ann")).channel.close()
    ended = []
    for _ in range(2):
        owner = await cosmos.owner(room)
        await asyncio.sleep(0.2)
        ended += [host for host in await cosmos.store.hosts.list() if host.id == owner.name]
        cosmos.kill(owner)
        for host in ended:
            cosmos.main.sweeper.replace(host)
        await asyncio.sleep(1)
    assert (await cosmos.rooms.get(room)).generation == 3


@simulated
async def test_a_full_cluster_says_so_at_once_and_one_that_is_starting_actors_does_not(cosmos):
    cosmos.limit = 1
    await cosmos.enter(await cosmos.room(bank(), "busy"), "ann")
    late = await cosmos.room(bank(), "late")
    for places, code, most_s in ((0, "cluster_full", 2), (1, "cluster_starting", 16)):

        async def report(places=places):
            while True:
                await cosmos.store.hosts.publish_places(places)
                await asyncio.sleep(0.25)

        warden, since = cosmos.main.start(report()), clock()
        assert await outcome(cosmos.rooms.join(late, Join("bob"))) == code
        assert clock() - since < most_s
        warden.cancel()


@pytest.mark.parametrize("load_s", [2.5, 12])
@simulated
async def test_a_fatal_command_is_dropped_though_its_room_is_slow_to_load(cosmos, monkeypatch, load_s):
    room = await cosmos.room(bank(), "lobby")
    ann, step = await cosmos.enter(room, "ann"), Simulation.step

    def fragile(sim, entry):
        if any(getattr(arrival, "name", "") == "say" for arrival in entry.arrivals):
            raise MemoryError
        return step(sim, entry)

    monkeypatch.setattr(Simulation, "step", fragile)
    cosmos.crashes_expected, cosmos.before_load = True, lambda _: asyncio.sleep(load_s / 2)
    seq = ann.ask("say", text="fatal")
    await ann.wait(lambda: seq in ann.replies or cosmos.exits.count("crashed") > 6)
    assert ann.replies[seq].error.code == "input_dropped"


@simulated
async def test_a_flood_of_readers_costs_a_room_no_tick_and_starves_nobody(cosmos, monkeypatch):
    room = await cosmos.room(bank(), "lobby")
    ann, build, built = await cosmos.enter(room, "ann"), live.snapshot_in_slices, []

    def slow(*arguments):
        built.append(cosmos.loop.stall(0.04))
        return build(*arguments)

    async def read(gateway, account):
        while True:
            await outcome(gateway.rooms.snapshot(room, account))
            await asyncio.sleep(0.05)

    monkeypatch.setattr(live, "snapshot_in_slices", slow)
    for gateway in (cosmos.gateway() for _ in range(3)):
        for number in range(40):
            gateway.start(read(gateway, f"stranger-{number}" if number % 2 else None))
    start, since = ann.last.tick, clock()
    await asyncio.sleep(10)
    assert ann.last.tick - start == pytest.approx(20 * (clock() - since), abs=2)
    assert len(built) * 0.04 < 0.15 * (clock() - since)

    await ann.call("earn", token="first")
    since = clock()
    assert json.loads(await cosmos.rooms.snapshot(room, "ann"))["room"]["minted"] == 1
    await cosmos.rooms.join(room, Join("bob"))
    assert (clock() - since < 2, ann.last.generation, ann.statuses) == (True, 1, [])


@simulated
async def test_a_new_match_waits_for_a_slow_first_join_though_its_empty_s_is_0(cosmos):
    room = await cosmos.room(bank(empty_s=0))
    await cosmos.rooms.submit(room, Reserve({}))
    await asyncio.sleep(3)
    await (await cosmos.enter(room, "ann")).leave()
    since = clock()
    await cosmos.reach(room, "ended")
    assert clock() - since < 1.5
