"""A room's end of all its sockets. Nothing of a step leaves until the step is committed."""

from __future__ import annotations

import hashlib
import json
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from tickroom.errors import TickroomError
from tickroom.sim.journal import Arrival, Drop, Entry, Leave, SeatInput
from tickroom.sim.outcome import Closed, Outcome
from tickroom.wire import messages
from tickroom.wire.binary import BadMessageError, uint
from tickroom.wire.buffers import InputBuffer, JitterBuffer, Queued
from tickroom.wire.feed import Feed
from tickroom.wire.inputs import InputCodec
from tickroom.wire.intake import Intake
from tickroom.wire.link import ClientLink, EventCodec
from tickroom.wire.views import for_version_1, game_info, sends_grids

if TYPE_CHECKING:
    from tickroom.sim.simulation import Simulation

REATTACH_MS = 5000  # how long after a takeover the gateways have to bring back their sockets

_DISCARD = {"code": "input_dropped", "message": "The room kept crashing, so unconfirmed input was dropped."}
_SUPERSEDED = ("superseded", "This seat was taken over by a newer connection.")
_TOO_OLD = ("unsupported_protocol", "This game has a grid, which needs version 2 of the protocol. Update the client.")
_SEAT_GONE = ("seat_gone", "This seat is no longer in the room.")


class Send(NamedTuple):
    conn: int
    payload: bytes


class Close(NamedTuple):
    conn: int
    code: str
    message: str


class Hub:
    """Made after replay, and again whenever the simulation is replaced. The caller supplies time and does the I/O."""

    def __init__(self, sim: Simulation, generation: int, activation: str, *, clock_runs: bool = True) -> None:
        self._sim = sim
        self._clock_runs = clock_runs
        self._tick_hz = sim.config["tick_hz"]
        self._codec = InputCodec(sim.schema["input"])
        self._clamp = lru_cache(2 * sim.config["seats"])(self._codec.clamp)  # most controls are held for many ticks
        self._feed = Feed(sim)
        self._events = EventCodec(sim)
        self._game = game_info(sim)
        name = hashlib.sha256(repr((activation, sim.build.id, sim.seq, sim.hash)).encode()).hexdigest()[:16]
        self._activation = {"id": name, "seq": sim.seq, "tick": sim.tick, "event": sim.last_event}
        self._generation = generation
        self._committed_seq = self._shown_seq = sim.seq
        self._now_ms = sim.now_ms
        self._links: dict[int, ClientLink] = {}
        self._conns: dict[int, int] = {}  # by seat
        self._intakes: dict[int, Intake] = {}
        self._welcomes = 0
        self._wanted: set[int] = set()  # conns that need a frame without waiting for a step
        self._pressing = False  # whether every conn does
        self._closed: dict[int, Closed] = {}
        self._departures: dict[int, Drop | Leave] = {}
        self._pongs: dict[int, int] = {}
        self._closes: list[Close] = []
        self._absent = {seat.id: seat.epoch for seat in sim.seats.values() if seat.connected}
        self._absent_until_ms: int | None = None
        self._suspects: set[int] = set()

    def quarantine(self) -> None:
        """For a room that keeps crashing: drops what its seats have not had confirmed, then hears them one by one."""
        self._suspects = set(self._sim.seats)

    def attach(self, conn: int, seat: int, epoch: int, version: int = messages.VERSION) -> None:
        """Starts a socket's stream, once its `Attach` is committed. Any older socket of the seat is closed."""
        older = self._conns.get(seat)
        if older is not None and older != conn:
            if self._links[older].epoch > epoch:
                self._closes.append(Close(conn, *_SUPERSEDED))
                return
            self._close(older, *_SUPERSEDED)
        self._absent.pop(seat, None)
        if isinstance(self._departures.get(seat), Drop):
            del self._departures[seat]
        if seat not in self._intakes:
            self._intakes[seat] = Intake(seat, self._new_buffer(seat))
        self._links[conn] = ClientLink(seat, epoch, self._intakes[seat].inputs, self._tick_hz, version)
        self._conns[seat] = conn
        self._wanted.add(conn)

    def _new_buffer(self, seat: int) -> InputBuffer:
        state = self._sim.seats.get(seat)
        applied = state.input_seq if state else 0
        if self._tick_hz:
            return JitterBuffer(seat, self._codec, applied, self._tick_hz)
        return InputBuffer(seat, self._codec, applied)

    def detach(self, conn: int) -> None:
        """Notes that a socket is gone. Its seat is dropped by the next step."""
        link = self._links.pop(conn, None)
        if link is not None:
            del self._conns[link.seat]
            self._pongs.pop(conn, None)
            self._intakes[link.seat].inputs.release()
            self._departures.setdefault(link.seat, Drop(link.seat, link.epoch))

    def _close(self, conn: int, code: str, message: str) -> None:
        self.detach(conn)
        self._closes.append(Close(conn, code, message))

    def receive(self, conn: int, payload: bytes, now_ms: int) -> None:
        """Takes a client's message. A bad one closes that socket alone."""
        self._set_time(now_ms)
        link = self._links.get(conn)
        if link is not None:
            try:
                self._handle(conn, link, messages.parse_client_message(payload))
            except TickroomError as error:
                self._close(conn, error.code, error.message)

    def _handle(self, conn: int, link: ClientLink, message: messages.ClientMessage) -> None:
        if isinstance(message, (messages.Input, messages.Ack)):
            if link.greeted:
                link.window.acknowledge(message.frames)
                if link.can_resume:
                    self._wanted.add(conn)
                if isinstance(message, messages.Input):
                    self._on_input(link, message)
        elif isinstance(message, messages.Ping):
            self._pongs[conn] = message.number
        elif isinstance(message, messages.Goodbye):
            self._departures[link.seat] = Leave(link.seat)
        elif isinstance(message, messages.Hello):
            if message.link == link.name and not link.greeted:
                self._on_hello(link, message)
                self._wanted.add(conn)
        elif link.greeted:
            self._intakes[link.seat].push_command(message)

    def _on_hello(self, link: ClientLink, hello: messages.Hello) -> None:
        link.greet(hello.event_cursor)
        if link.seat in self._suspects:
            self._suspects.remove(link.seat)
            intake = self._intakes[link.seat]
            intake.admitted = False
            intake.command_seq = max(intake.command_seq, hello.command_seq)
            intake.inputs.newest = max(intake.inputs.newest, hello.input_seq)

    def _on_input(self, link: ClientLink, message: messages.Input) -> None:
        if len(message.packed) != len(self._codec.rest):
            raise BadMessageError(f"an input must hold {len(self._codec.rest)} numbers")
        if link.plays and link.is_fresh(message.frames):
            seen = min(message.seen, link.tick * 256)
            queued = Queued(message.seq, self._clamp(tuple(message.packed)), seen, self._now_ms)
            self._intakes[link.seat].inputs.push(queued)

    def _set_time(self, now_ms: int) -> None:
        self._now_ms = now_ms
        if self._absent_until_ms is None:
            self._absent_until_ms = now_ms + REATTACH_MS

    @property
    def due_ms(self) -> int | None:
        """When there will next be something to take. A time in the past means now."""
        times = [self._now_ms] if self._departures else []
        if self._absent:
            times.append(self._absent_until_ms or self._now_ms + REATTACH_MS)
        for intake in self._intakes.values():
            for due in (intake.commands_due_ms, None if self._tick_hz else intake.inputs.due_ms):
                if due is not None:
                    times.append(max(due, self._now_ms))
        return min(times, default=None)

    @property
    def waits_for_tick(self) -> bool:
        """Whether all that has arrived is for the next tick to take, and nothing is to be sent before it."""
        return bool(self._tick_hz) and not (self._pongs or self._wanted or self._closes)

    def take_arrivals(self, now_ms: int) -> list[Arrival]:
        """Commands, then leaves and drops, for the next entry."""
        self._set_time(now_ms)
        arrivals: list[Arrival] = []
        may_admit = True
        for intake in self._intakes.values():
            if may_admit and not intake.admitted and (intake.commands or intake.inputs.due_ms is not None):
                intake.admitted, may_admit = True, False
            if intake.commands and intake.admitted:
                arrivals += intake.take_commands(now_ms)
        if self._absent and now_ms >= (self._absent_until_ms or 0):
            arrivals += [Drop(seat, epoch) for seat, epoch in self._absent.items()]
            self._absent.clear()
        arrivals += self._departures.values()
        self._departures.clear()
        return arrivals

    def take_inputs(self) -> list[SeatInput]:
        """At most one input for each seat. Call it once for each entry that ticks, after `take_arrivals`."""
        taken = [intake.inputs.take(self._now_ms) for intake in self._intakes.values() if intake.admitted]
        return [each for each in taken if each is not None]

    def committed(self, entry: Entry, outcome: Outcome) -> None:
        """Notes that the store holds the simulation's last step, which may now be shown."""
        self._set_time(max(self._now_ms, entry.now_ms))
        self._committed_seq = self._sim.seq
        # In a room that ticks, a step between two ticks can wait for the next frame: a join need not cost one for all.
        self._pressing = self._pressing or entry.tick or not self._tick_hz or bool(outcome.closed)
        for closed in outcome.closed:
            self._closed[closed.seat] = closed

    def take_output(self) -> list[Send | Close]:
        """What to send and close, in order. While a step is uncommitted it holds nothing of the room's state."""
        output: list[Send | Close] = [Send(conn, uint(messages.PONG) + uint(n)) for conn, n in self._pongs.items()]
        self._pongs.clear()
        if self._sim.seq == self._committed_seq and (self._wanted or self._pressing):
            self._show(output)
        output += self._closes
        self._closes = []
        return output

    def _show(self, output: list[Send | Close]) -> None:
        sim, seats = self._sim, self._sim.seats
        conns = [conn for conn in self._wanted if conn in self._links]
        if self._shown_seq != sim.seq:
            self._advance()
            conns = list(self._links)
        for conn in conns:
            link = self._links[conn]
            if link.seat not in seats:
                frame = link.last_frame(self._feed, self._events)
                self._close(conn, *(self._closed[link.seat][1:] if link.seat in self._closed else _SEAT_GONE))
            elif link.version == 1 and sends_grids(sim.schema):
                frame = None
                self._close(conn, *_TOO_OLD)
            else:
                if link.name is None:
                    output.append(Send(conn, self._welcome(link)))
                frame = link.frame(seats[link.seat], self._feed, self._events)
            if frame is not None:
                output.append(Send(conn, frame))
        self._settle()

    def _advance(self) -> None:
        sim = self._sim
        self._shown_seq = sim.seq
        self._feed.advance()
        level = self._game["level"]
        if sim.tunables != self._game["tunables"] or (level and level["name"] != sim.level_name):
            self._game = game_info(sim)
            for link in self._links.values():
                link.restart(None)

    def _settle(self) -> None:
        for seat in self._intakes.keys() - self._sim.seats.keys():
            del self._intakes[seat]
            self._departures.pop(seat, None)
        self._feed.settle()
        self._events.settle()
        self._wanted.clear()
        self._pressing = False
        self._closed.clear()

    def _welcome(self, link: ClientLink) -> bytes:
        seat, intake = self._sim.seats[link.seat], self._intakes[link.seat]
        intake.commands.clear()  # the client sends again whatever the welcome does not confirm
        intake.command_seq = seat.command_seq
        intake.inputs.release()
        self._welcomes += 1
        link.restart(f"{self._activation['id']}-{self._welcomes}")
        welcome: dict[str, Any] = {
            "version": link.version,
            "link": link.name,
            "generation": self._generation,
            "activation": self._activation,
            "room": self._sim.spec.id,
            "seat": link.seat,
            "input_seq": seat.input_seq,
            "command_seq": seat.command_seq,
            "event": seat.event_floor if link.epoch == 1 else self._sim.last_event,
            "discard": _DISCARD if link.seat in self._suspects else None,
            "game": self._game if link.version > 1 else for_version_1(self._game),
        }
        if not self._tick_hz:  # ticks are the clock of any other room
            welcome["clock"] = {"now_ms": max(self._now_ms, self._sim.now_ms), "runs": self._clock_runs}
        return uint(messages.WELCOME) + json.dumps(welcome, separators=(",", ":")).encode()
