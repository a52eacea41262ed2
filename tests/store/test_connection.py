"""Which Redis servers the store accepts, and that it works on each kind."""

import asyncio
import ipaddress
import tracemalloc

import pytest
from cryptography import x509

from support.bank import Client, bank, new_room
from support.certificates import write_certificate
from support.hosts import LocalHosts
from support.servers import RedisServer, free_port, three_nodes
from tickroom.errors import TickroomError
from tickroom_actors.link.framing import Link
from tickroom_actors.store import Store, opening
from tickroom_actors.store.line import Line


async def refusal(url):
    with pytest.raises(TickroomError) as raised:
        await Store.open(url)
    return raised.value


async def test_a_redis_that_may_evict_saves_is_refused(redis_server):
    redis_server.client.config_set("maxmemory-policy", "allkeys-lru")
    try:
        assert (await refusal(redis_server.url)).code == "redis_evicts"
    finally:
        redis_server.client.config_set("maxmemory-policy", "noeviction")


async def test_a_redis_before_7_is_refused(redis_server, monkeypatch):
    describe = opening.describe

    async def as_version_6(server):
        return await describe(server) | {"redis_version": "6.2.14"}

    monkeypatch.setattr(opening, "describe", as_version_6)
    assert (await refusal(redis_server.url)).code == "redis_too_old"


async def test_a_bad_url_or_a_missing_server_is_named_without_the_password():
    for url, code in [
        ("http://:hunter2@127.0.0.1", "invalid_redis_url"),
        (f"redis://:hunter2@127.0.0.1:{free_port()}", "store_unavailable"),
    ]:
        error = await refusal(url)
        assert (error.code, "hunter2" in error.message) == (code, False)


async def test_a_burst_of_calls_queues(store):
    assert max(await asyncio.gather(*(store.redis.call("INCR", "count") for _ in range(500)))) == 500


async def test_the_calls_of_one_turn_share_a_round_trip_and_keep_their_own_answers(store, monkeypatch):
    await store.redis.call("SET", "text", "word")
    send, trips = Line.send, []
    monkeypatch.setattr(Line, "send", lambda line, sent, then: trips.append(len(sent)) or send(line, sent, then))
    calls = [("INCR", "count"), ("INCR", "text"), ("GET", "text"), ("INCR", "count"), ("GET", "\ud800")]
    asked = [asyncio.ensure_future(store.redis.call(*each)) for each in calls]
    await asyncio.sleep(0)
    asked[3].cancel()
    first, refused, text, given_up, unfit = await asyncio.gather(*asked, return_exceptions=True)
    assert (first, text, "not an integer" in str(refused)) == (1, b"word", True)
    assert (type(given_up), isinstance(unfit, Exception)) == (asyncio.CancelledError, True)
    assert trips[0] >= 3


async def test_a_call_that_redis_holds_keeps_no_other_of_its_turn_waiting(store):
    first, second = (asyncio.ensure_future(store.redis.call("BLPOP", name, "2")) for name in ("one", "two"))
    await asyncio.gather(store.redis.call("RPUSH", "two", "ring"), second)
    assert (second.result()[1], first.done()) == (b"ring", False)
    first.cancel()


async def test_an_answer_that_comes_after_its_caller_gave_up_reaches_nobody_else(store):
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.05):
            await store.redis.call("BLPOP", "empty", "0.2")
    for number in range(1, 30):
        assert await store.redis.call("INCR", "count") == number
        await asyncio.sleep(0.01)


async def test_a_connection_that_redis_closed_while_idle_costs_no_call(store, redis_server):
    await store.redis.call("SET", "text", "word")
    redis_server.client.client_kill_filter(_type="normal", skipme=True)
    await asyncio.sleep(0.05)
    assert await store.redis.call("GET", "text") == b"word"


async def test_a_url_cannot_ask_for_a_protocol_in_which_redis_speaks_unasked(redis_server):
    store = await Store.open(f"{redis_server.url}?protocol=3")
    assert b" resp=2" in await store.redis.call("CLIENT", "INFO")
    await store.close()


async def test_a_url_with_a_password_and_tls_works(tmp_path):
    pem = write_certificate(tmp_path / "redis.pem", x509.IPAddress(ipaddress.ip_address("127.0.0.1")))
    port = free_port()
    tls = ("--tls-port", port, "--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no")
    with RedisServer(tmp_path, *tls) as server:
        server.client.config_set("requirepass", "p@ss/word")
        store = await Store.open(f"rediss://:p%40ss%2Fword@127.0.0.1:{port}/0?ssl_ca_certs={pem}")
        await store.builds.publish(bank())
        assert await store.builds.current("bank") == bank().id
        await store.close()
        assert "password" in (await refusal(f"rediss://:wrong@127.0.0.1:{port}/0?ssl_ca_certs={pem}")).message
        assert "certificate" in (await refusal(f"rediss://:p%40ss%2Fword@127.0.0.1:{port}/0")).message


async def test_a_three_node_cluster_carries_a_character_through_a_kill(tmp_path):
    with three_nodes(tmp_path) as nodes:
        async with LocalHosts(nodes[0].url) as hosts:
            await hosts.store.builds.publish(bank())
            for earned, name in enumerate(["north", "south", "east"], 1):
                room = (await hosts.rooms.create(new_room(bank(), name))).id
                ann = await Client("ann").enter(hosts.rooms, room)
                await hosts.kill(room)
                assert await ann.call("earn", token=name) == earned
            assert len((await hosts.store.index.directory()).rooms) == await hosts.store.index.rebuild() == 3
            assert len((await hosts.store.results.read("bank"))[0]) >= 2
        assert all(node.client.dbsize() for node in nodes)


def test_a_link_starts_small():
    """A gateway has one for every room that it serves."""
    tracemalloc.start()
    try:
        link = Link()
        size = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert not link.closed and size < 100_000
