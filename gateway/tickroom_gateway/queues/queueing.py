"""A gateway's share of the queues: it answers those who wait, takes turns at passes, and makes matches' rooms."""

from __future__ import annotations

import asyncio
import contextlib
import json
import math
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from functools import partial
from typing import Any, Literal

from tickroom.errors import TickroomError
from tickroom.rules.options import check_option_names
from tickroom.rules.standing import Rating
from tickroom.sim.journal import Assemble, End
from tickroom.sim.seats import display_name
from tickroom_actors.base.errors import RoomGone, Unavailable
from tickroom_actors.base.tasks import Tasks, clock, repeat
from tickroom_actors.client.rooms import Rooms
from tickroom_actors.store import Store
from tickroom_actors.store.queues import Proposal, Reading, Ticket
from tickroom_actors.store.records import MATCH_CODE
from tickroom_gateway.http.errors import quoted
from tickroom_gateway.joining.matchmaker import Matchmaker, Wish
from tickroom_gateway.queues.passes import run_pass

TEND_S = 0.1
IDLE_S = 2.0  # between two looks at a game in which nobody waits on this gateway
HOLD_S = 5.0  # the longest that a request waits for news
_RECHECK_S = {"accepted": 0.1, "party": 0.5}  # states whose end no tending announces


class Queueing:
    def __init__(self, store: Store, rooms: Rooms, matchmaker: Matchmaker, max_party: int) -> None:
        self._store, self._rooms, self._matchmaker, self._max_party = store, rooms, matchmaker, max_party
        self._tasks = Tasks()
        self._waiting: dict[tuple[str, str], set[asyncio.Event]] = defaultdict(set)  # by game and account
        self._wanted_until: dict[str, float] = {}  # by game
        self._looked_at = -math.inf

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._tasks.start(repeat(self._tend, TEND_S, "tend the queues"))
        try:
            yield
        finally:
            await self._tasks.close()

    async def open(self, wish: Wish, name: str, ticket_id: str) -> dict[str, Any]:
        account = wish.player.account
        release = await self._matchmaker.release(wish.game)
        queue = _declared(release.manifest, name)
        if wish.player.guest and not release.manifest["guests"]:
            raise TickroomError("guests_refused", "This game takes signed-in players only.")
        if len(wish.companions) >= (most := min(queue["team_size"], self._max_party)):
            raise TickroomError("invalid_request", f"A party in this queue has at most {most} players.")
        _check_options(release.manifest["kinds"][queue["kind"]], wish.options)
        filters = json.dumps(release.new_room(queue["kind"], wish.options).options, sort_keys=True)
        await self._matchmaker.count_join(account, wish.address)
        ratings = (await self._store.standings.of(wish.game, account, follow=False))["ratings"]
        rating = Rating(*ratings.get(queue["ladder"], ())).mu
        party = " ".join(sorted([account, *wish.companions]))
        await self._store.queues.open(wish.game, account, Ticket(ticket_id, name, filters, party, rating, "waiting"))
        return await self._look(wish.game, account, ticket_id, "read")

    async def wait(self, game: str, account: str, ticket_id: str) -> dict[str, Any]:
        """Renews the ticket, and answers when its state changes.

        Only a request's arrival accepts a match. One that has been held may have lost its client since.
        """
        news, until = asyncio.Event(), clock() + HOLD_S
        self._waiting[game, account].add(news)
        try:
            first = shown = await self._look(game, account, ticket_id, "renew")
            while shown["state"] == first["state"] != "matched" and (left_s := until - clock()) > 0:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(min(left_s, _RECHECK_S.get(shown["state"], left_s))):
                        await news.wait()
                news.clear()
                shown = await self._look(game, account, ticket_id, "read")
            return shown
        finally:
            self._waiting[game, account].discard(news)
            if not self._waiting[game, account]:
                del self._waiting[game, account]

    async def cancel(self, game: str, account: str, ticket_id: str) -> str | None:
        """The room that holds a seat for it, if it had been matched already."""
        reading = await self._store.queues.touch(game, account, ticket_id, "cancel")
        self._stir(game, account)
        return reading.ticket.room if reading else None

    async def _look(self, game: str, account: str, ticket_id: str, action: Literal["read", "renew"]) -> dict[str, Any]:
        reading = await self._store.queues.touch(game, account, ticket_id, action)
        if reading is None:
            raise TickroomError("ticket_not_found", "The ticket was cancelled, replaced by a newer one, or abandoned.")
        if reading.ticket.error:
            raise TickroomError(*reading.ticket.error)
        if reading.ticket.state == "waiting":  # a deploy may have removed its queue
            _declared((await self._matchmaker.release(game)).manifest, reading.ticket.queue)
        self._wanted_until[game] = clock() + 2 * HOLD_S
        return _shown(reading, await self._missing(game, reading.ticket))

    async def _missing(self, game: str, ticket: Ticket) -> list[str]:
        """The members of its party who have not yet asked for the same."""
        party = ticket.party.split()
        if len(party) == 1 or ticket.state != "waiting":
            return []
        wanted = (ticket.queue, ticket.filters, ticket.party)
        return [
            account
            for account, theirs in zip(party, await self._store.queues.tickets_of(game, party), strict=True)
            if theirs is None or theirs.room or (theirs.queue, theirs.filters, theirs.party) != wanted
        ]

    async def _tend(self) -> None:
        builds, now = self._store.builds, clock()
        self._wanted_until = {game: until for game, until in self._wanted_until.items() if until > now}
        games = set(self._wanted_until)
        if now - self._looked_at >= IDLE_S:
            self._looked_at = now
            games |= {game for game, build in (await builds.games()).items() if await self._has_queues(build)}
        for game in games:
            tending = await self._store.queues.tend(game)
            for account in tending.found:
                self._stir(game, account)
            for match in tending.ready:
                self._tasks.once(match.id, partial(self._make_room, game, match))
            if tending.pass_ms:
                self._tasks.once(("pass", game), partial(self._pass, game, tending.pass_ms))

    async def _has_queues(self, build: str) -> bool:
        """A game whose build cannot be read must not stop the queues of the others."""
        with contextlib.suppress(TickroomError):
            return "queues" in await self._store.builds.manifest(build)
        return False

    def _stir(self, game: str, account: str) -> None:
        for news in self._waiting.get((game, account), ()):
            news.set()

    async def _pass(self, game: str, now_ms: int) -> None:
        if queues := (await self._matchmaker.release(game)).manifest.get("queues"):
            await run_pass(self._store.queues, game, queues, now_ms)

    async def _make_room(self, game: str, match: Proposal) -> None:
        """It is safe to repeat. After an obstacle that may pass, such as a full cluster, the match is claimed again."""
        try:
            release = await self._matchmaker.release(game)
            queue = _declared(release.manifest, match.queue)
            new = release.new_room(queue["kind"], json.loads(match.filters), code=MATCH_CODE + match.id)
            room = await self._rooms.create(new)
            await self._rooms.submit(room.id, _assembly(match, queue))
        except (Unavailable, RoomGone):
            return
        except TickroomError as error:
            await self._store.queues.finish(game, match.id, error)
            return
        if not await self._store.queues.finish(game, match.id, room.id):
            await self._end_if_unknown(game, match, room.id)

    async def _end_if_unknown(self, game: str, match: Proposal, room: str) -> None:
        """The room of a match that was broken up holds seats that nobody will be told of."""
        tickets = await self._store.queues.tickets_of(game, list(match.tickets))
        ids = match.tickets.values()
        if any(each and each.id == id_ and each.room != room for each, id_ in zip(tickets, ids, strict=True)):
            await self._rooms.submit(room, End("its match was broken up"))


def _assembly(match: Proposal, queue: Mapping[str, Any]) -> Assemble:
    return Assemble.by_queue(match.queue, queue, [team.split() for team in match.teams])


def _declared(manifest: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    queues: Mapping[str, Mapping[str, Any]] = manifest.get("queues", {})
    if name not in queues:
        raise TickroomError("queue_not_found", f"The game has no queue {quoted(name)}.")
    return queues[name]


def _check_options(kind: Mapping[str, Any], options: Mapping[str, Any]) -> None:
    """What the room would refuse is refused now, and costs nobody a match."""
    record = kind["schema"]["options"]
    check_option_names(kind["match_by"], [each["name"] for each in record["fields"]] if record else [], options)
    display_name(options, {}, "")


def _shown(reading: Reading, missing: list[str]) -> dict[str, Any]:
    ticket = reading.ticket
    return {
        "ticket": ticket.id,
        "queue": ticket.queue,
        "state": "party" if missing else ticket.state,
        "missing": missing,
        "waited_s": (reading.now_ms - ticket.since_ms) / 1000,
        "estimate_s": None if reading.usual_wait_ms is None else reading.usual_wait_ms / 1000,
        "room": ticket.room,
    }
