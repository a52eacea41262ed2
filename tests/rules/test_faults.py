"""Whatever rules or stored data do, a step returns, says what went wrong, and leaves a room that can be restored."""

import pytest

from support.games import line_with, make_build, make_room
from tickroom import TickroomError
from tickroom.bundle.game import load_game
from tickroom.sim import journal
from tickroom.sim.outcome import Call, HandBack, Result
from tickroom.sim.packing import pack
from tickroom.sim.simulation import Simulation

RULES = """
class Suit(Enum):
    hearts = 1

class Note(Record):
    suit: Suit = Suit.hearts

class Shot(Entity):
    pass

class Person(Player["Hall"]):
    score: int = field(0, character=True)
    lives = 3

    def tick(self, room: "Hall") -> None:
        TICK

    @command
    def odd(self) -> None:
        raise Refuse(Suit.hearts, "half of \\ud83c")

    @command
    def give(self, to: "Person", suits: list[Suit], note: Note) -> str:
        return f"{to.name} {suits[0].name} {note.suit.name}"

class Hall(Room):
    def on_create(self) -> None:
        CREATE

    def on_join(self, seat: Seat) -> Person:
        return Person()

    def on_round_end(self):
        return 5
"""


def rules(tick="pass", create="pass"):
    return RULES.replace("TICK", tick).replace("CREATE", create)


def create(source):
    game = load_game(make_build(source))
    return game, Simulation.create(game, journal.RoomSpec("room", "main", b"seed"), 0)


@pytest.mark.parametrize(
    ("tick", "says"),
    [
        ("raise Refuse('too_poor')", "Only a join or a command can be refused"),
        ("raise BaseException('stop')", "BaseException: stop"),
        ("raise TickroomError(7, None)", "None"),
        ("self.scor = 1", "Did you mean 'score'?"),
        ("self.lives -= 1", "annotate it in the class"),
        ("Shot(self.pos)", "Give fields by name"),
    ],
)
def test_a_failed_tick_is_undone_and_reported_on_its_line(tick, says):
    room = make_room(rules(f"self.score += 1; {tick}"), strict=False)
    ann = room.join("ann")
    room.step()
    (fault,) = room.faults
    assert says in fault.message
    assert (type(fault.code), fault.line, ann.player.score) == (str, line_with(RULES, "TICK"), 0)


def test_a_refusal_reaches_its_player_as_text_whatever_it_was_made_of():
    with pytest.raises(TickroomError) as caught:
        make_room(rules()).join("ann").command("odd")
    assert (caught.value.code, caught.value.message) == ("Suit.hearts", "half of ?")


def test_a_tests_command_takes_values_as_the_rules_hold_them():
    room = make_room(rules())
    ann = room.join("ann")
    reply = ann.command("give", to=ann.player, suits=[room.rules.Suit.hearts], note=room.rules.Note())
    assert reply == "ann hearts hearts"


def test_a_bad_result_at_a_rounds_time_is_blamed_on_its_hook():
    room = make_room(rules(create="self.start_round(0.1)"), strict=False)
    room.wait(0.2)
    assert [(each.code, each.line) for each in room.faults] == [("invalid_result", line_with(RULES, "on_round_end"))]


@pytest.mark.parametrize("damage", [{"fields": []}, {"version": "1"}, {"answers": 3}, {"answers": {b"id": []}}])
def test_a_damaged_character_is_refused_at_the_door_and_its_lease_goes_back(damage):
    _, sim = create(rules())
    join = journal.Join("ann", character=pack({"format": 1, "fields": {}} | damage), lease=1)
    outcome = sim.step(journal.Entry(0, arrivals=[join]))
    assert outcome.answers[0].error.code == "character_unreadable"
    assert outcome.effects == [HandBack("ann", 1, None)]


def test_the_first_step_is_the_same_in_a_room_restored_from_its_first_save():
    game, live = create(rules(create="self.call('shop', Note()); self.report(Note())"))
    restored = Simulation.restore(game, live.save())
    ours, theirs = (sim.step(journal.Entry(0, checkpoint=True)) for sim in (live, restored))
    assert [type(each) for each in theirs.effects] == [Call, Result]
    assert (ours.effects, ours.units, ours.hash) == (theirs.effects, theirs.units, theirs.hash)
    assert Simulation.restore(game, ours.save).step(journal.Entry(0)).effects == []


def test_an_entity_forgets_the_dead_that_referred_to_it_but_not_the_living():
    room = make_room(rules("[room.despawn(each) for each in room.all(Shot)[1:]]; room.spawn(Shot(owner=self))"))
    ann = room.join("ann")
    room.step(300)
    assert len(ann.player._referrers) < 100
    ann.leave()
    room.restore(room.save())
    assert [shot.owner for shot in room.state.all(room.rules.Shot)] == [None, None]


def test_a_move_that_leaves_a_range_is_undone_and_the_room_can_still_be_restored():
    source = rules().replace(
        "    lives = 3\n",
        """    fuel: Annotated[float, Range(0, 1)] = 1.0

    @predicted
    def move(self, ctx: Move) -> None:
        self.fuel -= 0.75
        self.heading += 1.0
""",
    )
    room = make_room(source, strict=False)
    ann = room.join("ann")
    room.step(2)
    assert [(each.code, each.line) for each in room.faults] == [("invalid_value", line_with(source, "def move"))]
    assert (ann.player.fuel, ann.player.heading) == (0.25, 1.0)
    room.restore(room.save())
    assert ann.player.fuel == 0.25
