"""Real gateways on loopback, in the test's own process, and a plain HTTP client for them."""

import asyncio
import contextlib
import json
import socket
from functools import cache
from typing import Any, NamedTuple

import aiohttp

from support.games import make_build
from support.stacks import OPERATOR_TOKEN
from support.waiting import until
from tickroom_gateway.server import serve
from tickroom_gateway.settings import Limits, Settings

OPERATOR = OPERATOR_TOKEN

RULES = """
class Mode(Enum):
    duel = 1
    brawl = 2

class Tally(Record):
    points: int

class Member(Player["Table"]):
    hand: int = field(7, visible="owner")
    purse: int = field(0, character=True)
    tier: str = ""

    @command
    def earn(self) -> int:
        self.purse += 1
        return self.purse

    @command
    def lock(self) -> None:
        self.room.locked = True
        self.room.listing["map"] = "<b>docks</b>"

    @command
    def kick_all(self) -> None:
        for player in self.room.players:
            self.room.kick(player)

    @command
    def end(self) -> None:
        self.room.end()

    @command
    def round(self, points: int) -> None:
        self.room.points = points
        self.room.start_round()
        self.room.finish_round()

    @command
    def write(self, size: int) -> None:
        self.room.points += 1
        self.room.board = str(self.room.points % 10) * size

class Table(Room):
    mode: Mode = Mode.duel
    points: int = 0
    board: str = ""
    secret: int = field(42, visible="server")

    def on_join(self, seat: Seat) -> Member:
        if seat.name == "Mallory":
            raise Refuse("banned", "Not you.")
        if seat.character.get("purse", 0) < seat.data.get("price", 0):
            raise Refuse("too_poor")
        return Member(tier=str(seat.claims.get("tier", "")))

    def on_round_end(self) -> Tally:
        return Tally(points=self.points)
"""


@cache
def table_build(**settings):
    """A turn-based game called `table`, which loads no engine. `settings` go in its game.toml."""
    settings = {"id": "table", "tick_hz": 0, "named_rooms": "anyone", "match_by": ["mode"]} | settings
    toml = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    return make_build(RULES, toml, {"view.js": "export default () => {};\n" * 200})


eventually = until


async def notice(socket, kind):
    """Reads up to the gateway's next text message of that type."""
    async with asyncio.timeout(30):
        async for message in socket:
            if message.type is aiohttp.WSMsgType.TEXT and message.json()["type"] == kind:
                return message.json()
    raise AssertionError(f"The socket closed with no {kind!r} message.")


async def frame(socket):
    """Reads up to the room's next message."""
    async with asyncio.timeout(30):
        async for message in socket:
            if message.type is aiohttp.WSMsgType.BINARY:
                return message.data
    raise AssertionError("The socket closed with no binary message.")


def never_reading(front, path):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.connect(("127.0.0.1", int(front.url.rpartition(":")[2])))
    client.sendall(f"GET {path} HTTP/1.1\r\nHost: x\r\n\r\n".encode() * 40)  # more than the kernel will buffer
    return client


class Reply(NamedTuple):
    status: int
    body: Any
    headers: Any

    @property
    def error(self):
        return self.status, self.body["error"]["code"] if self.status >= 400 else None

    @property
    def ok(self):
        assert self.status == 200, self.body
        return self.body


class Front:
    """One gateway, as its callers meet it. It has `gateway` and `stop` only if it runs in this process."""

    def __init__(self, url, http, gateway=None, stop=None):
        self.url, self.http, self.gateway, self.stop = url, http, gateway, stop

    async def request(self, method, path, token=None, headers=None, **options):
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        async with self.http.request(method, self.url + path, headers=headers, **options) as response:
            is_json = response.content_type == "application/json"
            return Reply(response.status, await (response.json() if is_json else response.read()), response.headers)

    async def get(self, path, token=None, **options):
        return await self.request("GET", path, token, **options)

    async def post(self, path, token=None, **options):
        return await self.request("POST", path, token, **options)

    async def deploy(self, **settings):
        return (await self.post("/v1/builds", OPERATOR, data=table_build(**settings).to_bytes())).ok["build"]

    async def guest(self):
        return (await self.post("/v1/guests")).ok

    async def join(self, token=None, game="table", **body):
        return await self.post(f"/v1/games/{game}/join", token or (await self.guest())["token"], json=body)

    async def rooms(self):
        return (await self.get("/v1/rooms", OPERATOR)).ok["rooms"]

    async def connect(self, url, protocols=("tickroom.1",), **options):
        """Opens a seat's socket on this gateway, whichever one gave the URL."""
        return await self.http.ws_connect(self.url + url[url.index("/v1/") :], protocols=protocols, **options)

    async def refused_socket(self, url, headers=None):
        """The answer to a handshake, whose body `ws_connect` would hide."""
        handshake = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
        handshake["Sec-WebSocket-Key"] = "AAAAAAAAAAAAAAAAAAAAAA=="
        return await self.get(url[url.index("/v1/") :], headers=handshake | (headers or {}))


@contextlib.asynccontextmanager
async def open_front(redis_url, limits=None, **settings):
    settings = Settings(redis_url, **{"operator_token": OPERATOR, "limits": Limits(**limits or {})} | settings)
    async with contextlib.AsyncExitStack() as running:
        gateway = await running.enter_async_context(serve(settings))
        async with front_at(gateway.url, gateway=gateway, stop=running.aclose) as front:
            yield front


@contextlib.asynccontextmanager
async def front_at(url, **in_process):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        yield Front(url, http, **in_process)
