import pytest

from support.games import make_room

RULES = """
import json
BUILT = []

class Bomb(Entity):
    def explode(self) -> None:
        self.room.note("boom")

class Tally(Record):
    where: Vec3
    by_number: dict[int, str]

class Person(Player["Clock"]):
    pass

class Tuning(Tunables):
    pace: float = 1.0
    motto: str = "go"

class Clock(Room):
    notes: list[str] = field([])
    size: int = 2

    def on_join(self, seat: Seat) -> Person:
        return Person()

    def note(self, text: str) -> None:
        self.notes.append(f"{text}@{self.ticks}")

    def defuse(self, bomb: Bomb) -> None:
        self.note("defused")

    def on_round_end(self) -> Tally:
        return Tally(where=Vec3(1, 2, 3), by_number={self.round: "won"})

    @derived("size")
    def squares(self) -> set[int]:
        BUILT.append(self.size)
        return {each * each for each in range(self.size)} | set(json.loads(self.data("extra.json")))

    @derived()
    def cheat(self) -> float:
        return self.random.random()
"""


def clock(toml="", **options):
    return make_room(RULES, toml, {"data/extra.json": "[99]"}, **options)


def test_timers_fire_on_their_tick_in_order_across_a_restore():
    room = clock()
    room.edit(lambda c: [c.after(0.15, c.note, "b"), c.after(0.15, c.note, text="c"), c.after(0, c.note, "a")])
    room.edit(lambda c: c.cancel(c.after(0.1, c.note, "never")))
    repeating = room.edit(lambda c: c.every(0.2, c.note, "r"))
    room.restore(room.save())
    room.step(8)
    room.edit(lambda c: c.cancel(repeating))
    room.step(8)
    assert room.state.notes == ["a@1", "b@3", "c@3", "r@4", "r@8"]


def test_a_timer_goes_with_its_entity_and_with_one_that_it_needs():
    room = clock()
    kept, gone = room.edit(lambda c: [c.spawn(room.rules.Bomb()) for _ in range(2)])
    room.edit(lambda c: [c.after(0.1, kept.explode), c.after(0.1, gone.explode), c.every(0.1, c.defuse, gone)])
    room.edit(lambda c: c.despawn(gone))
    room.step(10)
    assert room.state.notes == ["boom@2"]


def test_a_timer_must_be_a_method_with_savable_arguments():
    room = clock(strict=False)
    room.edit(lambda c: c.after(1, lambda: None))
    room.edit(lambda c: c.after(1, c.note, 5))
    room.edit(lambda c: c.after(float("nan"), c.note, ""))
    causes = ("saved by name", "text: expected text", "finite")
    assert all(cause in fault.message for cause, fault in zip(causes, room.faults, strict=True))


def test_sleep_stops_timers_but_an_alarm_fires_once():
    room = clock()
    room.edit(lambda c: [c.after(1, c.note, "timer"), c.alarm(c.now + 3600, c.note, "alarm")])
    room.sleep(3599)
    assert room.state.notes == []
    room.restore(room.save())
    room.sleep(3600)
    room.restore(room.save())
    room.sleep(3600)
    assert room.state.notes == ["alarm@0"]


def test_a_turn_based_room_steps_only_when_something_is_due():
    room = clock("tick_hz = 0")
    room.edit(lambda c: c.after(60, c.note, "due"))
    room.wait(100_000)
    assert (room.state.notes, room.state.ticks) == (["due@1"], 1)


def test_a_round_gives_one_result_whether_time_or_the_rules_end_it():
    room = clock()
    room.edit(lambda c: c.start_round(1.0))
    assert (room.state.playing, room.state.round_ends) == (True, 1.0)
    room.wait(2)
    room.edit(lambda c: c.start_round(1.0))
    room.edit(lambda c: [c.finish_round(), c.finish_round(), c.start_round()])
    room.wait(2)
    assert [each["where"] for each in room.results] == [{"x": 1, "y": 2, "z": 3}] * 2
    assert [[int(key) for key in each["by_number"]] for each in room.results] == [[1], [2]]
    assert (room.state.round, room.state.playing) == (3, True)


def test_chance_follows_the_seed_and_goes_on_after_a_restore():
    def draws(room):
        return room.edit(lambda c: [c.random.randint(1, 6) for _ in range(600)] + [c.random.gauss(0, 1)])

    straight, restored = clock(seed=1), clock(seed=1)
    first = draws(straight)
    assert first == draws(restored) != draws(clock(seed=2))
    restored.restore(restored.save())
    assert draws(straight) == draws(restored) != first
    assert all(70 < first.count(face) < 130 for face in range(1, 7))


def test_a_derived_value_is_rebuilt_when_its_source_changes_or_the_room_is_restored():
    room = clock()

    def read(c):
        before = c.units_left
        return c.squares, before - c.units_left

    assert room.edit(read) == room.edit(read) == ({0, 1, 99}, 0)
    assert room.edit(lambda c: [setattr(c, "size", 3), c.squares][1]) == {0, 1, 4, 99}
    room.restore(room.save())
    assert room.edit(read) == ({0, 1, 4, 99}, 0)
    assert room.rules.BUILT == [2, 3, 3]
    with pytest.raises(AssertionError, match="derived_changed_state"):
        room.edit(lambda c: c.cheat)


def test_tunables_come_from_game_toml():
    room = clock("[tunables]\npace = 3")
    assert repr(room.edit(lambda _: (room.rules.Tuning.pace, room.rules.Tuning.motto))) == "(3.0, 'go')"
