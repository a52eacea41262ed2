"""Players for any game: their options, inputs and commands are made up from its schema."""

from __future__ import annotations

import asyncio
import contextlib
import math
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

from tickroom.bundle.build import Build
from tickroom.client import Seat, Waiting, join
from tickroom.errors import TickroomError
from tickroom.wire.inputs import InputCodec
from tickroom_cli.checking.guesses import guess, guess_arguments
from tickroom_cli.drilling.evidence import Stay, now_ms

STEER_S = 0.25
COMMAND_S = 1.0  # on average
VISIT_S = 2.0
REJOIN_S = 0.6  # within an account's limit of joins a minute

_PROBE = "drill probe"  # no command has this name, so every game refuses it, in a step that is committed first
_CLOSED_DOOR = ("room_full", "room_locked", "room_not_found", "room_ended")


class Venue(NamedTuple):
    name: str
    kind: str
    queue: str | None = None  # if it has one, that chooses the room, and the name is not used


class Lobby(NamedTuple):
    """What all bots share."""

    build: Build
    urls: Sequence[str]
    options: Mapping[str, Any]  # these take the place of guesses
    stays: list[Stay]


class Bot:
    """Plays in its venue, follows portals, and joins again whenever it loses its seat."""

    def __init__(self, lobby: Lobby, venues: Sequence[Venue], account: str, token: str, rng: Random) -> None:
        self.account = account
        self.venues = venues
        self.seat: Seat | None = None
        self.refusals = 0
        self.refusal: TickroomError | None = None
        self.awaits_room = False  # its match was accepted some seconds ago
        self._lobby, self._token, self._rng = lobby, token, rng
        self._urls = rng.sample(lobby.urls, len(lobby.urls))
        self._stay: Stay | None = None
        self._past_reconnects = 0

    @property
    def reconnects(self) -> int:
        return self._past_reconnects + (self.seat.reconnects if self.seat else 0)

    async def run(self) -> None:
        """Until it is cancelled."""
        by_name = True
        while True:
            try:
                await self._visit(self._rng.choice(self.venues), by_name)
                by_name = True
            except TickroomError as error:
                self.refusals, self.refusal = self.refusals + 1, error
                by_name = error.code not in _CLOSED_DOOR  # quick play finds it another room
            await asyncio.sleep(REJOIN_S)

    async def probe(self) -> bool:
        """Waits for its room to answer something asked from now on. False if the seat ends first."""
        seat = self.seat
        while seat and seat.status != "closed":
            if await self._command(seat, _PROBE, {}) == "unknown_command":
                return True
            await asyncio.sleep(0.05)
        return False

    async def _visit(self, venue: Venue, by_name: bool) -> None:
        build = self._lobby.build
        wish: dict[str, Any] = {"token": self._token, "options": self._options(venue)}
        if venue.queue:
            wish |= {"queue": venue.queue, "on_wait": self._on_wait}
        else:
            wish |= {"room": venue.name if by_name else None, "kind": venue.kind}
        async with join(self._urls, build.game, resume_s=math.inf, **wish) as seat:  # the drill's patience bounds it
            self.seat, self._stay = seat, None
            self._stay_in(seat).note(seat.latest, now_ms())
            seat.listen(lambda happening: self._stay_in(seat).note(happening, now_ms()))
            try:
                await self._play(seat)
            finally:
                self._past_reconnects, self.seat = self.reconnects, None
                code = seat.reason.code if seat.reason else ""
                if code == "room_set_aside" or (seat.status == "closed" and code != "disconnected"):
                    self._stay_in(seat).ending = (code, now_ms())

    def _on_wait(self, waiting: Waiting) -> None:
        self.awaits_room = waiting.state == "accepted"

    def _options(self, venue: Venue) -> dict[str, Any]:
        kind = self._lobby.build.manifest["kinds"][venue.kind]
        described = kind["schema"]["options"]
        guesses = guess(described, self._rng) if described else {}
        filters = kind["match_defaults"] if venue.queue else {}  # bots that differ in these would never be matched
        return {**guesses, **filters, **self._lobby.options}

    async def _play(self, seat: Seat) -> None:
        async with asyncio.TaskGroup() as group:
            commanding = group.create_task(self._keep_commanding(seat))
            while seat.status != "closed":
                if controls := seat.game["schema"]["input"]:
                    seat.send(**InputCodec(controls).random(self._rng))
                await asyncio.sleep(STEER_S)
            commanding.cancel()

    async def _keep_commanding(self, seat: Seat) -> None:
        while True:
            await asyncio.sleep(self._rng.uniform(0, 2 * COMMAND_S))
            if commands := seat.game["schema"]["commands"]:
                name = self._rng.choice(sorted(commands))
                ids = [each.id for each in seat.latest.entities]
                await self._command(seat, name, guess_arguments(commands[name], self._rng, ids))

    async def _command(self, seat: Seat, name: str, arguments: Mapping[str, Any]) -> str | None:
        """The code of its refusal, if any."""
        self._stay_in(seat).sent += 1
        try:
            await seat.command(name, **arguments)
        except TickroomError as error:
            return error.code
        return None

    def _stay_in(self, seat: Seat) -> Stay:
        if self._stay is None or (self._stay.room, self._stay.seat) != (seat.room, seat.id):
            self._stay = Stay(seat.room, seat.id, self.account)
            self._lobby.stays.append(self._stay)
        return self._stay


class Roamer(Bot):
    """Goes from venue to venue, so that faults meet joins, leaves and recalls on their way."""

    async def _play(self, seat: Seat) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._rng.uniform(0, 2 * VISIT_S)):
                await super()._play(seat)
        if self._lobby.build.manifest["characters"] and self._rng.random() < 0.5:
            await seat.disconnect()  # its next room has to recall the character from this one
