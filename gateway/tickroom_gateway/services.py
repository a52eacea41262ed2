"""A studio's services: where each is, as an operator set it, and one signed POST to it."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import aiohttp
from yarl import URL

from tickroom.backend.signatures import SIGNATURE_HEADER, sign
from tickroom.errors import TickroomError
from tickroom_actors.errors import Unavailable
from tickroom_actors.store import Store
from tickroom_gateway.plain import parse_json

MAX_SERVICES = 64  # of one game
MAX_REPLY_BYTES = 16 * 2**10
MAX_NESTING = 16
ATTEMPT_S = 10.0

_PASSING = (401, 408, 425, 429)  # and all from 500. A 401 is a secret that is being changed
_CODE = re.compile(r"[A-Za-z0-9_.-]{1,64}")


@dataclass(frozen=True)
class Service:
    url: str
    secret: str = field(repr=False)
    results: bool = False


class Services:
    """Kept in Redis, so that all gateways agree, and a change needs no restart."""

    def __init__(self, store: Store) -> None:
        self._redis = store.redis

    async def get(self, game: str, name: str) -> Service | None:
        stored = await self._redis.call("HGET", _key(game), name)
        return Service(**json.loads(stored)) if stored else None

    async def all(self, game: str) -> dict[str, Service]:
        stored = await self._redis.call("HGETALL", _key(game))
        return {name.decode(): Service(**json.loads(each)) for name, each in sorted(stored.items())}

    async def put(self, game: str, name: str, service: Service) -> None:
        _check_url(service.url)
        if len((await self.all(game)).keys() | {name}) > MAX_SERVICES:
            raise TickroomError("invalid_request", f"A game has at most {MAX_SERVICES} services.")
        await self._redis.call("HSET", _key(game), name, json.dumps(asdict(service)))

    async def remove(self, game: str, name: str) -> bool:
        return bool(await self._redis.call("HDEL", _key(game), name))


async def post(http: aiohttp.ClientSession, service: Service, message: Mapping[str, Any], seconds: float) -> bytes:
    """The body of a 2xx reply. After `Unavailable` it is worth trying again, and after any other error it is not."""
    body = json.dumps(message, separators=(",", ":")).encode()
    headers = {
        "Content-Type": "application/json",
        "Accept-Encoding": "identity",
        "User-Agent": "Tickroom",
        "Idempotency-Key": message["id"],
        SIGNATURE_HEADER: sign(service.secret, body, int(time.time())),
    }
    timeout = aiohttp.ClientTimeout(total=min(seconds, ATTEMPT_S))
    try:
        async with http.post(service.url, data=body, headers=headers, timeout=timeout, allow_redirects=False) as reply:
            if reply.status in _PASSING or reply.status >= 500:
                raise Unavailable("timeout", f"The service answered {reply.status}.")
            data = await _read(reply)
    except (aiohttp.ClientError, TimeoutError) as error:  # its text would show the address to the rules
        raise Unavailable("timeout", f"The service did not answer ({type(error).__name__}).") from None
    if reply.status >= 300:
        raise _refusal(reply.status, data)
    return data


def parse_reply(data: bytes) -> Any:
    if len(data) > MAX_REPLY_BYTES:
        raise TickroomError("invalid_reply", f"The reply has over {MAX_REPLY_BYTES} bytes.")
    try:
        return parse_json(data, MAX_NESTING) if data else None
    except TickroomError as error:
        raise TickroomError("invalid_reply", error.message) from None


async def _read(reply: aiohttp.ClientResponse) -> bytes:
    """Stops one byte past the limit."""
    data = b""
    while len(data) <= MAX_REPLY_BYTES and (chunk := await reply.content.read(MAX_REPLY_BYTES + 1 - len(data))):
        data += chunk
    return data


def _refusal(status: int, data: bytes) -> TickroomError:
    try:
        error = parse_reply(data)["error"]
        if status >= 400 and _CODE.fullmatch(error["code"]):
            return TickroomError(error["code"], str(error.get("message", ""))[:500])
    except (TickroomError, LookupError, TypeError):
        pass
    redirect = ", and redirects are not followed" if status < 400 else ""
    return TickroomError("service_refused", f"The service answered {status}{redirect}.")


def _check_url(text: str) -> None:
    try:
        url = URL(text)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or url.user or url.password:
        raise TickroomError("invalid_request", "url: give an http or https URL, with no user name or password in it.")


def _key(game: str) -> str:
    return f"tr:services:{game}"
