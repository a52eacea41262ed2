"""A game that uses its studio's backend, and a service that a test can script."""

import asyncio
import contextlib
import time
from functools import cache

import jwt
from aiohttp import web

from support.games import make_build
from support.gateways import OPERATOR
from tickroom.backend import SIGNATURE_HEADER, verify

SECRET = "a-secret-that-only-the-tests-share!"
SIGN_IN = {"jwt_secret": "the-key-of-the-studios-own-tokens", "jwt_issuer": "studio"}

RULES = """
class Ask(Record):
    text: str

class Pass(Record):
    door: str

class Heard(Event):
    text: str

class Hero(Player["Hall"]):
    gold: int = field(0, character=True)
    home: Vec3 = field(Vec3(), character=True, visible="server")
    brought: str = ""

    @command
    def ask(self, text: str, service: str = "shop", timeout: float = 30.0) -> None:
        self.room.call(service, Ask(text=text), then=self.room.answered, timeout_s=timeout)

    @command
    def go(self, kind: str, name: str | None = None, id: str | None = None, door: str = "") -> None:
        self.room.transfer(self, Destination(kind, name, id), Pass(door=door))

    @command
    def earn(self) -> int:
        self.gold += 1
        return self.gold

    @backend_command
    def credit(self, amount: int) -> int:
        if amount > 1000:
            raise Refuse("too_much", "Nobody is paid that much.")
        self.gold += amount
        return self.gold

class Hall(Room):
    motto: str = field("", visible="server")
    answers: list[str] = field([])
    failures: list[str] = field([])

    def on_join(self, seat: Seat) -> Hero:
        if seat.data.get("door") == "barred" or (seat.data.get("door") == "poor" and seat.character.get("gold")):
            raise Refuse("barred")
        return Hero(brought=f"{dict(seat.data)} {seat.claims.get('tier')} {seat.guest}")

    def on_transfer_failed(self, player: Hero, code: str) -> None:
        self.failures.append(code)

    def answered(self, reply: Reply[Ask], asked: Ask) -> None:
        self.answers.append(f"{asked.text}: {reply.value.text if reply.value else reply.error}")

    @backend_command
    def proclaim(self, text: str) -> Ask:
        self.answers.append(text)
        self.report(Ask(text=text))
        return Ask(text=self.motto)

    @backend_command
    def close(self) -> None:
        self.end()
"""

TOML = """
id = "realm"
named_rooms = "anyone"
[kinds.hall]
class = "Hall"
empty_s = 1
[kinds.cellar]
class = "Hall"
seats = 2
tick_hz = 0
"""


@cache
def realm_build():
    return make_build(RULES, TOML)


async def deploy_realm(front):
    return (await front.post("/v1/builds", OPERATOR, data=realm_build().to_bytes())).ok


def signed_in(subject, **claims):
    claims |= {"iss": SIGN_IN["jwt_issuer"], "sub": subject, "exp": int(time.time()) + 3600}
    return jwt.encode(claims, SIGN_IN["jwt_secret"])


async def until(seat, condition):
    async with asyncio.timeout(60):
        while not condition():
            await seat.snapshot()


class Service:
    """Keeps what it is sent, once `verify` has passed it, and answers with `respond`, which a test may replace."""

    def __init__(self):
        self.got, self.keys = [], []

    async def respond(self, message):
        return web.json_response({"text": "done"})

    async def handle(self, request):
        message = verify(await request.read(), request.headers.get(SIGNATURE_HEADER), SECRET)
        self.got.append(message)
        self.keys.append(request.headers["Idempotency-Key"])
        return await self.respond(message)


@contextlib.asynccontextmanager
async def open_service():
    service, app = Service(), web.Application()
    app.router.add_post("/{path:.*}", service.handle)
    runner = web.AppRunner(app, shutdown_timeout=0.05, handler_cancellation=True)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        service.url = f"http://127.0.0.1:{runner.addresses[0][1]}/tickroom"
        yield service
    finally:
        await runner.cleanup()
