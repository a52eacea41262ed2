"""Bodies against the formulas of mechanics."""

from math import cos, pi, sin, sqrt

import pytest
from pytest import approx

from support.bodies import HZ, spawn, yard
from tickroom import Quat, Vec3, turn

G = 9.81
RULES = """
CUBE = Box(Vec3(1, 1, 1))
class Crate(RigidBody):
    rigid = Rigid(CUBE, mass=4, friction=0.5, spin_damping=0)
class Plank(RigidBody):
    rigid = Rigid(Box(Vec3(2, 1, 0.5)), mass=6, spin_damping=0)
class Ball(RigidBody):
    rigid = Rigid(Sphere(0.25), restitution=0.8, spin_damping=0)
class Log(RigidBody):
    rigid = Rigid(Capsule(0.25, 2))
class Wedge(RigidBody):
    rigid = Rigid(Hull([Vec3(x, y, z) for x, z in ((-1, 0), (1, 0), (-1, 1)) for y in (-1, 1)]))
class Balloon(RigidBody):
    rigid = Rigid(Sphere(0.5), damping=0.5, spin_damping=0.75)
class Roly(RigidBody):
    rigid = Rigid(Sphere(0.5), centre_of_mass=Vec3(0, 0, -0.3), spin_damping=0.9)
class Bullet(RigidBody):
    rigid = Rigid(Sphere(0.05), ccd=True)
class Pellet(RigidBody):
    rigid = Rigid(Sphere(0.05))
class Pane(RigidBody):
    rigid = Rigid(Box(Vec3(0.02, 20, 20)), motion="static", restitution=0)
class Shelf(RigidBody):
    rigid = Rigid(Box(Vec3(2, 2, 0.2)), motion="static")
class Belt(RigidBody):
    rigid = Rigid(Box(Vec3(6, 6, 0.4)), motion="kinematic")
class Ghost(RigidBody):
    rigid = Rigid(CUBE, layer=1 << 9, collides_with=LEVEL)
class Slider(RigidBody):
    rigid = Rigid(CUBE, lock="yz", lock_spin="xyz")
class Top(RigidBody):
    rigid = Rigid(Box(Vec3(0.3, 0.3, 2)), lock_spin="xy", friction=0.1)
class Yard(Grounds):
    physics = Physics()
"""


@pytest.fixture
def room():
    return yard(RULES)


@pytest.fixture
def space(room):
    room.edit(lambda state: setattr(state.physics, "gravity", Vec3()))
    return room


HIGH = Vec3(0, 0, 50)


def test_a_thrown_body_follows_a_parabola(room):
    ball = spawn(room, "Ball", pos=HIGH, vel=Vec3(3, 0, 4))
    room.wait(2)
    assert ball.pos == approx((6, 0, 50 + 8 - 2 * G), abs=0.09)  # half a step's fall
    assert ball.vel == approx((3, 0, 4 - 2 * G), abs=0.002)


@pytest.mark.parametrize(("kind", "height"), [("Crate", 0.5), ("Ball", 0.25), ("Log", 0.25), ("Wedge", 0.0)])
def test_each_shape_comes_to_rest_on_the_floor(room, kind, height):
    body = spawn(room, kind, pos=Vec3(5, 0, 1.2), rotation=turn(0.3 if kind == "Log" else 0, Vec3(1, 0, 0)))
    room.wait(6)
    assert body.pos.z == approx(height, abs=0.005)


def test_friction_stops_a_crate_where_it_should(room):
    crate = spawn(room, "Crate", pos=Vec3(0, 0, 0.5), vel=Vec3(5, 0, 0))
    room.wait(2)
    assert crate.pos.x == approx(5**2 / (2 * 0.5 * G), rel=0.02)


def test_a_ball_bounces_to_the_square_of_its_restitution(room):
    ball = spawn(room, "Ball", pos=Vec3(0, 0, 5.25))
    room.step_until(lambda: ball.vel.z > 0)
    room.step_until(lambda: ball.vel.z < 0)
    assert ball.pos.z - 0.25 == approx(5 * 0.8**2, rel=0.04)


def test_a_sliding_ball_ends_up_rolling_at_five_sevenths_of_its_speed(room):
    ball = spawn(room, "Ball", pos=Vec3(0, 0, 0.25), vel=Vec3(7, 0, 0))
    room.wait(1)
    assert (ball.vel.x, ball.spin.y) == approx((5, 5 / 0.25), rel=0.01)


def test_a_rolling_ball_is_still_at_its_foot_and_twice_as_fast_at_its_top(room):
    ball = spawn(room, "Ball", pos=Vec3(0, 0, 0.25), vel=Vec3(7, 0, 0))
    room.wait(1)
    assert ball.vel_at(ball.pos - Vec3(0, 0, 0.25)) == approx((0, 0, 0), abs=0.05)
    assert ball.vel_at(ball.pos + Vec3(0, 0, 0.25)) == approx((10, 0, 0), abs=0.1)


def test_a_torque_turns_a_body_for_one_tick(space):
    crate = spawn(space, "Crate", pos=HIGH)
    space.edit(lambda _: crate.apply_torque(Vec3(0, 0, 20)))
    space.step(5)
    assert crate.spin == approx((0, 0, 20 / HZ / (4 / 6)), rel=0.01)


def test_damping_is_the_share_lost_in_a_second(space):
    balloon = spawn(space, "Balloon", pos=HIGH, vel=Vec3(8, 0, 0), spin=Vec3(0, 0, 8))
    space.wait(1)
    assert (balloon.vel.x, balloon.spin.z) == approx((4, 2), rel=0.002)


def test_a_collision_keeps_momentum(space):
    crate, ball = spawn(space, "Crate", pos=HIGH), spawn(space, "Ball", pos=Vec3(-2, 0.3, 50), vel=Vec3(6, 0, 0))
    space.wait(1)
    assert crate.vel.x > 0.5
    assert crate.vel * 4 + ball.vel == approx((6, 0, 0), abs=0.005)


def test_an_impulse_off_centre_moves_and_turns_a_body_at_once(space):
    plank = spawn(space, "Plank", pos=HIGH, heading=pi / 2)
    space.edit(lambda _: plank.apply_impulse(Vec3(0, 0, 3), at=HIGH + Vec3(0, 1, 0)))
    spin = 3 / (6 * (2**2 + 0.5**2) / 12)
    assert (*plank.vel, *plank.spin) == approx((0, 0, 0.5, spin, 0, 0), abs=0.001)
    space.wait(1)
    assert plank.rotation == approx(turn(spin, Vec3(1, 0, 0)) * turn(pi / 2), abs=0.001)


def test_a_force_and_a_torque_last_one_tick(space):
    crate = spawn(space, "Crate", pos=HIGH)
    space.edit(lambda _: crate.apply_force(Vec3(120, 0, 0), at=HIGH + Vec3(0, -0.5, 0)))
    assert crate.vel == Vec3()
    space.step(5)
    assert (crate.vel.x, crate.spin.z) == approx((120 / 4 / HZ, 60 / (4 / 6) / HZ), rel=0.002)


def test_a_low_centre_of_mass_rights_a_body(room):
    roly = spawn(room, "Roly", pos=Vec3(0, 0, 0.5), rotation=turn(2.0, Vec3(1, 0, 0)))
    room.wait(15)
    assert (roly.pos.z, roly.centre_of_mass.z) == approx((0.5, 0.2), abs=0.005)


@pytest.mark.parametrize(("kind", "stopped"), [("Bullet", True), ("Pellet", False)])
def test_ccd_keeps_a_fast_body_from_passing_through_a_thin_one(space, kind, stopped):
    spawn(space, "Pane", pos=Vec3(10.3, 0, 50))
    shot = spawn(space, kind, pos=HIGH, vel=Vec3(200, 0, 0))
    space.step(5)
    assert (shot.pos.x < 10.3) == stopped


def test_layers_choose_what_collides(room):
    spawn(room, "Crate", pos=Vec3(5, 0, 0.5))
    ghost, crate = spawn(room, "Ghost", pos=Vec3(5, 0, 2)), spawn(room, "Crate", pos=Vec3(5, 0, 4))
    room.wait(3)
    assert (ghost.pos.z, crate.pos.z) == approx((0.5, 1.5), abs=0.01)


def test_locked_axes_hold_against_gravity_and_blows(room):
    slider = spawn(room, "Slider", pos=Vec3(0, 0, 3))
    spawn(room, "Ball", pos=Vec3(-1.5, -1.2, 3.4), vel=Vec3(12, 9, 0))
    room.wait(1)
    assert slider.pos.x > 0.5
    assert (slider.pos.y, slider.pos.z, slider.rotation) == (0, 3, Quat())


def test_a_body_that_may_only_turn_about_z_never_topples(room):
    top = spawn(room, "Top", pos=Vec3(0, 0, 1))
    room.edit(lambda _: top.apply_impulse(Vec3(1, 0, 0), at=Vec3(0, 0.1, 2)))
    spawn(room, "Ball", pos=Vec3(-1, 0, 1.8), vel=Vec3(10, 0, 0))
    room.wait(2)
    assert abs(top.rotation.z) > 0.01
    assert (top.rotation.x, top.rotation.y, top.pos.z) == approx((0, 0, 1), abs=0.002)


def test_a_kinematic_body_keeps_its_course_and_carries_its_load(room):
    belt = spawn(room, "Belt", pos=Vec3(0, 0, 0), vel=Vec3(1, 0, 0))  # half sunk in the floor, which does not stop it
    spawn(room, "Belt", pos=Vec3(7, 0, 0))
    crate = spawn(room, "Crate", pos=Vec3(-2.5, 0, 0.7))
    room.wait(2)
    assert (belt.pos, belt.vel, belt.rotation) == ((2, 0, 0), (1, 0, 0), Quat())
    assert crate.vel.x == approx(1, abs=0.01)


def test_glide_to_arrives_in_one_tick(room):
    belt = spawn(room, "Belt", pos=HIGH)
    room.edit(lambda _: belt.glide_to(HIGH + Vec3(0.3, 0, 0.1)))
    room.step()
    assert belt.pos == approx((0.3, 0, 50.1), abs=0.0003)


def test_a_static_body_collides_where_it_was_last_put(room):
    shelf = spawn(room, "Shelf", pos=Vec3(0, 0, 2))
    first = spawn(room, "Crate", pos=Vec3(0, 0, 3))
    room.wait(1)
    assert first.pos.z == approx(2.6, abs=0.01)
    room.edit(lambda _: setattr(shelf, "pos", Vec3(10, 0, 2)))
    second = spawn(room, "Crate", pos=Vec3(10, 0, 3))
    room.wait(2)
    assert (first.pos.z, second.pos.z) == approx((0.5, 2.6), abs=0.01)


def test_a_pendulum_on_a_point_joint_keeps_its_period(room):
    pivot, swing = HIGH, 0.1
    bob = spawn(room, "Ball", pos=pivot + Vec3(sin(swing), 0, -cos(swing)) * 2, rotation=turn(-swing, Vec3(0, 1, 0)))
    room.edit(lambda _: bob.join(None, pivot))
    crossings = []
    for tick in range(10 * HZ):
        before = bob.pos.x
        room.step()
        if before > 0 >= bob.pos.x:
            crossings.append(tick + before / (before - bob.pos.x))
    period = (crossings[-1] - crossings[0]) / (len(crossings) - 1) / HZ
    assert period == approx(2 * pi * sqrt((2**2 + 0.4 * 0.25**2) / (G * 2)), rel=0.005)
    assert bob.pos.distance(pivot) == approx(2, abs=0.002)


def test_a_fixed_joint_holds_a_pose_until_it_is_undone(room):
    shelf = spawn(room, "Shelf", pos=HIGH, heading=1.0)
    tilt = turn(0.7, Vec3(1, 2, 3))
    crate = spawn(room, "Crate", pos=HIGH + Vec3(2.5, 0, 0), rotation=tilt)
    room.edit(lambda _: crate.join(shelf, HIGH + Vec3(1.5, 0, 0), fixed=True))
    room.wait(2)
    assert (*crate.pos, *crate.rotation) == approx((2.5, 0, 50, *tilt), abs=0.01)
    room.edit(lambda _: shelf.unjoin(crate))
    room.wait(1)
    assert crate.vel.z == approx(-G, abs=0.05)


def test_a_joint_goes_with_its_body_and_no_newcomer_takes_it_over(room):
    shelf, crate = spawn(room, "Shelf", pos=HIGH), spawn(room, "Crate", pos=HIGH - Vec3(0, 0, 2))
    room.edit(lambda _: crate.join(shelf, HIGH))
    room.wait(1)
    assert crate.pos.z == approx(48, abs=0.01)
    room.edit(lambda state: state.despawn(shelf))
    spawn(room, "Shelf", pos=HIGH)
    room.wait(0.5)
    room.restore(room.save())
    room.wait(0.5)
    assert room.state.entity(crate.id).vel.z == approx(-G, abs=0.05)


def test_a_body_that_falls_for_ever_stays_within_bounds(room):
    ball = spawn(room, "Ball", pos=Vec3(500, 0, -999_900), vel=Vec3(0, 0, -999))
    room.wait(1)
    assert (ball.pos.z, ball.vel.z) == (-1e6, -1000)
    room.restore(room.save())


def test_a_stack_stands_through_checkpoints(room):
    crates = [spawn(room, "Crate", pos=Vec3(5, 0, 0.5 + level)) for level in range(6)]
    for _ in range(10):
        room.wait(1)
        room.save()
    room.wait(1)
    assert crates[-1].pos == approx((5, 0, 5.5), abs=0.02)
