"""A room in a plain test: no Ray, no Redis, no sockets, and a clock that moves only when it is told to."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tickroom.bundle.build import Build
from tickroom.bundle.builder import build_game
from tickroom.bundle.game import load_game
from tickroom.errors import TickroomError
from tickroom.sim import journal
from tickroom.sim.events import REPLY
from tickroom.sim.rewind import SEEN_STEPS
from tickroom.sim.seats import read_character, write_character
from tickroom.sim.simulation import Simulation
from tickroom.wire.values import to_json
from tickroom.wire.views import snapshot

__all__ = ["LocalRoom", "LocalSeat", "Received", "RulesFault"]

START_MS = 1_800_000_000_000  # any fixed moment will do


class RulesFault(AssertionError):  # noqa: N818 - pytest shows it as a failed assertion
    """A handler raised or overspent. A live room would undo it and go on; a test should hear of it."""


class Received(NamedTuple):
    """An event, as a client gets it."""

    name: str
    data: Any


class LocalRoom:
    """Builds a game's folder and runs one of its rooms.

    `state` is the Room, and `rules` the game's module. With `debug`, kernels run in Python, where a debugger can stop.
    Without `strict`, faults are collected in `faults` instead of being raised.
    """

    def __init__(
        self,
        game: str | Path | Build,
        *,
        kind: str | None = None,
        options: Mapping[str, Any] | None = None,
        seed: int = 0,
        strict: bool = True,
        debug: bool = False,
    ) -> None:
        build, folder = (game, None) if isinstance(game, Build) else (build_game(Path(game)), Path(game))
        self._game = load_game(build, folder=folder, interpret_kernels=debug)
        secret = hashlib.sha256(str(seed).encode()).digest()
        spec = journal.RoomSpec("local", kind or build.manifest["default_kind"], secret, options=options or {})
        self._sim = Simulation.create(self._game, spec, START_MS)
        self._strict = strict
        self._now_ms = float(START_MS)
        self._seats: dict[int, LocalSeat] = {}
        self._leases = 0
        self._characters: dict[str, bytes] = {}
        self.rules: Any = self._game.modules.rules
        self.faults: list[journal.Fault] = []
        self.results: list[Any] = []
        self.logs: list[str] = []

    @property
    def state(self) -> Any:
        return self._sim.world.room

    @property
    def hash(self) -> str:
        """Equal for two rooms only if all of their state is."""
        return self._sim.hash.hex()

    def join(
        self,
        account: str,
        *,
        options: Mapping[str, Any] | None = None,
        claims: Mapping[str, Any] | None = None,
        data: Mapping[str, Any] | None = None,
        character: Mapping[str, Any] | None = None,
        spectate: bool = False,
    ) -> LocalSeat:
        """Seats and connects an account, with the character that it last left with. A refusal is raised."""
        if data is not None:
            self._apply(journal.Reserve({account: data}))
        self._leases += 1
        stored = self._characters.get(account) if character is None else write_character(None, character)
        join = journal.Join(
            *(account, claims or {}, {"name": account[:32], **(options or {})}, claims is None, spectate),
            character=stored,
            lease=0 if spectate else self._leases,
            since=self._sim.seq,
        )
        seat_id = self._apply(join)
        seat = self._seats.setdefault(seat_id, LocalSeat(self, seat_id, account))
        seat.reconnect()
        return seat

    def step(self, ticks: int = 1) -> None:
        hz = self._sim.config["tick_hz"]
        for _ in range(ticks):
            self._now_ms += 1000 / hz if hz else 0
            self._step(True, [])

    def step_until(self, done: Callable[[], object], ticks: int = 1000) -> None:
        for _ in range(ticks):
            if done():
                return
            self.step()
        if not done():
            raise AssertionError(f"It had not happened after {ticks} ticks.")

    def wait(self, seconds: float) -> None:
        """Lets time pass: by ticks, or in a turn-based room from one timer to the next."""
        if self._sim.config["tick_hz"]:
            self.step(round(seconds * self._sim.config["tick_hz"]))
        else:
            self.sleep(seconds)

    def sleep(self, seconds: float) -> None:
        """Lets wall time pass with no ticks, as for a sleeping room. Alarms fire and seats expire."""
        until = self._now_ms + seconds * 1000
        while (due_ms := self._sim.summary().due_ms) is not None and due_ms <= until:
            self._now_ms = max(self._now_ms, due_ms)
            self._step(not self._sim.config["tick_hz"], [])
        self._now_ms = until

    def edit(self, change: Callable[[Any], object]) -> Any:
        """Runs a function of the Room as a handler, to set a scene or to ask the world something."""
        ran = self._sim.run(change, self.state)
        self._step(False, [])
        if ran.error is not None and self._strict:
            raise ran.error
        return ran.value

    def snapshot(self) -> dict[str, Any]:
        """What the public may see."""
        return snapshot(self._sim, 1, None)

    def save(self) -> bytes:
        save = self._step(False, [], checkpoint=True).save
        assert save is not None
        return save

    def restore(self, save: bytes) -> None:
        """Replaces the room, as a failover does. Seats stay valid; read `state` and `player` afresh."""
        restored = Simulation.restore(self._game, save)
        self._sim.close()
        self._sim, self._now_ms = restored, float(restored.now_ms)

    def _apply(self, arrival: journal.Arrival) -> Any:
        answer = self._step(not self._sim.config["tick_hz"], [arrival]).answers[0]
        if answer.error is not None:
            raise answer.error
        return answer.value

    def _step(self, tick: bool, arrivals: Sequence[journal.Arrival], checkpoint: bool = False) -> journal.Outcome:
        playing = [self._seats[seat.id] for seat in self._sim.seats.values() if seat.connected and seat.entity]
        inputs = [seat._next_input() for seat in playing] if tick else []
        entry = journal.Entry(round(self._now_ms), tick, arrivals, inputs, checkpoint, outbox_empty=True)
        outcome = self._sim.step(journal.Entry.from_bytes(entry.to_bytes()))
        self._sim.take_changes()
        for effect in outcome.effects:
            if isinstance(effect, journal.Result):
                self.results.append(effect.data)
            elif isinstance(effect, journal.HandBack) and effect.character is not None:
                self._characters[effect.account] = effect.character
        self.logs += outcome.logs
        self.faults += outcome.faults
        if self._strict and outcome.faults:
            raise RulesFault("\n".join(map(str, outcome.faults)))
        return outcome


class LocalSeat:
    def __init__(self, room: LocalRoom, seat_id: int, account: str) -> None:
        self.id = seat_id
        self.account = account
        self.lag_ticks = 0.0
        """How far behind the last tick this player sees the others."""
        self._room = room
        self._codec = room._sim.world.kind.codec
        self._controls = self._codec.rest
        self._cursor = 0

    @property
    def seated(self) -> bool:
        return self.id in self._room._sim.seats

    @property
    def player(self) -> Any:
        return self._room._sim.world.state.entities.get(self._state.entity)

    def send(self, **controls: Any) -> None:
        """Sets controls from the next tick on. A press lasts one tick; the others stay until they are set again."""
        self._controls = self._codec.pack(controls, self._controls)

    def command(self, name: str, /, **arguments: Any) -> Any:
        """Returns the reply, or raises the refusal."""
        sim, seq = self._room._sim, self._state.command_seq + 1
        before = sim.last_event
        self._room._apply(journal.Command(self.id, seq, name, arguments))
        for event in sim.events_after(self.id, before)[0]:
            if event.name == REPLY and "error" in event.data:
                raise TickroomError(**event.data["error"])
            if event.name == REPLY and event.data["value"] is not None:
                return to_json(sim.schema["commands"][name]["reply"], event.data["value"])
        return None

    def events(self) -> list[Received]:
        """Those that have come since the last call."""
        sim = self._room._sim
        events, self._cursor = sim.events_after(self.id, self._cursor)[0], sim.last_event
        types = sim.schema["events"]
        return [Received(each.name, to_json(types[each.name], each.data)) for each in events if each.name != REPLY]

    def snapshot(self) -> dict[str, Any]:
        """What this seat may see."""
        return snapshot(self._room._sim, 1, self.account)

    def drop(self) -> None:
        self._room._apply(journal.Drop(self.id, self._state.epoch))

    def reconnect(self) -> None:
        self._room._apply(journal.Attach(self.id, self.account))

    def leave(self) -> dict[str, Any]:
        """Returns the character's saved fields."""
        self._room._apply(journal.Leave(self.id))
        return dict(read_character(self._room._characters.get(self.account))["fields"])

    @property
    def _state(self) -> Any:
        if not self.seated:
            raise TickroomError("seat_gone", f"{self.account} has no seat any more.")
        return self._room._sim.seats[self.id]

    def _next_input(self) -> journal.SeatInput:
        controls, self._controls = self._controls, self._codec.without_presses(self._controls)
        seen = max(1, round((self._room._sim.tick - self.lag_ticks) * SEEN_STEPS))
        return journal.SeatInput(self.id, self._state.input_seq + 1, controls, seen)
