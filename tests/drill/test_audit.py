"""The audit passes an honest history, and names each way in which one can be tampered with."""

import dataclasses
import itertools

import pytest

from support.games import make_build
from tickroom.bundle.game import load_game
from tickroom.replays.parts import Part, fingerprint
from tickroom.sim import commands, journal, simulation
from tickroom.sim.simulation import Simulation
from tickroom.wire.hub import Hub, Send
from tickroom.wire.replica import Event
from tickroom.wire.session import Reset, Session
from tickroom_actors.store.homes import Home
from tickroom_cli.drilling.audit import audit
from tickroom_cli.drilling.evidence import KEEP_EVERY, Evidence, Stay
from tickroom_cli.drilling.report import summarise
from tickroom_cli.drilling.run import Strike

RULES = """
class Sum(Record):
    paid: int

class Clerk(Player["Shop"]):
    paid: int = field(0, character=True, visible="owner")
    notes: dict[int, Vec3] = field({})

    @command
    def pay(self, amount: int) -> None:
        self.paid += amount
        self.notes[amount] = Vec3(0.1, 0.2, 0.3)
        self.room.report(Sum(paid=self.paid))

class Shop(Room):
    def on_join(self, seat: Seat) -> Clerk:
        return Clerk()
"""


@pytest.fixture(scope="module")
def build():
    return make_build(RULES)


class Visit:
    """Ann joins a real room over the real protocol, pays, plays on and leaves."""

    def __init__(self, build, room, lease=1, character=None, start_ms=1000, amount=5, ticks=4):
        self._sim = Simulation.create(load_game(build), journal.RoomSpec(room, "main", bytes(16)), start_ms)
        self._part = Part(build.id, fingerprint(), self._sim.save(), [])
        self._hub, self._session, self._clock = Hub(self._sim, 1, room), Session(), itertools.count(start_ms, 50)
        self.stay, self.parts, self.results = Stay(room, 1, "ann", sent=1), [self._part], [f"{room}-1"]
        self._step(journal.Join("ann", character=character, lease=lease))
        self._hub.attach(1, 1, self._step(journal.Attach(1, "ann")).answers[0].value)
        self._step()
        self._session.command("pay", {"amount": amount})
        for _ in range(ticks):
            self._step()
        back, _unlisted = self._step(journal.Leave(1)).effects
        self.home = Home(None, lease, back.character)

    def _step(self, *arrivals):
        now_ms = next(self._clock)
        for payload in self._session.take_output(now_ms):
            self._hub.receive(1, payload, now_ms)
        entry = journal.Entry(now_ms, True, [*arrivals, *self._hub.take_arrivals(now_ms)])
        outcome = self._sim.step(entry)
        self._part.journal.append(outcome.hash + entry.to_bytes())
        self._hub.committed(entry, outcome)
        for sent in [each for each in self._hub.take_output() if isinstance(each, Send)]:
            for happening in self._session.receive(sent.payload, now_ms):
                self.stay.note(happening, now_ms)
        return outcome


def judge(build, *visits):
    journals = {visit.stay.room: visit.parts for visit in visits}
    results = [each for visit in visits for each in visit.results]
    return audit(Evidence(build, [visit.stay for visit in visits], journals, results, {"ann": visits[-1].home}, 9000))


def codes(verdict):
    return {each.code for each in verdict.broken}


def test_an_honest_history_passes_and_all_of_it_is_checked(build):
    first = Visit(build, "a")
    verdict = judge(build, first, Visit(build, "b", 2, first.home.character, 5000))
    assert (verdict.broken, verdict.dropped, verdict.notes) == ([], [], [])
    assert [verdict.checked[name] for name in ("rooms", "commands", "leases", "results")] == [2, 2, 2, 2]
    assert verdict.checked["frames"] >= 2


def test_a_tick_that_was_shown_and_then_run_differently_is_lost(build):
    shown, kept = Visit(build, "a", amount=5, ticks=20), Visit(build, "a", amount=6, ticks=20)
    kept.stay = shown.stay
    verdict = judge(build, kept)
    assert codes(verdict) == {"tick_differs"}
    assert "to seat 1, but Clerk(1).notes was {'5': " in verdict.broken[0].message
    assert summarise([Strike("none", 0)], verdict)["faults"][0]["lost_ticks"] == len(verdict.broken)


DIGGING = """
from tickroom.grid import Grid

class Digger(Player["Pit"]):
    paid: int = field(0, character=True)

    @command
    def pay(self, amount: int) -> None:
        self.room.earth[2, 2] = amount
        self.room.report(Sum(paid=0))

class Sum(Record):
    paid: int

class Pit(Room):
    earth: Grid = Grid(200, 40)

    def on_join(self, seat: Seat) -> Digger:
        return Digger()

    def tick(self) -> None:
        self.earth[3, 3] += 1
        for digger in self.players:
            digger.pos += Vec3(1.5, 0)
"""


@pytest.mark.parametrize("toml", ["", "interest_m = 5"])
def test_a_grid_is_compared_as_far_as_its_player_sees_it(toml):
    digging = make_build(DIGGING, toml)
    verdict = judge(digging, Visit(digging, "a", ticks=100))  # it walks out of sight of the cells that change
    assert verdict.broken == [] and verdict.checked["frames"] > 5
    shown, kept = Visit(digging, "a", amount=5), Visit(digging, "a", amount=6)
    kept.stay = shown.stay
    (lost,) = judge(digging, kept).broken
    assert lost.code == "tick_differs" and "room.earth has other cells" in lost.message


def test_a_journal_that_ends_early_has_lost_ticks_and_commands(build):
    visit = Visit(build, "a")
    del visit.parts[0].journal[3:]
    assert codes(judge(build, visit)) == {"tick_lost", "command_lost", "character_doubled"}


def test_a_room_that_runs_a_command_twice_is_caught(build, monkeypatch):
    def twice(world, command):
        commands.apply_command(world, command)
        world.seating.seats[command.seat].command_seq -= 1
        commands.apply_command(world, command)

    monkeypatch.setattr(simulation, "apply_command", twice)
    visit = Visit(build, "a")
    visit.results.append("a-2")
    assert codes(judge(build, visit)) == {"command_repeated"}


@pytest.mark.parametrize(("copies", "code"), [(0, "result_lost"), (2, "result_repeated")])
def test_a_result_arrives_once(build, copies, code):
    visit = Visit(build, "a")
    visit.results *= copies
    assert codes(judge(build, visit)) == {code}


@pytest.mark.parametrize(("lease", "start_ms"), [(1, 5000), (2, 1100)], ids=["one lease", "too soon"])
def test_a_character_in_two_rooms_is_caught(build, lease, start_ms):
    first = Visit(build, "a")
    assert codes(judge(build, first, Visit(build, "b", lease, first.home.character, start_ms))) == {"character_doubled"}


def test_a_character_that_loses_its_gains_or_never_comes_home_is_caught(build):
    (broken,) = judge(build, Visit(build, "a"), Visit(build, "b", 2, None, 5000)).broken
    assert broken.message == "The character of ann reached room b without the `paid` with which it left room a."
    for change in ({"character": None}, {"room": "a"}):
        visit = Visit(build, "a")
        visit.home = visit.home._replace(**change)
        assert codes(judge(build, visit)) == {"character_lost"}


def test_a_journal_that_is_missing_or_damaged_is_named(build):
    visit = Visit(build, "a")
    lines = visit.parts[0].journal
    lines[4] = bytes(8) + lines[4][8:]
    (broken,) = judge(build, visit).broken
    assert (broken.code, "at tick 5" in broken.message) == ("replay_diverged", True)
    visit.parts = []
    assert codes(judge(build, visit)) == {"journal_missing"}


def test_a_bot_notices_time_going_back_and_keeps_the_frame_before_a_stall(build):
    frames = [each.snapshot for each in Visit(build, "a", ticks=3 * KEEP_EVERY).stay.shown]
    assert [each.seq for each in frames[:3]] == [KEEP_EVERY, 2 * KEEP_EVERY, 3 * KEEP_EVERY] and len(frames) == 4
    stay, event = Stay("a", 1, "ann"), Event(1, 1, "Said", None, 0)
    for happening in (frames[1], frames[0], event, event, Reset(0)):
        stay.note(happening, 0)
    assert [each.code for each in stay.broken] == ["tick_went_back", "event_repeated", "room_reset"]
    assert len(stay.broken[0].lost) == KEEP_EVERY


def test_a_dropped_seat_fails_its_fault_unless_its_grace_ran_out_without_a_gateway(build):
    visit = Visit(build, "a")
    visit.stay.ending = ("seat_gone", 2500)
    assert judge(build, visit).dropped == []  # the journal has it leave
    visit.stay.seat, visit.stay.answered = 2, {}
    verdict = judge(build, visit)
    expired, brief = (
        dataclasses.replace(verdict, dropped=[each._replace(spent_grace_s=grace_s) for each in verdict.dropped])
        for grace_s in (30, 2)
    )
    for judged, fault, ok in [
        (verdict, "kill-gateway", False),
        (expired, "kill-node", False),
        (expired, "kill-gateway", True),
        (expired, "long-outage", False),
        (brief, "long-outage", True),
    ]:
        report = summarise([Strike("none", 0), Strike(fault, 2000), Strike("kill-redis", 3000)], judged)
        assert (report["ok"], [row["dropped_seats"] for row in report["faults"]]) == (ok, [0, 1, 0])
