import pytest

from support.games import line_with, make_build
from tickroom import TickroomError, Vec3
from tickroom.bundle.game import load_game
from tickroom.sim.characters import migrate_character
from tickroom.sim.seats import read_character, write_character
from tickroom.testing import LocalRoom

FIRST = """
class Mood(Enum):
    calm = 1
    cross = 2

class Pet(Entity):
    mood: Mood = Mood.calm

class Hero(Player["Town"]):
    purse: int = field(3, character=True)
    pet: Pet | None = None

class Town(Room):
    rung: int = 0

    def on_join(self, seat: Seat) -> Hero:
        self.after(1.0, self.ring, 2)
        return Hero(pet=self.spawn(Pet(pos=Vec3(1, 2, 3))))

    def ring(self, times: int) -> None:
        self.rung += times
"""
MIGRATE = """
def migrate(saved: Saved) -> None:
    if "purse" in saved.fields:
        saved.fields["cents"] = saved.fields.pop("purse") * 100  # multiplies
"""
BACK = """
def migrate_back(saved: Saved) -> None:
    if "cents" in saved.fields:
        saved.fields["purse"] = saved.fields.pop("cents") // 100
"""
SECOND = FIRST.replace("purse", "cents") + MIGRATE


def town():
    room = LocalRoom(make_build(FIRST))
    return room, room.join("ann", character={"purse": 7, "elsewhere": 1})


def test_added_fields_take_their_defaults_and_a_rollback_keeps_those_of_a_character():
    room, ann = town()
    wider = FIRST.replace("cross = 2", "cross = 2\n    glad = 3").replace("rung: int", "bell: str = 'b'\n    rung: int")
    wider = make_build(wider.replace("    pet:", "    gems: int = field(1, character=True)\n    pet:"))
    room.deploy(wider)
    assert (room.state.bell, ann.player.gems, ann.player.purse, ann.player.pet.pos) == ("b", 1, 7, Vec3(1, 2, 3))
    room.edit(lambda _: setattr(ann.player, "gems", 9))
    room.deploy(make_build(FIRST), rollback=True)
    room.restore(room.save())
    room.deploy(wider)
    room.wait(1.0)
    assert (room.state.rung, ann.leave()) == (2, {"purse": 7, "gems": 9, "elsewhere": 1})


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("purse", "cents", "Hero.purse: the field is gone. Raise `version`"),
        ("purse: int", "purse: float", "Hero.purse: its type has changed"),
        ("    cross = 2\n", "", "Pet.mood: its type has changed"),
        ("Pet", "Beast", "Pet: the class is gone"),
        ("    mood:", "    age: int\n    mood:", "Pet.age: it is new, and has no default"),
        ("ring", "toll", "A timer for Town.ring: the method is gone"),
        ("times: int", "times: str", "A timer for Town.ring: times: expected text"),
    ],
)
def test_other_changes_are_refused_by_field_and_the_room_goes_on(old, new, says):
    room, ann = town()
    with pytest.raises(TickroomError) as caught:
        room.deploy(make_build(FIRST.replace(old, new)))
    assert (caught.value.code, says in caught.value.message) == ("migration_refused", True)
    room.wait(1.0)
    assert (room.state.rung, ann.player.purse) == (2, 7)


def test_migrate_runs_once_on_a_seated_character_and_migrate_back_undoes_it():
    room, ann = town()
    room.deploy(make_build(SECOND + BACK, "version = 2"))
    assert ann.leave() == {"cents": 700, "elsewhere": 1}
    ann = room.join("ann")
    assert ann.player.cents == 700
    room.deploy(make_build(FIRST), rollback=True)
    assert ann.leave() == {"purse": 7, "elsewhere": 1}


def test_a_character_at_home_migrates_when_it_next_joins():
    room, ann = town()
    ann.leave()
    room.deploy(make_build(SECOND, "version = 2"))
    assert (room.join("ann").player.cents, room.join("new").player.cents) == (700, 3)
    with pytest.raises(TickroomError, match="no migrate_back"):
        room.deploy(make_build(FIRST), rollback=True)


def test_migrate_may_drop_and_rename_and_its_failure_names_its_line():
    room, ann = town()
    broken = SECOND.replace("* 100", "// 0")
    with pytest.raises(TickroomError, match=rf"rules.py:{line_with(broken, '# multiplies')}: migrate failed on a Hero"):
        room.deploy(make_build(broken, "version = 2"))
    drops = """
def migrate(saved: Saved) -> None:
    if saved.kind in ("Pet", "timer"):
        saved.drop()
    if saved.kind == "Hero":
        saved.kind = "Knight"
"""
    room.deploy(make_build(FIRST.replace("Hero", "Knight") + drops, "version = 2"))
    room.wait(2.0)
    assert (type(ann.player).__name__, ann.player.pet, room.state.rung) == ("Knight", None, 0)


def test_a_stored_character_can_be_rehearsed():
    stored = write_character(None, {"purse": 2})
    migrated = read_character(migrate_character(load_game(make_build(SECOND, "version = 2")), stored))
    assert (migrated["version"], migrated["fields"]) == (2, {"cents": 200})
    with pytest.raises(TickroomError, match="A character's purse: expected text"):
        migrate_character(load_game(make_build(FIRST.replace("int = field(3", "str = field(''"))), stored)
