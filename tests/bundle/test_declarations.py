"""What a game's classes may say, and the errors for what they may not."""

import json

import pytest

from support.games import line_with, make_build, make_room
from tickroom import BuildError, Vec3

HALL = """
class Hall(Room):
    def on_join(self, seat: Seat) -> "Person":
        return Person()
"""
PERSON = """
class Person(Player["Hall"]):
    pass
"""


@pytest.mark.parametrize(
    ("rules", "says"),
    [
        ("class Side(Enum):\n    red = 1\nclass Flag(Entity):\n    team: Side = Side.red  # here", "another type"),
        ("class Yard(Entity):\n    owner: int = 0  # here", "another type"),
        ("class Health:\n    hp: int = 5\nclass Crate(Health, Entity): pass  # here", "Health.hp would not be saved"),
        ("class Crate(Entity):  # here\n    hp = field(5)", "Crate.hp needs a type"),
        ("import dataclasses\n@dataclasses.dataclass\nclass Crate(Entity): pass  # here", "Remove @dataclass"),
        ("class Crate(Entity):  # here\n    look = 'box'", "must be a Look"),
        ("class Crate(Entity):  # here\n    collider = Sphere(1.0)", "must be a Collider"),
        ("class Crate(Entity):\n    def tick(self, room):  # here\n        yield", "cannot yield"),
        ("class Crate(Entity):\n    def move(self, ctx): pass  # here", "needs @predicted"),
        ("class Guest(Player['Hal']): pass  # here", "Did you mean 'Hall'?"),
        ("class Keys(Input):  # here\n    x: 'Axes'\nclass Guest(Player['Hall', Keys]): pass", "'Axes' is not defined"),
        ("class Tuning(Tunables):  # here\n    x: 'flaot' = 1.0", "'flaot' is not defined"),
        ("class Tuning(Tunables):  # here\n    x = 1.0", "`x: float`"),
        ("Few = Annotated[int, Range(3, 1)]  # here", "from its least to its most"),
        ("class Yard(Hall):  # here\n    def __init__(self): pass", "Use on_create"),
    ],
)
def test_a_mistake_is_a_build_error_on_its_line(rules, says):
    rules = HALL + PERSON + rules
    with pytest.raises(BuildError) as caught:
        make_build(rules)
    assert says in caught.value.message
    assert (caught.value.file, caught.value.line) == ("rules.py", line_with(rules, "# here"))


def test_a_field_that_is_written_again_stays_hidden_and_in_the_character():
    room = make_room(
        HALL
        + """
class Base(Player["Hall"]):
    role: str = field("", visible="server", character=True)
    hint: str = ""

class Quiet(Base):
    hint: str = field("hush", visible="server")

class Loud(Base):
    pass

class Person(Loud, Quiet):
    role: str = "spy"
"""
    )
    ann = room.join("ann")
    assert (ann.player.role, ann.player.hint) == ("spy", "hush")
    assert not {"role", "hint"} & ann.snapshot()["entities"][0].keys()
    assert ann.leave() == {"role": "spy"}


def test_a_plain_mixin_brings_methods_but_no_room_for_undeclared_state():
    room = make_room(
        HALL
        + """
class Hurts:
    hp: int

    def hurt(self):
        self.hp -= 1

class Person(Hurts, Player["Hall"]):
    hp: int = 5
"""
    )
    ann = room.join("ann")
    room.edit(lambda _: ann.player.hurt())
    assert ann.player.hp == 4
    with pytest.raises(AttributeError):
        ann.player.mood = "sore"


def test_a_turn_based_lobby_shares_a_generic_player_with_a_match_that_has_moving_things():
    build = make_build(
        """
from typing import TypeVar
R, I = TypeVar("R"), TypeVar("I", bound=Input)

class Controls(Input):
    x: Axis

class Member(Player[R, I]):
    coins: int = field(5, character=True)

class Guest(Member["Lobby", Input]):
    pass

class Runner(Member["Match", Controls]):
    pass

class Ball(Entity):
    @predicted
    def move(self, ctx: Move) -> None:
        self.heading += 0.5

class Lobby(Room):
    def on_join(self, seat: Seat) -> Guest:
        return Guest()

class Match(Room):
    def on_join(self, seat: Seat) -> Runner:
        return Runner()
""",
        '[kinds.lobby]\nclass = "Lobby"\ntick_hz = 0\n[kinds.match]\nclass = "Match"\ntick_hz = 20',
    )
    lobby, match = (build.manifest["kinds"][name] for name in ("lobby", "match"))
    assert [each["name"] for each in lobby["schema"]["entities"]] == ["Guest", "Member"]
    assert [each["name"] for each in match["schema"]["entities"]] == ["Ball", "Member", "Runner"]
    assert (lobby["kernel"], lobby["schema"]["input"]) == (None, [])
    assert match["schema"]["input"] == [{"name": "x", "type": "axis"}]


def test_a_command_or_a_field_may_be_named_move_and_a_timer_like_a_hook():
    room = make_room(
        """
class Piece(Entity):
    move: str = "none"

class Person(Player["Hall"]):
    @command
    def move(self, to: str) -> None:
        self.room.after(1.0, self.room.on_moved, self.room.spawn(Piece()), to)

class Hall(Room):
    def on_join(self, seat: Seat) -> Person:
        return Person()

    def on_moved(self, piece: Piece, to: str) -> tuple[str, str]:
        piece.move = to
        return "e2", to
""",
        "tick_hz = 0",
    )
    room.join("ann").command("move", to="e4")
    room.wait(1.0)
    assert [piece.move for piece in room.state.all(room.rules.Piece)] == ["e4"]


def test_a_range_with_an_open_end_fits_json_and_a_save():
    room = make_room(
        HALL
        + """
class Person(Player["Hall"]):
    gold: Annotated[int, Range(0, 10**30)] = 0
    debt: Annotated[float, Range(-float("inf"), 0)] = 0.0
"""
    )
    room.restore(room.save())
    gold, debt = json.loads(json.dumps(room._sim.schema, allow_nan=False))["entities"][0]["fields"][-2:]
    assert (gold["type"]["max"], debt["type"]["min"]) == (2**63 - 1, -1.7976931348623157e308)


def test_a_control_that_a_bot_leaves_out_is_at_rest():
    controls = "class Keys(Input):\n    x: Axis\n    aim: Point\n    fire: Press\n    slot: Annotated[int, Range(1, 3)]"
    keys = make_room(HALL + PERSON + controls).rules.Keys(x=1.0)
    assert (keys.x, keys.aim, keys.fire, keys.slot) == (1.0, Vec3(), False, 1)
    with pytest.raises(AttributeError, match="Did you mean 'fire'"):
        _ = keys.fier
