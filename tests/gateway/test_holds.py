"""What a caller can take from other players, and what a refusal may cost the caller."""

import asyncio

import pytest
from aiohttp import web

from support.gateways import OPERATOR, eventually, frame, never_reading
from tickroom.client import join


async def test_one_guest_with_no_socket_holds_few_rooms_whatever_party_it_makes_up(front):
    token = (await front.guest())["token"]
    replies = await asyncio.gather(*(front.join(token, room=f"r{i}", party=[f"nobody-{i}"]) for i in range(12)))
    assert sorted(each.error for each in replies) == [(200, None)] * 3 + [(429, "too_many_unclaimed")] * 9
    assert sum(room["state"] != "new" for room in await front.rooms()) == 3
    assert (await front.join(room="honest")).status == 200


async def test_one_address_holds_few_rooms_however_many_guests_it_makes(start):
    front = await start(limits={"unclaimed_per_address": 4})
    await front.deploy()
    assert [(await front.join(room=f"r{i}")).status for i in range(6)] == [200] * 4 + [429] * 2
    assert (await front.join(room="r0")).status == 200  # that room is held already


async def test_made_up_parties_cannot_keep_a_public_room_full(front):
    await front.deploy(reserve_s=1)
    token = (await front.guest())["token"]
    async with join(front.url, "table", room="den") as honest:

        async def fill():
            reply = await front.join(token, room="den", party=["nobody", "no-one"])
            await eventually(lambda: len(honest.latest.entities) == 1 + (reply.status == 200), "the seat to show")
            await eventually(lambda: len(honest.latest.entities) == 1, "the seats to lapse")
            return reply.error

        assert [await fill() for _ in range(4)] == [(200, None)] * 3 + [(429, "too_many_unclaimed")]


async def test_real_parties_play_one_match_after_another(front):
    leader, friend = await front.guest(), await front.guest()
    for number in range(6):
        seat = (await front.join(leader["token"], room=f"r{number}", party=[friend["account"]])).ok
        await frame(await front.connect(seat["url"]))
        await frame(await front.connect((await front.join(friend["token"], room=f"r{number}")).ok["url"]))


async def test_a_room_that_nobody_connected_to_does_not_wait_for_its_empty_s(front):
    await front.deploy(reserve_s=1, empty_s=600)
    room = (await front.join(room="den")).ok["room"]

    async def rests():
        return (await front.get(f"/v1/rooms/{room}", OPERATOR)).ok["state"] == "asleep"

    await eventually(rests, "the room to give its place back")


@pytest.mark.parametrize("obstacle", ["room_full", "room_locked", "banned", "invalid_options", "party"])
async def test_a_refused_join_leaves_the_player_in_its_match(front, obstacle):
    await front.deploy(seats=2)
    async with join(front.url, "table", room="match") as playing, join(front.url, "table", room="other") as other:
        await playing.command("earn")
        asked = {"banned": {"options": {"name": "Mallory"}}, "invalid_options": {"options": {"nonsense": 1}}}
        asked["party"] = {"party": ["friend"]}
        if obstacle == "room_full":
            await front.join(room="other")
        if obstacle == "room_locked":
            await other.command("lock")
        reply = await front.join(playing.token, room="other", **asked.get(obstacle, {}))
        assert reply.error[1] == obstacle.replace("party", "room_full")
        assert await playing.command("earn") == 2


async def test_a_room_is_asked_about_the_character_as_it_is_now_and_keeps_the_backends_data(front):
    async with join(front.url, "table", room="match") as playing:
        vault = (await front.post("/v1/games/table/rooms", OPERATOR, json={"room": "vault"})).ok["id"]
        seats = {"seats": {playing.account: {"price": 2}}}
        assert (await front.post(f"/v1/rooms/{vault}/reservations", OPERATOR, json=seats)).status == 200
        await playing.command("earn")
        assert (await front.join(playing.token, room="vault")).error == (409, "too_poor")
        await playing.command("earn")
        async with join(front.url, "table", room="vault", token=playing.token) as inside:
            assert await inside.command("earn") == 3


async def test_quick_play_returns_to_a_held_seat_however_long_our_outage_was(front, redis_server):
    await front.deploy(seats=1, grace_s=600)
    async with join(front.url, "table") as first:
        await first.disconnect()

    def lasting():
        lifetimes = [redis_server.client.ttl(key) for key in redis_server.client.scan_iter("tr:bookmark:*")]
        return lifetimes and min(lifetimes) > 3600

    await eventually(lambda: not front.gateway.sockets._relays, "the socket to close")
    await eventually(lasting, "a bookmark that outlasts the grace")
    assert (await front.join(first.token)).ok["room"] == first.room


async def test_clients_that_never_read_are_held_to_a_budget_and_a_deadline(start):
    front = await start(limits={"reply_bytes_per_address": 2**19, "reply_s": 3})
    await front.deploy(**{"budget.handler": 10_000_000, "budget.tick": 10_000_000})
    async with join(front.url, "table") as seat:
        await seat.command("write", size=400_000)
        path, clients = f"/v1/rooms/{seat.room}/snapshot", []

        async def stays_spent():
            """Replies that are only waiting for their turns spend the budget too, for a moment."""
            clients.append(never_reading(front, path))
            return [(await front.get(path)).error for _ in range(10)] == [(429, "too_many_replies")] * 10

        async def is_served():
            return (await front.get(path)).status == 200

        await eventually(stays_spent, "the budget to be spent")
        assert await seat.command("earn") == 1
        await eventually(is_served, "the deadline to free it")
        for client in clients:
            client.close()


async def test_many_readers_of_a_large_snapshot_share_its_budget_and_take_turns_with_frames(start, monkeypatch):
    front = await start(limits={"reply_bytes_per_address": 10 * 400_000, "reply_bytes": 10 * 400_000})
    await front.deploy(**{"budget.handler": 10_000_000, "budget.tick": 10_000_000})
    sent_by_turn, write = [0], web.StreamResponse.write

    async def counted(stream, data):
        sent_by_turn[-1] += len(data)
        await write(stream, data)

    monkeypatch.setattr(web.StreamResponse, "write", counted)
    async with join(front.url, "table") as seat:
        await seat.command("write", size=400_000)
        reading = asyncio.gather(*(front.get(f"/v1/rooms/{seat.room}/snapshot") for _ in range(20)))
        while not reading.done():
            sent_by_turn.append(0)
            await asyncio.sleep(0)
    assert [reply.status for reply in reading.result()] == [200] * 20
    assert sum(sent_by_turn) > 20 * 400_000 and max(sent_by_turn) <= 2**18
