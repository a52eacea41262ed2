"""The rules that Redis itself enforces, one script at a time."""

import random
from dataclasses import replace

import pytest

from support.bank import bank, new_room
from tickroom.errors import TickroomError
from tickroom.sim.outcome import HandBack, Result, Summary
from tickroom.slices import whole
from tickroom_actors.base.errors import StoreFull
from tickroom_actors.store import keys
from tickroom_actors.store.homes import Home
from tickroom_actors.store.lifecycle import RoomState
from tickroom_actors.store.outbox import pack_effects
from tickroom_actors.store.records import Endpoint, pack
from tickroom_actors.store.writer import Checkpoint, Step, Verdict, Writer, pack_view
from tickroom_actors.warden.sweeper import Sweeper

HOST = Endpoint("host", "node", 1, "127.0.0.1", 1, b"key")
SUMMARY = pack(Summary(0, 0, 0, 0, 4, False, {}, False, None, None))


def step(seq, *effects, **changes):
    before = b"%08d" % (seq - 1) if seq > 1 else b""
    return Step(seq, before, b"%08d" % seq, seq, SUMMARY, pack_effects(effects))._replace(**changes)


def saved(save=b"save", state=RoomState.LIVE):
    return Checkpoint(save, bank().id, "runtime", whole(pack_view(b"{}")), state)


async def take(store, room, activation, *, dead=True, lease_s=5):
    writer = Writer(store.redis, room, activation, lease_s)
    return writer, await writer.activate(await store.rooms.get(room), HOST, dead=dead)


@pytest.fixture
async def room(rooms):
    return (await rooms.create(new_room(bank(), "lobby"))).id


@pytest.fixture
async def owner(store, room):
    writer, _ = await take(store, room, "first")
    assert await writer.checkpoint(step(1), saved()) is Verdict.OK
    return writer


async def test_an_old_generation_writes_nothing(store, room, owner):
    await take(store, room, "second")
    before = await store.redis.call("HGETALL", keys.room(room)[0])
    assert await owner.checkpoint(step(2), saved(b"old")) is Verdict.FENCED
    assert await owner.checkpoint(step(9, before=b""), saved(b"old")) is Verdict.FENCED
    assert await owner.commit(step(2, Result(1, 1, 0, "won")), b"entry") is Verdict.FENCED
    assert await owner.renew(RoomState.LIVE) is Verdict.FENCED
    assert await owner.give_up("aside") is Verdict.FENCED
    assert await store.redis.call("HGETALL", keys.room(room)[0]) == before
    assert not await store.redis.call("EXISTS", *keys.room(room)[1:3])


async def test_a_commit_must_name_the_head(owner):
    assert await owner.commit(step(3), b"skips one") is Verdict.BEHIND
    assert await owner.commit(step(2, before=b"another!"), b"forks") is Verdict.BEHIND
    assert await owner.checkpoint(step(3), saved()) is Verdict.BEHIND
    assert await owner.commit(step(2), b"follows") is Verdict.OK


async def test_a_repeat_is_answered_as_before_and_applied_once(store, room, owner):
    result = Result(1, 1, 0, "won")
    assert [await owner.commit(step(2, result), b"entry") for _ in range(2)] == [Verdict.OK] * 2
    seen, second = await store.rooms.get(room), Writer(store.redis, room, "second")
    first_answer = await second.activate(seen, HOST, dead=True)
    assert await second.activate(seen, HOST, dead=True) == first_answer
    assert (second.generation, first_answer.journal, len(first_answer.outbox)) == (2, [b"00000002entry"], 1)
    assert [await second.checkpoint(step(3), saved(state=RoomState.ASLEEP)) for _ in range(2)] == [Verdict.OK] * 2


async def test_a_checkpoint_trims_the_journal_and_only_goes_forward(store, room, owner):
    await owner.commit(step(2), b"entry")
    await owner.checkpoint(step(3), saved(b"later"))
    assert await owner.checkpoint(step(2, before=b""), saved(b"earlier")) is Verdict.STALE
    _, stored = await take(store, room, "second")
    assert (stored.save, stored.journal, stored.save_build, stored.fingerprint) == (b"later", [], bank().id, "runtime")


async def test_a_full_redis_refuses_a_commit_but_takes_the_checkpoint(redis_server, owner):
    redis_server.client.config_set("maxmemory", 1)
    try:
        with pytest.raises(StoreFull):
            await owner.commit(step(2), b"entry")
        assert await owner.checkpoint(step(2), saved()) is Verdict.OK
    finally:
        redis_server.client.config_set("maxmemory", 0)


async def test_a_room_is_kept_and_stays_due_until_its_outbox_is_delivered(store, rooms, room, owner):
    await store.homes.acquire("bank", "ann", room)
    effects = (Result(1, 1, 0, "won"), HandBack("ann", 1, b"rich"))
    await owner.checkpoint(step(2, *effects), saved(state=RoomState.ENDED))
    record = await store.rooms.get(room)
    assert not await store.rooms.bury(record)
    await store.index.settle(record)

    assert await Sweeper(store, rooms).sweep() == 1
    await store.outbox.deliver(record, pack_effects(effects))  # a frozen owner, thawed
    assert [each["data"] for each in (await store.results.read("bank"))[0]] == ["won"]
    assert await store.homes.get("bank", "ann") == Home(None, 1, b"rich")
    assert await store.redis.call("PTTL", keys.room(room)[0]) > 0


async def test_results_are_paged_by_a_cursor(store, room):
    for number in range(1, 4):
        await store.results.add(await store.rooms.get(room), Result(number, number, 0, number))
    first, cursor = await store.results.read("bank", limit=2)
    rest, cursor = await store.results.read("bank", cursor)
    assert [each["data"] for each in first + rest] == [1, 2, 3]
    assert await store.results.read("bank", cursor) == ([], cursor)
    with pytest.raises(TickroomError, match="cursor"):
        await store.results.read("bank", "+")


async def test_an_old_version_cannot_remove_a_hint_and_hints_can_be_rebuilt(store, rooms, room, owner):
    await owner.checkpoint(step(2), saved(state=RoomState.ASLEEP))
    asleep = await store.rooms.get(room)
    await store.index.hint(room, asleep.version + 1)
    assert await store.index.settle(asleep) == asleep.version + 1
    assert await store.redis.call("ZSCORE", keys.INDEX[2], room)

    await store.redis.call("DEL", *keys.INDEX)
    assert await store.index.rebuild() == 1
    assert [each.id for each in (await store.index.directory()).rooms] == [room]


async def test_a_takeover_needs_the_observed_owner_dead_or_expired(store, room, owner):
    assert (await take(store, room, "hasty", dead=False))[1] is None
    seen = await store.rooms.get(room)
    assert await Writer(store.redis, room, "x").activate(replace(seen, activation="other"), HOST, dead=True) is None
    expired, _ = await take(store, room, "expired", lease_s=0)
    assert await Writer(store.redis, room, "late").activate(seen, HOST, dead=True) is None
    assert await expired.renew(RoomState.LIVE) is Verdict.OK
    assert (await take(store, room, "next", dead=False))[1] is not None


async def test_a_repeated_generation_does_not_make_a_second_owner(store, room, owner):
    await store.redis.call("HSET", keys.room(room)[0], "generation", 0)  # as a Redis failover may leave it
    twin, _ = await take(store, room, "twin")
    assert twin.generation == owner.generation
    assert await owner.commit(step(2), b"entry") is Verdict.FENCED


async def test_only_the_holders_release_frees_a_character(store):
    homes = store.homes
    assert await homes.acquire("bank", "ann", "a") == await homes.acquire("bank", "ann", "b") == Home("a", 1, None)
    assert not await homes.hand_back("bank", "b", HandBack("ann", 1, b"forged"))
    assert await homes.hand_back("bank", "a", HandBack("ann", 1, b"first"))
    assert await homes.acquire("bank", "ann", "a") == Home("a", 2, b"first")
    assert not await homes.hand_back("bank", "a", HandBack("ann", 1, b"old"))
    assert await homes.hand_back("bank", "a", HandBack("ann", 2, None))
    assert await homes.get("bank", "ann") == Home(None, 2, b"first")
    assert await store.redis.call("PTTL", keys.home("bank", "ann")) == -1


async def test_builds_are_read_whole_or_by_file_and_checked(store):
    big = random.Random(0).randbytes(2_500_000)
    build = bank().create(bank().manifest, {**bank().files, "big.bin": big, "empty": b""}, ())
    await store.builds.put(build)
    assert await store.builds.games() == {"bank": bank().id}
    assert await store.builds.file(build.id, "big.bin") == big
    assert await store.builds.load(build.id) == build

    await store.redis.call("SET", keys.file_part(build.manifest["files"]["big.bin"]["sha256"], 1), b"damage")
    for attempt, code in [
        (store.builds.load(build.id), "invalid_build"),
        (store.builds.file(build.id, "../x"), "file_not_found"),
        (store.builds.manifest("0" * 24), "build_not_found"),
        (store.builds.current("{x}"), "game_not_found"),
    ]:
        with pytest.raises(TickroomError) as raised:
            await attempt
        assert raised.value.code == code
