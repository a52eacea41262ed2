"""The room of a test, and the outside world as a test plays it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tickroom.bundle.build import Build
from tickroom.bundle.builder import build_game
from tickroom.bundle.game import Game, load_game
from tickroom.errors import TickroomError
from tickroom.rules.hints import near_name
from tickroom.sim import journal
from tickroom.sim.characters import order_character
from tickroom.sim.outcome import Call, Effect, Fault, HandBack, Outcome, Rated, Result, Transfer
from tickroom.sim.seats import write_character
from tickroom.sim.simulation import Simulation
from tickroom.testing.accounts import LocalAccounts
from tickroom.testing.seat import LocalSeat
from tickroom.wire.views import snapshot

START_MS = 1_800_000_000_000  # any fixed moment will do


class RulesFault(AssertionError):  # noqa: N818 - pytest shows it as a failed assertion
    """A handler raised or overspent. A live room would undo it and go on; a test should hear of it."""


def _load(game: str | Path | Build, debug: bool) -> Game:
    build, folder = (game, None) if isinstance(game, Build) else (build_game(Path(game)), Path(game))
    return load_game(build, folder=folder, interpret_kernels=debug)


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
        self._game = _load(game, debug)
        secret = hashlib.sha256(str(seed).encode()).digest()
        spec = journal.RoomSpec(
            "local", kind or self._game.build.manifest["default_kind"], secret, options=options or {}
        )
        self._sim = Simulation.create(self._game, spec, START_MS)
        self._strict = strict
        self._now_ms = START_MS
        self._seats: dict[int, LocalSeat] = {}
        self._leases = 0
        self._characters: dict[str, bytes] = {}
        self.rules: Any = self._game.modules.rules
        self.faults: list[Fault] = []
        self.results: list[Any] = []
        self.logs: list[str] = []
        self.calls: list[Call] = []
        """Those that wait for `answer`, because their service has no stub."""
        self.transfers: list[Transfer] = []
        """Those that wait for `carry`."""
        self.accounts = LocalAccounts()
        """Ratings, scores and profiles. Give two rooms the same one, and they share their players' accounts."""
        self._stubs: dict[str, Callable[[Any], Any]] = {}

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
        leased = self._sim.build.manifest["characters"] and not spectate
        blank = self._sim.world.kind.current_character(None)
        stored = self._characters.get(account) if character is None else write_character(blank, character)
        join = journal.Join(
            *(account, claims or {}, {"name": account[:32], **(options or {})}, claims is None, spectate),
            character=stored,
            lease=self._leases if leased else 0,
            since=self._sim.seq,
            standing=self.accounts._standing(account),
        )
        return self._connect(account, self._apply(join))

    def assemble(self, queue: str, teams: Sequence[Sequence[str]]) -> None:
        """Holds seats for teams of accounts, as a queue does. Each then comes with `join`."""
        queues = self._sim.build.manifest.get("queues", {})
        if queue not in queues:
            raise TickroomError("queue_not_found", f"The game has no queue {queue!r}.{near_name(queue, queues)}")
        count, size = queues[queue]["teams"], queues[queue]["team_size"]
        if len(teams) != count or any(isinstance(team, str) or len(team) > size for team in teams):
            raise ValueError(f"The queue {queue!r} makes {count} teams. Give each as a list of up to {size} accounts.")
        self._apply(journal.Assemble.by_queue(queue, queues[queue], teams))

    def join_agent(self, account: str) -> LocalSeat:
        """Seats an agent, which the test then plays. Raises `no_agent_wanted` if the room offers no seat to one."""
        return self._connect(account, self._apply(journal.SeatAgent(account, account[:32])))

    def _connect(self, account: str, seat_id: int) -> LocalSeat:
        seat = self._seats.setdefault(seat_id, LocalSeat(self, seat_id, account))
        seat.reconnect()
        return seat

    def step(self, ticks: int = 1) -> None:
        hz = self._sim.config["tick_hz"]
        for _ in range(ticks):
            tick = self._sim.tick  # the length of each, in whole milliseconds, follows from it alone
            self._now_ms += (tick + 1) * 1000 // hz - tick * 1000 // hz if hz else 0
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
        until = self._now_ms + round(seconds * 1000)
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

    def stub(self, service: str, respond: Callable[[Any], Any]) -> None:
        """Answers the room's calls to a service: JSON in, JSON out. A TickroomError that it raises is the error."""
        self._stubs[service] = respond

    def answer(self, call: Call, body: Any = None, *, error: str | None = None) -> None:
        """Ends one of `calls`, with a service's JSON or with a code such as "timeout"."""
        self.calls.remove(call)
        self._apply(journal.Called(call.number, body, error))

    def command(self, name: str, arguments: Any = None, *, account: str | None = None, id: str | None = None) -> Any:
        """A backend's command: to the room, or to an account's character, seated here or not."""
        self._leases += 1
        order = journal.Order(id or f"local-{self._leases}", name, arguments, account)
        if account is None or self._sim.world.seating.find(account, spectator=False):
            return self._apply(order)
        stored, answer = order_character(self._game, self._characters.get(account), order, self._now_ms, b"")
        if stored is not None:
            self._characters[account] = stored
        if answer.error is not None:
            raise answer.error
        return answer.value

    def carry(self, transfer: Transfer, to: LocalRoom) -> LocalSeat | None:
        """Takes one of `transfers` to another room. Returns the seat there, or None if the player stays."""
        self.transfers.remove(transfer)
        account = transfer.offer.account
        try:
            to._apply(replace(transfer.offer, standing=to.accounts._standing(account)))
        except TickroomError as error:
            self._apply(journal.Transferred(transfer.number, None, error.code))
            return None
        self._apply(journal.Transferred(transfer.number, "elsewhere"))
        if account in self._characters:
            to._characters[account] = self._characters.pop(account)
        return to.join(account)

    def tune(self, **values: Any) -> None:
        """Changes tunables, as an operator can."""
        self._apply(journal.Tune(values))

    def deploy(self, game: str | Path | Build, *, rollback: bool = False) -> None:
        """Moves the room to another build, through its `migrate`. A refusal is raised, and changes nothing."""
        moved_to = _load(game, debug=False)
        newer = self._game if rollback else None
        self._replace(Simulation.restore(moved_to, self.save(), moved=True, newer=newer))
        self._game, self.rules = moved_to, moved_to.modules.rules
        for seat in self._sim.unleased:
            self._leases += 1
            self._step(False, [journal.Lease(seat.id, self._leases, self._characters.get(seat.account))])

    def snapshot(self) -> dict[str, Any]:
        """What the public may see."""
        return snapshot(self._sim, 1, None)

    def save(self) -> bytes:
        save = self._step(False, [], checkpoint=True).save
        assert save is not None
        return save

    def restore(self, save: bytes) -> None:
        """Replaces the room, as a failover does. Seats stay valid; read `state` and `player` afresh."""
        self._replace(Simulation.restore(self._game, save))

    def _replace(self, restored: Simulation) -> None:
        self._sim.close()
        self._sim, self._now_ms = restored, restored.now_ms

    def _apply(self, arrival: journal.Arrival) -> Any:
        answer = self._step(not self._sim.config["tick_hz"], [arrival]).answers[0]
        if answer.error is not None:
            raise answer.error
        return answer.value

    def _step(self, tick: bool, arrivals: Sequence[journal.Arrival], checkpoint: bool = False) -> Outcome:
        playing = [self._seats[seat.id] for seat in self._sim.seats.values() if seat.connected and seat.entity]
        inputs = [seat._next_input() for seat in playing] if tick else []
        entry = journal.Entry(self._now_ms, tick, arrivals, inputs, checkpoint, outbox_empty=True)
        outcome = self._sim.step(journal.Entry.from_bytes(entry.to_bytes()))
        self._sim.take_changes()
        for effect in outcome.effects:
            self._take(effect)
        self.logs += outcome.logs
        self.faults += outcome.faults
        if self._strict and outcome.faults:
            raise RulesFault("\n".join(map(str, outcome.faults)))
        for call in [call for call in self.calls if call.service in self._stubs]:
            self._call_stub(call)
        return outcome

    def _take(self, effect: Effect) -> None:
        self.accounts._take(effect)
        if isinstance(effect, Rated) and effect.data is None:
            return
        if isinstance(effect, Result):
            self.results.append(effect.data)
        elif isinstance(effect, Call):
            self.calls.append(effect)
        elif isinstance(effect, Transfer):
            self.transfers.append(effect)
        elif isinstance(effect, HandBack) and effect.character is not None:
            self._characters[effect.account] = effect.character

    def _call_stub(self, call: Call) -> None:
        if call not in self.calls:  # the step that took an earlier reply has answered this one too
            return
        try:
            body = json.loads(json.dumps(self._stubs[call.service](call.request)))
        except TickroomError as error:
            self.answer(call, error=error.code)
        else:
            self.answer(call, body)
