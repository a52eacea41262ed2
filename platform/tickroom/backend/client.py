"""Calls into a game. Each is safe to repeat, so each is tried again, on any gateway, until its time is up."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import aiohttp

from tickroom.backend.signatures import Results, from_json, read_results
from tickroom.client.gateways import REQUEST_S, Gateways, RequestError
from tickroom.wire.paths import api_path

Fields = Mapping[str, Any]


@dataclass(frozen=True)
class RoomInfo:
    id: str
    kind: str
    name: str | None


@dataclass(frozen=True)
class Account:
    """An account in one game. `character` is None if it has never had one."""

    account: str
    room: str | None
    linked_to: str | None
    character: dict[str, Any] | None


class Backend:
    """`async with Backend(url, "town", token) as town:`. Failures are `RequestError`s, with the rules' own codes.

    `url` is a gateway, or several. If an error is `temporary`, the request may have been applied: send it again later.
    """

    def __init__(self, url: str | Sequence[str], game: str, token: str, *, timeout_s: float = 30) -> None:
        self.game = game
        self._urls = [url] if isinstance(url, str) else url
        self._token, self._timeout_s = token, timeout_s

    async def __aenter__(self) -> Self:
        self._http = aiohttp.ClientSession()
        try:
            self._gateways = Gateways(self._http, self._urls)
        except BaseException:
            await self._http.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.close()

    async def create_room(self, name: str, *, kind: str | None = None, options: Fields | None = None) -> RoomInfo:
        """Finds or creates a named room. `options` set fields of a new one."""
        body = {"room": name, "kind": kind, "options": options}
        return from_json(RoomInfo, await self._request("POST", self._path("rooms"), body))

    async def create_match(
        self,
        id: str,
        seats: Mapping[str, Fields],
        *,
        kind: str | None = None,
        options: Fields | None = None,
        reserve_s: float | None = None,
    ) -> RoomInfo:
        """An unlisted room that only the accounts in `seats` can join, by its id. One `id` of yours makes one room."""
        body = {"id": id, "seats": seats, "kind": kind, "options": options, "reserve_s": reserve_s}
        return from_json(RoomInfo, await self._request("POST", self._path("matches"), body))

    async def reserve(self, room: str, seats: Mapping[str, Fields], *, reserve_s: float | None = None) -> None:
        """Holds a seat for each account, or for none. The rules get an account's data as `seat.data`."""
        body = {"seats": seats, "reserve_s": reserve_s}
        await self._request("POST", api_path("rooms", room, "reservations"), body)

    async def command_room(self, room: str, name: str, arguments: Fields | None = None, *, id: str) -> Any:
        """Runs a `@backend_command` of the Room once for this `id`. Returns its reply, or raises its refusal."""
        return await self._command(api_path("rooms", room), name, arguments, id)

    async def command_character(self, account: str, name: str, arguments: Fields | None = None, *, id: str) -> Any:
        """The same for a Player's command, whether a room holds the character or not."""
        return await self._command(self._path("accounts", account), name, arguments, id)

    async def account(self, account: str) -> Account:
        return from_json(Account, await self._request("GET", self._path("accounts", account)))

    async def results(self, cursor: str | None = None, *, limit: int = 100) -> Results:
        path = self._path("results", cursor=cursor or "", limit=limit)
        return read_results(self.game, await self._request("GET", path))

    async def set_service(self, name: str, url: str, secret: str, *, results: bool = False) -> None:
        """Says where the rules' calls to `name` go, and whether results are pushed there. It needs `admin`."""
        body = {"url": url, "secret": secret, "results": results}
        await self._request("PUT", self._path("services", name), body)

    def _path(self, *parts: str, **query: object) -> str:
        return api_path("games", self.game, *parts, **query)

    async def _command(self, path: str, name: str, arguments: Fields | None, id: str) -> Any:
        answer = await self._request("POST", f"{path}/commands", {"id": id, "name": name, "arguments": arguments})
        return answer["value"]

    async def _request(self, method: str, path: str, body: Fields | None = None) -> dict[str, Any]:
        clock = asyncio.get_running_loop().time
        deadline, pause_s = clock() + self._timeout_s, 0.1
        while True:
            try:
                left_s = min(REQUEST_S, max(0.1, deadline - clock()))
                return await self._gateways.request(method, path, body, self._token, left_s)
            except RequestError as error:
                wait_s = max(pause_s, error.retry_after_s or 0) * random.uniform(1, 1.25)
                if not error.temporary or clock() + wait_s >= deadline:
                    raise
            self._gateways.rotate()
            await asyncio.sleep(wait_s)
            pause_s = min(2 * pause_s, 2)
