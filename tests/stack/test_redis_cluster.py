"""Real commands round a Redis Cluster."""

import asyncio
import itertools
import json
import shutil

import psutil
import pytest
import redis

from support.gateways import front_at
from support.servers import three_nodes
from support.shards import GrowingCluster
from support.stacks import Fleet, http, one_of_each
from support.witness import assert_coins_conserved, chase_coins, meanwhile, until, witnesses
from tickroom.client import join
from tickroom.starters import starter_folder
from tickroom_actors.store import keys
from tickroom_actors.store.builds import COLLECTING, PIN
from tickroom_actors.store.releases import MAX_EARLIER

pytestmark = [pytest.mark.long, pytest.mark.timeout(600)]


@pytest.fixture
def shards(tmp_path):
    with three_nodes(tmp_path) as nodes:
        yield nodes


@pytest.fixture
def fleet(tmp_path, shards):
    with Fleet(tmp_path, TICKROOM_REDIS_URL=shards[0].url) as fleet:
        gateways = [fleet.add_gateway("east"), fleet.add_gateway("west")]
        fleet.add_node("head", rooms=12, head=True).until_said("has places for")
        fleet.add_warden("warden", spares=3)
        for gateway in gateways:
            gateway.until_said("The gateway is running")
        fleet.deploy(starter_folder("arena"))
        yield fleet


def shard_of(shards, key):
    slot = shards[0].client.cluster("KEYSLOT", key)
    return next(port for low, high, (_, port, *_), *_ in shards[0].client.cluster("SLOTS") if low <= slot <= high)


def a_name_on_each(shards):
    """A named room lies in its name's slot."""
    found = {}
    for name in (f"match-{number}" for number in itertools.count()):
        found.setdefault(shard_of(shards, keys.alias(keys.alias_tag(f"arena/name/{name}"))), name)
        if len(found) == len(shards):
            return list(found.values())


async def test_rooms_on_every_shard_play_through_kills_a_deploy_and_a_recall(fleet, shards, tmp_path):
    async def run(*arguments):
        done = await asyncio.to_thread(fleet.run, *arguments, "--json")
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    faster = shutil.copytree(starter_folder("arena"), tmp_path / "faster")
    (faster / "game.toml").write_text((faster / "game.toml").read_text().replace("speed = 5.0", "speed = 6.0"))
    names, urls = a_name_on_each(shards), list(fleet.urls.values())

    async with witnesses(urls, "arena", names * 2) as players:
        rooms = [[each for each in players if each.seat.room == first.seat.room] for first in players[:3]]
        ids = [room[0].seat.room for room in rooms]
        for shard in shards:
            records = {key.decode() for key in shard.client.keys("tr:room:*")}
            assert sum(keys.room(each)[0] in records for each in ids) == 1

        async with meanwhile(*(chase_coins(each.seat, seed) for seed, each in enumerate(players))):
            await until(lambda: all(any(each.latest.me.purse for each in room) for room in rooms), "coins", 120)
            for room_id, room in zip(ids, rooms, strict=True):
                listed = await asyncio.to_thread(fleet.room, room_id)
                psutil.Process(listed["pid"]).kill()
                await asyncio.gather(*(each.outlives(listed["generation"]) for each in room))

            deploy = await run("deploy", faster, "--live", "--no-check")
            assert (deploy["state"], deploy["moved"], deploy["refused"]) == ("done", 3, 0), deploy
            await until(lambda: {each.seat.game["build"] for each in players} == {deploy["build"]}, "the new build")
            await asyncio.gather(*(each.ticks(5) for each in players))
        for room in rooms:
            assert_coins_conserved(room)
        for player in players:
            player.assert_unbroken()

        rich = max(players, key=lambda each: each.latest.me.purse)
        assert (await run("recall", "arena", rich.seat.account))["room"] == rich.seat.room
        await until(lambda: rich.seat.status == "closed", "the recalled seat to close")
        purse = rich.shown[-1].me.purse
        assert (rich.seat.reason.code, purse > 0) == ("recalled", True)
        path = f"{fleet.url}/v1/games/arena/accounts/{rich.seat.account}"
        home = (await asyncio.to_thread(http, "GET", path, None, fleet.operator_token))[2]
        assert (home["room"], home["character"]) == (None, {"purse": purse})
        elsewhere = names[(ids.index(rich.seat.room) + 1) % 3]
        async with join(urls, "arena", room=elsewhere, token=rich.seat.token) as moved:
            assert moved.latest.me.purse >= purse

    assert fleet.redis.client.dbsize() == 0  # the fleet's own single Redis was never used
    assert not [name for name, service in fleet.services.items() if "Traceback" in service.output]


async def test_a_warden_that_was_started_before_a_shard_was_added_keeps_a_sleeping_rooms_build(tmp_path):
    with GrowingCluster(tmp_path, 2) as cluster, one_of_each(tmp_path, 4, TICKROOM_REDIS_URL=cluster.url) as fleet:
        standby = fleet.add_warden("standby")
        async with front_at(fleet.url) as front:
            slept_on = await front.deploy(empty_s=0)
            async with join(fleet.url, "table", room="hall") as seat:
                await seat.command("write", size=3)
            await until(lambda: fleet.room(seat.room)["state"] == "asleep", "the room to sleep")
            # So many that no rollback could reach the room's build, or the next.
            unused, *_ = [await front.deploy(empty_s=number) for number in range(1, MAX_EARLIER + 3)]

        ports = {each.port for each in cluster.nodes}
        calls = psutil.Process(standby.process.pid).net_connections
        await until(lambda: any(each.raddr and each.raddr.port in ports for each in calls()), "it to meet the shards")
        cluster.move(keys.room(seat.room)[0], cluster.add_shard())
        with redis.RedisCluster.from_url(cluster.url) as store:
            assert store.delete(PIN + slept_on, PIN + unused) == 2  # as an hour would
            fleet.services["warden"].process.terminate()  # a warden collects as soon as it leads
            await until(lambda: not store.exists(keys.manifest(unused)), "the collection")
            await until(lambda: not store.exists(COLLECTING), "the collection to end")
        async with join(fleet.url, "table", room="hall", timeout_s=90) as seat:
            assert (seat.game["build"], seat.latest.room.board) == (slept_on, "111")
