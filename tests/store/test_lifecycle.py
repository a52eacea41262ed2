"""Failover, sleep and loading, in virtual time."""

import asyncio
import json
import logging

import pytest

from support.bank import bank
from support.cosmos.cosmos import simulated
from support.waiting import until
from tickroom.errors import TickroomError
from tickroom.sim.journal import Join
from tickroom.sim.simulation import Simulation
from tickroom_actors.base.tasks import clock
from tickroom_actors.client.hosts import ask_host
from tickroom_actors.deploy.progress import Plan
from tickroom_actors.host.pace import MAX_CATCH_UP
from tickroom_actors.link.requests import Retire
from tickroom_actors.store import keys
from tickroom_actors.warden.draining import drain


async def refusal(attempt):
    with pytest.raises(TickroomError) as raised:
        await attempt
    return raised.value


async def played(cosmos, build=None, name="lobby"):
    room = await cosmos.room(build or bank(), name)
    ann = await cosmos.enter(room, "ann")
    await ann.call("earn", token="first")
    return room, ann


async def slept(cosmos):
    room, ann = await played(cosmos)
    await ann.leave()
    await cosmos.reach(room, "asleep")
    return room


def assert_unbroken(client):
    ticks = [each.tick for each in client.snapshots]
    assert (ticks, client.resets, client.error) == (sorted(ticks), [], None)


@simulated
async def test_a_tick_that_was_committed_but_never_sent_is_answered_once_by_the_next_owner(cosmos):
    room, ann = await played(cosmos)
    owner, client = await cosmos.owner(room), cosmos.storage.client
    run = cosmos.storage.run

    def die_on_commit(process, script, *rest):
        reply = run(process, script, *rest)
        if process is owner and client.llen(keys.room(room)[2]):
            cosmos.kill(owner)
        return reply

    await asyncio.sleep(0.5)
    cosmos.storage.run = die_on_commit
    assert await ann.call("earn", token="second") == 2
    assert (ann.last.generation, ann.last.room.minted) == (2, 2)
    assert_unbroken(ann)


@simulated
async def test_without_redis_a_room_pauses_and_afterwards_keeps_its_owner(cosmos):
    room, ann = await played(cosmos)
    cosmos.storage.down = True
    await asyncio.sleep(1)
    shown = ann.last.tick
    assert ann.statuses == [("paused", "store_unavailable")]
    assert (await refusal(cosmos.rooms.join(room, Join("bob")))).code == "store_unavailable"
    await asyncio.sleep(20)
    assert ann.last.tick == shown

    owner = next(process for process, host in cosmos.hosts.items() if host.rooms)
    owner.frozen, cosmos.storage.down = True, False  # it is the last to find Redis again
    await asyncio.sleep(3.5)
    owner.thaw()
    assert await ann.call("earn", token="second") == 2
    assert (ann.last.generation, ann.statuses[-1]) == (1, ("live", ""))


@simulated
async def test_a_frozen_owner_is_replaced_after_its_lease_and_exits_when_thawed(cosmos):
    room, ann = await played(cosmos)
    owner = await cosmos.owner(room)
    owner.frozen, since = True, clock()
    assert await ann.call("earn", token="second") == 2
    assert 4.9 < clock() - since < 7
    owner.thaw()
    await until(lambda: cosmos.exits == ["fenced"], "the old owner to exit")
    assert ann.statuses == [("paused", "recovering"), ("live", "")]
    assert_unbroken(ann)


@simulated
async def test_an_owner_repairs_a_store_that_lost_its_writes(cosmos):
    room, ann = await played(cosmos)
    forget = cosmos.storage.remember(room)
    await ann.call("earn", token="second")
    forget()
    await asyncio.sleep(0.2)
    cosmos.kill(await cosmos.owner(room))
    assert await ann.call("earn", token="third") == 3
    assert_unbroken(ann)


@simulated
async def test_when_writes_and_owner_are_both_lost_clients_get_a_reset(cosmos):
    room, ann = await played(cosmos)
    forget = cosmos.storage.remember(room)
    await asyncio.sleep(1)
    cosmos.kill(await cosmos.owner(room))
    forget()
    await ann.wait(lambda: ann.last.generation == 2)
    assert (len(ann.resets), ann.error) == (1, None)


@simulated
async def test_a_command_that_crashes_the_process_is_dropped_with_an_error(cosmos, monkeypatch):
    room, ann = await played(cosmos)
    bob, step = await cosmos.enter(room, "bob"), Simulation.step

    def fragile(sim, entry):
        if any(getattr(arrival, "name", "") == "say" for arrival in entry.arrivals):
            raise MemoryError
        return step(sim, entry)

    monkeypatch.setattr(Simulation, "step", fragile)
    cosmos.crashes_expected = True
    seq = ann.ask("say", text="fatal")
    await ann.wait(lambda: seq in ann.replies)
    assert ann.replies[seq].error.code == "input_dropped"
    assert 2 <= cosmos.exits.count("crashed") <= 4
    await bob.wait(lambda: bob.last.generation > cosmos.exits.count("crashed"))
    assert (await bob.call("earn", token="b"), await ann.call("earn", token="a")) == (1, 2)


@simulated
async def test_only_crashes_with_no_new_tick_set_a_room_aside(cosmos):
    room, ann = await played(cosmos)
    for _ in range(10):
        cosmos.kill(await cosmos.owner(room))
        await asyncio.sleep(0.5)
    deaths = []

    async def die(process):
        deaths.append(clock())
        cosmos.kill(process)
        await asyncio.sleep(0)

    healthy, cosmos.before_load = cosmos.before_load, die
    cosmos.kill(await cosmos.owner(room))
    record = await cosmos.reach(room, "aside")
    assert (len(deaths), record.reason_code) == (5, "keeps_crashing")
    assert deaths[-1] - deaths[-2] > 0.5
    await ann.wait(lambda: False)
    assert ann.error.code == (await refusal(cosmos.rooms.recall("bank", "ann"))).code == "room_set_aside"

    cosmos.before_load = healthy
    await cosmos.operations.free_from_aside(room, "resume", by="an operator")
    assert await (await cosmos.enter(room, "ann")).call("earn", token="second") == 2
    noted = json.loads(cosmos.storage.client.hget(keys.room(room)[0], "audit"))
    assert (noted["action"], noted["by"]) == ("resume", "an operator")


async def diverged(cosmos):
    """A room whose journal is wrong from just before ann took her character to another room."""
    room, _ = await played(cosmos)
    client, journal = cosmos.storage.client, keys.room(room)[1]
    good = client.llen(journal)
    await cosmos.enter(room, "bob")
    await cosmos.rooms.recall("bank", "ann")
    cosmos.kill(await cosmos.owner(room))
    client.lset(journal, good, b"not this" + client.lindex(journal, good)[8:])
    return room, await cosmos.reach(room, "aside")


@simulated
async def test_a_divergence_keeps_the_journal_and_resuming_checks_every_lease(cosmos):
    room, record = await diverged(cosmos)
    assert all(part in record.reason for part in (room, bank().id, "tick"))
    journal = cosmos.storage.client.lrange(keys.room(room)[1], 0, -1)
    elsewhere = await cosmos.enter(await cosmos.room(bank(), "elsewhere"), "ann")
    assert await elsewhere.call("earn", token="second") == 2

    await cosmos.operations.free_from_aside(room, "resume", by="an operator")
    await cosmos.owner(room)
    view = json.loads(await cosmos.rooms.snapshot(room))
    assert (view["room"]["minted"], view["entities"]) == (1, [])
    assert cosmos.storage.client.lrange(keys.room(room)[4], 0, -1) == journal
    assert await cosmos.rooms.recall("bank", "bob") == room
    assert await elsewhere.call("earn", token="third") == 3


@simulated
async def test_an_operator_can_release_the_characters_of_a_room_that_cannot_run(cosmos):
    room, _ = await diverged(cosmos)
    other = await cosmos.room(bank(), "other")
    assert (await refusal(cosmos.rooms.join(other, Join("bob")))).code == "room_set_aside"
    await cosmos.operations.free_from_aside(room, "release", by="an operator")
    await cosmos.enter(other, "bob")
    await asyncio.sleep(6)
    assert cosmos.storage.client.pttl(keys.room(room)[0]) == -1
    assert (
        await refusal(cosmos.operations.free_from_aside(room, "resume", by="an operator"))
    ).code == "room_not_set_aside"


@simulated
async def test_a_tail_from_another_runtime_is_replayed_if_its_hashes_agree(cosmos):
    room, ann = await played(cosmos)
    client, record = cosmos.storage.client, keys.room(room)[0]
    ours = client.hget(record, "fingerprint")
    cosmos.kill(await cosmos.owner(room))
    client.hset(record, "fingerprint", "python-3.99")
    assert await ann.call("earn", token="second") == 2
    assert client.hget(record, "fingerprint") == ours


@simulated
async def test_a_turn_based_room_writes_no_journal_between_events(cosmos):
    room, ann = await played(cosmos, bank(tick_hz=0))
    before = await cosmos.rooms.get(room)
    await asyncio.sleep(30)
    after = await cosmos.rooms.get(room)
    assert (after.seq, after.generation, after.lease_expired) == (before.seq, 1, False)
    await ann.call("wind", seconds=2)
    await ann.wait(lambda: ann.last.room.rings == 1)


@simulated
async def test_an_empty_match_ends_and_a_named_room_sleeps_until_its_alarm(cosmos):
    match, ann = await played(cosmos, name=None)
    await ann.leave()
    await cosmos.reach(match, "ended")
    assert (await refusal(cosmos.rooms.join(match, Join("ann")))).code == "room_ended"

    room, ann = await played(cosmos)
    await ann.call("wind", seconds=40)
    await ann.leave()
    await cosmos.reach(room, "asleep")
    await asyncio.sleep(30)
    view = json.loads(await cosmos.rooms.snapshot(room, "ann"))
    assert (view["generation"], view["room"]["rings"], "secret" in view["room"]) == (1, 0, False)
    assert not any(host.rooms for host in cosmos.hosts.values())
    await asyncio.sleep(40)
    view = json.loads(await cosmos.rooms.snapshot(room))
    assert (view["generation"], view["room"]["rings"]) == (2, 1)


@simulated
async def test_a_dead_room_that_nobody_watches_is_replaced_and_frees_its_seats(cosmos):
    room = await cosmos.room(bank(grace_s=2), "lobby")
    (await cosmos.enter(room, "ann")).channel.close()
    cosmos.kill(await cosmos.owner(room), silently=True)
    record = await cosmos.reach(room, "asleep")
    assert (record.generation, record.players, (await cosmos.store.homes.get("bank", "ann")).room) == (2, 0, None)


@simulated
async def test_a_host_is_reused_only_for_its_own_build(cosmos):
    room, ann = await played(cosmos)
    first = await cosmos.owner(room)
    await ann.leave()
    await cosmos.reach(room, "asleep")
    other, _ = await played(cosmos, bank(seats=5), "other")
    await cosmos.enter(room, "bob")
    assert (await cosmos.owner(room), await cosmos.owner(other) is first) == (first, False)


@simulated
async def test_rooms_move_to_a_new_build_with_their_sockets_open(cosmos):
    sleeper = await slept(cosmos)
    room, ann = await played(cosmos, name="busy")
    faster, changed = bank(extra="\n# edited"), bank(tick_hz=10)
    await cosmos.store.builds.put(faster)
    await cosmos.main.deploys.run(Plan(faster.id, live=True))
    await ann.wait(lambda: ann.session.game["build"] == faster.id)
    assert await ann.call("earn", token="second") == 3
    assert_unbroken(ann)
    assert (await cosmos.enter(sleeper, "bob")).session.game["build"] == faster.id

    await cosmos.store.builds.put(changed)
    assert (await refusal(cosmos.main.deploys.mover.move(room, changed.id))).code == "migration_refused"
    await cosmos.main.deploys.run(Plan(changed.id, live=True, afresh=True))
    await cosmos.reach(room, "ended")
    assert await cosmos.rooms.find("bank", name="busy") is None


@simulated
async def test_the_rules_faults_and_logs_are_reported_once(cosmos, caplog):
    caplog.set_level(logging.INFO)
    room, ann = await played(cosmos)
    await ann.call("fail")
    await ann.call("say", text="hello\nforged")
    cosmos.kill(await cosmos.owner(room))
    await ann.call("earn", token="second")
    assert caplog.text.count("a mistake in the rules") == caplog.text.count(r"'hello\nforged'") == 1
    assert "rules.py:" in caplog.text


@simulated
async def test_a_room_frozen_while_it_starts_writes_nothing_when_thawed(cosmos):
    room = await slept(cosmos)
    healthy, frozen = cosmos.before_load, []

    async def freeze(process):
        cosmos.before_load, process.frozen = healthy, True
        frozen.append(process)
        await asyncio.sleep(0)

    cosmos.before_load = freeze
    assert await (await cosmos.enter(room, "ann")).call("earn", token="second") == 2
    since = clock()
    frozen[0].thaw()
    await until(lambda: cosmos.exits == ["fenced"], "the old owner to exit")
    wrote = {script for process, script, at in cosmos.storage.writes if process is frozen[0] and at >= since}
    assert not wrote & {"add_result", "hand_back"}  # the witness sees to the room's own keys
    assert len((await cosmos.store.results.read("bank"))[0]) == 2


@simulated
async def test_a_shutdown_waits_for_the_save(cosmos):
    room, ann = await played(cosmos)
    cosmos.spares, cosmos.sweeping = 0, False
    hosts = await cosmos.store.hosts.list()
    busy = next(host for host in hosts if host.rooms)
    assert not await ask_host(cosmos.world, busy, Retire(), 15)
    cosmos.storage.down = True
    draining = asyncio.gather(*(drain(cosmos.world, host) for host in hosts))
    await asyncio.sleep(10)
    assert not draining.done()
    cosmos.storage.down = False
    await draining
    record = await cosmos.rooms.get(room)
    assert (record.state, record.save_seq, cosmos.hosts) == ("waiting", record.seq, {})
    assert record.tick >= ann.last.tick
    await asyncio.wait_for(drain(cosmos.world, busy), 1)  # a host that is gone holds nothing up


@simulated
async def test_a_slow_failed_or_damaged_read_never_yields_a_blank_room(cosmos):
    room = await slept(cosmos)
    client, record = cosmos.storage.client, keys.room(room)[0]
    save = client.hget(record, "save")
    for damaged in (save[: len(save) // 2], None):
        client.hset(record, "save", damaged) if damaged else client.hdel(record, "save")
        assert (await refusal(cosmos.rooms.join(room, Join("ann")))).code == "room_set_aside"
        assert ((await cosmos.rooms.get(room)).reason_code, client.hget(record, "save")) == ("save_unreadable", damaged)
        client.hset(record, "save", save)
        await cosmos.operations.free_from_aside(room, "resume", by="an operator")
    cosmos.storage.loss, cosmos.slow = 0.15, 0.3
    assert (await cosmos.enter(room, "ann")).last.room.minted == 1


@simulated
async def test_a_hung_load_gives_a_named_error_and_recovers(cosmos):
    room = await slept(cosmos)
    healthy, cosmos.before_load = cosmos.before_load, lambda _: asyncio.sleep(10_000)
    since = clock()
    errors = await asyncio.gather(*(refusal(cosmos.rooms.join(room, Join(name))) for name in ("ann", "bob")))
    assert ({error.code for error in errors}, round(clock() - since)) == ({"load_timeout"}, 15)
    assert (await cosmos.rooms.get(room)).generation == 2  # one load for both, and its lease held
    cosmos.before_load = healthy
    await until(lambda: cosmos.exits == ["load_timeout"], "the stuck host to exit")
    assert (await cosmos.enter(room, "ann")).last.room.minted == 1


@simulated
async def test_a_full_cluster_gives_a_named_error_but_still_serves_a_recall(cosmos):
    cosmos.limit = 1
    room = await cosmos.room(bank(grace_s="inf"), "lobby")
    ann = await cosmos.enter(room, "ann")
    await ann.call("earn", token="first")
    ann.channel.close()
    await cosmos.reach(room, "asleep")
    busy = await cosmos.room(bank(grace_s="inf"), "busy")
    await cosmos.enter(busy, "bob")
    cosmos.start_host(reserved=True)

    assert (await refusal(cosmos.rooms.join(room, Join("cyd")))).code == "cluster_full"
    assert await cosmos.store.hosts.demand() == [bank(grace_s="inf").id]
    assert await (await cosmos.enter(busy, "ann")).call("earn", token="second") == 2
    cosmos.limit = 2
    await cosmos.enter(room, "cyd")


@simulated
async def test_a_full_cluster_refuses_a_crowd_of_new_rooms_and_a_running_one_misses_no_tick(cosmos):
    cosmos.limit = 1
    _, ann = await played(cosmos)
    rooms = [await cosmos.room(bank(), f"late-{number}") for number in range(3)]
    start, began = ann.last, clock()

    refusals = await asyncio.gather(*(refusal(cosmos.rooms.join(room, Join(room))) for room in rooms))
    assert {each.code for each in refusals} == {"cluster_full"}
    assert ann.last.generation == start.generation
    assert ann.last.tick - start.tick == pytest.approx(20 * (clock() - began), abs=1)
    assert_unbroken(ann)


@simulated
async def test_handler_time_does_not_make_ticks_drift_and_catch_up_is_capped(cosmos, monkeypatch):
    room, ann = await played(cosmos)
    step = Simulation.step
    monkeypatch.setattr(Simulation, "step", lambda *arguments: (cosmos.loop.stall(0.03), step(*arguments))[1])
    start = ann.last.tick
    await asyncio.sleep(10)
    assert abs(ann.last.tick - start - 200) <= 1

    monkeypatch.undo()
    start = (await cosmos.rooms.get(room)).tick
    cosmos.loop.stall(1.5)
    await asyncio.sleep(0.5)
    assert 10 < (await cosmos.rooms.get(room)).tick - start <= 11 + MAX_CATCH_UP
