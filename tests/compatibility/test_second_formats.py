"""Grids, newer types of state, rankings, queues, edition 2 and protocol 2, as each release from 0.2.0 stored them."""

import io
import json
import math
from pathlib import Path

import numpy as np
import pytest
from openskill.models import PlackettLuce

from compatibility.second_formats import MATCHES
from compatibility.stored import SECRET
from support.gateways import OPERATOR, eventually, open_front
from support.hosts import LocalHosts
from support.operating import Operator
from support.stacks import tickroom
from support.tiled import BRICK
from tickroom.agents import Network
from tickroom.bundle.build import Build
from tickroom.client import Session, join, leaderboard, my_rooms, profile
from tickroom_actors.store import keys

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("releases/*/second.json"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def facts(release):
    return json.loads((release / "second.json").read_text())


@pytest.fixture
async def operator(release, redis_url):
    async with LocalHosts(redis_url, spares=3, sweep=False), open_front(redis_url, secret=SECRET) as front:
        file = io.BytesIO((release / "second.tickroom").read_bytes())
        assert (await front.post("/v1/import", OPERATOR, data=file)).ok["rooms"] == 3
        yield Operator(front)


async def has_tail(operator, room):
    return await operator.store.redis.call("LLEN", keys.room(room)[1]) > 0


def assert_dug(snapshot):
    room, me = snapshot.room, snapshot.me
    assert (room.marks[3, 4], room.marks[65, 39], room.marks[69, 0], room.ground[0, 0]) == (60_003, 60_065, 7, BRICK)
    finds = {cell: (gem.color, gem.carats) for cell, gem in room.finds.items()}
    assert finds == {"[3,4]": ("red", 3), "[65,39]": ("red", 65)}
    assert list(room.depths) == [{3: -4, 65: -39}.get(at, 1000) for at in range(3000)]
    assert (tuple(room.trail), tuple(me.last), sorted(gem.carats for gem in me.gems)) == ((3, 65), (65, 39), [3, 65])


@pytest.mark.parametrize("name", ["asleep", "crashed"])
async def test_a_room_and_a_character_keep_their_grids_and_collections(operator, facts, name):
    was = facts["quarry"][name]
    assert await has_tail(operator, was["room"]) == (name == "crashed")
    async with join(operator.url, "quarry", room=name, token=was["token"]) as seat:
        assert (seat.room, seat.game["level"]["name"]) == (was["room"], "deep")
        assert_dug(seat.latest)
        assert await seat.command("dig", x=9, y=9) == 3
        start = seat.latest.me.pos.x
        seat.send(x=1.0)
        await eventually(lambda: seat.latest.me.pos.x > start + 0.3, "a step")
    assert (await operator.get(f"rooms/{seat.room}/errors"))["items"] == []


async def test_ratings_scores_profiles_and_seats_are_there_and_count_once(operator, facts):
    was, url = facts["ranked"], operator.url
    ann, bob = was["ann"], was["bob"]
    assert await has_tail(operator, was["room"])
    assert [(each["room"], each["status"]) for each in await my_rooms(url, token=ann["token"])] == [
        (was["room"], "Your turn")
    ]
    for board, season, score in (("lap", "one", 61.25), ("last", "all", 3), ("high", was["season"], 9)):
        entries = (await leaderboard(url, "ranked", board, season=season))["entries"]
        assert [(each["account"], each["name"], each["score"]) for each in entries] == [
            (ann["account"], "<Änn>", score)
        ]

    async with join(url, "ranked", id=was["room"], token=ann["token"]) as seat:
        assert seat.latest.me.side == was["side"]
        await seat.command("win")

        async def is_counted():
            return (await profile(url, "ranked", token=bob["token"]))["counters"]["games"] == 2

        await eventually(is_counted, "the second match")
    model = PlackettLuce()
    teams = model.rate(model.rate([[model.rating()], [model.rating()]]))
    for player, (rating,), games, unlocks in zip((ann, bob), teams, (3, 2), (["hat"], []), strict=True):
        own = await profile(url, "ranked", token=player["token"])
        assert (own["counters"], own["unlocks"], own["ratings"]["duel"]["matches"]) == ({"games": games}, unlocks, 2)
        assert own["ratings"]["duel"]["mu"] == pytest.approx(rating.mu)
    assert [each["score"] for each in (await leaderboard(url, "ranked", "wins"))["entries"]] == [2]
    results = (await operator.get("games/ranked/results"))["results"]
    assert [each["match"]["teams"] for each in results] == [[[ann["account"]], [bob["account"]]]] * 2


async def test_a_queue_keeps_its_estimate_and_its_ticket(operator, facts, redis_server):
    was, client = facts["ranked"], redis_server.client
    for key, fields in facts["queues"]["hashes"].items():
        client.hset(key, mapping=fields)
    for key, members in facts["queues"]["sorted_sets"].items():  # scored by their last renewal, which must be recent
        client.zadd(key, dict.fromkeys(members, client.time()[0] * 1000))
    queues = {each["name"]: each for each in (await operator.get("games/ranked/queues"))["queues"]}
    assert queues["duel"]["estimate_s"] == was["estimate_s"] is not None
    rival = await operator.front.guest()
    assert (await operator.ask("PUT", "games/ranked/tickets/new", rival["token"], queue="duel")).status == 200

    async def is_found():
        return (await operator.ask("POST", "games/ranked/tickets/kept/wait", was["cy"]["token"])).ok[
            "state"
        ] != "waiting"

    await eventually(is_found, "a match for the stored ticket")


def stored_match(release, name):
    build = Build.from_bytes((release / "matches" / f"{name}.build").read_bytes())
    return build, json.loads((release / "matches" / f"{name}.json").read_text())


@pytest.mark.parametrize(
    "name", ["meddled", *(pytest.param(n, marks=pytest.mark.long) for n in ("yard", "dig", "kart"))]
)
def test_a_build_has_the_same_hashes_prices_and_faults(release, name):
    build, steps = stored_match(release, name)
    assert build.manifest["edition"] >= 2
    assert list(MATCHES[name](build)) == steps


def test_both_ends_of_protocol_2_send_the_same_bytes(release):
    def but_welcomes(lines):
        return [each for each in lines if not each.startswith("welcome")]

    build, lines = stored_match(release, "wire_2")
    assert but_welcomes(MATCHES["wire_2"](build)) == but_welcomes(lines)


def test_todays_client_reads_what_a_room_sent_in_protocol_2(release):
    session = Session()
    for sender, payload in map(str.split, stored_match(release, "wire_2")[1]):
        if sender != "client":
            session.receive(bytes.fromhex(payload), 0)
    assert_dug(session.snapshot)


@pytest.mark.long
def test_a_replay_verifies_across_a_change_of_level(release, facts):
    done = tickroom("replay", release / "quarry.replay", "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout).items() >= facts["replay"].items() and facts["replay"]["hashes"] > 3


def test_a_network_gives_the_same_scores(release):
    (score,) = Network.load(release / "policy.npz").scores(np.array([1.0, 2.0]))
    assert score == pytest.approx(2 * math.tanh(1) - math.tanh(2) + 0.5)
