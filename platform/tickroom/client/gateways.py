"""Requests to whichever of several gateways answers."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

import aiohttp

from tickroom.errors import TickroomError
from tickroom.wire.messages import SUBPROTOCOL

REQUEST_S = 20  # longer than a gateway's own deadline for a join
RESUME_REQUEST_S = 5
HEARTBEAT_S = 10
MAX_MESSAGE_BYTES = 64 * 2**20


class RequestError(TickroomError):
    """A gateway's refusal. `status` is the HTTP status, or 0 if none answered."""

    def __init__(self, code: str, message: str, status: int = 0, retry_after_s: float | None = None) -> None:
        super().__init__(code, message)
        self.status = status
        self.retry_after_s = retry_after_s

    @property
    def temporary(self) -> bool:
        return self.status in (0, 429) or self.status >= 500


class Gateways:
    def __init__(self, http: aiohttp.ClientSession, urls: Sequence[str]) -> None:
        if not urls or not all(url.startswith(("http://", "https://")) for url in urls):
            raise TickroomError("invalid_url", f"A gateway's URL starts with http:// or https://, unlike {urls!r}.")
        self._http = http
        self._urls = [url.rstrip("/") for url in urls]

    def rotate(self) -> None:
        """Puts the gateway in use last in line."""
        self._urls.append(self._urls.pop(0))

    async def join(
        self, game: str, request: Mapping[str, Any], token: str | None, timeout_s: float
    ) -> tuple[str, dict[str, Any]]:
        """Returns the token, which is a new guest's if none was given, and the gateway's grant of a seat."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + timeout_s
        refusal: RequestError | None = None
        while True:
            left_s = min(REQUEST_S, max(0.1, deadline - loop.time()))
            try:
                token = token or str((await self._post("/v1/guests", {}, None, left_s))["token"])
                return token, await self._post(f"/v1/games/{quote(game, safe='')}/join", request, token, left_s)
            except RequestError as error:
                if refusal and not error.status and left_s < REQUEST_S:
                    raise refusal from None  # it names the cause, unlike an attempt that was cut short
                refusal = error
                if error.retry_after_s is None or loop.time() + error.retry_after_s >= deadline:
                    raise
                await asyncio.sleep(error.retry_after_s * random.uniform(1, 1.25))

    async def resume(self, token: str) -> str:
        """The address of a new socket for the seat that `token` stands for."""
        return str((await self._post("/v1/resume", {"resume": token}, None, RESUME_REQUEST_S))["url"])

    async def connect(self, url: str) -> aiohttp.ClientWebSocketResponse:
        try:
            async with asyncio.timeout(REQUEST_S):
                return await self._http.ws_connect(
                    url,
                    protocols=[SUBPROTOCOL],
                    heartbeat=HEARTBEAT_S,
                    max_msg_size=MAX_MESSAGE_BYTES,
                    timeout=aiohttp.ClientWSTimeout(ws_close=1),
                )
        except (aiohttp.ClientError, TimeoutError) as error:  # its text would quote the ticket
            cause = f"status {error.status}" if isinstance(error, aiohttp.ClientResponseError) else type(error).__name__
            raise RequestError("connection_lost", f"The room's socket did not open ({cause}).") from error

    async def _post(self, path: str, body: Mapping[str, Any], token: str | None, timeout_s: float) -> dict[str, Any]:
        return await self.request("POST", path, body, token, timeout_s)

    async def request(
        self, method: str, path: str, body: Mapping[str, Any] | None, token: str | None, timeout_s: float
    ) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        timeout = aiohttp.ClientTimeout(total=timeout_s)
        causes = []
        for _ in range(len(self._urls)):
            url = self._urls[0]
            try:
                async with self._http.request(method, url + path, json=body, headers=headers, timeout=timeout) as reply:
                    return await _read(reply)
            except (aiohttp.ClientError, TimeoutError) as error:
                causes.append(f"{url} ({str(error) or 'timed out'})")
                if self._urls[0] == url:  # or another request has already moved on
                    self.rotate()
        raise RequestError("gateway_unreachable", f"No gateway answered: {'; '.join(causes)}.")


async def _read(reply: aiohttp.ClientResponse) -> dict[str, Any]:
    try:
        body = dict(await reply.json(content_type=None))
        if reply.ok:
            return body
        code, message = body["error"]["code"], body["error"]["message"]
    except (ValueError, TypeError, KeyError):
        code, message = "bad_response", f"{reply.url.origin()} answered {reply.status}, and not as a Tickroom gateway."
    retry_after = reply.headers.get("Retry-After", "")
    raise RequestError(code, message, reply.status, float(retry_after) if retry_after.isdecimal() else None)
