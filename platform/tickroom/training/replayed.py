"""From a kept replay to what each player saw, did and earned."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tickroom.agents.actions import Command
from tickroom.agents.interface import AGENT_FILE, Interface, read_agent_file, run_file
from tickroom.errors import TickroomError
from tickroom.replays.player import Player
from tickroom.replays.recording import Recording
from tickroom.sim import journal
from tickroom.sim.simulation import Simulation
from tickroom.training.episode import Round, refusals
from tickroom.training.views import Views
from tickroom.wire.inputs import Packed
from tickroom.wire.replica import Snapshot


@dataclass(frozen=True, slots=True)
class Step:
    """One decision. `action` is the member of the action space that is nearest to its `controls` and `commands`."""

    tick: int
    observation: Any
    action: Any
    reward: float
    controls: dict[str, Any]
    commands: list[Command]


@dataclass
class Trajectory:
    """One seat's play in one round."""

    account: str
    bot: bool
    steps: list[Step] = field(default_factory=list)
    last_observation: Any = None
    terminated: bool = False
    """Whether the round or the seat ended. If not, the replay did, or its room moved to another build."""


def trajectories(
    replay: str | Path, folder: str | Path | None = None, *, frame_skip: int | None = None
) -> Iterator[Trajectory]:
    """Plays a file that `tickroom replay --save` or `save_replay` wrote. It runs the rules that the file holds.

    Observations and rewards are those of the agent.py in `folder`, or else in the replay's own build.
    """
    if folder is not None and not Path(folder).is_dir():
        raise TickroomError("invalid_options", f"{folder} is not a folder.")
    defined = None if folder is None else read_agent_file(Path(folder))
    with contextlib.closing(Player(Recording.read(Path(replay)))) as player:
        while not player.at_end:
            player.advance()  # to a save: the first, or one after a deploy or a gap
            yield from _Follower(player, _interface_of(player.sim, defined, frame_skip)).follow()


def _interface_of(sim: Simulation, defined: Mapping[str, Any] | None, frame_skip: int | None) -> Interface:
    if defined is None:
        defined = run_file(sim.build.files.get(AGENT_FILE, b""), f"{sim.build.id}/{AGENT_FILE}")
    return Interface(defined, sim.schema, sim.config["tick_hz"], frame_skip)


@dataclass
class _Decision:
    """A step whose reward is still being earned."""

    view: Snapshot
    observation: Any
    inputs: list[Packed] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)


class _Follower:
    """Follows one unbroken stretch of a journal.

    In a room that ticks, a decision spans `frame_skip` ticks. In any other, it starts with what a player sent, and
    earns until that player's next.
    """

    def __init__(self, player: Player, interface: Interface) -> None:
        self._player, self._sim, self._interface = player, player.sim, interface
        self._ticks = bool(self._sim.config["tick_hz"])
        self._views = Views(self._sim)
        self._round = Round(self._sim)
        self._open: dict[int, Trajectory] = {}  # by seat, as the next two are
        self._deciding: dict[int, _Decision] = {}
        self._latest = self._look()
        self._last_seen = self._latest  # with the seats that the last entry closed

    def follow(self) -> Iterator[Trajectory]:
        while not self._player.at_end and (entry := self._player.next_entry) is not None:
            self._take(entry)
            is_over = self._round.is_over
            yield from self._finish([seat for seat in self._open if is_over or seat not in self._sim.seats], True)
            if is_over:
                self._round = Round(self._sim)
        yield from self._finish(list(self._open), False)

    def _take(self, entry: journal.Entry) -> None:
        sim, before, since_event = self._sim, self._latest, self._sim.last_event
        seats = {seat: (sim.seats[seat], sim.seats[seat].input_seq) for seat in before}
        sent = [
            each
            for each in entry.arrivals
            if isinstance(each, journal.Command) and each.seat in before and each.seq > sim.seats[each.seat].command_seq
        ]
        inputs = {each.seat: self._controls(each) for each in entry.inputs if each.seat in before}
        self._player.advance()
        self._latest = self._look()
        accepted = [each for each in sent if each.seq not in refusals(sim, each.seat, since_event)]
        rest = self._interface.actions.codec.rest
        for seat, view in before.items():
            commands = [Command(each.name, **(each.arguments or {})) for each in accepted if each.seat == seat]
            (state, input_seq), controls = seats[seat], inputs.get(seat, rest)
            if seat not in sim.seats and state.input_seq == input_seq and not commands:
                continue  # it lost its seat before its input was applied
            if self._starts_decision(seat, entry, bool(commands) or controls != rest) and not _is_between_rounds(view):
                self._close_decision(seat, view)
                self._open.setdefault(seat, Trajectory(state.account, view.me.bot))
                self._deciding[seat] = _Decision(view, self._interface.observe([view])[0])
            if decision := self._deciding.get(seat):
                decision.inputs += [controls] if entry.tick else []
                decision.commands += commands
        self._last_seen = before | self._latest

    def _controls(self, given: journal.SeatInput) -> Packed:
        """As the rules got them: a stand-in for a late input repeats no press."""
        codec = self._interface.actions.codec
        packed = codec.clamp(given.packed)
        return packed if given.seq > self._sim.seats[given.seat].input_seq else codec.without_presses(packed)

    def _starts_decision(self, seat: int, entry: journal.Entry, has_acted: bool) -> bool:
        if not self._ticks:
            return has_acted
        decision = self._deciding.get(seat)
        is_due = decision is None or len(decision.inputs) >= self._interface.frame_skip
        return is_due and (entry.tick or has_acted)

    def _close_decision(self, seat: int, after: Snapshot) -> None:
        decision, actions = self._deciding.pop(seat, None), self._interface.actions
        if decision is None:
            return
        inputs = decision.inputs or [actions.codec.rest]
        lanes = zip(actions.codec.lanes, zip(*inputs, strict=True), strict=True)
        controls = tuple(max(values) if lane.type == "press" else values[0] for lane, values in lanes)
        action = actions.nearest(controls, next(iter(decision.commands), None))
        reward = self._interface.reward(decision.view, after)
        step = Step(
            decision.view.tick, decision.observation, action, reward, actions.by_name(controls), decision.commands
        )
        self._open[seat].steps.append(step)

    def _finish(self, seats: list[int], terminated: bool) -> Iterator[Trajectory]:
        for seat in seats:
            view = self._last_seen[seat]
            self._close_decision(seat, view)
            trajectory = self._open.pop(seat)
            trajectory.last_observation, trajectory.terminated = self._interface.observe([view])[0], terminated
            yield trajectory

    def _look(self) -> dict[int, Snapshot]:
        seats = [seat.id for seat in self._sim.seats.values() if seat.entity]
        return dict(zip(seats, self._views.of(seats), strict=True))


def _is_between_rounds(view: Snapshot) -> bool:
    return bool(view.room.round and not view.room.playing)
