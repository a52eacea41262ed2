"""The first run: bots join, move, send commands, drop, return and leave, over the real protocol with no sockets.

The room is saved, for a later run to restore, after every `SAVE_EVERY_STEPS` steps. It is also saved after the first
`SAVED_SIGHTINGS` steps in which each handler runs, or each line writes state.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from random import Random
from typing import Any

from tickroom.bundle.build import Build
from tickroom.bundle.game import Game
from tickroom.errors import TickroomError
from tickroom.rules.membership import predicted_move
from tickroom.rules.stateful import Place
from tickroom.sim import journal
from tickroom.sim.outcome import HandBack, Outcome
from tickroom.sim.simulation import Simulation
from tickroom.wire.hub import Hub, Send
from tickroom.wire.session import Session
from tickroom_cli.checking.findings import Findings, Problem
from tickroom_cli.checking.guesses import guess, guess_arguments
from tickroom_cli.checking.outside import reaches_outside, watching
from tickroom_cli.checking.prediction import Predictor
from tickroom_cli.checking.script import Script, Step
from tickroom_cli.checking.sizes import largest_field
from tickroom_cli.checking.trace import Run, Tracer

START_MS = 1_800_000_000_000
TURN_MS = 500  # between the steps of a turn-based room
SAVED_SIGHTINGS = 3  # a step is followed by a save if a handler or a write in it has been seen no more often
SAVE_EVERY_STEPS = 23  # and otherwise this often: a prime, so that it falls on every part of a short cycle
MOST_SAVE_BYTES = 2**20
MOST_FRAME_BYTES = 2**17


def queues_of(build: Build, kind: str) -> list[str]:
    return [name for name, queue in build.manifest.get("queues", {}).items() if queue["kind"] == kind]


class Table:
    """One room and its bots."""

    def __init__(self, game: Game, script: Script, findings: Findings, seed: int, every_step: bool) -> None:
        self._every_step = every_step
        self._watching = partial(watching, game.modules, findings) if reaches_outside(game.modules) else nullcontext
        self._seen: Counter[tuple[str, Place]] = Counter()  # in how many steps each handler ran, or each line wrote
        self._unsaved_steps = 0
        self._findings = findings
        self._rng = Random(seed)
        self._modules = game.modules
        with self._watching():
            self._sim = Simulation.create(game, script.spec, START_MS)
        self._now_ms = START_MS
        self._step_ms = 1000 // self._sim.config["tick_hz"] if self._sim.config["tick_hz"] else TURN_MS
        self._hub = Hub(self._sim, 1, "check")
        self._tracer = Tracer(self._sim.world)
        self._predictor = Predictor(self._sim, findings)
        self._sessions: dict[int, Session] = {}  # by seat, which is also its conn
        self._characters: dict[str, bytes | None] = {}
        self._bytes = self._seat_ms = 0
        self._refusal: TickroomError | None = None
        # Only a prediction needs what a bot is shown, and reading that takes longer than the room took to send it.
        self._reads_state = any(map(predicted_move, self._sim.world.kind.declared.entities.values()))
        self._script = script
        self._runs: list[list[Run]] = []  # of each step since the last tick began
        script.add(Step(b"", self._sim.hash, []))

    def play(self, players: int, queue: str | None, ticks: int, tell: Callable[[str], None]) -> None:
        """With a `queue`, as many bots come as fill its match. Without one, up to `players` do."""
        accounts = self._assemble(queue) if queue else _accounts(min(players, self._sim.config["seats"]))
        for account in accounts:
            self._join(account)
        self._findings.players = len(self._sessions)
        may_refuse_all = queue is None and queues_of(self._sim.build, self._sim.spec.kind)  # it may be for matches only
        if not self._sessions and not may_refuse_all:
            message = f"No bot could join: {self._refusal}"
            self._findings.add(Problem("nobody_joined", message, *self._modules.start_of(self._sim.world.room.on_join)))
        for tick in range(ticks):
            tell(f"tick {tick} of {ticks}")
            self._tick()
            if tick == ticks // 2 and self._sessions:
                self._drop_and_return(min(self._sessions))
            if tick == 2 * ticks // 3 and self._sessions:
                self._leave(max(self._sessions), comes_back=queue is None)
        self._watch()
        self._commit(False, [], (), True)
        self._step(False, [journal.End("the check is over")])
        self._predictor.finish()
        self._findings.ticks = ticks
        self._findings.peak_handler_units = self._sim.world.peak_units
        self._findings.bytes_per_player_s = round(1000 * self._bytes / max(1, self._seat_ms))
        self._sim.close()

    def _assemble(self, name: str) -> list[str]:
        """Holds the seats of a full match, since rules may count on every team's being there."""
        queue = self._sim.build.manifest["queues"][name]
        accounts = _accounts(queue["teams"] * queue["team_size"])
        teams = [accounts[team :: queue["teams"]] for team in range(queue["teams"])]
        self._step(False, [journal.Assemble.by_queue(name, queue, teams)])
        return accounts

    def _join(self, account: str) -> None:
        described = self._sim.schema["options"]
        for _ in range(5 if described else 1):  # the rules may well refuse some options
            options = guess(described, self._rng) if described else {}
            character, seq = self._characters.get(account), self._sim.seq
            join = journal.Join(account, options=options, guest=False, character=character, lease=seq + 1, since=seq)
            answer = self._step(False, [join]).answers[0]
            self._refusal = answer.error
            if answer.error is None:
                self._attach(answer.value, Session(reads_state=self._reads_state))
                return

    def _attach(self, seat: int, session: Session) -> None:
        if seat in self._sim.seats:
            answer = self._step(False, [journal.Attach(seat, self._sim.seats[seat].account)]).answers[0]
            self._sessions[seat] = session
            self._hub.attach(seat, seat, answer.value)
            self._deliver()

    def _drop_and_return(self, seat: int) -> None:
        session = self._sessions.pop(seat)
        session.disconnected()
        self._hub.detach(seat)
        self._tick()
        self._attach(seat, session)

    def _leave(self, seat: int, comes_back: bool) -> None:
        account = self._sim.seats[seat].account
        self._step(False, [journal.Leave(seat)])
        if comes_back:
            self._join(account)

    def _watch(self) -> None:
        """A spectator sends each of its commands a few times, if the game gives it any."""
        commands = {name: each for name, each in self._sim.schema["commands"].items() if each.get("spectators")}
        if not commands:
            return
        seated = self._step(False, [journal.Join("checker-watching", guest=False, spectator=True)]).answers[0]
        for seq, name in enumerate([] if seated.error else sorted(commands) * 3, 1):
            arguments = guess_arguments(commands[name], self._rng, list(self._sim.ids()))
            self._step(False, [journal.Command(seated.value, seq, name, arguments)])

    def _tick(self) -> None:
        self._now_ms += self._step_ms
        self._seat_ms += self._step_ms * len(self._sessions)
        for seat, session in self._sessions.items():
            self._act(session)
            for payload in session.take_output(self._now_ms):
                self._hub.receive(seat, payload, self._now_ms)
        arrivals, inputs = self._hub.take_arrivals(self._now_ms), self._hub.take_inputs()
        watched = self._rng.choice(inputs) if inputs else None
        seen = self._sessions[watched.seat].snapshot if watched and watched.seat in self._sessions else None
        self._runs.clear()
        self._step(True, arrivals, inputs)
        if watched and seen and seen.me:
            self._predictor.compare(seen, watched, self._runs[0])

    def _act(self, session: Session) -> None:
        rng, commands = self._rng, self._sim.schema["commands"]
        if self._sim.schema["input"] and rng.random() < 0.2:
            session.send(self._sim.world.kind.codec.random(rng))
        if commands and rng.random() < self._step_ms / 1000:
            name = rng.choice(sorted(commands))
            arguments = guess_arguments(commands[name], rng, list(self._sim.ids()))
            session.command(name, arguments)

    def _step(self, tick: bool, arrivals: Any, inputs: Any = ()) -> Outcome:
        """A restore takes many times as long as a step, so it is tried where the rules have done something new."""
        self._unsaved_steps += 1
        due = self._every_step or self._unsaved_steps >= SAVE_EVERY_STEPS
        outcome = self._commit(tick, arrivals, inputs, due)
        runs = self._runs[-1]
        sightings = {(run.handler, place) for run in runs for place in (run.place, *(w.place for w in run.writes))}
        self._seen.update(sightings)
        if not due and any(self._seen[each] <= SAVED_SIGHTINGS for each in sightings):
            self._commit(False, [], (), True)
        return outcome

    def _commit(self, tick: bool, arrivals: Any, inputs: Any, checkpoint: bool) -> Outcome:
        if checkpoint:
            self._unsaved_steps = 0
        packed = journal.Entry(self._now_ms, tick, arrivals, inputs, checkpoint, outbox_empty=True).to_bytes()
        entry = journal.Entry.from_bytes(packed)
        with self._watching():
            outcome = self._sim.step(entry)
        self._runs.append(self._tracer.take())
        self._script.add(Step(packed, outcome.hash, self._runs[-1]))
        self._note(outcome)
        self._hub.committed(entry, outcome)
        self._deliver()
        return outcome

    def _note(self, outcome: Outcome) -> None:
        findings = self._findings
        for fault in outcome.faults:
            findings.add(Problem(fault.code, f"In {fault.handler}: {fault.message}", fault.file, fault.line))
        for effect in outcome.effects:
            if isinstance(effect, HandBack) and effect.character is not None:
                self._characters[effect.account] = effect.character
        findings.peak_tick_units = max(findings.peak_tick_units, outcome.units)
        findings.save_bytes = max(findings.save_bytes, len(outcome.save or b""))
        self._limit("save", len(outcome.save or b""), MOST_SAVE_BYTES)

    def _deliver(self) -> None:
        for output in self._hub.take_output():
            if not isinstance(output, Send):
                self._sessions.pop(output.conn, None)
            elif output.conn in self._sessions:
                self._sessions[output.conn].receive(output.payload, self._now_ms)
                self._bytes += len(output.payload)
                self._findings.frame_bytes = max(self._findings.frame_bytes, len(output.payload))
                self._limit("frame", len(output.payload), MOST_FRAME_BYTES)

    def _limit(self, what: str, size: int, most: int) -> None:
        if size > most and all(each.code != f"{what}_too_large" for each in self._findings.problems):
            label, place = largest_field(self._sim, sent_only=what == "frame")
            message = f"A {what} takes {size:,} bytes, and should stay under {most:,}. The most is in {label}."
            self._findings.add(Problem(f"{what}_too_large", message, *place))


def _accounts(count: int) -> list[str]:
    return [f"checker-{number}" for number in range(count)]
