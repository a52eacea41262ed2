"""Fills the seats that a deployment's rooms offer to agents. Any number of these may run: a room gives out its own."""

from __future__ import annotations

import asyncio
import logging
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import aiohttp

from tickroom.agents.interface import Policy, read_agent_file
from tickroom.agents.playing import Playing
from tickroom.bundle.config import read_config
from tickroom.bundle.folder import GameFolder
from tickroom.client import join
from tickroom.client.gateways import REQUEST_S, Gateways, RequestError, may_pass
from tickroom.errors import TickroomError
from tickroom.sim.seats import display_name

LOOK_S = 0.5  # between two looks for seats
SHUN_S = 10.0  # before a room that refused an agent is asked again
MAX_SEATS = 64
PATIENCE_S = 10.0

_log = logging.getLogger("tickroom.agents")


async def run_agents(
    url: str | Sequence[str],
    folder: str | Path,
    policy: Policy,
    *,
    token: str,
    kind: str | None = None,
    name: str = "Agent",
    max_seats: int = MAX_SEATS,
    patience_s: float = PATIENCE_S,
) -> None:
    """Plays until it is cancelled, and then gives up its seats. `token` is an operator's, with the scope `backend`.

    `folder` is the game's, for its id and its agent.py. All seats share the `policy`, and may call it at once.
    """
    game = read_config(GameFolder(Path(folder)).text("game.toml")).settings["game"]
    name = display_name({"name": name}, {}, "Agent")
    defined, urls = read_agent_file(Path(folder)), [url] if isinstance(url, str) else url
    clock = asyncio.get_running_loop().time
    seats: set[asyncio.Task[None]] = set()
    shunned: dict[str, float] = {}  # by room, until when

    async def play(room: str, resume: str) -> None:
        try:
            async with join(urls, game, resume=resume) as seat:
                _log.info("Room %s, seat %s: seated.", room, seat.id)
                await Playing(seat, defined, policy, patience_s).run()
            _log.info("Room %s: an agent left, since no person has been there for a while.", room)
        except TickroomError as error:
            _log.info("Room %s: an agent left. %s", room, error)
            if error.code != "replaced":
                shunned[room] = clock() + SHUN_S
        except Exception:  # nobody awaits this task
            _log.exception("Room %s: an agent failed.", room)
            shunned[room] = clock() + SHUN_S

    async def take_seat(room: str) -> None:
        asked = {"number": 1 + secrets.randbelow(2**53), "name": name}
        try:
            grant = await gateways.request("POST", f"/v1/rooms/{room}/agents", asked, token, REQUEST_S)
        except TickroomError as error:
            if error.code in ("forbidden", "invalid_token"):
                raise
            if error.code != "no_agent_wanted":  # which means that somebody else was quicker
                _log.warning("Room %s refused an agent: %s", room, error)
                shunned[room] = clock() + SHUN_S
            return
        seats.add(task := asyncio.create_task(play(room, grant["resume"])))
        task.add_done_callback(seats.discard)

    async with aiohttp.ClientSession() as http:
        gateways = Gateways(http, urls)
        offers = _Offers(gateways, game, kind, token)
        try:
            while True:
                shunned = {room: until for room, until in shunned.items() if until > clock()}
                for room in await offers.look():
                    if len(seats) < max_seats and room not in shunned:
                        await take_seat(room)
                await asyncio.sleep(LOOK_S)
        finally:
            for task in seats:
                task.cancel()
            await asyncio.gather(*seats, return_exceptions=True)


class _Offers:
    """Goes round the list a page at a time. A first look that fails is an error; a later outage is waited out."""

    def __init__(self, gateways: Gateways, game: str, kind: str | None, token: str) -> None:
        self._gateways, self._game, self._kind, self._token = gateways, game, kind, token
        self._cursor: str | None = None
        self._is_reachable: bool | None = None

    async def look(self) -> list[str]:
        """A room's id, once for each agent that it wants."""
        query = urlencode({key: value for key, value in (("kind", self._kind), ("cursor", self._cursor)) if value})
        path = f"/v1/games/{self._game}/agent-seats?{query}"
        try:
            page: dict[str, Any] = await self._gateways.request("GET", path, None, self._token, REQUEST_S)
        except RequestError as error:
            if self._is_reachable is None or not may_pass(error):
                raise
            if self._is_reachable:
                _log.warning("%s Trying again.", error)
            self._is_reachable = False
            return []
        if not self._is_reachable:
            _log.info("Waiting for rooms of %s that want agents.", self._game)
        self._is_reachable, self._cursor = True, page["next"]
        return [room["id"] for room in page["rooms"] for _ in range(room["wanted"])]
