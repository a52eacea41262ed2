"""One drill: seat the bots, strike each fault in turn, and gather the evidence."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from tickroom.bundle.build import Build
from tickroom.errors import TickroomError
from tickroom_actors.base.errors import StoreUnavailable
from tickroom_actors.store.homes import Home
from tickroom_actors.store.lifecycle import RoomState
from tickroom_actors.store.records import RoomRecord
from tickroom_cli.drilling.bots import Bot, Lobby, Roamer, Venue
from tickroom_cli.drilling.evidence import Broken, Evidence, now_ms
from tickroom_cli.drilling.faults import FAULTS, Scene
from tickroom_cli.drilling.plan import Plan, venues_of
from tickroom_cli.drilling.stack import START_LIMIT_S, Stack, until_nothing
from tickroom_cli.output import progress
from tickroom_cli.stack.games import install

MAX_REFUSALS = 5  # after which a bot is no longer waited for; it goes on trying
MAX_ROOMS = 10_000
MAX_OUTAGE_S = 120  # a longer grace period is not waited out

_ADVICE = "Give them what the rules want with --options or --claims."


@dataclass
class Strike:
    fault: str
    at_ms: int
    target: str = ""
    recovery_s: float | None = None  # until the last bot was answered again
    reconnects: int = 0


async def _cancel(tasks: Sequence[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks)


class Drill:
    def __init__(self, stack: Stack, build: Build, plan: Plan) -> None:
        self.strikes: list[Strike] = []
        self.broken: list[Broken] = []
        self.notes: list[str] = []
        self._stack, self._build, self._plan, self._rng = stack, build, plan, Random(plan.seed)
        self._lobby = Lobby(build, list(stack.gateways), plan.options, [])
        venues, self._numbers = venues_of(build, plan.queues), itertools.count()
        self._named = [venue for venue in venues if not venue.queue]
        self._queued = {venue.queue: venue for venue in venues if venue.queue}
        self._residents = [bot for venue in venues for bot in self._roomful(venue)]
        # In a queue, a roamer would take a resident's place in a match, and leave that one with nobody to play.
        self._roamers = [self._bot(Roamer, self._named)] if self._named else []
        self._bots: list[Bot] = []  # all that have ever been started
        self._aside: set[str] = set()
        self._tasks: list[asyncio.Task[None]] = []

    async def run(self) -> Evidence:
        """It strikes no more once the stack or a room has failed to recover."""
        await install(self._stack.store, self._build)
        await until_nothing(self._stack.lacking, START_LIMIT_S, "stack_failed")
        for venue in self._named:
            await self._open(venue)
        async with self._playing():
            await self._until_seated()
            try:
                for name in self._plan.order():
                    await self._strike(name)
                    if self._aside:
                        break
            except TickroomError as error:
                if not self.strikes:
                    raise
                self._break(error.code, str(error))
        try:
            return await self._gather()
        except StoreUnavailable as error:
            causes = " ".join([*(each.message for each in self.broken), str(error)])
            raise TickroomError("stack_failed", f"The journals could not be read. {causes}") from error

    def _roomful(self, venue: Venue) -> list[Bot]:
        return [self._bot(Bot, [venue]) for _ in range(self._headcount(venue))]

    def _headcount(self, venue: Venue) -> int:
        if venue.queue:
            queue = self._build.manifest["queues"][venue.queue]
            return int(queue["teams"] * queue["team_size"])
        seats: int = self._build.manifest["kinds"][venue.kind]["seats"]
        return min(self._plan.players, seats - 1 if seats > 2 else seats)  # one is left for the roamer

    def _bot(self, kind: type[Bot], venues: Sequence[Venue]) -> Bot:
        name = f"bot-{next(self._numbers)}"
        return kind(self._lobby, venues, *self._stack.sign_in(name, self._plan.claims), Random(self._rng.random()))

    async def _open(self, venue: Venue) -> None:
        async def lacking() -> str | None:
            try:
                await self._stack.post(f"/v1/games/{self._build.game}/rooms", {"room": venue.name, "kind": venue.kind})
            except TickroomError as error:
                if getattr(error, "temporary", False):
                    return f"a room of the kind {venue.kind} ({error})"
                self.notes.append(f"No room of the kind {venue.kind} could be opened: {error}")
            return None

        await until_nothing(lacking, self._plan.patience_s, "stack_failed")

    def _start(self, bots: Sequence[Bot]) -> list[asyncio.Task[None]]:
        tasks = [asyncio.create_task(bot.run()) for bot in bots]
        self._bots += bots
        self._tasks += tasks
        return tasks

    @contextlib.asynccontextmanager
    async def _playing(self) -> AsyncIterator[None]:
        self._start([*self._residents, *self._roamers])
        try:
            yield
        finally:
            await _cancel(self._tasks)
        for task in self._tasks:
            if not task.cancelled():
                task.result()

    @contextlib.asynccontextmanager
    async def _crowd(self, kind: str, size: int) -> AsyncIterator[None]:
        async def lacking() -> str | None:
            is_full = any(bot.refusal and bot.refusal.code == "cluster_full" for bot in bots)
            if any(bot.awaits_room for bot in bots):  # a queue does not say why
                places = await self._stack.store.hosts.places()
                is_full = places is not None and places.free == 0
            return None if is_full else "a newcomer to find the cluster full"

        if queued := [venue for venue in self._queued.values() if venue.kind == kind]:
            bots = [bot for _ in range(size) for bot in self._roomful(queued[0])]
        else:
            venues = [Venue(f"crowd-{len(self.strikes)}-{number}", kind) for number in range(size)]
            for venue in venues:
                await self._open(venue)
            bots = [self._bot(Bot, [venue]) for venue in venues]
        tasks = self._start(bots)
        await until_nothing(lacking, self._plan.patience_s, "not_recovered")
        yield
        await _cancel(tasks)

    async def _until_seated(self) -> None:
        async def lacking() -> str | None:
            return None if all(bot.seat or bot.refusals >= MAX_REFUSALS for bot in self._residents) else "bots"

        with contextlib.suppress(TickroomError):
            await until_nothing(lacking, self._plan.patience_s, "nobody_joined")
        for venue in self._queued.values():
            self._check_match_began(venue)
        entered = {stay.account for stay in self._lobby.stays}
        outside = [bot for bot in self._residents if bot.account not in entered]
        if len(outside) == len(self._residents):
            advice = _ADVICE + self._queue_advice(outside)
            raise TickroomError("nobody_joined", f"No bot could join: {outside[0].refusal} {advice}")
        for bot in outside:
            cause = f"{bot.refusal or 'It was still waiting.'}{self._queue_advice([bot])}"
            self.notes.append(f"A bot could not join a room of the kind {bot.venues[0].kind}: {cause}")

    def _check_match_began(self, venue: Venue) -> None:
        """A seat proves nothing while its match may yet be cancelled for want of the others."""
        bots = {bot.account: bot for bot in self._residents if bot.venues[0].queue == venue.queue}
        entered = Counter(stay.room for stay in self._lobby.stays if stay.account in bots)
        if self._headcount(venue) not in entered.values() and not all(bot.seat for bot in bots.values()):
            refusals = [f"{bot.refusal} {_ADVICE}" for bot in bots.values() if bot.refusal]
            cause = refusals[0] if refusals else f"Its bots were still waiting after {self._plan.patience_s:g} s."
            raise TickroomError("nobody_joined", f"No match of the queue {venue.queue} got all its players: {cause}")

    def _queue_advice(self, bots: Sequence[Bot]) -> str:
        kinds = {bot.venues[0].kind for bot in bots if not bot.venues[0].queue}
        queues = self._build.manifest.get("queues", {})
        flags = " or ".join(f"--queue {name}" for name, queue in queues.items() if queue["kind"] in kinds)
        return f" If the rules take only players from a queue, give {flags}." if flags else ""

    async def _strike(self, name: str) -> None:
        fault, rooms = FAULTS[name], await self._occupied()
        strike, reconnects = Strike(name, now_ms()), self._reconnects()
        self.strikes.append(strike)
        strike.target, mend = await fault.strike(
            Scene(self._stack, rooms, self._rng, self._plan.patience_s, self._crowd)
        )
        progress(f"{name}: {strike.target}" if strike.target else "The bots are playing.")
        probes = {bot: asyncio.create_task(self._probe(bot, strike)) for bot in self._residents if bot.seat}
        newcomers = {queue: self._roomful(venue) for queue, venue in self._queued.items()}
        queueing = self._start([bot for bots in newcomers.values() for bot in bots])
        try:
            if fault.held_s:
                await asyncio.sleep(fault.held_s + (self._longest_grace_s() if fault.outlasts_grace else 0))
                await mend()
            await until_nothing(lambda: self._unanswered(probes), self._plan.patience_s, "not_recovered")
        except TickroomError:
            strike.recovery_s = None
            raise
        finally:
            for probe in probes.values():
                probe.cancel()
            strike.reconnects = self._reconnects() - reconnects
            if not fault.held_s:
                await mend()
        await until_nothing(lambda: self._unmatched(newcomers), self._plan.patience_s, "not_recovered")
        await until_nothing(self._stack.lacking, self._plan.patience_s, "not_recovered")
        await asyncio.sleep(self._plan.play_s * self._rng.uniform(0.5, 1.5))  # so that journals differ in length
        await _cancel(queueing)
        await self._note_aside()
        strike.reconnects = self._reconnects() - reconnects
        if strike.reconnects and not (fault.closes_sockets or self._aside):
            self._break("socket_closed", f"{strike.reconnects} sockets closed, though their gateways were well.")

    def _longest_grace_s(self) -> float:
        graces: list[float] = [kind["grace_s"] or 0 for kind in self._build.manifest["kinds"].values()]
        if max(graces) > MAX_OUTAGE_S:
            self.notes.append(f"The long outage did not outlast a grace period of over {MAX_OUTAGE_S} s.")
        return max((each for each in graces if each <= MAX_OUTAGE_S), default=0)

    async def _occupied(self) -> list[RoomRecord]:
        rooms: list[RoomRecord] = []

        async def lacking() -> str | None:
            ids = list(dict.fromkeys(bot.seat.room for bot in self._residents if bot.seat))
            rooms[:] = [room for room in await self._stack.store.rooms.get_many(ids) if room and room.owner]
            return None if rooms else f"a bot to get a seat again ({self._residents[0].refusal or 'none was refused'})"

        await until_nothing(lacking, self._plan.patience_s, "not_recovered")
        return rooms

    @staticmethod
    async def _probe(bot: Bot, strike: Strike) -> None:
        began = time.monotonic()
        if await bot.probe():
            strike.recovery_s = round(time.monotonic() - began, 3)

    async def _unanswered(self, probes: Mapping[Bot, asyncio.Task[None]]) -> str | None:
        await self._note_aside()
        for bot, probe in probes.items():
            if not probe.done() and bot.seat and bot.seat.room not in self._aside:
                cause = f": {bot.seat.reason.code}" if bot.seat.reason else ""
                return f"room {bot.seat.room} to answer a seat that is {bot.seat.status}{cause}"
        return None

    async def _unmatched(self, newcomers: Mapping[str, Sequence[Bot]]) -> str | None:
        """One seat is enough, since residents whose match has ended may take the others."""
        entered = {stay.account for stay in self._lobby.stays}
        for queue, bots in newcomers.items():
            if not self._aside and entered.isdisjoint(bot.account for bot in bots):
                return f"the queue {queue} to seat a newcomer ({bots[0].refusal or 'none was refused'})"
        return None

    async def _note_aside(self) -> None:
        with contextlib.suppress(StoreUnavailable):
            for room in await self._rooms():
                if room.state is RoomState.ASIDE and room.id not in self._aside:
                    self._aside.add(room.id)
                    self._break(
                        "room_set_aside", f"Room {room.id}, of the kind {room.kind}, was set aside. {room.reason}"
                    )

    async def _rooms(self) -> list[RoomRecord]:
        ids = await self._stack.store.replays.rooms(self._build.game, 0, MAX_ROOMS)
        return [room for room in await self._stack.store.rooms.get_many(ids) if room]

    async def _gather(self) -> Evidence:
        """In this order, each reading includes all that the one before it has caused."""
        store, game = self._stack.store, self._build.game
        await self._note_aside()
        homes = await self._bring_home() if self._build.manifest["characters"] else {}
        replays = store.replays
        journals = {room: await replays.read(room) for room in await replays.rooms(game, 0, MAX_ROOMS)}
        for room in journals:
            if (record := await store.rooms.get(room)) and record.outbox:
                await store.outbox.flush(record)
        results: list[str] = []
        cursor = None
        while True:
            page, cursor = await store.results.read(game, cursor, 1000)
            if not page:
                return Evidence(self._build, self._lobby.stays, journals, results, homes, now_ms())
            results += [each["id"] for each in page]

    async def _bring_home(self) -> dict[str, Home]:
        game, homes = self._build.game, dict[str, Home]()

        async def lacking() -> str | None:
            for bot in self._bots:
                homes[bot.account] = await self._stack.store.homes.get(game, bot.account)
            away = [account for account, home in homes.items() if home.room and home.room not in self._aside]
            recalls = [self._stack.post(f"/v1/games/{game}/recall", {"account": account}) for account in away]
            await asyncio.gather(*recalls, return_exceptions=True)
            return "characters" if away else None

        with contextlib.suppress(TickroomError):  # the audit names those that are still away
            await until_nothing(lacking, self._plan.patience_s, "character_lost")
        return {account: home for account, home in homes.items() if home.room not in self._aside}

    def _reconnects(self) -> int:
        return sum(bot.reconnects for bot in self._residents)

    def _break(self, code: str, message: str) -> None:
        self.broken.append(Broken(code, message, now_ms()))
