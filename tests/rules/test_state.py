import copy
import random

import pytest

from support.games import line_with, make_room
from tickroom import Vec3

RULES = """
import copy, heapq

class Suit(Enum):
    hearts = 1
    spades = 2

class Item(Record):
    name: str
    count: int = 1
    tags: list[str] = field([])

class Bag(Record):
    items: list[Item] = field([])
    best: "Thing | None" = None

class Thing(Entity):
    weight: float = 1.0
    friend: "Thing | None" = None
    numbers: list[int] = field([])

class Person(Player["Hall"]):
    pass

class Hall(Room):
    count: int = 0
    ratio: float = 0.5
    text: str = ""
    flag: bool = False
    suit: Suit = Suit.hearts
    where: Vec3 | None = None
    level_up: Annotated[int, Range(0, 9)] = 0
    grid: list[list[int]] = field([])
    other: list[list[int]] = field([])
    by_suit: dict[Suit, list[float]] = field({})
    by_id: dict[int, Thing] = field({})
    things: list[Thing] = field([])
    bag: Bag = field(Bag())

    def on_join(self, seat: Seat) -> Person:
        return Person()

    def spoil(self) -> None:
        self.by_suit[Suit.hearts] = []
        self.by_suit[Suit.spades] = [1.0, float("nan")]
        self.count += 1
"""


@pytest.fixture
def room():
    return make_room(RULES, strict=False)


def test_every_type_survives_a_restore(room):
    rules = room.rules

    def fill(hall):
        thing = hall.spawn(rules.Thing(pos=Vec3(1, 2, 3)))
        thing.friend = thing
        hall.count, hall.ratio, hall.text, hall.flag = -(2**63), -0.0, "Zoë\0🎲", True
        hall.suit, hall.where, hall.grid = rules.Suit.spades, Vec3(0.1, 0, 1e300), [[1], []]
        hall.by_suit = {rules.Suit.spades: [1], rules.Suit.hearts: []}
        hall.by_id[7] = hall.bag.best = thing
        hall.bag.items.append(rules.Item(name="rope", tags=["long"]))

    room.edit(fill)
    room.restore(room.save())

    hall = room.state
    (thing,) = hall.all(rules.Thing)
    assert (hall.count, repr(hall.ratio), hall.text, hall.flag) == (-(2**63), "-0.0", "Zoë\0🎲", True)
    assert (hall.suit, hall.where, hall.grid) == (rules.Suit.spades, Vec3(0.1, 0.0, 1e300), [[1], []])
    assert repr(list(hall.by_suit.values())) == "[[1.0], []]"
    assert hall.by_id[7] is hall.bag.best is thing.friend is thing
    assert hall.bag.items == [rules.Item(name="rope", count=1, tags=["long"])]
    assert not room.faults


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("ratio", float("nan"), "a finite number"),
        ("ratio", float("inf"), "a finite number"),
        ("ratio", 10**400, "a huge number"),
        ("where", Vec3(0, float("inf"), 0), "a finite number"),
        ("where", (1, 2, 3), "a Vec3"),
        ("count", 1.5, "a whole number"),
        ("count", 2**63, "64 bits"),
        ("text", "\ud800", "valid Unicode"),
        ("flag", 1, "True or False"),
        ("suit", "hearts", "a Suit"),
        ("level_up", 10, "from 0 to 9"),
        ("grid", [[1, None]], "a whole number"),
        ("things", ["a"], "a Thing"),
    ],
    ids=lambda value: str(value)[:12].encode(errors="replace").decode(),
)
def test_a_wrong_value_never_enters_state(room, name, value, cause):
    before = room.snapshot()
    room.edit(lambda hall: setattr(hall, name, value))
    (fault,) = room.faults
    assert fault.code == "invalid_value"
    assert f"Hall.{name}" in fault.message
    assert cause in fault.message
    assert room.snapshot() == before


def test_a_wrong_value_deep_in_a_field_is_blamed_on_the_line_that_wrote_it(room):
    room.edit(lambda hall: hall.spoil())
    assert room.faults[0][3:] == ("rules.py", line_with(RULES, '"nan"'))
    assert (room.state.count, room.state.by_suit) == (0, {})


def test_an_attribute_that_is_not_declared_cannot_be_set(room):
    room.edit(lambda hall: setattr(hall, "cache", 1))
    assert "no attribute 'cache'" in room.faults[0].message


def test_references_are_cleared_and_never_attach_to_a_newcomer(room):
    thing_class = room.rules.Thing

    def link(hall):
        first, second = hall.spawn(thing_class()), hall.spawn(thing_class())
        second.friend = hall.bag.best = hall.by_id[1] = first
        hall.things = [first, second, first]
        return first, second

    def replace(hall):
        hall.despawn(first)
        assert second.friend is None
        return hall.spawn(thing_class())

    first, second = room.edit(link)
    newcomer = room.edit(replace)
    assert newcomer.id not in (first.id, second.id)
    for _ in range(2):
        hall = room.state
        assert ([each.id for each in hall.things], hall.by_id, hall.bag.best) == ([second.id], {}, None)
        assert room.snapshot()["entities"][0]["friend"] is None
        room.restore(room.save())
    assert not room.faults


def test_a_reference_to_what_was_never_spawned_is_refused(room):
    room.edit(lambda hall: hall.things.append(room.rules.Thing()))
    assert "never spawned" in room.faults[0].message


def test_a_list_put_in_two_fields_is_two_lists_afterwards_as_after_a_restore(room):
    def share(hall):
        row = [1]
        hall.grid = hall.other = [row, row]
        row.append(2)

    room.edit(share)
    room.edit(lambda hall: hall.grid[0].append(3))
    assert (room.state.grid, room.state.other) == ([[1, 2, 3], [1, 2]], [[1, 2], [1, 2]])


def test_heapq_and_copies_behave(room):
    thing = room.edit(lambda hall: hall.spawn(room.rules.Thing(numbers=[5])))
    room.edit(lambda hall: room.rules.heapq.heappush(thing.numbers, 2))
    room.edit(lambda hall: copy.deepcopy(thing.numbers).append(9))
    assert room.snapshot()["entities"][0]["numbers"] == [2, 5]


def test_state_past_the_limit_is_refused_in_the_handler_that_makes_it(room):
    room.edit(lambda hall: setattr(hall, "text", "x" * 2**21))
    assert [fault.code for fault in room.faults] == ["state_too_large"]
    assert room.state.text == ""


def random_change(rng, things, grid, spawn, despawn):
    """Works alike on the room and on a model of plain Python objects."""
    thing = rng.choice(things()) if things() else None
    match rng.randrange(7) if thing else 0:
        case 0:
            spawn(Vec3(rng.uniform(-20, 20), rng.uniform(-20, 20), rng.uniform(-2, 2)))
        case 1:
            despawn(thing)
        case 2:
            thing.friend = rng.choice(things())
        case 3:
            thing.numbers.insert(0, rng.randrange(100))
        case 4:
            thing.pos += Vec3(rng.uniform(-9, 9), rng.uniform(-9, 9), 0.0)
        case 5:
            grid.append([])
        case 6 if grid:
            rng.choice(grid).append(rng.randrange(100))


class ModelThing:
    def __init__(self, number, pos):
        self.id, self.pos, self.friend, self.numbers = number, pos, None, []


class Model:
    def __init__(self):
        self.things, self.grid, self.spawned = [], [], 0

    def spawn(self, pos):
        self.spawned += 1
        self.things.append(ModelThing(self.spawned, pos))

    def despawn(self, gone):
        self.things.remove(gone)
        for thing in self.things:
            thing.friend = None if thing.friend is gone else thing.friend


def described(things):
    return [(each.id, each.pos, each.friend and each.friend.id, list(each.numbers)) for each in things]


@pytest.mark.parametrize("seed", range(5))
def test_random_handlers_that_sometimes_fail_match_a_model_that_is_copied_back(room, seed):
    thing_class, model, rng = room.rules.Thing, Model(), random.Random(seed)
    for turn in range(150):
        fails, count = rng.random() < 0.4, rng.randint(1, 8)

        def handler(hall, turn=turn, fails=fails, count=count):
            dice = random.Random(f"{seed} {turn}")
            for _ in range(count):
                things, spawn = (lambda: hall.all(thing_class)), (lambda pos: hall.spawn(thing_class(pos=pos)))
                random_change(dice, things, hall.grid, spawn, hall.despawn)
                hall.near(Vec3(), 5.0, thing_class)
            if fails:
                raise ValueError

        room.edit(handler)
        if not fails:
            dice = random.Random(f"{seed} {turn}")
            for _ in range(count):
                random_change(dice, lambda: model.things, model.grid, model.spawn, model.despawn)
        if rng.random() < 0.2:
            room.restore(room.save())

        assert (described(room.state.all(thing_class)), room.state.grid) == (described(model.things), model.grid)
        centre, radius = Vec3(rng.uniform(-9, 9), rng.uniform(-9, 9), 0), rng.choice((3.0, 12.0, 1e9))
        by_distance = sorted(model.things, key=lambda each: each.pos.distance(centre))
        nearby = [each.id for each in by_distance if each.pos.distance(centre) <= radius]
        assert [each.id for each in room.state.near(centre, radius, thing_class)] == nearby
        corner = centre + Vec3(radius, radius, 1.0)
        boxed = [each.id for each in model.things if all(map(lambda a, b, c: a <= b <= c, centre, each.pos, corner))]
        assert [each.id for each in room.state.within(centre, corner, thing_class)] == boxed
    assert {fault.message for fault in room.faults} == {"ValueError: "}
