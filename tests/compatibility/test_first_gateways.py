"""A gateway of 0.1.0 never says that it lives, and cannot reach today's rooms. So grace must not run on its account."""

import pytest

from support.gateways import eventually
from support.hosts import LocalHosts
from tickroom_actors.store import keys


@pytest.mark.parametrize("has_newer_gateway", [False, True])
async def test_gateways_are_gone_from_the_first_releases_last_heartbeat(redis_url, redis_server, has_newer_gateway):
    client = redis_server.client
    client.hset(keys.HOSTS[4], "last_ms", (client.time()[0] - 600) * 1000)
    async with LocalHosts(redis_url, spares=0, sweep=False) as hosts:
        store = hosts.store
        if has_newer_gateway:
            await store.hosts.gateway_heartbeat()
        hosts.start()
        (host,) = await eventually(store.hosts.list, "a heartbeat")
        assert (await store.hosts.heartbeat(host, spare=True) >= 600) != has_newer_gateway
