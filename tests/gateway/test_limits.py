import asyncio
import contextlib
import re
from dataclasses import fields
from pathlib import Path

import aiohttp
import pytest

from support.gateways import eventually, frame
from tickroom.errors import TickroomError
from tickroom_gateway.app import ROUTES
from tickroom_gateway.http.rates import Bucket
from tickroom_gateway.settings import Limits, Settings


def forwarded(addresses):
    return {"headers": {"X-Forwarded-For": addresses}}


async def test_a_limit_is_shared_by_all_gateways_and_says_how_long_to_wait(start):
    fronts = [await start(limits={"guests_per_address": 4}) for _ in range(2)]
    replies = await asyncio.gather(*(fronts[i % 2].post("/v1/guests") for i in range(10)))
    assert sorted(each.error for each in replies) == [(200, None)] * 4 + [(429, "too_many_guests")] * 6
    assert all(1 <= int(each.headers["Retry-After"]) <= 15 for each in replies if each.status == 429)


async def test_forwarding_headers_from_a_stranger_count_for_nothing(front, start):
    direct = await start(limits={"guests_per_address": 1}, trusted_proxies=("10.0.0.0/8",))
    token = (await direct.post("/v1/guests", **forwarded("192.0.2.1"))).ok["token"]
    assert (await direct.post("/v1/guests", **forwarded("192.0.2.2"))).status == 429
    lies = {"X-Forwarded-Host": "evil.example", "X-Forwarded-Proto": "https"}
    assert (await direct.post("/v1/games/table/join", token, headers=lies)).ok["url"].startswith("ws://127.0.0.1:")


async def test_behind_trusted_proxies_the_client_is_the_last_stranger(front, start):
    behind = await start(limits={"guests_per_address": 1}, trusted_proxies=("127.0.0.1", "10.0.0.0/8"))
    for addresses, status in [
        ("192.0.2.1", 200),
        ("192.0.2.2, 10.1.1.1", 200),
        ("198.51.100.7, 192.0.2.1", 429),  # the client wrote the first itself
        ("10.9.9.9, 192.0.2.1:4711, 10.1.1.1", 429),
        ("::ffff:192.0.2.2", 429),
        ("2001:db8::1", 200),
        ("[2001:db8::2]:4711", 429),  # the same /64
        ("2001:db8:0:1::1", 200),
        ("nonsense", 200),  # counted as the proxy's own
        ("192.0.2.9, other nonsense", 429),
    ]:
        assert (await behind.post("/v1/guests", **forwarded(addresses))).status == status, addresses


async def test_socket_urls_name_the_gateway_as_clients_reach_it(front, start):
    token, proxied = (await front.guest())["token"], {"X-Forwarded-Host": "play.example", "X-Forwarded-Proto": "https"}
    behind, named = await start(trusted_proxies=("127.0.0.1",)), await start(public_url="https://example.com/rooms/")
    seat = (await behind.post("/v1/games/table/join", token, headers=proxied)).ok
    assert seat["url"].startswith("wss://play.example/v1/rooms/")
    assert (await named.join(token)).ok["url"].startswith("wss://example.com/rooms/v1/rooms/")
    assert (await front.get("/v1/games", headers={"Host": "a; script-src *"})).error == (400, "invalid_request")


@pytest.mark.parametrize("whose", ["account", "address"])
async def test_joins_and_new_rooms_are_limited(start, whose):
    front = await start(limits={f"joins_per_{whose}": 7, f"rooms_per_{whose}": 2})
    await front.deploy()
    token = (await front.guest())["token"] if whose == "account" else None
    assert [(await front.join(token, **how)).status for how in ({"room": "a"}, {})] == [200, 200]
    for how in ({"room": "b"}, {"private": True}, {"options": {"mode": "brawl"}}, {"options": {"mode": "brawl"}}):
        assert (await front.join(token, **how)).error == (429, "too_many_rooms")
    assert (await front.join(token, room="a")).status == 200
    assert (await front.join(token, room="a")).error == (429, "too_many_joins")
    assert (await front.join(room="a")).status == (200 if whose == "account" else 429)


async def test_codes_cannot_be_guessed_for_long(front, start):
    strict, code = await start(limits={"wrong_codes_per_address": 2}), (await front.join(private=True)).ok["code"]
    tries = [code, code, code, "000000", "000001", "000002", code]
    assert [(await strict.join(code=each)).status for each in tries] == [200, 200, 200, 404, 404, 429, 429]


@pytest.mark.parametrize(
    ("limit", "refusal"),
    [
        ("sockets", (503, "gateway_full")),
        ("sockets_per_address", (429, "too_many_sockets")),
        ("sockets_per_account", (429, "too_many_sockets")),
    ],
)
async def test_sockets_are_limited_while_they_are_open(front, start, limit, refusal):
    strict, token = await start(limits={limit: 1}), (await front.guest())["token"]
    socket = await strict.connect((await front.join(token)).ok["url"])
    await frame(socket)
    url = (await front.join(token)).ok["url"]
    assert (await strict.refused_socket(url)).error == refusal
    await socket.close()
    await eventually(lambda: not strict.gateway.sockets._counts, "the socket to be forgotten")
    assert await frame(await strict.connect(url))


async def test_requests_are_limited_and_health_checks_are_not(start):
    front = await start(limits={"requests_per_address": 2})
    assert [(await front.get("/v1/games")).status for _ in range(2)] == [200, 200]
    assert (await front.get("/v1/games")).error == (429, "too_many_requests")
    assert [(await front.get(path)).status for path in ("/healthz", "/readyz", "/metrics")] == [200] * 3


@pytest.mark.parametrize(
    ("limit", "proxies", "admitted"),
    [
        ("connections", ("127.0.0.1",), False),
        ("connections_per_address", (), False),
        ("connections_per_address", ("127.0.0.1",), True),
    ],
)
async def test_idle_connections_are_limited(start, limit, proxies, admitted):
    front = await start(limits={limit: 1}, trusted_proxies=proxies)

    async def answered():
        with contextlib.suppress(aiohttp.ClientError):
            return (await front.get("/healthz")).status == 200
        return False

    _, idle = await asyncio.open_connection(*front.url.removeprefix("http://").split(":"))
    assert await answered() is admitted
    idle.close()
    await eventually(answered, "the connection's place to be free")


def test_a_bucket_refills_at_its_rate_and_saves_up_no_more_than_its_burst():
    bucket = Bucket(per_second=4, burst_s=2)
    assert [bucket.take(100) for _ in range(9)] == [0] * 8 + [0.25]
    assert [bucket.take(100.5) for _ in range(3)] == [0, 0, 0.25]
    assert (bucket.take(1000, cost=8), bucket.take(1000)) == (0, 0.25)


async def test_only_allowed_origins_get_in(start):
    front, dev = await start(allowed_origins=("https://studio.example",)), await start(dev=True)
    anyone = await start(allowed_origins=("*",))
    for gateway, origin, allowed in [
        (front, front.url, True),
        (front, "https://studio.example", True),
        (front, "http://studio.example", False),
        (front, "https://studio.example.evil.example", False),
        (front, "http://localhost:5173", False),
        (front, "null", False),
        (front, "http://[", False),
        (dev, "http://localhost:5173", True),
        (dev, "https://cards.localhost", True),
        (dev, "https://localhost.example", False),
        (front, "https://cards.localhost", False),
        (dev, "http://localhost.evil.example", False),
        (anyone, "https://evil.example", True),
    ]:
        reply = await gateway.post("/v1/guests", headers={"Origin": origin})
        assert reply.error == ((200, None) if allowed else (403, "origin_refused")), origin
        assert reply.headers.get("Access-Control-Allow-Origin") == (origin if allowed else None)


@pytest.mark.parametrize(("stopping", "code"), [(False, "unauthorized"), (True, "shutting_down")])
async def test_preflights_and_errors_carry_cors_headers(start, stopping, code):
    front, origin = await start(allowed_origins=("https://studio.example",)), {"Origin": "https://studio.example"}
    if stopping:
        await front.gateway.sockets.drain()
    asking = origin | {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    preflight = await front.request("OPTIONS", "/v1/games/table/join", headers=asking)
    assert preflight.status == 204
    assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    refusal = await front.post("/v1/games/table/join", headers=origin)
    assert refusal.error[1] == code
    for reply in (preflight, refusal):
        assert reply.headers["Access-Control-Allow-Origin"] == "https://studio.example"
        assert "Origin" in reply.headers["Vary"]


async def test_a_page_on_another_site_may_use_every_routes_method(start):
    front = await start(allowed_origins=("https://studio.example",))
    for route in ROUTES:
        asking = {"Origin": "https://studio.example", "Access-Control-Request-Method": route.method}
        preflight = await front.request("OPTIONS", re.sub(r"\{\w+\}", "x", route.path), headers=asking)
        assert route.method in preflight.headers["Access-Control-Allow-Methods"].split(", "), route.path


def test_settings_come_from_the_environment_and_keywords_win():
    environment = {"TICKROOM_OPERATOR_TOKEN": "a", "TICKROOM_TRUSTED_PROXIES": "10.0.0.0/8, ::1", "TICKROOM_SECRET": ""}
    environment["TICKROOM_LIMIT_JOINS_PER_ADDRESS"] = "5"
    settings = Settings.from_environment(environment, redis_url="redis://", operator_token=None, dev=True)
    assert (settings.operator_token, settings.secret, settings.trusted_proxies) == ("a", None, ("10.0.0.0/8", "::1"))
    assert (settings.limits.joins_per_address, settings.limits.guests_per_address) == (5, 6000)
    assert Settings.from_environment(environment, redis_url="redis://", operator_token="b").operator_token == "b"


@pytest.mark.parametrize(
    ("given", "blamed"),
    [
        ({"SECRET": "short"}, "SECRET"),
        ({"JWT_SECRET": "s" * 32}, "JWT_ISSUER"),
        ({"JWKS_URL": "http://keys.example", "JWT_ISSUER": "a"}, "JWKS_URL"),
        ({"JWKS_URL": "https://keys.example", "JWT_ISSUER": "a"}, "JWT_AUDIENCE"),
        ({"PUBLIC_URL": "example.com"}, "PUBLIC_URL"),
        ({"ALLOWED_ORIGINS": "https://example.com/"}, "ALLOWED_ORIGINS"),
        ({"TRUSTED_PROXIES": "nginx"}, "TRUSTED_PROXIES"),
        ({"LIMIT_SOCKETS": "0"}, "LIMIT_SOCKETS"),
        ({"LIMIT_SOKETS": "1"}, "LIMIT_SOKETS"),
    ],
)
def test_a_bad_setting_is_named(given, blamed):
    with pytest.raises(TickroomError, match=f"^TICKROOM_{blamed} "):
        Settings.from_environment({f"TICKROOM_{name}": value for name, value in given.items()}, redis_url="redis://")


def test_the_manual_states_every_limit():
    manual = (Path(__file__).parents[2] / "docs/reference/settings.md").read_text()
    for limit in fields(Limits):
        assert f"| `{limit.name.upper()}` | {limit.default:,} |" in manual
