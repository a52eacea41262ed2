"""The whole path in real time: real links, threads and Redis client. The finer cases run in virtual time."""

import asyncio
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from support.bank import Client, bank, new_room
from support.hosts import LocalHosts
from support.servers import RedisServer
from support.waiting import until
from tickroom.sim.journal import Join
from tickroom_actors.base.environment import Environment
from tickroom_actors.base.errors import Unavailable
from tickroom_actors.link.caller import CallerLane, CallerLink, HostGone, LinkLost
from tickroom_actors.link.requests import Drain
from tickroom_actors.store import keys
from tickroom_actors.store.lifecycle import RoomState


async def test_a_room_is_played_killed_drained_put_to_sleep_and_woken(store, rooms, hosts):
    room = (await rooms.create(new_room(bank(), "lobby"))).id
    ann = await Client("ann").enter(rooms, room)
    assert await ann.call("earn", token="a") == 1

    await hosts.kill(room)
    assert await ann.call("earn", token="b") == 2
    await hosts.drain(room)
    assert await ann.call("earn", token="c") == 3

    ticks = [each.tick for each in ann.snapshots]
    assert ticks == sorted(ticks)
    assert (ann.last.generation, ann.error, ann.resets) == (3, None, [])
    assert json.loads(await rooms.snapshot(room))["room"]["minted"] == 3

    await ann.leave()

    async def asleep():
        return (await rooms.get(room)).state is RoomState.ASLEEP

    await until(asleep, "the room to sleep")
    assert json.loads(await rooms.snapshot(room))["room"]["minted"] == 3
    assert await asleep()
    assert await (await Client("ann").enter(rooms, room)).call("earn", token="d") == 4
    assert await rooms.recall("bank", "ann") == room
    results, _ = await store.results.read("bank")
    assert [each["data"]["token"] for each in results] == ["a", "b", "c", "d"]


async def test_a_link_without_the_hosts_key_is_cut_and_harms_nobody(store, rooms, hosts):
    room = (await rooms.create(new_room(bank(), "lobby"))).id
    ann = await Client("ann").enter(rooms, room)
    owner = (await rooms.get(room)).owner

    stranger = CallerLink(replace(owner, key=b"wrong"))
    await stranger.dial(Environment())
    with pytest.raises(LinkLost):
        await CallerLane(stranger).request(Drain())
    with pytest.raises(HostGone):
        await CallerLink(replace(owner, host="an earlier host at this port")).dial(Environment())
    assert (await ann.call("earn", token="a"), ann.last.generation) == (1, 1)


STUCK_HOST = """
import asyncio, ctypes, sys
from tickroom_actors.host import Host, HostSettings
from tickroom_actors.store import Store

async def main():
    running = asyncio.create_task(Host(HostSettings(sys.argv[1], watchdog_s=1)).run())
    store = await Store.open(sys.argv[1])
    while not await store.hosts.list():
        await asyncio.sleep(0.01)
    ctypes.PyDLL(None).sleep(100)  # native code that keeps the GIL

asyncio.run(main())
"""


def test_the_watchdog_ends_a_host_that_is_stuck_in_native_code(redis_url):
    host = subprocess.run([sys.executable, "-c", STUCK_HOST, redis_url], capture_output=True, text=True, timeout=90)
    assert (host.returncode, "Timeout" in host.stderr) == (1, True)


async def test_a_room_pauses_while_redis_is_full_or_dead_and_then_goes_on(tmp_path):
    with RedisServer(tmp_path, "--appendonly", "yes") as server:
        async with LocalHosts(server.url, spares=1) as hosts:
            await hosts.store.builds.publish(bank())
            room = (await hosts.rooms.create(new_room(bank(), "lobby"))).id
            ann = await Client("ann").enter(hosts.rooms, room)
            assert await ann.call("earn", token="a") == 1

            def paused():
                return ann.statuses[-1:] == [("paused", "store_unavailable")]

            server.client.config_set("maxmemory", 1)
            await until(paused, "the room to pause")
            assert not server.client.exists(keys.room(room)[1])
            server.client.config_set("maxmemory", 0)
            assert await ann.call("earn", token="b") == 2

            server.kill()
            await until(paused, "the room to pause")
            with pytest.raises(Unavailable, match="Redis"):
                await hosts.rooms.join(room, Join("bob"))
            await asyncio.to_thread(server.start)
            assert await ann.call("earn", token="c") == 3
            assert (ann.resets, ann.error, ann.statuses[-1]) == ([], None, ("live", ""))
