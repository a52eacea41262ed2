"""Ratings, leaderboards, profiles and "my games", through real rooms, a gateway and Redis."""

import asyncio
import io
import random
from types import SimpleNamespace

import pytest

from support.gateways import OPERATOR, eventually
from support.ranked import ranked_build, rated_alone, sign_in
from support.servers import RedisServer
from tickroom import TickroomError
from tickroom.client import RequestError, join, leaderboard, my_rooms, profile
from tickroom.sim.outcome import Listed, ProfileChange, Rated, Score
from tickroom_actors.host.committer import Committer
from tickroom_actors.store import Store
from tickroom_actors.store.archive.exporting import export
from tickroom_actors.store.archive.importing import restore
from tickroom_actors.store.outbox import pack_effects
from tickroom_actors.store.standings import Board

HOSTILE = "<img src=x> é\u202e"
(ANN, ANNS), (BOB, BOBS) = sign_in("Ann"), sign_in("Bob")


def some_room(number):
    return SimpleNamespace(id=f"{number:022}", game="ranked", kind="main")


async def delivered(hosts, seat):
    await hosts.store.outbox.flush(await hosts.rooms.get(seat.room))


async def shown(front, board, **asked):
    page = await leaderboard(front.url, "ranked", board, **asked)
    return [(each["rank"], each["name"], each["score"]) for each in page["entries"]]


async def test_racing_and_repeated_deliveries_count_once_and_in_the_streams_order(redis_url):
    store, chance, accounts = await Store.open(redis_url), random.Random(1), list("abcde")
    outboxes = {number: [] for number in range(6)}
    for outbox in outboxes.values():
        for number in range(1, 6):
            players = chance.sample(accounts, 4)
            match = {"ladder": "duel", "teams": [players[:2], players[2:]], "ranks": [1, chance.randint(1, 2)]}
            outbox += [
                Rated(number, 0, 0, None, match | {"leavers": []}, dict.fromkeys(players, "")),
                Score(2 * number - 1, "a", "A", "wins", "all", "sum", "high", 0.5),
                ProfileChange(2 * number, "a", {"games": 2**40}, ["hat"], None),
            ]
    await asyncio.gather(
        *(store.outbox.deliver(some_room(room), pack_effects(outboxes[room])) for room in list(outboxes) * 3)
    )
    results, _ = await store.results.read("ranked")
    standings = {each: await store.standings.of("ranked", each) for each in accounts}
    assert len(results) == 30
    assert {each: standings[each]["ratings"]["duel"][:2] for each in accounts} == rated_alone(results)
    assert standings["a"]["counters"] == {"games": 30 * 2**40}
    assert await store.standings.read(Board("ranked", "wins", "all"), "page", limit=9) == (1, [(1, "a", "A", 15)])
    await store.close()


async def test_one_account_plays_two_rooms_through_a_kill(front, hosts):
    async with (
        join(front.url, "ranked", room="one", token=ANNS) as first,
        join(front.url, "ranked", room="one", token=BOBS),
        join(front.url, "ranked", room="two", token=ANNS) as second,
    ):
        await first.command("win")
        await hosts.kill(first.room)
        await second.command("earn")
        await first.command("earn")
        for seat in (first, second):
            await delivered(hosts, seat)
        assert (first.latest.me.mu, first.latest.me.games) == (25, 0)
    mine = await profile(front.url, "ranked", token=ANNS)
    results = (await front.get("/v1/games/ranked/results", OPERATOR)).ok["results"]
    assert [mine["ratings"]["duel"][key] for key in ("mu", "sigma")] == rated_alone(results)[ANN]
    assert (mine["counters"], mine["unlocks"], mine["ratings"]["duel"]["matches"]) == ({"games": 3}, ["hat"], 1)
    assert [name for _, name, _ in await shown(front, "duel")] == ["Ann", "Bob"]
    async with join(front.url, "ranked", room="three", token=ANNS) as third:
        assert (third.latest.me.mu, third.latest.me.games) == (mine["ratings"]["duel"]["mu"], 3)


async def test_boards_keep_the_best_the_sum_or_the_latest_and_their_old_seasons(front, hosts):
    async with join(front.url, "ranked", token=ANNS) as ann:
        for board in ("wins", "high", "lap", "last"):
            for value in (5, 0.1, 9, 7):
                await ann.command("score", board=board, value=value)
        await ann.command("earn", name=HOSTILE)
        await delivered(hosts, ann)
    kept = [await shown(front, board) for board in ("wins", "high", "lap", "last")]
    assert kept == [[(1, HOSTILE, score)] for score in (5 + 0.1 + 9 + 7, 9, 0.1, 7)]
    await hosts.store.builds.publish(ranked_build(season="two"))
    assert (await shown(front, "lap"), await shown(front, "lap", season="one")) == ([], kept[2])
    boards = {each["name"]: each for each in (await front.get("/v1/games/ranked/leaderboards")).ok["leaderboards"]}
    assert (boards["lap"]["season"], boards["lap"]["seasons"], boards["duel"]["ladder"]) == ("two", ["one"], True)


async def test_the_top_the_ranks_round_me_and_a_list(front, hosts):
    scores = {f"p{number}": number for number in range(20)} | {ANN: 10}
    for number, (account, value) in enumerate(scores.items(), 1):
        for room, (board, season, order) in enumerate([("last", "all", "high"), ("lap", "one", "low")]):
            score = Score(number, account, account[:3], board, season, "latest", order, value)
            await hosts.store.standings.add(some_room(room), score)
    assert await shown(front, "last", limit=2, offset=1) == [(2, "p18", 18), (3, "p17", 17)]
    around = await shown(front, "last", around="me", token=ANNS, limit=3)
    assert around == [(10, "p10", 10), (10, ANN[:3], 10), (12, "p9", 9)]
    assert await shown(front, "lap", around="p0", limit=2) == [(1, "p0", 0), (2, "p1", 1)]
    assert await shown(front, "lap", accounts=["p19", "nobody", "p3"]) == [(4, "p3", 3), (21, "p19", 19)]
    assert await shown(front, "lap", accounts=[]) == await shown(front, "lap", around="nobody") == []
    assert (await front.get("/v1/games/ranked/leaderboards/lap?around=me")).error == (401, "unauthorized")
    assert (await front.get("/v1/games/ranked/leaderboards/none")).error == (404, "leaderboard_not_found")

    cheat = "/v1/games/ranked/leaderboards/lap/p0"
    assert (await front.request("DELETE", cheat, ANNS)).status in (401, 403)
    assert (await front.request("DELETE", cheat, OPERATOR)).ok == {"removed": True}
    assert await shown(front, "lap", limit=1) == [(1, "p1", 1)]


async def test_my_games_lists_sleeping_rooms_and_leads_back_to_them(front, hosts):
    async with join(front.url, "ranked", private=True, token=ANNS) as seat:
        await seat.command("say", status=HOSTILE)
        await seat.disconnect()
    await eventually(lambda: is_asleep(hosts, seat.room), "the room to sleep")
    await delivered(hosts, seat)
    (listed,) = await my_rooms(front.url, token=ANNS)
    assert (listed["room"], listed["game"], listed["status"]) == (seat.room, "ranked", HOSTILE)
    assert (listed["state"], (await hosts.rooms.get(seat.room)).generation) == ("asleep", 1)
    assert await my_rooms(front.url, token=BOBS) == []
    assert (await front.join(BOBS, "ranked", id=seat.room)).error == (404, "room_not_found")

    async with join(front.url, "ranked", id=seat.room, token=ANNS) as again:
        assert again.latest.me.id == 1
        await again.command("say", status="late")
        await delivered(hosts, seat)
        before = (await my_rooms(front.url, token=ANNS))[0]["changed_ms"]
    await eventually(lambda: is_unlisted(hosts, seat.room), "the seat to be unlisted")
    await hosts.store.seat_lists.note(seat.room, Listed(ANN, "late", before, 1))
    assert await is_unlisted(hosts, seat.room)


async def is_asleep(hosts, room):
    return (await hosts.rooms.get(room)).state == "asleep"


async def is_unlisted(hosts, room):
    return await hosts.store.seat_lists.holder(ANN, SimpleNamespace(id=room, game="ranked")) is None


async def test_linking_exporting_and_erasing(front, hosts):
    guest = await front.guest()
    async with join(front.url, "ranked", room="own", token=ANNS) as ann:
        await ann.command("score", board="wins", value=5)
        await ann.command("score", board="lap", value=9)
        await ann.command("earn")
        await delivered(hosts, ann)
    async with (
        join(front.url, "ranked", private=True, token=guest["token"]) as playing,
        join(front.url, "ranked", code=playing.code, token=BOBS),
    ):
        await playing.command("win")
        await playing.command("score", board="lap", value=3)
        await delivered(hosts, playing)
        for _ in range(2):
            assert (await front.post("/v1/games/ranked/link", ANNS, json={"guest": guest["token"]})).ok
        await playing.command("win")  # its match goes on, and now counts for the account
        await delivered(hosts, playing)
        await playing.disconnect()
    with pytest.raises(RequestError, match="linked"):
        async with join(front.url, "ranked", token=guest["token"]):
            pass

    exported = (await front.get(f"/v1/accounts/{ANN}", OPERATOR)).ok
    kept = exported["standings"]["ranked"]
    assert (kept["counters"], kept["unlocks"], kept["ratings"]["duel"]["matches"]) == ({"games": 3}, ["hat"], 2)
    assert [(each["board"], each["score"]) for each in kept["entries"]] == [("lap", 3), ("wins", 7)]
    assert [each["room"] for each in exported["rooms"]] == [playing.room]
    assert len(await shown(front, "duel")) == 2
    assert (await front.join(ANNS, "ranked", id=playing.room)).ok["seat"] == 1

    assert (await front.request("DELETE", f"/v1/accounts/{ANN}", OPERATOR)).ok["games"] == ["ranked"]
    exported = (await front.get(f"/v1/accounts/{ANN}", OPERATOR)).ok
    assert (exported["standings"], exported["rooms"]) == ({}, [])
    assert (await shown(front, "wins"), [name for _, name, _ in await shown(front, "duel")]) == ([], ["Bob"])
    left = await hosts.store.redis.scan("tr:standing:*")
    assert not [key for key in left if ANN.encode() in key or guest["account"].encode() in key]


async def test_erasing_finds_a_seat_that_its_room_has_not_listed_yet(front, hosts, monkeypatch):
    may_deliver, deliver = asyncio.Event(), Committer._deliver

    async def deliver_late(committer):
        await may_deliver.wait()
        await deliver(committer)

    monkeypatch.setattr(Committer, "_deliver", deliver_late)
    async with (
        join(front.url, "ranked", private=True, token=BOBS) as bob,
        join(front.url, "ranked", code=bob.code, token=ANNS),
    ):
        assert await hosts.store.seat_lists.of(ANN) == []
        erased = (await front.request("DELETE", f"/v1/accounts/{ANN}", OPERATOR)).ok
        may_deliver.set()
        assert erased["games"] == ["ranked"]
        await eventually(lambda: len(bob.latest.entities) == 1, "the seat to be freed")


async def test_a_whole_store_export_carries_it_all_and_overwrites_none_of_it(front, hosts, redis_url, tmp_path):
    async with (
        join(front.url, "ranked", room="kept", token=ANNS) as ann,
        join(front.url, "ranked", room="kept", token=BOBS) as bob,
    ):
        await ann.command("win")
        await ann.command("say", status="Your turn")
        await delivered(hosts, ann)
        for seat in (ann, bob):
            await seat.disconnect()
    file = b"".join([piece async for piece in export(redis_url)])
    with RedisServer(tmp_path) as server:
        copy = await Store.open(server.url)
        await copy.standings.add(some_room(1), ProfileChange(1, ANN, {"games": 9}, [], None))
        with pytest.raises(TickroomError, match="no rooms, accounts"):
            await restore(copy, io.BytesIO(file))
        server.client.flushall()
        await restore(copy, io.BytesIO(file))
        kept = await copy.standings.export("ranked", ANN)
        assert kept == await hosts.store.standings.export("ranked", ANN)
        assert (kept["counters"], len(kept["entries"]), list(kept["ratings"])) == ({"games": 1}, 1, ["duel"])
        assert [(each.room.id, each.status) for each in await copy.seat_lists.of(ANN)] == [(ann.room, "Your turn")]
        await copy.close()
