"""From a queue to a seat. The ticket lives in the store, so every request may go to another gateway."""

from __future__ import annotations

import asyncio
import contextlib
import random
import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from tickroom.client.gateways import REQUEST_S, RequestError, may_pass, own_code
from tickroom.client.joining import Joining
from tickroom.client.seat import Seat
from tickroom.errors import TickroomError
from tickroom.wire.paths import api_path

RETRY_S = 0.5
CANCEL_S = 2
_LOST_MATCH = ("room_ended", "room_not_found", "match_cancelled")


class Waiting(NamedTuple):
    """How a wait for a match stands."""

    state: str  # party, waiting, found, accepted or matched
    waited_s: float
    estimate_s: float | None  # the whole wait that is usual of late
    missing: list[str]  # members of the party who have yet to ask


class Queueing:
    def __init__(self, joining: Joining, queue: str, on_wait: Callable[[Waiting], object] | None) -> None:
        if clashing := sorted(joining.request.keys() - {"options", "party"}):
            raise TickroomError("invalid_request", f"A queue chooses the room, so give no {' or '.join(clashing)}.")
        self._joining, self._queue, self._on_wait = joining, queue, on_wait

    async def seat(self) -> Seat:
        """A match that is cancelled before this player has its seat is not an error: it waits again."""
        while True:
            request = {"id": await self._room(), "options": self._joining.request.get("options")}
            try:
                return await replace(self._joining, request=request).seat()
            except TickroomError as error:
                if own_code(error) not in _LOST_MATCH:
                    raise

    async def _room(self) -> str:
        joining = self._joining
        path = api_path("games", joining.game, "tickets", secrets.token_hex(12))
        try:
            ticket = await self._insist("PUT", path, {"queue": self._queue, **joining.request}, joining.timeout_s)
            while True:
                if self._on_wait:
                    self._on_wait(Waiting(*(ticket[name] for name in Waiting._fields)))
                if ticket["room"]:
                    return str(ticket["room"])
                ticket = await self._insist("POST", f"{path}/wait", None, joining.resume_s)
        except BaseException:
            with contextlib.suppress(TickroomError, TimeoutError):  # if this fails, the ticket is soon abandoned
                async with asyncio.timeout(CANCEL_S):
                    await joining.gateways.request(
                        "DELETE", path, None, await joining.current_token(CANCEL_S), CANCEL_S
                    )
            raise

    async def _insist(self, method: str, path: str, body: dict[str, Any] | None, patience_s: float) -> dict[str, Any]:
        joining, clock = self._joining, asyncio.get_running_loop().time
        deadline = clock() + patience_s
        while True:
            try:
                token = await joining.current_token(REQUEST_S)
                return await joining.gateways.request(method, path, body, token, REQUEST_S, expected="ticket")
            except RequestError as error:
                wait_s = error.retry_after_s or RETRY_S
                if not may_pass(error) or clock() + wait_s >= deadline:
                    raise
                await asyncio.sleep(wait_s * random.uniform(1, 1.25))
