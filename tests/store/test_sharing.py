"""Rooms that share an actor, and the room that spoils it for the others. In virtual time, but for the hang."""

import asyncio
from collections import Counter

import pytest

from support.bank import RULES, Client, bank, new_room
from support.cosmos.cosmos import simulated
from support.cosmos.processes import CURRENT
from support.forked_hosts import forked_hosts
from support.games import make_build
from support.waiting import until
from tickroom.sim.journal import Reserve
from tickroom.sim.simulation import Simulation
from tickroom_actors.base.tasks import clock, repeat
from tickroom_actors.deploy.progress import Plan
from tickroom_actors.host.live import IDLE_RENEW_S
from tickroom_actors.store.placement import PROBATION_S

TABLES = 8


async def tables(cosmos, count=TABLES, tick_hz=0, most=TABLES, places=TABLES, **more):
    """A player in each, who has earned one coin."""
    cosmos.main.start(repeat(lambda: cosmos.store.hosts.publish_places(places), 1, "publish places"))
    build, players = bank(tick_hz, rooms_per_actor=most, **more), []
    for number in range(count):
        players.append(await cosmos.enter(await cosmos.room(build, f"table-{number}"), f"player-{number}"))
        assert await players[-1].call("earn", token=f"first {number}") == 1
    return players


def company(cosmos):
    return sorted(len(host.rooms) for host in cosmos.hosts.values() if host.rooms)


async def nothing_was_lost(cosmos, players):
    for player in players:
        assert await player.call("earn", token=f"second {player.account}") == 2
        record = await cosmos.rooms.get(player.room)
        assert (record.state, record.crashes, player.resets) == ("live", 0, [])


def on_say(monkeypatch, effect):
    step = Simulation.step

    def changed(sim, entry):
        if any(getattr(arrival, "name", "") == "say" for arrival in entry.arrivals):
            effect()
        return step(sim, entry)

    monkeypatch.setattr(Simulation, "step", changed)


@pytest.mark.parametrize(("most", "expected"), [(1, [1] * 7), (3, [1, 3, 3]), (8, [7])])
@simulated
async def test_rooms_fill_an_actor_up_to_their_kinds_limit(cosmos, most, expected):
    players = await tables(cosmos, 7, most=most)
    assert company(cosmos) == expected
    await nothing_was_lost(cosmos, players)


@simulated
async def test_a_crowd_of_rooms_asked_for_at_once_needs_one_spare(cosmos):
    cosmos.limit, build = 1, bank(0, rooms_per_actor=60)
    rooms = [await cosmos.room(build, f"table-{number}") for number in range(60)]
    await asyncio.gather(*(cosmos.enter(room, f"player of {room}") for room in rooms))
    assert company(cosmos) == [60]


@simulated
async def test_sixteen_rooms_commit_in_a_few_groups(cosmos):
    await tables(cosmos, 16, 10, most=16)
    moments = []
    cosmos.before_redis = lambda _, name: asyncio.sleep(0, name == "commit" and moments.append(clock()))
    await asyncio.sleep(10)
    assert len(moments) >= 16 * 95
    assert len(set(moments)) <= 2 * 110


@simulated
async def test_idle_rooms_keep_their_owner_with_few_renewals(cosmos):
    players = await tables(cosmos, 16, most=16)
    await asyncio.sleep(3)
    cosmos.storage.writes.clear()
    await asyncio.sleep(28)
    assert 16 <= sum(script == "renew" for _, script, _ in cosmos.storage.writes) <= 16 * 3
    records = [await cosmos.rooms.get(player.room) for player in players]
    assert any(record.lease_expired for record in records)
    stranger = cosmos.gateway()
    for record in records:
        await stranger.rooms.submit(record.id, Reserve({}))
    await nothing_was_lost(cosmos, players)
    assert {(await cosmos.rooms.get(player.room)).generation for player in players} == {1}


@simulated
async def test_an_idle_room_puts_back_what_redis_has_lost(cosmos):
    (player,) = await tables(cosmos, 1)
    forget = cosmos.storage.remember(player.room)
    await player.call("earn", token="lost")
    seq = (await cosmos.rooms.get(player.room)).seq
    forget()
    await asyncio.sleep(IDLE_RENEW_S + 2)
    assert (await cosmos.rooms.get(player.room)).save_seq > seq


@simulated
async def test_a_frozen_actor_renews_no_lease(cosmos):
    players = await tables(cosmos)
    frozen = await cosmos.owner(players[0].room)
    frozen.frozen = True
    await nothing_was_lost(cosmos, players)
    frozen.thaw()
    await until(lambda: frozen not in cosmos.hosts, "the actor to find its rooms gone")


@pytest.mark.parametrize("tick_hz", [0, 5])
@simulated
async def test_one_death_costs_rooms_neither_state_nor_company(cosmos, tick_hz):
    players = await tables(cosmos, tick_hz=tick_hz)
    cosmos.kill(await cosmos.owner(players[0].room))
    await nothing_was_lost(cosmos, players)
    assert company(cosmos) == [TABLES]


@simulated
async def test_suspects_stay_together_when_the_cluster_has_only_their_dead_actors_place(cosmos):
    cosmos.limit = 1
    players = await tables(cosmos, 3, most=3, places=1)
    for _ in range(2):
        cosmos.kill(await cosmos.owner(players[0].room))
        for player in players:
            await player.call("say", text="back")
    await nothing_was_lost(cosmos, players)
    assert company(cosmos) == [3]


@simulated
async def test_a_room_that_raises_ends_up_alone_and_its_neighbours_never_notice(cosmos, monkeypatch):
    culprit, *neighbours = await tables(cosmos)

    def fail():
        raise MemoryError

    cosmos.crashes_expected = True
    on_say(monkeypatch, fail)
    seq = culprit.ask("say", text="fatal")
    assert await culprit.wait(lambda: seq in culprit.replies), culprit.error
    assert culprit.replies[seq].error.code == "input_dropped"
    assert (await cosmos.owner(culprit.room)).host.rooms == (culprit.room,)
    await nothing_was_lost(cosmos, neighbours)
    assert {(await cosmos.rooms.get(each.room)).generation for each in neighbours} == {1}


@simulated
async def test_a_room_that_kills_its_actor_is_found_by_splitting_and_shares_again_later(cosmos, monkeypatch):
    cosmos.limit = 20
    culprit, *neighbours = await tables(cosmos)

    def die():
        cosmos.kill(CURRENT.get())
        raise asyncio.CancelledError  # or the step would go on to its commit

    on_say(monkeypatch, die)
    seq = culprit.ask("say", text="fatal")
    assert await culprit.wait(lambda: seq in culprit.replies), culprit.error
    assert culprit.replies[seq].error.code == "input_dropped"
    assert (await cosmos.owner(culprit.room)).host.rooms == (culprit.room,)
    await nothing_was_lost(cosmos, neighbours)

    for process in cosmos.hosts:  # in place of a quarter of an hour of heartbeats
        for activation in process.host._activations.values():
            activation.trusted_again_at -= PROBATION_S
    now_ms = cosmos.now_ms
    monkeypatch.setattr(cosmos, "now_ms", lambda: now_ms() + PROBATION_S * 1000)
    await until(lambda: company(cosmos) == [TABLES], "the rooms to share again", 60)


@simulated
async def test_a_room_that_leaks_ends_up_alone(cosmos):
    culprit, *neighbours = await tables(cosmos)

    async def leak():
        for process, host in cosmos.hosts.items():
            if culprit.room in host.rooms:
                process.memory_bytes = getattr(process, "memory_bytes", 0) + 2**27

    cosmos.main.start(repeat(leak, 1, "leak"))
    await until(lambda: (culprit.room,) in [host.rooms for host in cosmos.hosts.values()], "it to be alone", 120)
    await nothing_was_lost(cosmos, [culprit, *neighbours])
    assert set(cosmos.exits) == {"out_of_memory"}


@simulated
async def test_a_heavy_room_is_moved_out_and_a_busy_actor_takes_no_more(cosmos, monkeypatch):
    heavy, *neighbours = await tables(cosmos, 4, tick_hz=5)
    step = Simulation.step

    def costly(sim, entry):
        if any(seat.account == heavy.account for seat in sim.seats.values()):
            cosmos.cpu_s += 0.12
        return step(sim, entry)

    monkeypatch.setattr(Simulation, "step", costly)
    await until(lambda: company(cosmos) == [1, 3], "the heavy room to move")
    await asyncio.sleep(10)
    assert (await cosmos.owner(heavy.room)).host.rooms == (heavy.room,)
    await nothing_was_lost(cosmos, [heavy, *neighbours])
    assert [(await cosmos.rooms.get(each.room)).generation for each in (heavy, *neighbours)] == [2, 1, 1, 1]


@simulated
async def test_a_drain_a_recall_and_a_deploy_lose_nothing(cosmos):
    traveller, *players = await tables(cosmos)
    drained = await cosmos.owner(traveller.room)
    cosmos.loop.call_soon(drained.host.stop, context=drained.context.copy())
    await until(lambda: drained not in cosmos.hosts, "the drain")
    assert await cosmos.rooms.recall("bank", traveller.account) == traveller.room

    second = bank(0, rooms_per_actor=TABLES, extra="\n# another build\n")
    await cosmos.store.builds.put(second)
    await cosmos.main.deploys.run(Plan(second.id, live=True))
    assert {(await cosmos.rooms.get(each.room)).build for each in players} == {second.id}
    await nothing_was_lost(cosmos, players)
    assert len({await cosmos.owner(each.room) for each in players}) == 1


async def test_a_room_that_hangs_is_named_and_runs_alone(redis_url, store, rooms):
    rules = "\nimport threading\n" + RULES.replace("self.room.log(text)", "threading.Event().wait()")
    build = make_build(rules, 'id = "bank"\ntick_hz = 0\nrooms_per_actor = 4\n')
    await store.builds.publish(build)
    with forked_hosts(redis_url) as hosts:
        for _ in range(3):
            hosts.start()
        players = []
        for name in ("hung", "east", "west"):
            players.append(await Client(name).enter(rooms, (await rooms.create(new_room(build, name))).id))
            assert await players[-1].call("earn", token=name) == 1
        hung, *neighbours = players
        hung.ask("say", text="for ever")

        async def owners():
            records = [await rooms.get(each.room) for each in players]
            return all(each.generation > 1 for each in records) and Counter(each.owner.pid for each in records)

        assert sorted((await until(owners, "the takeovers")).values()) == [1, 2]
        assert [await each.call("earn", token=f"second {each.account}") for each in neighbours] == [2, 2]


@pytest.mark.parametrize("most", [1, TABLES])
@simulated
async def test_players_who_now_and_then_act_are_counted_once_in_every_sample(cosmos, most):
    players = await tables(cosmos, 2, most=most)
    env = cosmos.rooms.env
    began_ms = env.now_ms()
    for turn, pause_s in enumerate([7.0, 0.7, 2.1, 5.3, 3.0, 9.0]):
        assert await players[turn % 2].call("earn", token=f"turn {turn}")
        await asyncio.sleep(pause_s)
    samples = await cosmos.store.telemetry.samples(env.now_ms(), began_ms)
    assert len(samples) > 9
    assert [(each["rooms"], each["players"]) for each in samples] == [(2, 2)] * len(samples)
