"""What each release stored opens whole, and plays on. The files under releases/ are never written again."""

import asyncio
import io
import json
import zipfile
from pathlib import Path

import pytest

from compatibility.stored import SECRET
from support.gateways import OPERATOR, eventually, open_front
from support.hosts import LocalHosts
from support.operating import Operator
from support.pages import play
from support.stacks import tickroom
from tickroom.client import join, my_rooms
from tickroom.errors import TickroomError
from tickroom_actors.store import Store, keys
from tickroom_actors.store.records import pack, unpack

FIRST, *LATER = sorted((Path(__file__).parent / "releases").iterdir())
RELEASES = [FIRST, *(pytest.param(each, marks=pytest.mark.long) for each in LATER)]


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def facts(release):
    return json.loads((release / "facts.json").read_text())


@pytest.fixture
async def operator(release, redis_url):
    async with LocalHosts(redis_url, spares=3, sweep=False), open_front(redis_url, secret=SECRET) as front:
        file = io.BytesIO((release / "studio.tickroom").read_bytes())
        imported = (await front.post("/v1/import", OPERATOR, data=file)).ok
        assert (imported["rooms"], imported["characters"]) == (4, 3)
        yield Operator(front)


async def has_tail(operator, room):
    return await operator.store.redis.call("LLEN", keys.room(room)[1]) > 0


@pytest.mark.parametrize("game", ["arena", "playground"])
async def test_a_stored_room_plays_on_with_its_stored_kernel(operator, facts, game):
    if game == "playground":
        pytest.importorskip("pybullet")
    was = facts[game]
    assert await has_tail(operator, was["room"]) == (game == "arena")
    async with join(operator.url, game, room="kept", token=was["token"]) as seat:
        first = seat.latest
        assert (seat.room, first.tick >= was["tick"]) == (was["room"], True)
        assert sorted(each.kind for each in first.entities if each.id != first.me.id) == was["kinds"]
        seat.send(x=-1.0)
        async with asyncio.timeout(60):
            while (await seat.snapshot()).me.pos.x > first.me.pos.x - 0.5:
                pass
    assert (await operator.get(f"rooms/{seat.room}/errors"))["items"] == []


async def test_todays_page_predicts_with_a_stored_kernel(operator, facts, chromium):
    tab = await play(chromium, operator.url, "arena", room="kept")
    await tab.until("room.stats.predicting")
    assert await tab.read("room.id") == facts["arena"]["room"]


async def test_characters_results_answers_and_bans_are_all_there(operator, facts):
    ann, bob = facts["vault"]["ann"], facts["vault"]["bob"]
    assert await has_tail(operator, bob["room"])
    repeat = {"name": "credit", "arguments": {"amount": 10}, "id": "a"}
    assert await operator.post(f"games/vault/accounts/{ann['account']}/commands", **repeat) == {"value": 13}
    for saver, gold in ((ann, 14), (bob, 6)):
        async with join(operator.url, "vault", room="asleep", token=saver["token"]) as seat:
            assert (seat.room, seat.account, await seat.command("earn")) == (ann["room"], saver["account"], gold)
            await seat.leave()
    await operator.post(f"rooms/{ann['room']}/sleep")
    assert (await operator.get(f"rooms/{ann['room']}/snapshot"))["room"]["minted"] == 5
    results = (await operator.get("games/vault/results"))["results"]
    assert [each["data"]["gold"] for each in results] == [1, 2, 3, 14, 6]
    assert [each["reason"] for each in (await operator.get("games/vault/bans"))["bans"]] == ["<é>"]


async def test_a_seat_in_an_unsaved_journal_is_among_its_accounts_rooms_once_the_room_runs(operator, facts):
    bob = facts["vault"]["bob"]
    assert await has_tail(operator, bob["room"])
    await operator.post(f"rooms/{bob['room']}/wake")
    listed = await eventually(lambda: my_rooms(operator.url, token=bob["token"]), "the seat to be listed", 10)
    assert [each["room"] for each in listed] == [bob["room"]]


async def test_a_replay_verifies_from_its_file_and_from_the_store(operator, release, facts):
    for source in (release / "arena.replay", facts["arena"]["room"]):
        done = await operator.run("replay", source, "--json", cwd=release)
        assert done.returncode == 0, done.stdout + done.stderr
        told = json.loads(done.stdout)
        assert told["hashes"] >= facts["replay"]["hashes"] > 40 and told["builds"] == facts["replay"]["builds"]


async def test_a_save_of_a_newer_format_is_refused_and_kept(operator, facts):
    room, redis = facts["vault"]["ann"]["room"], operator.store.redis
    record = keys.room(room)[0]
    save = await redis.call("HGET", record, "save")
    newer = save[:4] + (999).to_bytes(2, "big") + save[6:]
    await redis.call("HSET", record, "save", newer)
    refusal = await operator.front.join(game="vault", room="asleep")
    assert refusal.status == 503 and "The save has format 999" in refusal.body["error"]["message"]
    assert await redis.call("HGET", record, "save") == newer


async def test_a_character_of_a_newer_format_is_refused_and_kept(operator, facts):
    ann, redis = facts["vault"]["ann"], operator.store.redis
    home = keys.home("vault", ann["account"])
    newer = pack(unpack(await redis.call("HGET", home, "character")) | {"format": 999})
    await redis.call("HSET", home, "character", newer)
    assert (await operator.front.join(ann["token"], "vault", room="asleep")).error == (409, "character_too_new")
    assert await redis.call("HGET", home, "character") == newer


async def test_a_store_of_a_newer_layout_is_refused(redis_url, redis_server):
    redis_server.client.set(keys.FORMAT, 999)
    with pytest.raises(TickroomError) as refused:
        await Store.open(redis_url)
    assert (refused.value.code, redis_server.client.dbsize()) == ("store_too_new", 1)


def test_a_replay_of_a_newer_format_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "match", "w") as archive:
        archive.writestr("replay-2.msgpack", b"")
    assert json.loads(tickroom("replay", tmp_path / "match", "--json").stdout)["error"]["code"] == "replay_too_new"
