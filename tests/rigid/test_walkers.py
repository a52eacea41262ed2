"""Players among bodies, on the server."""

from itertools import pairwise

import pytest
from pytest import approx

from support.bodies import HZ, hashes, spawn, yard
from tickroom import Vec3

RULES = """
CUBE = Box(Vec3(1, 1, 1))
class Crate(RigidBody):
    rigid = Rigid(CUBE, mass=20)
class Beam(RigidBody):
    rigid = Rigid(Box(Vec3(0.6, 4, 1)), mass=20)
class Safe(RigidBody):
    rigid = Rigid(CUBE, mass=300)
class Ball(RigidBody):
    rigid = Rigid(Sphere(0.3), restitution=0.8)
class Platform(RigidBody):
    rigid = Rigid(Box(Vec3(4, 4, 0.4)), motion="kinematic")
class Seesaw(RigidBody):
    rigid = Rigid(Box(Vec3(6, 1.5, 0.2)), mass=30, lock_spin="xz")
class Ramp(RigidBody):
    rigid = Rigid(Hull([Vec3(x, y, z) for x, z in ((0, 0), (4, 0), (4, 2)) for y in (-1, 1)]), motion="static")
"""
TOML = """
tick_hz = 30
shapes = [{shape = "box", size = [200, 200, 2], at = [0, 0, -1]}, {shape = "box", size = [1, 9, 9], at = [-6.5, 0, 7]}]
"""
STANDING = 0.701


@pytest.fixture
def room():
    return yard(RULES, TOML)


def standing_on(room, pos):
    ann = room.join("ann")
    room.edit(lambda _: setattr(ann.player, "pos", pos + Vec3(0, 0, STANDING)))
    room.step(2)
    return ann


def path_of(room, entity, ticks):
    path = []
    for _ in range(ticks):
        room.step()
        path.append(entity.pos)
    return path


def test_a_player_pushes_a_crate_along_at_a_steady_pace(room):
    crate, ann = spawn(room, "Crate", pos=Vec3(2, 0, 0.5)), room.join("ann")
    ann.send(x=1.0)
    room.wait(1)
    strides = [after.x - before.x for before, after in pairwise(path_of(room, ann.player, HZ))]
    assert min(strides) * HZ > 2.7
    assert max(strides) - min(strides) < 0.002
    assert crate.pos.z == approx(0.5, abs=0.01)
    assert 0.85 < crate.pos.x - ann.player.pos.x < 0.96


@pytest.mark.parametrize(("force", "moves"), [(600, False), (6000, True)])
def test_a_pushers_force_decides_whether_it_overcomes_friction(force, moves):
    room = yard(f"{RULES}Walker.pusher = Pusher(force={force})", TOML)
    safe, ann = spawn(room, "Safe", pos=Vec3(1, 0, 0.5)), room.join("ann")
    ann.send(x=1.0)
    room.wait(2)
    assert safe.pos.x > 3 if moves else safe.pos.x == approx(1, abs=0.02)


@pytest.mark.parametrize("heading", [0.0, 0.3])
def test_a_crate_pushed_a_little_askew_still_goes_where_its_pusher_does(room, heading):
    crate, ann = spawn(room, "Crate", pos=Vec3(2, 0.2, 0.5), heading=heading), room.join("ann")
    ann.send(x=1.0)
    room.wait(3)
    assert crate.pos.x > 8
    assert crate.pos.y == approx(0.2, abs=0.15)


def test_a_push_at_one_end_turns_a_long_body(room):
    beam, ann = spawn(room, "Beam", pos=Vec3(2, 1.7, 0.5)), room.join("ann")
    ann.send(x=1.0)
    room.wait(1.2)
    assert beam.rotation.z > 0.1


def test_what_is_too_heavy_to_push_does_not_creep(room):
    safe, ann = spawn(room, "Safe", pos=Vec3(2, 0, 0.5)), room.join("ann")
    ann.send(x=1.0)
    room.wait(4)
    assert (safe.pos.x, ann.player.pos.x) == approx((2, 1.15), abs=0.005)


def test_a_crate_is_not_pushed_through_a_wall(room):
    spawn(room, "Platform", pos=Vec3(6, 0, 0.5))
    crate, ann = spawn(room, "Crate", pos=Vec3(2, 0, 0.5)), room.join("ann")
    ann.send(x=1.0)
    room.wait(3)
    assert crate.pos.x == approx(3.5, abs=0.01)


def test_a_player_stands_still_on_a_crate(room):
    crate = spawn(room, "Crate", pos=Vec3(5, 0, 0.5))
    ann = standing_on(room, Vec3(5.3, 0.2, 1))
    path = path_of(room, ann.player, 3 * HZ)
    assert max(each.distance(path[0]) for each in path) < 0.002
    assert ann.player.grounded
    assert crate.pos == approx((5, 0, 0.5), abs=0.002)


def test_a_ball_bounces_off_a_player(room):
    ann = room.join("ann")
    ball = spawn(room, "Ball", pos=Vec3(2, 0, 0.9), vel=Vec3(-10, 0, 0))
    room.step(8)
    assert ball.vel.x > 2
    assert ann.player.pos.x == approx(0, abs=0.1)


def test_a_players_weight_tips_a_seesaw(room):
    seesaw = spawn(room, "Seesaw", pos=Vec3(10, 0, 0.8))
    room.edit(lambda _: seesaw.join(None))
    ann = standing_on(room, Vec3(12, 0, 0.9))
    room.wait(2)
    assert seesaw.rotation.rotate(Vec3(3, 0, 0)).z == approx(-0.7, abs=0.02)
    assert ann.player.grounded


@pytest.mark.parametrize("vel", [Vec3(2, 1, 0), Vec3(0, 0, 4), Vec3(0, 0, -12), Vec3(25, 0, 1)])
def test_a_rider_keeps_its_place_exactly_as_the_platform_goes_to_and_fro(room, vel):
    platform = spawn(room, "Platform", pos=Vec3(20, 0, 20))
    ann = standing_on(room, Vec3(21, 1, 20.2))
    place = ann.player.pos - platform.pos
    for tick in range(2 * HZ):
        if tick % 15 == 0:
            room.edit(lambda _, way=(-1) ** (tick // 15): setattr(platform, "vel", vel * way))
        room.step()
        assert (ann.player.pos - platform.pos, ann.player.grounded) == (place, True)


def test_a_rider_goes_round_with_a_turntable(room):
    platform = spawn(room, "Platform", pos=Vec3(20, 0, 5))
    ann = standing_on(room, Vec3(21.5, 0, 5.2))
    room.edit(lambda _: setattr(platform, "spin", Vec3(0, 0, 1)))
    room.wait(5)
    assert platform.rotation.inverse().rotate(ann.player.pos - platform.pos)[:2] == approx((1.5, 0), abs=0.005)


def test_a_jump_comes_down_where_it_left_the_platform_even_through_a_restore(room):
    platform = spawn(room, "Platform", pos=Vec3(20, 0, 5))
    ann = standing_on(room, Vec3(20, 0, 5.2))
    room.edit(lambda _: setattr(platform, "vel", Vec3(8, 0, 0)))
    ann.send(jump=True)
    room.step(4)
    assert not ann.player.grounded
    save, expected = room.save(), hashes(room, HZ)
    assert (ann.player.pos.x, ann.player.grounded) == (platform.pos.x, True)
    room.restore(save)
    assert hashes(room, HZ) == expected


def test_a_player_who_walks_off_is_let_go(room):
    platform = spawn(room, "Platform", pos=Vec3(20, 0, 30))
    ann = standing_on(room, Vec3(20, 1.9, 30.2))
    room.edit(lambda _: setattr(platform, "vel", Vec3(2, 0, 0)))
    ann.send(y=1.0)
    room.wait(0.7)
    first, *_, last = path_of(room, ann.player, 10)
    assert first.x == last.x


def test_a_wall_sweeps_a_rider_off_instead_of_letting_it_through(room):
    platform = spawn(room, "Platform", pos=Vec3(-3, 0, 2))
    ann = standing_on(room, Vec3(-3, 0, 2.2))
    room.edit(lambda _: setattr(platform, "vel", Vec3(-3, 0, 0)))
    assert all(each.x > -5.66 for each in path_of(room, ann.player, 2 * HZ) if each.z > 2.5)
    room.wait(1)
    assert ann.player.pos.z == approx(STANDING, abs=0.003)


def test_a_player_walks_up_a_hull(room):
    spawn(room, "Ramp", pos=Vec3(1, 0, 0))
    ann = room.join("ann")
    ann.send(x=1.0)
    room.step_until(lambda: ann.player.pos.x > 4)
    over_slope = 0.35 + 0.35 * (1 + 0.5**2) ** 0.5
    assert ann.player.pos.z == approx((ann.player.pos.x - 1) / 2 + over_slope, abs=0.005)


def test_bodies_meet_a_collider_at_its_present_size():
    room = yard("""
        class Crate(RigidBody):
            rigid = Rigid(Box(Vec3(0.5, 0.5, 0.5)))
        class Pillar(Entity):
            collider = Collider(Box(Vec3(2, 2, 4)), scale="scale")
            scale: Vec3 = Vec3(1, 1, 1)
    """)
    pillar, crate = spawn(room, "Pillar", pos=Vec3(5, 0, 0)), spawn(room, "Crate", pos=Vec3(5, 0, 2.3))
    for height, rests_at in ((1, 2.25), (0.5, 1.25), (0, 0.25)):
        room.edit(lambda _: setattr(pillar, "scale", Vec3(1, 1, height)))  # noqa: B023
        room.step(40)
        assert crate.pos.z == pytest.approx(rests_at, abs=0.02)


def test_bodies_meet_a_collider_as_its_move_has_turned_it():
    room = yard("""
        class Crate(RigidBody):
            rigid = Rigid(Box(Vec3(0.5, 0.5, 0.5)))
        class Slab(Entity):
            collider = Collider(Box(Vec3(2, 2, 6)))
            rotation: Quat = Quat()

            @predicted
            def move(self, ctx: Move) -> None:
                self.rotation = Quat(1.0, 0.0, 0.0, 1.0)
    """)
    spawn(room, "Slab", pos=Vec3(5, 0, 0))
    crate = spawn(room, "Crate", pos=Vec3(5, 2.5, 2))
    room.step(40)
    assert crate.pos.z == approx(1.25, abs=0.02)
