"""Holds what bots were shown and told to the journals, each played unbroken from its room's first save.

It runs the rules, so it needs a process of its own with the actors' hash seed.
"""

from __future__ import annotations

import contextlib
import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tickroom.errors import TickroomError
from tickroom.replays.player import Player
from tickroom.replays.recording import Recording
from tickroom.rules.chunks import CHUNK, chunk_of, chunks_across
from tickroom.sim.events import REPLY
from tickroom.sim.journal import Command, Entry
from tickroom.sim.outcome import Outcome, Result
from tickroom.sim.simulation import Simulation
from tickroom.wire.cells import MARGIN_CELLS, sight_of
from tickroom.wire.grids import SeenGrid
from tickroom.wire.session import as_json
from tickroom.wire.views import snapshot
from tickroom_cli.drilling.blame import blame
from tickroom_cli.drilling.custody import Custody
from tickroom_cli.drilling.evidence import Broken, Evidence, Shown, Stay


class Dropped(NamedTuple):
    """A seat that ended by no doing of its bot's or of the rules'."""

    room: str
    code: str
    at_ms: int
    spent_grace_s: float | None  # its grace period, if that ran out


@dataclass
class Verdict:
    broken: list[Broken] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    checked: Counter[str] = field(default_factory=Counter)


def audit(evidence: Evidence) -> Verdict:
    verdict, custody = Verdict(), Custody()
    verdict.broken += [each for stay in evidence.stays for each in stay.broken]
    rooms = dict.fromkeys([*evidence.journals, *(stay.room for stay in evidence.stays)])
    whole = [_RoomAudit(room, evidence, verdict, custody).run() for room in rooms]
    if all(whole):
        verdict.broken += custody.check(evidence.homes, evidence.ended_ms)
        verdict.checked["leases"] = len(custody.holds)
    elif evidence.build.manifest["characters"]:
        verdict.notes.append("Characters were not traced, since that takes every journal whole.")
    return verdict


class _RoomAudit:
    def __init__(self, room: str, evidence: Evidence, verdict: Verdict, custody: Custody) -> None:
        self._room, self._evidence, self._verdict, self._custody = room, evidence, verdict, custody
        self._stays = [stay for stay in evidence.stays if stay.room == room]
        self._shown: dict[int, list[tuple[Stay, Shown]]] = defaultdict(list)  # by entry, until it is checked
        for stay in self._stays:
            for shown in stay.shown:
                self._shown[shown.snapshot.seq].append((stay, shown))
        self._replies: dict[int, list[tuple[int, int]]] = defaultdict(list)  # by seat: command number and time
        self._closed: dict[int, str] = {}
        self._grace_s: float | None = None

    def run(self) -> bool:
        """Whether the whole journal was there, and replayed."""
        build, parts = self._evidence.build, self._evidence.journals.get(self._room)
        whole = False
        if parts:
            whole = self._replay(Recording(parts, {build.id: build}))
        elif self._stays:
            self._break("journal_missing", "has no journal in Redis", self._evidence.ended_ms)
        if whole:
            self._check_commands()
        self._check_endings()
        return whole

    def _replay(self, recording: Recording) -> bool:
        with contextlib.closing(Player(recording)) as player:
            try:
                whole = self._play(player)
            except TickroomError as error:
                if player.position < 0:
                    self._break(error.code, f"cannot be restored: {error}", self._evidence.ended_ms)
                else:
                    tick, cause = player.sim.tick, blame(recording, player.position)
                    self._break(error.code, f"does not replay at tick {tick}. {cause}", player.sim.now_ms)
                return False
            self._verdict.checked.update(rooms=1, entries=len(player.steps))
            faults = {f"{each.file}:{each.line}": f"A handler failed: {each}" for _, each in player.faults}
            self._verdict.notes += faults.values()
            for stay, shown in [each for seq, frames in self._shown.items() if seq > player.sim.seq for each in frames]:
                self._lose(stay, shown, "tick_lost", f"its journal ends at tick {player.sim.tick}")
        return whole

    def _play(self, player: Player) -> bool:
        player.advance()
        self._grace_s = player.sim.config["grace_s"]
        whole = player.sim.seq <= 1
        if not whole:
            self._verdict.notes.append(f"Room {self._room} outgrew its replay, so only its end was checked.")
        while not player.at_end:
            entry, last_event, tick = player.next_entry, player.sim.last_event, player.sim.tick
            outcome = player.advance()
            if entry and outcome:
                self._stepped(player.sim, entry, outcome, last_event)
            else:
                self._break("journal_gap", f"has no journal from tick {tick} to {player.sim.tick}", player.sim.now_ms)
                whole = False
        return whole

    def _stepped(self, sim: Simulation, entry: Entry, outcome: Outcome, last_event: int) -> None:
        for stay, shown in self._shown.pop(sim.seq, ()):
            self._verdict.checked["frames"] += 1
            if difference := _difference(shown, sim, stay):
                self._lose(stay, shown, "tick_differs", difference)
        for seat in {each.seat for each in entry.arrivals if isinstance(each, Command)}:
            events, _ = sim.events_after(seat, last_event)
            self._replies[seat] += [(each.data["seq"], sim.now_ms) for each in events if each.name == REPLY]
        self._closed |= {each.seat: each.code for each in outcome.closed}
        self._custody.stepped(self._room, entry, outcome)
        for result in [each for each in outcome.effects if isinstance(each, Result)]:
            self._verdict.checked["results"] += 1
            if (count := self._evidence.results.count(f"{self._room}-{result.number}")) != 1:
                code = "result_repeated" if count else "result_lost"
                self._break(code, f"made result {result.number}, which its stream has {count} times", sim.now_ms)

    def _check_commands(self) -> None:
        for seat in {stay.seat for stay in self._stays}:
            stays, replies = [stay for stay in self._stays if stay.seat == seat], self._replies[seat]
            applied, sent = dict(replies), sum(stay.sent for stay in stays)
            self._verdict.checked["commands"] += len(replies)
            if len(replies) > min(sent, len(applied)):
                what = f"ran {len(replies)} commands of seat {seat}, which sent {min(sent, len(applied))}"
                self._break("command_repeated", what, replies[-1][1])
            for number, at_ms in [each for stay in stays for each in stay.answered.items() if each[0] not in applied]:
                self._break("command_lost", f"answered command {number} of seat {seat}, and did not keep it", at_ms)

    def _check_endings(self) -> None:
        for stay in self._stays:
            closed = self._closed.get(stay.seat)
            if stay.ending is None:
                continue
            code, at_ms = stay.ending
            if closed in (None, "seat_expired") or (closed, code) == ("transferred", "seat_gone"):
                self._verdict.dropped.append(Dropped(self._room, code, at_ms, self._grace_s if closed else None))

    def _lose(self, stay: Stay, shown: Shown, code: str, but: str) -> None:
        tick = shown.snapshot.tick
        self._break(code, f"showed tick {tick} to seat {stay.seat}, but {but}", shown.at_ms, [(self._room, tick)])

    def _break(self, code: str, what: str, at_ms: int, lost: Sequence[tuple[str, int]] = ()) -> None:
        self._verdict.broken.append(Broken(code, f"Room {self._room} {what.removesuffix('.')}.", at_ms, lost))


def _difference(shown: Shown, sim: Simulation, stay: Stay) -> str | None:
    """The first thing in which a frame is not the room as the journal has it."""
    frame = shown.snapshot
    if frame.tick != sim.tick:
        return f"that entry of its journal is tick {sim.tick}"
    if stay.seat not in sim.seats:  # its last frame, for which it no longer has a view
        return None
    kept = snapshot(sim, frame.generation, stay.account)
    room = as_json(frame.room)
    for name in [name for name, value in room.items() if isinstance(value, SeenGrid)]:
        del kept["room"][name]
        if difference := _grid_difference(name, room.pop(name), sim, stay.seat):
            return difference
    ours, theirs = _by_name(room, as_json(frame.entities)), _by_name(kept["room"], kept["entities"])
    for name in {**ours, **theirs}:
        if ours.get(name, ...) != theirs.get(name, ...):
            seen, true = (str(each.get(name, "absent"))[:80] for each in (ours, theirs))
            return f"{name} was {seen}, and is {true} in its journal"
    return None


def _grid_difference(name: str, seen: SeenGrid, sim: Simulation, seat: int) -> str | None:
    """Only within `interest_m`, since a client keeps the chunks beyond it as it last saw them."""
    grid, radius = getattr(sim.world.room, name), sim.sight.radius
    if radius is not None:
        radius -= MARGIN_CELLS * grid.cell
    top, bottom, left, right = sight_of(grid, radius, sim.sight.viewpoint(seat))
    for row, column in itertools.product(range(top, bottom), range(left, right)):
        number = row * chunks_across(grid.width) + column
        if number not in seen._chunks or seen._chunks[number].tolist() != chunk_of(grid._array, number).tolist():
            return f"room.{name} has other cells in its journal, in the chunk at ({column * CHUNK}, {row * CHUNK})"
    return None


def _by_name(room: Any, entities: Any) -> dict[str, Any]:
    values = {f"room.{name}": value for name, value in room.items()}
    values |= {f"{each['kind']}({each['id']}).{name}": value for each in entities for name, value in each.items()}
    return dict(json.loads(json.dumps(values), parse_constant=str))  # keys become text, and NaN equals itself
