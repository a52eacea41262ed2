import pytest
from pytest import approx

from support.bodies import FLOOR, spawn, yard
from tickroom import Vec3

RULES = """
class Heard(Record):
    what: str
    body: int
    other: int
    contact: list[Vec3] = []
    impulse: float = 0.0

class Listener(RigidBody):
    def on_touch(self, contact: Contact) -> None:
        other, where = contact.other.id if contact.other else 0, [contact.point, contact.normal]
        self.room.heard.append(Heard(what="touch", body=self.id, other=other, contact=where, impulse=contact.impulse))

    def on_part(self, other: Entity | None) -> None:
        self.room.heard.append(Heard(what="part", body=self.id, other=other.id if other else 0))

class Crate(Listener):
    rigid = Rigid(Box(Vec3(1, 1, 1)), mass=2)
class Ball(Listener):
    rigid = Rigid(Sphere(0.25), mass=3, restitution=0.9)
class Stone(RigidBody):
    rigid = Rigid(Sphere(0.25))
class Spark(RigidBody):
    rigid = Rigid(Sphere(0.25), layer=1 << 8)
class Goal(Listener):
    rigid = Rigid(Box(Vec3(2, 2, 0.2)), trigger=True)
class Tent(Listener):
    rigid = Rigid(Hull([Vec3(-1, -1, 0), Vec3(1, -1, 0), Vec3(1, 1, 0), Vec3(-1, 1, 0), Vec3(0, 0, 2)]), trigger=True)
class Plate(Listener):
    rigid = Rigid(Box(Vec3(2, 2, 0.2)), motion="static")
class Bomb(RigidBody):
    rigid = Rigid(Sphere(0.25))

    def on_touch(self, contact: Contact) -> None:
        self.room.despawn(self)
        if contact.other:
            self.room.despawn(contact.other)
class Dud(RigidBody):
    rigid = Rigid(Sphere(0.25))

    def on_touch(self, contact: Contact) -> None:
        self.pos = Vec3(0, 0, 100)
        raise ValueError("dud")
class Yard(Grounds):
    heard: list[Heard] = []
    physics = Physics()
"""


@pytest.fixture
def room():
    return yard(RULES)


def heard(room):
    return [(each.what, each.body, each.other) for each in room.state.heard]


def test_a_bounce_between_two_ticks_is_heard_with_its_place_and_impulse(room):
    ball = spawn(room, "Ball", pos=Vec3(5, 0, 0.35), vel=Vec3(0, 0, -10))
    room.step(2)
    assert heard(room) == [("touch", ball.id, 0), ("part", ball.id, 0)]
    touch = room.state.heard[0]
    assert (*touch.contact[0], *touch.contact[1]) == approx((5, 0, 0, 0, 0, 1), abs=0.001)
    assert touch.impulse == approx(3 * 10 * 1.9, rel=0.08)


def test_resting_bodies_touch_once_whatever_checkpoints_and_restores_come(room):
    low, high = (spawn(room, "Crate", pos=Vec3(5, 0, z)).id for z in (0.5, 1.5))
    for _ in range(8):
        room.step(5)
        room.restore(room.save())
    assert heard(room) == [("touch", low, 0), ("touch", low, high), ("touch", high, low)]
    assert [each.contact[1].z for each in room.state.heard] == approx([1, -1, 1])


@pytest.mark.parametrize("count", [3, 12])
def test_contacts_come_by_time_and_then_by_id(room, count):
    late = spawn(room, "Crate", pos=Vec3(-5, 0, 0.52), vel=Vec3(0, 0, -1))
    crates = [spawn(room, "Crate", pos=Vec3(40 - 2 * number, 0, 0.5)) for number in range(count)]
    room.step(2)
    assert heard(room) == [("touch", each.id, 0) for each in (*crates, late)]
    assert all(each.contact[1].z == approx(1) for each in room.state.heard)


def test_a_trigger_hears_what_passes_through_and_stops_nothing(room):
    goal = spawn(room, "Goal", pos=Vec3(5, 0, 20))
    stone = spawn(room, "Stone", pos=Vec3(5, 0, 20.6), vel=Vec3(0, 0, -40))
    spawn(room, "Spark", pos=Vec3(5.6, 0, 20.6), vel=Vec3(0, 0, -40))
    room.step(3)
    assert heard(room) == [("touch", goal.id, stone.id), ("part", goal.id, stone.id)]
    assert stone.vel.z < -40


def test_a_hull_trigger_has_its_own_shape_and_lists_what_it_holds(room):
    room.edit(lambda state: setattr(state.physics, "gravity", Vec3()))
    tent = spawn(room, "Tent", pos=Vec3(5, 0, 5))
    inside, _ = spawn(room, "Stone", pos=Vec3(5, 0, 5.5)), spawn(room, "Stone", pos=Vec3(5.9, 0.9, 6.8))
    room.step()
    assert room.edit(lambda state: state.physics.touching(tent)) == [inside]
    room.edit(lambda state: state.despawn(inside))
    room.step()
    assert room.edit(lambda state: state.physics.touching(tent)) == []
    assert heard(room) == [("touch", tent.id, inside.id)]


@pytest.mark.parametrize(("kind", "height"), [("Goal", 0.7), ("Plate", 0.0)])
def test_a_player_is_heard_crossing_a_trigger_or_a_plate(room, kind, height):
    body, ann = spawn(room, kind, pos=Vec3(3, 0, height)), room.join("ann")
    ann.send(x=1.0)
    room.wait(2)
    assert heard(room) == [("touch", body.id, ann.player.id), ("part", body.id, ann.player.id)]
    assert ann.player.pos.x > 5.7


def test_a_hook_may_despawn_both_bodies_and_the_other_then_hears_nothing(room):
    bomb, crate = spawn(room, "Bomb", pos=Vec3(5, 0, 10.75)), spawn(room, "Crate", pos=Vec3(5, 0, 10))
    room.step(3)
    assert (bomb.alive, crate.alive, heard(room)) == (False, False, [])


def test_a_hook_that_fails_is_undone_and_reported_at_its_line():
    room = yard(RULES, strict=False)
    dud = spawn(room, "Dud", pos=Vec3(5, 0, 0.25))
    room.step(3)
    assert [(each.handler, each.file) for each in room.faults] == [("Dud.on_touch", "rules.py")]
    assert dud.pos.z < 1


def test_a_flood_of_contacts_is_cut_off_by_the_budget():
    room = yard(RULES, FLOOR + "[budget]\ntick = 6000\nhandler = 100000", strict=False)
    for number in range(40):
        spawn(room, "Crate", pos=Vec3(2 * number + 2, 0, 0.5))
    room.step()
    slowed, dropped = (each.message for each in room.faults)
    assert "1 of the solver's 4 steps" in slowed
    assert 0 < len(heard(room)) < 40
    assert f"{40 - len(heard(room))} were dropped" in dropped
