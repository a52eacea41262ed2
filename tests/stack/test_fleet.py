"""More than one of everything, each a real command. Every test but the last leaves the fleet whole."""

import asyncio
import contextlib
import signal
import time
from collections import Counter

import aiohttp
import psutil
import pytest

from support.games import write_game
from support.servers import wait_until
from support.stacks import Fleet, http
from support.witness import LEDGER, assert_paid_once, keep_paying, meanwhile, until, witnesses
from tickroom.client import join

LEADS = "This warden leads."
SERVING = "The gateway is running"
JOINED = "has places for"
FAST_S = 60
FAST_CLOCK = f"""
import time
time.time_ns = lambda true_ns=time.time_ns: true_ns() + {FAST_S} * 10**9
time.time = lambda: time.time_ns() / 1e9
"""
KITCHEN = """
class Cook(Player["Kitchen"]):
    @command
    def read_clock(self) -> float:
        return self.room.now

    @command
    def wind(self) -> None:
        self.room.after(1.0, self.room.ring)

class Kitchen(Room):
    rings: int = 0

    def on_join(self, seat: Seat) -> Cook:
        return Cook()

    def ring(self) -> None:
        self.rings += 1
"""


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("fleet")) as fleet:
        fleet.add_node("head", rooms=0, head=True)
        gateways = [fleet.add_gateway("east"), fleet.add_gateway("west")]
        nodes = [fleet.add_node("a", rooms=8), fleet.add_node("b", rooms=8)]
        for node in nodes:
            node.until_said(JOINED)
        fleet.add_warden("first").until_said(LEADS)
        fleet.add_warden("second")
        for gateway in gateways:
            gateway.until_said(SERVING)
        fleet.deploy(LEDGER)
        yield fleet


@contextlib.asynccontextmanager
async def paying(urls, *rooms):
    """A player in each room, who pays throughout. At the end, no room may have lost a tick or a payment."""
    async with witnesses(urls, "ledger", rooms) as players:
        receipts = [[] for _ in players]
        async with meanwhile(*(keep_paying(each.seat, its) for each, its in zip(players, receipts, strict=True))):
            await asyncio.gather(*(each.ticks(3) for each in players))
            yield players
            counts = [len(each) for each in receipts]
            await until(lambda: all(len(its) > count + 1 for its, count in zip(receipts, counts, strict=True)), "pay")
        for player, its in zip(players, receipts, strict=True):
            player.assert_nothing_lost()
            assert_paid_once(its)


async def restart(service, ready):
    await asyncio.to_thread(lambda: service.start().until_said(ready))


async def test_200_joins_for_one_name_over_two_gateways_make_one_room_and_never_overfill_it(fleet):
    urls = list(fleet.urls.values())
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def post(url, body, token=None):
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            async with asyncio.timeout(90):
                while True:
                    async with session.post(url, json=body, headers=headers) as answer:
                        if answer.status != 503:
                            return await answer.json()
                    await asyncio.sleep(float(answer.headers["Retry-After"]))

        guests = await asyncio.gather(*(post(f"{urls[0]}/v1/guests", {}) for _ in range(200)))
        joins = [
            post(f"{urls[number % 2]}/v1/games/ledger/join", {"room": "crowded"}, guest["token"])
            for number, guest in enumerate(guests)
        ]
        answers = await asyncio.gather(*joins)
    assert Counter(each.get("error", {}).get("code") for each in answers) == {None: 8, "room_full": 192}
    (room,) = [room for room in fleet.rooms() if room["name"] == "crowded"]
    assert len({each["seat"] for each in answers if each.get("room") == room["id"]}) == 8
    assert len(http("GET", f"{urls[1]}/v1/rooms/{room['id']}/snapshot")[2]["entities"]) == 8


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
async def test_players_resume_their_seats_through_another_gateway(fleet, ending):
    east = fleet.services["east"]
    async with paying([fleet.urls["east"], fleet.urls["west"]], f"resumed-{ending}") as (player,):
        before = player.latest
        east.process.send_signal(ending)
        await until(lambda: player.seat.reconnects == 1 and player.seat.status == "live", "a new socket")
        await player.ticks(3)
        assert (player.latest.me.id, player.latest.generation) == (before.me.id, before.generation)
    assert east.process.wait(60) == (0 if ending == signal.SIGTERM else -ending)
    await restart(east, SERVING)


async def test_rooms_spread_over_nodes_and_leave_one_that_is_drained_or_dies(fleet):
    async with paying(fleet.url, *(f"spread-{number}" for number in range(4))) as players:

        def nodes():
            ids = {each.seat.room for each in players}
            return {room["node"] if room["state"] == "live" else None for room in fleet.rooms() if room["id"] in ids}

        assert nodes() == {"a", "b"}

        drained = await asyncio.to_thread(fleet.run, "drain", "a")
        assert drained.returncode == 0, drained.stderr
        await until(lambda: nodes() == {"b"}, "every room to be on b")

        assert (await asyncio.to_thread(fleet.run, "drain", "a", "--undo")).returncode == 0
        await asyncio.to_thread(fleet.services["b"].crash)
        await until(lambda: nodes() == {"a"}, "every room to be on a", 90)

        await restart(fleet.services["b"], JOINED)
        fleet.services["a"].process.terminate()  # perhaps before the warden has seen b
        await until(lambda: fleet.services["a"].process.poll() is not None, "a to stop", 90)
        assert "Saved the 0 rooms that had not moved" in fleet.services["a"].output
        await until(lambda: nodes() == {"b"}, "every room to be on b again")
        assert [each.seat.reconnects for each in players] == [0] * 4
    assert fleet.services["a"].family() == []
    await restart(fleet.services["a"], JOINED)


def test_draining_a_node_that_does_not_exist_names_those_that_do(fleet):
    refused = fleet.run("drain", "c")
    assert refused.returncode == 1
    assert "a, b" in refused.stderr and "node_not_found" in refused.stderr


async def test_a_second_warden_takes_over(fleet):
    first, second = fleet.services["first"], fleet.services["second"]
    async with paying(fleet.url, "wardened") as (player,):
        assert LEADS not in second.output
        first.process.kill()
        await until(lambda: LEADS in second.output, "an election")
        await player.ticks(2)
        assert player.latest.generation == player.shown[0].generation
        for actor in [each for name in "ab" for each in fleet.services[name].family("RoomActor")]:
            with contextlib.suppress(psutil.NoSuchProcess):
                actor.kill()  # spares too, so that only the new warden can bring the room back
        await player.outlives(player.shown[0].generation)
        assert player.seat.reconnects == 0
    assert first.family() == []
    fleet.add_warden("first")


@pytest.mark.parametrize("seconds", [0.5, pytest.param(80, marks=pytest.mark.long)])  # Ray's own patience is 60 s
async def test_rooms_come_back_with_sockets_open_when_rays_head_is_lost_and_restarted(fleet, seconds):
    async with paying(fleet.url, f"headless-a-{seconds}", f"headless-b-{seconds}") as players:
        generations = [each.latest.generation for each in players]
        await asyncio.to_thread(fleet.services["head"].crash)
        await asyncio.gather(*(each.ticks(20 * seconds, 150) for each in players))  # a room needs no head to run
        await restart(fleet.services["head"], JOINED)
        await asyncio.gather(*(each.outlives(old, 150) for each, old in zip(players, generations, strict=True)))
        assert [each.seat.reconnects for each in players] == [0, 0]


async def test_while_redis_is_down_rooms_pause_and_joins_are_told_to_retry(fleet):
    token = http("POST", f"{fleet.url}/v1/guests", {})[2]["token"]
    async with paying(fleet.url, "paused") as (player,):
        fleet.redis.kill()
        try:
            await until(lambda: player.seat.status == "paused", "the pause to be told")
            tick = player.latest.tick
            url = f"{fleet.url}/v1/games/ledger/join"
            status, headers, body = await asyncio.to_thread(http, "POST", url, {"room": "paused"}, token)
            assert (status, body["error"]["code"]) == (503, "store_unavailable")
            assert int(headers["Retry-After"]) > 0
            assert (await asyncio.to_thread(http, "GET", f"{fleet.url}/readyz"))[0] == 503
            assert player.latest.tick == tick
        finally:
            await asyncio.to_thread(fleet.redis.start)
        await player.ticks(5)
        assert (player.seat.status, player.seat.reconnects) == ("live", 0)
        async with join(fleet.url, "ledger", room="paused", token=token) as late:
            assert late.room == player.seat.room


@pytest.mark.parametrize("actor_survives", [True, False], ids=["actor survives", "actor dies too"])
async def test_when_redis_loses_writes_a_living_actor_repairs_it_and_otherwise_players_are_told(fleet, actor_survives):
    async with witnesses(fleet.url, "ledger", [f"truncated-{actor_survives}"]) as (player,):
        await player.seat.command("pay")
        await player.ticks(5)
        room = fleet.room(player.seat.room)
        (aof,) = (fleet.folder / "appendonlydir").glob("*.incr.aof")
        kept = aof.stat().st_size
        await player.ticks(10)
        assert await player.seat.command("pay") == 2
        fleet.redis.kill()
        with aof.open("r+b") as file:
            file.truncate(kept + 7)  # in the middle of a write, as a power cut would
        if not actor_survives:
            psutil.Process(room["pid"]).kill()
        await asyncio.to_thread(fleet.redis.start)

        if actor_survives:
            await player.ticks(5)
            psutil.Process(fleet.room(room["id"])["pid"]).kill()  # so that what follows can only come from Redis
        await player.outlives(room["generation"])
        assert await player.seat.command("pay") == (3 if actor_survives else 2)
        assert len(player.resets) == (0 if actor_survives else 1)
        assert player.seat.reconnects == 0


@pytest.mark.long
async def test_time_runs_on_after_a_failover_from_a_node_whose_clock_is_fast(fleet, tmp_path):
    async def drain_the_others(*flags):
        for name in "ab":
            assert (await asyncio.to_thread(fleet.run, "drain", name, *flags)).returncode == 0

    (tmp_path / "sitecustomize.py").write_text(FAST_CLOCK)
    fast = fleet.add_node("fast", rooms=8, PYTHONPATH=str(tmp_path)).until_said(JOINED)
    fleet.deploy(write_game(tmp_path / "game", KITCHEN, 'id = "kitchen"\ntick_hz = 0'))
    await drain_the_others()
    async with join(fleet.url, "kitchen", timeout_s=90) as seat:
        times = [await seat.command("read_clock")]
        assert times[0] > time.time() + FAST_S - 10
        await drain_the_others("--undo")
        await asyncio.to_thread(fleet.services.pop("fast").crash)

        times += [await seat.command("read_clock") for _ in range(100)]  # more than one burst
        await seat.command("wind")
        await until(lambda: seat.latest.room.rings == 1, "the timer")
        assert time.time() < times[0]  # so nothing waited for the true time to catch up
        assert (times == sorted(times), seat.reconnects, fast.family()) == (True, 0, [])


def test_every_part_stops_cleanly(fleet):
    for names in (["east", "west", "first", "second"], ["a", "b"], ["head"]):
        services = [fleet.services[name] for name in names]
        for service in services:
            service.process.terminate()
        for service in services:
            assert service.process.wait(90) == 0, service.output
            assert "Traceback" not in service.output and "was not saved" not in service.output
            wait_until(lambda service=service: not service.family(), "its children to end", 5)
