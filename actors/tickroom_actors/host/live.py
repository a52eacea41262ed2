"""A loaded room. One loop owns it: step, commit, and only then show.

Each turn does the most urgent thing: rest, if the room is to be let go; a tick that is due; arrivals, if a step between
two ticks has time; a renewal of the lease; and otherwise a wait. Requests only queue up and stir the loop, so nothing
ever sees a step that is not committed. Whatever is not the room's own work comes last: see spare_time.py.
"""

from __future__ import annotations

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from tickroom.errors import TickroomError
from tickroom.sim import inspection, journal
from tickroom.sim.outcome import Answer, Outcome
from tickroom.sim.seats import SeatState
from tickroom.sim.simulation import Simulation
from tickroom.wire.hub import Hub
from tickroom.wire.views import snapshot_in_slices
from tickroom_actors.base.environment import Environment
from tickroom_actors.base.errors import Moved, StoreUnavailable, Unavailable
from tickroom_actors.base.tasks import Signal, clock
from tickroom_actors.host.committer import MAX_OUTBOX, RENEW_S, Committer, persist
from tickroom_actors.host.occupancy import Occupancy
from tickroom_actors.host.pace import Pace
from tickroom_actors.host.recorder import Recorder
from tickroom_actors.host.room_time import Outages, RoomClock
from tickroom_actors.host.roomless import RoomlessRules
from tickroom_actors.host.settings import HostSettings
from tickroom_actors.host.sharing import Sharing
from tickroom_actors.host.sockets import Switchboard
from tickroom_actors.host.spare_time import Job, SpareTime, in_slices
from tickroom_actors.link import requests
from tickroom_actors.link.peer import Asker
from tickroom_actors.store import Store
from tickroom_actors.store.lifecycle import NEXT, RoomState
from tickroom_actors.store.records import RoomRecord

MAX_WAITING = 1024  # requests; more are refused with room_busy
MAX_ARRIVALS = 64  # requests in one entry
RESERVED_S = 2.0  # how long a room stays on the host that is kept for recalls, if none comes
QUARANTINE_S = 5.0
REJOIN_S = 0.005  # before the first tick after a takeover, so that sockets are back in time to see it
LONGEST_WAIT_S = 600.0
IDLE_RENEW_S = 10.0  # within which an idle room notices that its own shard has lost writes


class Equipment(NamedTuple):
    """What a host gives each of its activations."""

    settings: HostSettings
    store: Store
    env: Environment
    rules: RoomlessRules
    sharing: Sharing
    gateways_gone_at: Callable[[], float | None]


class Surroundings(NamedTuple):
    """What an activation shares with its room."""

    host: Equipment
    room: RoomRecord
    committer: Committer
    sockets: Switchboard
    signal: Signal
    clock: RoomClock
    is_shared: bool


class Waiting(NamedTuple):
    arrival: journal.Arrival
    asker: Asker | None = None
    conn: int = 0


class LiveRoom:
    def __init__(self, around: Surroundings, sim: Simulation, generation: int, activation: str) -> None:
        self.state = RoomState.LIVE
        self.spare_time = SpareTime(around.signal.send, around.host.sharing, around.host.env.cpu_s)
        self._packing: Job | None = None  # ahead of a checkpoint
        self._around, self._committer, self._sockets = around, around.committer, around.sockets
        self._sim, self._generation = sim, generation
        self._hub = self._sockets.hub = Hub(sim, generation, activation)
        self._occupancy = Occupancy(sim, around.room)
        tick_hz, self._group, first_tick = sim.config["tick_hz"], None, clock() + REJOIN_S * around.room.was_running
        if tick_hz and around.is_shared:
            self._group, first_tick = around.host.sharing.join_group(1 / tick_hz)
        self._pace = Pace(tick_hz, first_tick) if tick_hz else None
        self.is_idle = False  # its loop waits for its players, and leaves its lease to the host
        self._busy_s = 0.0
        self._waiting: deque[Waiting] = deque()
        self._leaving, self._next_build = False, sim.build.id
        self._movers: list[tuple[Asker, str]] = []
        self._left_for: str | None = None  # the build that its last checkpoint named
        self._started_at, self._singly_until = clock(), -math.inf
        self._step_s = 0.0  # what the next step may take: its frames cost about as much again as the last one did
        self.recorder = Recorder(around, sim, generation)
        around.clock.not_before(sim.now_ms)
        ownerless_ms = around.clock.now_ms() - sim.now_ms if around.room.was_running else 0
        self._outages = Outages(ownerless_ms / 1000, around.host.gateways_gone_at)

    def quarantine(self) -> None:
        """For a room that keeps crashing: whatever does it must now arrive alone, so that the rest get in."""
        self._hub.quarantine()
        self._singly_until = clock() + QUARANTINE_S

    def serve(self, asker: Asker, request: requests.RoomRequest) -> None:
        match request:
            case requests.Submit():
                self._submit(journal.arrival_from_plain(request.arrival), asker, request.socket, request.protocol)
            case requests.MoveTo():
                self._movers.append((asker, request.build))
                self.leave(request.build)
            case requests.TakeSnapshot(account) if account and not self._seats_of(account):
                asker.reply(None)
            case requests.TakeSnapshot(account):
                work = partial(snapshot_in_slices, self._sim, self._generation, account)
                self.spare_time.ask(asker, work, shared_as=("snapshot", account))
            case requests.Inspect():
                self.spare_time.ask(asker, partial(inspection.of_simulation, self._sim), shared_as="inspect")
            case requests.FindSeats(account):
                self.spare_time.ask(asker, partial(self._seats_of, account))
            case requests.StayAwake():
                self.spare_time.ask(asker, self._occupancy.stay)
            case requests.Sleep(force):
                self.spare_time.ask(asker, partial(self._sleep, force))
            case requests.Expire():
                self.spare_time.ask(asker, self._expire)

    def _submit(self, arrival: journal.Arrival, asker: Asker, socket: int, protocol: int) -> None:
        if self._around.host.settings.reserved and not isinstance(arrival, journal.Recall | journal.Peek):
            raise Moved("The room is awake only for a recall.")
        is_unleased = type(arrival) is journal.Join and not (arrival.lease or arrival.spectator)
        if is_unleased and self._sim.build.manifest["characters"]:
            raise Moved("The room has moved to a build with characters, which this join does not bring.")
        if len(self._waiting) >= MAX_WAITING:
            raise Unavailable("room_busy", f"The room has {MAX_WAITING} requests waiting.")
        if isinstance(arrival, journal.Reserve):
            self._occupancy.stay()
        conn = self._sockets.admit(asker.peer, socket, protocol) if socket else 0
        self._waiting.append(Waiting(arrival, asker, conn))
        self._around.signal.send()

    def _seats_of(self, account: str | None) -> list[int]:
        return [seat.id for seat in self._sim.seats.values() if account in (None, seat.account)]

    def _sleep(self, force: bool) -> None:
        if not self._occupancy.is_occupied:
            self.leave()
            return
        endless = self._sim.config["grace_s"] is None
        holding = [seat for seat in self._sim.seats.values() if seat.connected or not (endless and seat.epoch)]
        if not (force and holding):
            raise TickroomError("room_occupied", "Players or reservations keep the room awake.")
        self._waiting += [Waiting(journal.Leave(seat.id, "kicked", "The room was put to sleep.")) for seat in holding]
        self._around.signal.send()
        raise Moved("The room is being emptied.")

    def _expire(self) -> None:
        if self._occupancy.is_occupied or self._waiting:
            raise TickroomError("room_occupied", "Somebody has come back to the room.")
        self._waiting.append(Waiting(journal.End("expired")))
        self._around.signal.send()

    def leave(self, build: str | None = None) -> None:
        """Checkpoints and lets go. Sockets follow the room to its next owner, which runs `build` if one is given."""
        self._leaving, self._next_build = True, build or self._next_build
        self._around.signal.send()

    def close(self) -> None:
        for waiting in self._waiting:
            if waiting.asker:
                waiting.asker.refuse(Moved())
        for asker, build in self._movers:
            if build == self._left_for:
                asker.reply()
            else:
                asker.refuse(Moved())
        self.spare_time.close()
        if self._group is not None:
            self._around.host.sharing.leave_group(self._group)
        self._sim.close()

    async def anchor(self) -> None:
        """Saves a room that is new, or new to this build or runtime, before anything is journalled after it."""
        if self._sim.unleased:
            await self._committer.start_delivery()  # or a lease that is on its way back would look like a new one
        leases = [await persist(self._around.host.env, partial(self._lease, seat)) for seat in self._sim.unleased]
        await self._step(tick=False, checkpoint=True, first=leases)

    async def _lease(self, seat: SeatState) -> journal.Lease | journal.Leave:
        """Takes the character of a player who was seated before the game had any."""
        room = self._around.room
        try:
            home = await self._around.host.store.homes.acquire(room.game, seat.account, room.id)
        except StoreUnavailable:
            raise
        except TickroomError as error:
            return journal.Leave(seat.id, error.code, error.message)
        if home.room != room.id:
            return journal.Leave(seat.id, "recalled", "Your character is in another room.")
        return journal.Lease(seat.id, home.lease, home.character)

    async def check_leases(self) -> None:
        """After a rewind, unseats each character that has gone elsewhere since."""
        room, homes = self._around.room, self._around.host.store.homes
        for account, lease in [(seat.account, seat.lease) for seat in self._sim.seats.values() if seat.lease]:
            home = await persist(self._around.host.env, lambda: homes.get(room.game, account))  # noqa: B023
            if home.lease > lease or (home.lease == lease and home.room != room.id):
                self._waiting.appendleft(Waiting(journal.Recall(account, lease)))
                self._around.signal.send()

    async def run(self) -> None:
        """Returns once the room has been saved and let go."""
        while self.state is RoomState.LIVE:
            self._outages.turned()
            if resting := self._resting_state():
                await self._rest(resting)
            elif self._is_empty():
                await self._sleep_or_end()
            elif len(self._committer.outbox) > MAX_OUTBOX:
                await asyncio.wait([self._committer.start_delivery()], timeout=RENEW_S)
                await self._committer.renew(RoomState.LIVE)
            else:
                await self._turn()
            began_s = self._around.host.env.cpu_s()
            self._sockets.send_output()
            self._busy_s += self._around.host.env.cpu_s() - began_s
            self.recorder.turned(self._occupancy.summary.players)
            # A room that has been let go answers nothing more: its askers try again, and so may wake it.
            if self.state is RoomState.LIVE and self._until_spare_time() <= 0:
                await self.spare_time.do_next()
        self.recorder.close(asleep=self.state is RoomState.ASLEEP)

    async def _sleep_or_end(self) -> None:
        if self._occupancy.sleeps:
            await self._rest(RoomState.ASLEEP)
        else:
            self._waiting.append(Waiting(journal.End("empty")))
            await self._step(tick=False)

    async def _rest(self, state: RoomState) -> None:
        if state is RoomState.ASLEEP and (seconds := self._occupancy.keep_code_s):
            await self._committer.end_later(seconds)
        await self._step(tick=False, checkpoint=True, state=state)

    async def _turn(self) -> None:
        now = clock()
        singly = now < self._singly_until
        if self._take_tick(now):
            await self._step(tick=True, most=1 if singly else MAX_ARRIVALS)
        elif self._committer.behind or (self._waiting and not singly and self._has_time(now)):
            await self._step(tick=False)
        elif now - self._committer.renewed_at >= RENEW_S:
            await self._committer.renew(RoomState.LIVE)
        else:
            until_step = self._pace.due - now if self._pace else self._until_event()
            until_renewal = self._committer.renewed_at + RENEW_S + 0.001 - now
            self.is_idle = self._around.is_shared and self._pace is None and self._occupancy.is_occupied
            await self._around.signal.wait(
                min(until_step, LONGEST_WAIT_S if self.is_idle else until_renewal, self._until_spare_time())
            )
            self.is_idle = False

    def was_vouched_for(self) -> None:
        """Its host has told Redis that it is idle, which does for a renewal."""
        self._outages.turned()

    def keep_lease(self, vouched_since: float) -> None:
        """For an idle room, about once a second. `vouched_since` is when its host's heartbeats last had a gap."""
        if self._committer.renewed_at < vouched_since:  # it may have been replaced, or have a pause to announce
            self._around.signal.send()
        elif clock() - self._committer.renewed_at > IDLE_RENEW_S:
            self._committer.tasks.once("renewal", self._renew_idly)

    async def _renew_idly(self) -> None:
        if not await self._committer.try_renewing():
            self._around.signal.send()

    def take_busy_s(self) -> float:
        """The CPU time of its steps and frames, since the last call."""
        busy_s, self._busy_s = self._busy_s, 0.0
        return busy_s

    def _until_spare_time(self) -> float:
        if self._pace is None:
            return self.spare_time.wait_s(math.inf, math.inf)
        return self.spare_time.wait_s(self._pace.due - clock(), 1 / self._sim.config["tick_hz"])

    def _has_time(self, now: float) -> bool:
        """Whether a step would end before the next tick. If not, joins wait for that tick, and do not delay it."""
        return self._pace is None or now + self._step_s < self._pace.due

    def _take_tick(self, now: float) -> bool:
        """A turn-based room ticks whenever something has happened."""
        if (pace := self._pace) is None:
            return bool(self._waiting) or self._until_event() <= 0
        due = pace.due
        if taken := pace.take(now):
            self.recorder.skipped(round((pace.due - due) * self._sim.config["tick_hz"]) - 1)
        return taken

    def _until_event(self) -> float:
        due = [each for each in (self._occupancy.summary.due_ms, self._hub.due_ms) if each is not None]
        return (min(due) - self._around.clock.now_ms()) / 1000 if due else math.inf

    def _resting_state(self) -> RoomState | None:
        occupancy = self._occupancy
        if occupancy.summary.ended:
            return RoomState.ENDED
        if self._leaving or (self._around.host.settings.reserved and clock() - self._started_at > RESERVED_S):
            return RoomState.ASLEEP if occupancy.sleeps and not occupancy.is_occupied else RoomState.WAITING
        return None

    def _is_empty(self) -> bool:
        return not self._around.host.settings.reserved and self._occupancy.has_been_empty() and not self._waiting

    async def _step(
        self,
        *,
        tick: bool,
        checkpoint: bool = False,
        state: RoomState = RoomState.LIVE,
        most: int = MAX_ARRIVALS,
        first: Sequence[journal.Arrival] = (),
    ) -> None:
        """`first` is what must come before any rules run."""
        if checkpoint:
            await in_slices(self._sim.packed_rows.deflate_ahead(), self._around.host.env.cpu_s)
        began, now_ms, committer = clock(), self._around.clock.now_ms(), self._committer
        taken = [
            self._waiting.popleft() for _ in range(min(most, len(self._waiting)) if state is RoomState.LIVE else 0)
        ]
        self._outages.turned()
        unanswered = [*first, journal.Outage(lost_ms)] if (lost_ms := self._outages.take_ms()) else list(first)
        if tick or taken or state is not RoomState.LIVE:
            unanswered += self._sockets.take_arrivals(now_ms)
        entry = journal.Entry(
            now_ms,
            tick,
            arrivals=[*unanswered, *(each.arrival for each in taken)],
            inputs=self._hub.take_inputs() if tick else (),
            checkpoint=checkpoint or self._is_ready_to_save(),
            outbox_empty=committer.outbox_empty,
        )
        outcome = await self._commit(entry, state)
        for waiting, answer in zip(taken, outcome.answers[len(unanswered) :], strict=True):
            self._answer(waiting, answer)
        if self._around.host.settings.reserved and any(isinstance(each.arrival, journal.Recall) for each in taken):
            self.leave()
        self._step_s = 2 * (clock() - began)

    def _is_ready_to_save(self) -> bool:
        """A large room packs its rows between ticks first, which leaves the checkpoint little to do."""
        if not self._committer.checkpoint_due(self._around.host.settings.checkpoint_s):
            return False
        if self._sim.packed_rows.are_many and not self._committer.behind:
            self._packing = self._packing or self.spare_time.begin(self._sim.packed_rows.deflate_ahead())
            if not self._packing.is_done:
                return False
        self._packing = None
        return True

    async def _commit(self, entry: journal.Entry, state: RoomState) -> Outcome:
        """Steps and commits. If Redis is behind, a second step follows that checkpoints the room in full."""
        steps: list[tuple[journal.Entry, Outcome]] = []
        repaired, committed = False, False
        while not committed:
            repaired = self._committer.behind
            started = time.perf_counter()
            began_s = self._around.host.env.cpu_s()
            outcome = self._sim.step(entry)
            cpu_s = self._around.host.env.cpu_s() - began_s
            self._busy_s += cpu_s
            self._committer.stepped(entry, cpu_s)
            stepped = time.perf_counter()
            steps.append((entry, outcome))
            self._occupancy.stepped(outcome)
            summary = self._occupancy.summary
            if summary.ended and state is not RoomState.LIVE:
                state = RoomState.ENDED
            build = None if state is RoomState.LIVE else self._next_build
            committed = await self._committer.commit(self._sim, entry, outcome, summary, state, build)
            if entry.tick:
                self.recorder.ticked(stepped - started, time.perf_counter() - stepped, outcome.units)
            if not committed:
                entry = journal.Entry(entry.now_ms, tick=False, checkpoint=True)
        assert state is self.state or state in NEXT[self.state]
        self.state, self._left_for = state, build
        for step in steps:
            self._hub.committed(*step)
            self.recorder.committed(step[1])
        if repaired:
            self._committer.tasks.once("leases", self.check_leases)
        return steps[0][1]

    def _answer(self, waiting: Waiting, answer: Answer) -> None:
        arrival, asker, conn = waiting
        if asker and answer.error:
            asker.refuse(answer.error)
            self._sockets.forget(conn)
        elif asker:
            asker.reply(answer.value)
            if isinstance(arrival, journal.Attach):
                self._sockets.attach(conn, arrival.seat, answer.value)
            elif conn:
                self._sockets.attach(conn, *answer.value)
