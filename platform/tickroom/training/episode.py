"""One real room, played by agents from its creation to the end of its round."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tickroom.agents.actions import Deed
from tickroom.agents.interface import TURN_MS
from tickroom.replays.parts import Part, fingerprint
from tickroom.replays.recording import Recording
from tickroom.sim import journal
from tickroom.sim.events import REPLY
from tickroom.sim.outcome import Outcome
from tickroom.sim.rewind import SEEN_STEPS
from tickroom.sim.simulation import Simulation
from tickroom.testing.room import START_MS
from tickroom.training.setup import Setup
from tickroom.training.views import Views
from tickroom.wire.inputs import Packed
from tickroom.wire.replica import Snapshot


@dataclass(slots=True)
class _Line:
    """One agent's way into the room."""

    seat: int
    delay: int  # in entries
    controls: Packed
    on_the_way: deque[tuple[int, Deed]] = field(default_factory=deque)  # each with the tick at which it arrives


class Round:
    """Tells when the round that is running, or else the next to start, is over."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        room = sim.world.room
        self._number = room.round if room.playing else room.round + 1

    @property
    def is_over(self) -> bool:
        world = self._sim.world
        number = world.room.round
        return number > self._number or (number == self._number and not world.room.playing) or bool(world.ending)


def refusals(sim: Simulation, seat: int, since_event: int) -> dict[int, str]:
    """The codes with which a seat's commands were refused, by their numbers."""
    replies = [each.data for each in sim.events_after(seat, since_event)[0] if each.name == REPLY]
    return {each["seq"]: each["error"]["code"] for each in replies if "error" in each}


class Episode:
    """The public dicts are by agent. Those of an agent that has finished stay as they last were."""

    def __init__(self, setup: Setup, rng: np.random.Generator) -> None:
        self._setup, self._interface, self._rng = setup, setup.interface, rng
        spec = journal.RoomSpec("training", setup.kind, rng.bytes(32), options=setup.options)
        self._sim = Simulation.create(setup.game, spec, START_MS)
        self._first_save = self._sim.save()
        self._round = Round(self._sim)
        self._views = Views(self._sim)
        self.journal: list[bytes] = []  # as a replay holds it; kept as objects, it would keep the collector busy
        if setup.queue is not None:
            self._assemble(setup.queue)
        self._lines = self._seat_all()
        self._steps = 0
        self.playing = list(setup.agents)
        self.views: dict[str, Snapshot] = {}
        self.observations: dict[str, Any] = {}
        self.refused: dict[str, str] = {}
        self.terminated: set[str] = set()
        self._look()

    def _assemble(self, name: str) -> None:
        """Agents with neighbouring numbers are teammates. Which side they play on is drawn."""
        queue, agents = self._setup.queues[name], self._setup.agents
        size = queue["team_size"]
        teams = [agents[size * at : size * (at + 1)] for at in self._rng.permutation(queue["teams"])]
        self._run(journal.Entry(START_MS, False, [journal.Assemble.by_queue(name, queue, teams)], outbox_empty=True))

    def _seat_all(self) -> dict[str, _Line]:
        """The order is drawn, since it decides spawns and teams."""
        setup, lines = self._setup, {}
        for at in self._rng.permutation(len(setup.agents)):
            agent = setup.agents[at]
            join = journal.Join(agent, options={"name": agent, **setup.join_options}, attach=True)
            entry = journal.Entry(START_MS, not setup.tick_hz, [join], outbox_empty=True)
            answer = self._run(entry).answers[0]
            if answer.error is not None:
                if setup.queue is None and setup.queues:
                    answer.error.add_note(f"If only a match may enter, give `queue`: {', '.join(setup.queues)}.")
                raise answer.error
            delay = round(self._rng.uniform(*setup.delay_ms) * (setup.tick_hz / 1000 or 1 / TURN_MS))
            lines[agent] = _Line(answer.value[0], delay, self._interface.actions.codec.rest)
        return lines

    def step(self, actions: Mapping[str, Any]) -> dict[str, float]:
        """The rewards of all who were playing. An agent that is given no action lets go of its controls."""
        tick, read = self._sim.tick, self._interface.actions.read
        deeds = [(self._lines[agent], read(actions.get(agent))) for agent in self.playing]  # a bad one changes nothing
        for line, deed in deeds:
            line.on_the_way.append((tick + line.delay, deed))
        self.refused = {}
        for _ in range(self._interface.frame_skip if self._setup.tick_hz else 1):
            self._tick()
            if is_over := self._round.is_over:
                break
        self._steps += 1
        return self._settle(is_over)

    def wait_for_a_move(self) -> dict[str, float]:
        """Steps for as long as nobody has a move, and returns the rewards meanwhile."""
        rewards = dict.fromkeys(self.playing, 0.0)
        while self.playing and not any(map(self.has_move, self.playing)):
            for agent, reward in self.step({}).items():
                rewards[agent] += reward
        return rewards

    def has_move(self, agent: str) -> bool:
        return self._interface.has_move(self.observations[agent])

    def info(self, agent: str) -> dict[str, Any]:
        return {"refused": self.refused[agent]} if agent in self.refused else {}

    def save_replay(self, path: str | Path) -> None:
        build = self._sim.build
        Recording([Part(build.id, fingerprint(), self._first_save, self.journal)], {build.id: build}).write(Path(path))

    def close(self) -> None:
        self._sim.close()

    def _tick(self) -> None:
        sim, hz = self._sim, self._setup.tick_hz
        tick, seats = sim.tick, sim.seats
        commands: list[journal.Command] = []
        inputs = []
        for line in self._lines.values():
            seat = seats.get(line.seat)
            if seat is None:
                continue
            if line.on_the_way and line.on_the_way[0][0] <= tick:
                line.controls, command = line.on_the_way.popleft()[1]
                if command is not None:
                    commands.append(journal.Command(seat.id, seat.command_seq + 1, command.name, command.arguments))
            else:
                line.controls = self._interface.actions.codec.without_presses(line.controls)
            seen = (tick - line.delay) * SEEN_STEPS if tick > line.delay else 1
            inputs.append(journal.SeatInput(seat.id, seat.input_seq + 1, line.controls, seen))
        now_ms = START_MS + ((tick + 1) * 1000 // hz if hz else (self._steps + 1) * TURN_MS)
        if len(commands) > 1:  # or the first seat would win every race
            commands = [commands[at] for at in self._rng.permutation(len(commands))]
        since_event = sim.last_event
        self._run(journal.Entry(now_ms, True, commands, inputs, outbox_empty=True))
        for agent, line in self._lines.items() if commands else ():
            for code in refusals(sim, line.seat, since_event).values():
                self.refused[agent] = code

    def _run(self, entry: journal.Entry) -> Outcome:
        outcome = self._sim.step(entry)
        self.journal.append(outcome.hash + entry.to_bytes())
        for fault in outcome.faults:  # a live room goes on too
            warnings.warn(f"The rules failed: {fault}", RuntimeWarning, stacklevel=1)
        return outcome

    def _settle(self, is_over: bool) -> dict[str, float]:
        before, reward = self.views.copy(), self._interface.reward
        rewards = dict.fromkeys(self.playing, 0.0)
        self._look()
        for agent in self.playing:
            rewards[agent] = reward(before[agent], self.views[agent])
        if is_over:
            self.terminated.update(self.playing)
        if is_over or self._steps >= self._setup.max_steps:
            self.playing = []
        return rewards

    def _look(self) -> None:
        seats, seated, their_seats = self._sim.seats, [], []
        for agent in self.playing:
            if (seat := self._lines[agent].seat) in seats:
                seated.append(agent)
                their_seats.append(seat)
            else:
                self.terminated.add(agent)
        self.playing = seated
        views = self._views.of(their_seats)
        observations = self._interface.observe(views)
        self._setup.check_shapes(observations)
        for at, agent in enumerate(seated):
            self.views[agent], self.observations[agent] = views[at], observations[at]
