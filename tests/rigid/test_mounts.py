"""Hinges and sliders, against the laws of motion."""

from math import pi, sqrt

import pytest
from pytest import approx

from support.bodies import hashes, spawn, yard
from tickroom import Vec3
from tickroom.testing import RulesFault

pytest.importorskip("pybullet")

RULES = """
class Door(JointedBody):
    rigid = Rigid(Box(Vec3(0.1, 2.0, 2.0)), mass=20.0, spin_damping=0.0)
class Piston(JointedBody):
    rigid = Rigid(Box(Vec3(2.0, 2.0, 0.2)), mass=20.0)
class Link(JointedBody):
    rigid = Rigid(Box(Vec3(0.8, 0.1, 0.1)), collides_with=0, spin_damping=0.5, damping=0.5)
class Crate(RigidBody):
    rigid = Rigid(Box(Vec3(0.8, 0.8, 0.8)), mass=60.0)
class Carousel(RigidBody):
    rigid = Rigid(Sphere(0.1), motion="kinematic", collides_with=0)
"""
DOOR_INERTIA = 20 * (2**2 / 3 + 0.1**2 / 12)  # about its edge
X, Y, Z = Vec3(1, 0, 0), Vec3(0, 1, 0), Vec3(0, 0, 1)


def door_in(room, **hinge):
    door = spawn(room, "Door", pos=Vec3(2, 0, 1.1))
    room.edit(lambda _: door.hinge(None, Vec3(2, -1, 1.1), **hinge))
    return door


def travels(room, body, ticks):
    found = []
    for _ in range(ticks):
        room.step()
        found.append(room.edit(lambda _: body.travel))
    return found


def test_a_plain_body_is_told_what_has_hinges():
    room = yard(RULES)
    crate = spawn(room, "Crate", pos=Vec3(2, 0, 1))
    with pytest.raises(RulesFault, match="derive Crate from JointedBody"):
        room.edit(lambda _: crate.hinge(None))


def test_a_room_that_reads_its_solver_is_told_to_declare_it():
    with pytest.raises(RulesFault, match=r"declare it in Yard: `physics = Physics\(\)`"):
        yard("class Crate(RigidBody): rigid = Rigid(Sphere(1))").edit(lambda state: state.physics)


def test_a_walker_pushes_a_door_to_its_limit_and_no_further():
    room = yard(RULES)
    door = door_in(room, limits=(-0.3, 1.0))
    room.join("ann").send(x=1)
    angles = travels(room, door, 60)
    assert min(angles) == approx(-0.3, abs=0.005)
    assert door.pos.distance(Vec3(2, -1, 1.1)) == approx(1, abs=0.003)


@pytest.mark.parametrize("spin", [-60, 5, 60])
def test_a_slammed_door_stops_at_a_limit_beyond_half_a_turn(spin):
    room = yard(RULES)
    door = door_in(room, limits=(-0.5, 1.5 * pi))
    room.edit(lambda _: door.apply_torque_impulse(Z * (spin * DOOR_INERTIA)))
    angles = travels(room, door, 45)
    assert -0.51 < min(angles) <= max(angles) < 1.5 * pi + 0.01
    assert angles[-1] == approx(1.5 * pi if spin > 0 else -0.5, abs=0.05)


def test_a_motor_speeds_up_by_its_torque_holds_its_speed_and_brakes():
    room = yard(RULES)
    door = door_in(room)
    room.edit(lambda _: door.drive(2.0, DOOR_INERTIA))
    room.step(30)
    assert door.spin.z == approx(1.0, rel=0.02)
    room.step(60)
    assert door.spin.z == approx(2.0, rel=0.005)
    room.edit(lambda _: door.drive(0.0, 10 * DOOR_INERTIA))
    room.step(10)
    assert door.spin.z == approx(0, abs=0.002)


def test_a_free_hinge_swings_as_a_pendulum():
    room = yard(RULES)
    door = spawn(room, "Door", pos=Vec3(0, 0, 5), spin=X * 0.3, vel=Y * 0.3)
    room.edit(lambda _: door.hinge(None, Vec3(0, 0, 6), X, limits=(-1, 1)))
    angles = travels(room, door, 90)
    period = 2 * pi * sqrt((8 / 12 + 1) / 9.81)
    assert next(tick for tick in range(45, 90) if angles[tick] > 0) + 1 == approx(30 * period, abs=1.5)


def test_a_slider_runs_down_a_slope_without_turning_and_stops_at_its_limit():
    room = yard(RULES)
    piston = spawn(room, "Piston", pos=Vec3(0, 0, 9), spin=Vec3(1, 2, 3))
    room.edit(lambda _: piston.slider(None, Vec3(4, 0, -3), limits=(0, 5)))
    way = travels(room, piston, 60)
    assert way[29] == approx(0.5 * 9.81 * 0.6, rel=0.02)
    assert (max(way), *piston.pos, *piston.rotation) == approx((5, 4, 0, 6, 0, 0, 0, 1), abs=0.002)


@pytest.mark.parametrize(("force", "height"), [(1000, 2.0), (600, 0.0)])
def test_a_piston_lifts_a_load_only_if_it_is_strong_enough(force, height):
    room = yard(RULES)
    piston, crate = spawn(room, "Piston", pos=Vec3(5, 0, 1)), spawn(room, "Crate", pos=Vec3(5.5, 0.3, 1.5))
    room.edit(lambda _: (piston.slider(None, Z, limits=(0, 2)), piston.drive(1.0, force)))
    for _ in range(5):
        room.step(30)
        room.save()
    room.step(20)
    assert piston.pos == approx((5, 0, 1 + height), abs=0.005)
    assert crate.pos == approx((5.5, 0.3, 1.5 + height), abs=0.04)


def test_a_motor_between_two_free_bodies_keeps_their_momentum():
    room = yard(RULES)
    piston, crate = spawn(room, "Piston", pos=Vec3(0, 0, 90)), spawn(room, "Crate", pos=Vec3(3, 0, 90))
    room.edit(lambda _: (piston.slider(crate, -X), piston.drive(4.0, 5000)))
    room.step(30)
    assert (piston.vel.x, crate.vel.x) == approx((-3, 1), abs=0.01)


def test_a_mount_goes_round_with_its_base_and_ends_with_it():
    room = yard(RULES)
    base, piston = spawn(room, "Carousel", pos=Z * 9, spin=Z * (pi / 2)), spawn(room, "Piston", pos=Vec3(2, 0, 9))
    room.edit(lambda _: piston.slider(base, X, limits=(0, 0.5)))
    room.step(30)
    assert piston.pos == approx((0, 2.5, 9), abs=0.01)
    room.edit(lambda state: state.despawn(base))
    room.step(30)
    assert piston.pos.z < 5


def chain(room):
    links = [spawn(room, "Link", pos=Vec3(0.5 + number, 0, 9)) for number in range(4)]
    for number, (link, base) in enumerate(zip(links, [None, *links], strict=False)):
        room.edit(lambda _: link.hinge(base, Vec3(number, 0, 9), Y, limits=(-0.2, 0.2)))  # noqa: B023
    return links


def test_a_chain_of_limited_hinges_sags_a_little_beyond_them_and_calms():
    room = yard(RULES)
    links = chain(room)
    room.step(240)
    assert room.edit(lambda _: [link.travel for link in links]) == approx([0.24] * 4, abs=0.05)
    assert max(link.vel.length() for link in links) < 0.4


def test_a_restored_room_goes_on_the_same():
    room = yard(RULES)
    door, links = door_in(room, limits=(-1, 1)), chain(room)
    room.edit(lambda _: (door.drive(1, 50), links[3].slider(links[2], X, limits=(0, 1))))
    room.step(12)
    saved, expected = room.save(), hashes(room, 20)
    room.restore(saved)
    assert hashes(room, 20) == expected


def test_unjoin_frees_it():
    room = yard(RULES)
    door = spawn(room, "Door", pos=Z * 9)
    room.edit(lambda _: door.hinge(None))
    room.step(5)
    room.edit(lambda _: door.unjoin(None))
    room.step(15)
    assert (door.mount, door.pos.z) == (None, approx(9 - 9.81 / 8, abs=0.05))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda door: door.hinge(None, limits=(1, -1)), "lower and then an upper"),
        (lambda door: door.hinge(None, limits=(-90, 90)), "in radians"),
        (lambda door: door.slider(None, Vec3()), "not zero"),
        (lambda door: door.hinge(door), "only to another"),
        (lambda door: door.drive(1, 1), "no hinge or slider"),
        (lambda door: (door.hinge(None), door.drive(1, -1)), "force must be"),
    ],
)
def test_mistakes_are_refused(mistake, message):
    room = yard(RULES)
    door = spawn(room, "Door")
    with pytest.raises(Exception, match=message):
        room.edit(lambda _: mistake(door))
    assert door.mount is None
