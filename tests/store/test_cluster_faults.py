"""A Redis Cluster that moves house, or loses a shard."""

import asyncio
import contextlib
import itertools
from urllib.parse import urlsplit

import pytest

from support.bank import Client, bank, new_room
from support.hosts import LocalHosts
from support.lines import Line
from support.servers import wait_until
from support.shards import GrowingCluster
from support.waiting import until
from tickroom_actors.base.errors import StoreUnavailable
from tickroom_actors.store import Store, keys


async def test_a_cluster_whose_nodes_all_have_new_addresses_is_found_through_its_name(tmp_path):
    async def is_found():
        with contextlib.suppress(StoreUnavailable):
            return [await store.homes.acquire("bank", str(number), "hall") for number in range(8)]

    for folder in ("old", "new"):
        (tmp_path / folder).mkdir()
    with GrowingCluster(tmp_path / "old", 2) as old, GrowingCluster(tmp_path / "new", 2) as new:
        async with Line(old.url) as name:
            store = await Store.open(name.url.replace("http", "redis"))
            assert await is_found()
            for node in old.nodes:
                node.kill()
            name._target = urlsplit(new.url)
            await until(is_found, "the new addresses")
            assert all(node.client.dbsize() for node in new.nodes)
            await store.close()


async def test_a_dead_shard_stops_no_takeover_on_the_others(tmp_path):
    with GrowingCluster(tmp_path, 1) as cluster:
        async with LocalHosts(cluster.url, lease_s=1) as hosts:
            await hosts.store.builds.publish(bank())
            doomed, healthy = [(await hosts.rooms.create(new_room(bank(), name))).id for name in ("doomed", "healthy")]
            shard = cluster.add_shard()
            cluster.nodes[0].client.config_set("cluster-require-full-coverage", "no")
            cluster.move(keys.room(doomed)[0], shard)
            players = [await Client(room).enter(hosts.rooms, room) for room in (doomed, healthy)]
            for player in players:
                assert await player.call("earn", token="before") == 1

            shard.kill()
            await until(lambda: ("paused", "store_unavailable") in players[0].statuses, "the doomed room to pause")
            # Frozen, not dead, so that only its lease can say that it is gone.
            hosts.host_of(healthy)._store.redis.call = lambda *_: asyncio.Future()
            assert await players[1].call("earn", token="after") == 2
            assert (await hosts.store.rooms.get(healthy)).generation == 2

            await hosts.store.redis.call("ZADD", keys.INDEX[2], 0, doomed, 0, healthy)
            assert await hosts.sweeper.sweep() == 2


@pytest.mark.long
async def test_on_a_cluster_a_write_waits_for_its_own_shards_replica_and_outlives_the_shard(tmp_path):
    with GrowingCluster(tmp_path, 3) as cluster:
        replica, primary = cluster.add_shard(), cluster.nodes[2]
        primary.client.config_set("repl-diskless-sync-delay", 0)
        for node in cluster.nodes:
            node.client.config_set("cluster-node-timeout", 1000)
        replica.client.cluster("REPLICATE", primary.client.cluster("MYID"))
        wait_until(lambda: replica.client.info()["master_link_status"] == "up", "the replica")
        wait_until(lambda: len(cluster.nodes[0].client.cluster("SLOTS")[-1]) == 4, "word of the replica")

        def account_in(slots):
            accounts = map(str, itertools.count())
            return next(each for each in accounts if primary.client.cluster("KEYSLOT", keys.home("b", each)) in slots)

        waiting, plain = await Store.open(cluster.url + "?wait_for_replicas=1"), await Store.open(cluster.url)
        with pytest.raises(StoreUnavailable, match="0 confirmed"):
            await waiting.homes.acquire("b", account_in(range(100)), "hall")
        ann = account_in(range(16000, 16384))
        await waiting.homes.acquire("b", ann, "hall")
        primary.kill()

        async def holder():
            with contextlib.suppress(StoreUnavailable):
                return (await plain.homes.get("b", ann)).room

        assert await until(holder, "the replica to take over", 90) == "hall"
        await waiting.close()
        await plain.close()
