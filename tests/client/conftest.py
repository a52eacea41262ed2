import contextlib
import secrets
import time
from functools import cache
from types import SimpleNamespace

import jwt
import pytest

from support.games import make_build
from support.gateways import OPERATOR, RULES, front_at, open_front
from support.hosts import LocalHosts
from support.proxies import open_proxy
from support.stacks import one_of_each
from tickroom_gateway.auth import identity, signing

JWT_SECRET = "s" * 64
ISSUER = "https://studio.example"
GAMES = ("table", "other")
ON_JOIN = "    def on_join(self, seat: Seat) -> Member:\n"
REFUSING = """\
        if seat.name.startswith("no "):
            raise Refuse(seat.name[3:], "By the rules.")
"""


@cache
def build(game):
    """The rules of `support.gateways`, with a view that a browser can run. They refuse the name "no CODE"."""
    toml = f'id = "{game}"\ntick_hz = 0\nnamed_rooms = "anyone"\n'
    rules = RULES.replace(ON_JOIN, ON_JOIN + REFUSING)
    return make_build(rules, toml, {"view.js": "export default () => {};\n"})


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    settings = {"TICKROOM_JWT_SECRET": JWT_SECRET, "TICKROOM_JWT_ISSUER": ISSUER, "TICKROOM_ALLOWED_ORIGINS": "*"}
    with one_of_each(tmp_path_factory.mktemp("fleet"), rooms=8, **settings) as fleet:
        yield fleet


@pytest.fixture
async def front(request, redis_url):
    """A gateway with the games `table` and `other`. It takes a studio's tokens, and any origin.

    It runs in this process, with its hosts. With the parameter "fleet" it is that fixture's, and all is real processes.
    """
    if getattr(request, "param", None) == "fleet":
        opening = _front_of(request.getfixturevalue("fleet"))
    else:
        opening = _front_in_process(redis_url)
    async with opening as started:
        yield started


@contextlib.asynccontextmanager
async def _front_in_process(redis_url):
    settings = {"jwt_secret": JWT_SECRET, "jwt_issuer": ISSUER, "allowed_origins": ("*",)}
    async with LocalHosts(redis_url, spares=3), open_front(redis_url, **settings) as front:
        for game in GAMES:
            await front.gateway.store.builds.publish(build(game))
        yield front


@contextlib.asynccontextmanager
async def _front_of(fleet):
    async with front_at(fleet.url) as front:
        for game in GAMES:
            assert (await front.post("/v1/builds", OPERATOR, data=build(game).to_bytes())).ok
        yield front
        for room in await front.rooms():  # or the next test's players would meet this one's
            await front.post(f"/v1/rooms/{room['id']}/end", OPERATOR)


@pytest.fixture
async def proxy(front):
    async with open_proxy(front.url) as started:
        yield started


@pytest.fixture
def socket_proxy(proxy):
    proxy.joins_by_socket = True
    return proxy


@pytest.fixture
def studio(monkeypatch):
    """Signs a studio's tokens, which last an hour. `expire_all` puts the gateway's clock for them two hours on."""
    test = secrets.token_hex(4)  # a fleet keeps its accounts from one test to the next
    return SimpleNamespace(
        token=lambda subject, hours=1: jwt.encode(
            {"iss": ISSUER, "sub": f"{subject} {test}", "exp": int(time.time() + hours * 3600)}, JWT_SECRET
        ),
        expire_all=lambda: monkeypatch.setattr(identity, "CLOCK_SKEW_S", -7200),
    )


@pytest.fixture
def old_guest(front, monkeypatch):
    """Gives the account and the token of a guest that was made so many days ago."""

    def old_guest(days):
        with monkeypatch.context() as patch:
            patch.setattr(signing, "time", SimpleNamespace(time=lambda: time.time() - days * 86_400))
            return front.gateway.identities.new_guest()

    return old_guest
