"""What a caller can take from a real gateway under the default limits, and what the caller is told."""

import asyncio
import contextlib
import itertools

import psutil
import pytest

from support.gateways import OPERATOR, eventually, frame, front_at, never_reading
from support.stacks import one_of_each
from tickroom.client import join
from tickroom_actors.cluster import template
from tickroom_gateway.settings import Limits

pytestmark = pytest.mark.long

PLACES = 8
TABLE = {"seats": 8, "budget.handler": 10_000_000, "budget.tick": 10_000_000}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with one_of_each(tmp_path_factory.mktemp("callers"), rooms=PLACES) as fleet:
        yield fleet


@pytest.fixture
async def front(fleet):
    async with front_at(fleet.url) as front:
        await front.deploy(**TABLE)
        yield front
        for room in await front.rooms():
            await front.post(f"/v1/rooms/{room['id']}/end", OPERATOR)


async def test_one_guest_with_no_socket_cannot_hold_every_place(front):
    token, most = (await front.guest())["token"], Limits.unclaimed_per_account
    replies = await asyncio.gather(*(front.join(token, room=f"r{i}", party=[f"nobody-{i}"]) for i in range(2 * PLACES)))
    assert [each.error for each in replies].count((429, "too_many_unclaimed")) == 2 * PLACES - most
    assert sum(room["state"] == "live" for room in await front.rooms()) == most
    async with join(front.url, "table", room="honest") as honest:
        assert await honest.command("earn") == 1


async def test_made_up_parties_cannot_keep_a_public_room_full(front):
    await front.deploy(seats=4, reserve_s=1)
    token = (await front.guest())["token"]
    async with join(front.url, "table", room="den") as honest:
        for _ in range(Limits.unclaimed_per_account):
            assert (await front.join(token, room="den", party=["nobody", "no-one"])).ok
            await eventually(lambda: len(honest.latest.entities) == 2, "the seat to show")
            await eventually(lambda: len(honest.latest.entities) == 1, "the seats to lapse")
        assert (await front.join(token, room="den", party=["nobody", "no-one"])).error == (429, "too_many_unclaimed")
        async with join(front.url, "table", room="den") as friend:
            assert friend.room == honest.room


async def test_real_parties_play_one_match_after_another(front):
    leader, friend = await front.guest(), await front.guest()
    for number in range(Limits.unclaimed_per_account + 2):
        seat = (await front.join(leader["token"], room=f"r{number}", party=[friend["account"]])).ok
        await frame(await front.connect(seat["url"]))
        await frame(await front.connect((await front.join(friend["token"], room=f"r{number}")).ok["url"]))


async def test_a_join_that_is_refused_leaves_the_player_in_its_match(front):
    await front.deploy(seats=2)
    async with join(front.url, "table", room="match") as playing, join(front.url, "table", room="other") as other:

        async def refusal(**asked):
            return (await front.join(playing.token, room="other", **asked)).error[1], await playing.command("earn")

        assert await refusal(options={"name": "Mallory"}) == ("banned", 1)
        assert await refusal(party=["friend"]) == ("room_full", 2)
        await other.command("lock")
        assert await refusal() == ("room_locked", 3)
        assert playing.reconnects == 0


async def test_200_clients_that_never_read_cost_a_gateway_little_memory_and_only_for_a_while(
    fleet, front, record_property
):
    gateway = psutil.Process(fleet.services["gateway"].process.pid)
    async with join(front.url, "table") as seat:
        await seat.command("write", size=400_000)
        path, sizes = f"/v1/rooms/{seat.room}/snapshot", [gateway.memory_info().rss]

        async def gives(error):
            sizes.append(gateway.memory_info().rss)
            return (await front.get(path)).error == error

        with contextlib.ExitStack() as clients:
            for _ in range(200):
                clients.enter_context(never_reading(front, path))
            await eventually(lambda: gives((429, "too_many_replies")), "the budget to be spent", 60)
            assert await seat.command("earn") == 1
            await eventually(lambda: gives((200, None)), "the deadline to free it", 4 * Limits.reply_s)
    record_property("gateway_mb", [sizes[0] >> 20, max(sizes) >> 20])
    assert max(sizes) - sizes[0] < 4 * Limits.reply_bytes_per_address


async def test_a_cluster_that_is_only_starting_actors_does_not_say_that_it_is_full(fleet, front):
    node = fleet.services["node"]
    (forking,) = [
        each
        for each in node.family()
        if template.__name__ in each.cmdline() and template.__name__ not in each.parent().cmdline()
    ]
    forking.suspend()
    try:
        for number in itertools.count():  # until the spares are used up
            if (reply := await front.join(room=f"r{number}")).status != 200:
                break
    finally:
        forking.resume()
    assert (reply.error, "Retry-After" in reply.headers, number < PLACES) == ((503, "cluster_starting"), True, True)
    async with join(front.url, "table", room=f"r{number}", timeout_s=60) as seat:
        assert await seat.command("earn") == 1


async def test_a_rooms_name_forges_no_line_of_what_an_operator_reads(fleet, front):
    async with join(front.url, "table", room="\x1b[2Jpit\nstate: forged") as seat:
        for command in (["room", "inspect", seat.room], ["rooms"]):
            printed = (await asyncio.to_thread(fleet.run, *command)).stdout
            (line,) = [each for each in printed.splitlines() if "forged" in each]
            assert r"\x1b[2Jpit" in line and "\x1b" not in printed


async def test_one_address_holds_few_rooms_however_many_guests_it_makes(front):
    """It comes last, since it leaves this address at its bound."""
    await front.deploy(rooms_per_actor=64)
    replies = [await front.join(room=f"r{i}") for i in range(Limits.unclaimed_per_address + 1)]
    assert (replies[0].status, replies[-1].error) == (200, (429, "too_many_unclaimed"))
    assert "This address" in replies[-1].body["error"]["message"]
