"""Requests to whichever of several gateways answers."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from http import HTTPStatus
from typing import Any

import aiohttp

from tickroom.errors import TickroomError
from tickroom.wire.messages import SUBPROTOCOLS
from tickroom.wire.paths import api_path

REQUEST_S = 20  # longer than a gateway's own deadline for a join
RESUME_REQUEST_S = 5
HEARTBEAT_S = 10
MAX_MESSAGE_BYTES = 64 * 2**20
NOT_REFUSALS = ("bad_response", "connection_lost")  # a proxy or the line spoke, and no gateway


class RequestError(TickroomError):
    """A gateway's refusal. `status` is the HTTP status, or 0 if none answered."""

    def __init__(self, code: str, message: str, status: int = 0, retry_after_s: float | None = None) -> None:
        super().__init__(code, message)
        self.status = status
        self.retry_after_s = retry_after_s

    @property
    def temporary(self) -> bool:
        return self.status in (0, 408, 429) or self.status >= 500


class RoomRefusal(RequestError):  # noqa: N818
    """A room said no. A game's rules may choose any code, even one of ours, so nothing may act on it."""


def own_code(error: TickroomError) -> str | None:
    """The code, if it is certainly Tickroom's."""
    return None if isinstance(error, RoomRefusal) else error.code


def may_pass(error: RequestError) -> bool:
    """Only a gateway can refuse for good. A proxy's page says nothing of the seat, whatever its status."""
    return error.temporary or own_code(error) in NOT_REFUSALS


class Gateways:
    def __init__(self, http: aiohttp.ClientSession, urls: Sequence[str]) -> None:
        if not urls or not all(url.startswith(("http://", "https://")) for url in urls):
            raise TickroomError("invalid_url", f"A gateway's URL starts with http:// or https://, unlike {urls!r}.")
        self._http = http
        self._urls = [url.rstrip("/") for url in urls]

    def rotate(self) -> None:
        """Puts the gateway in use last in line."""
        self._urls.append(self._urls.pop(0))

    async def new_guest(self, timeout_s: float) -> str:
        return str((await self.request("POST", "/v1/guests", {}, None, timeout_s, expected="token"))["token"])

    async def join(self, game: str, request: Mapping[str, Any], token: str, timeout_s: float) -> dict[str, Any]:
        """The grant of a seat: its `room`, `seat` and `account`, and its `socket` or else the `url` of one."""
        path = api_path("games", game)

        async def ask(url: str) -> dict[str, Any]:
            grant = await self._join_by_socket(f"{url}{path}/socket", {"token": token, "join": request})
            return grant or await self._ask("POST", f"{url}{path}/join", request, token, "url")

        return await self._ask_in_turn(ask, timeout_s)

    async def _join_by_socket(self, url: str, request: Mapping[str, Any]) -> dict[str, Any] | None:
        """It takes the room one commit, and not two. None if no gateway answers on a socket."""
        try:
            socket = await self.connect(url)
        except RequestError:
            return None
        answer: Any = None
        try:
            with contextlib.suppress(ConnectionError, TypeError, ValueError):  # it closed, or is not a gateway's
                await socket.send_json(request)
                answer = await socket.receive_json()
        finally:
            if not (isinstance(answer, dict) and answer.get("type") == "joined"):
                await socket.close()
        match answer:
            case {"type": "joined"}:
                return {**answer, "socket": socket}
            case {"type": "refused", "status": int(status), "error": {"code": str(code), "message": str(message)}}:
                raise _refusal(code, message, status, answer.get("retry_after_s"))
        return None

    async def resume(self, resume: str, timeout_s: float = RESUME_REQUEST_S, token: str = "") -> dict[str, Any]:
        """A new grant of the seat that `resume` stands for. It may renew a guest's `token`."""
        return await self.request("POST", "/v1/resume", {"resume": resume}, token, timeout_s, expected="url")

    async def connect(self, url: str) -> aiohttp.ClientWebSocketResponse:
        try:
            async with asyncio.timeout(REQUEST_S):
                return await self._http.ws_connect(
                    url,
                    protocols=list(SUBPROTOCOLS),
                    heartbeat=HEARTBEAT_S,
                    max_msg_size=MAX_MESSAGE_BYTES,
                    timeout=aiohttp.ClientWSTimeout(ws_close=1),
                )
        except (aiohttp.ClientError, TimeoutError) as error:  # its text would quote the ticket
            cause = f"status {error.status}" if isinstance(error, aiohttp.ClientResponseError) else type(error).__name__
            raise RequestError("connection_lost", f"The room's socket did not open ({cause}).") from error

    async def request(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | None,
        token: str | None,
        timeout_s: float,
        *,
        expected: str | None = None,
    ) -> dict[str, Any]:
        """`expected` is a key of the reply, by which a gateway's is told from a proxy's."""
        return await self._ask_in_turn(lambda url: self._ask(method, url + path, body, token, expected), timeout_s)

    async def _ask(
        self, method: str, url: str, body: Mapping[str, Any] | None, token: str | None, expected: str | None
    ) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with self._http.request(method, url, json=body, headers=headers) as reply:
            return await _read(reply, expected)

    async def _ask_in_turn(self, ask: Callable[[str], Awaitable[dict[str, Any]]], timeout_s: float) -> dict[str, Any]:
        """Asks each gateway, while the fault may be that gateway's own. The request must be safe to repeat."""
        clock = asyncio.get_running_loop().time
        deadline, causes = clock() + timeout_s, []
        failure: RequestError | None = None
        for _ in range(len(self._urls)):
            url = self._urls[0]
            try:
                async with asyncio.timeout(timeout_s):
                    return await ask(url)
            except RequestError as error:
                if not may_pass(error) or error.code.startswith("too_many_"):
                    raise
                if failure is None or failure.code in NOT_REFUSALS:  # a gateway's own word says most
                    failure = error
            except (aiohttp.ClientError, TimeoutError) as error:
                causes.append(f"{url} ({str(error) or 'timed out'})")
            if self._urls[0] == url:  # or another request has already moved on
                self.rotate()
            if failure and clock() > deadline:
                break
        raise failure or RequestError("gateway_unreachable", f"No gateway answered: {'; '.join(causes)}.")


async def _read(reply: aiohttp.ClientResponse, expected: str | None) -> dict[str, Any]:
    try:
        body = await reply.json(content_type=None)
    except (aiohttp.ClientPayloadError, ValueError) as error:
        if reply.content_type == "application/json" or not isinstance(error, ValueError):
            raise RequestError("connection_lost", f"The reply from {reply.url.origin()} was cut short.") from error
        body = None
    retry_after = reply.headers.get("Retry-After", "")
    retry_after_s = float(retry_after) if retry_after.isdecimal() else None
    match body:
        case dict() if reply.ok and (expected is None or expected in body):
            return body
        case {"error": {"code": str(code), "message": str(message)}}:
            raise _refusal(code, message, reply.status, retry_after_s)
    message = f"{reply.url.origin()} answered {reply.status}, and not as a Tickroom gateway."
    raise RequestError("bad_response", message, reply.status, retry_after_s)


def _refusal(code: str, message: str, status: int, retry_after_s: float | None) -> RequestError:
    if status == HTTPStatus.CONFLICT:
        return RoomRefusal(code, message, status)
    return RequestError(code, message, status, retry_after_s)
