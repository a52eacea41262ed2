"""Ropes and rigid bodies acting on each other, against the laws of motion."""

import math
from itertools import pairwise

import numpy as np
import pytest

from support.bodies import yard
from support.soft import anchored, fault_codes, soft_room, spawn
from tickroom import Vec3

pytest.importorskip("pybullet")

G = 9.81
WEIGHTLESS = "Yard.physics = Physics(gravity=Vec3())"


def body_room(rigid, cord="", more="", **options):
    return soft_room(
        "from tickroom.physics.rigid import *\n"
        f"class Load(RigidBody): rigid = Rigid({rigid}, spin_damping=0)\n"
        f"class Line(Rope): cord = Cord({cord})\n{more}",
        **options,
    )


def hang(room, rules, at, length=2.0, knot=Vec3(), points=10):  # noqa: B008
    load = spawn(room, rules.Load(pos=at))
    rope = rules.Line().between(Vec3(), at + knot, points=points, slack=length / (at + knot).length())
    return load, spawn(room, rope, anchored(0), lambda rope: rope.tie(-1, load, knot))


def momentum(load, rope):
    return load.rigid.mass * np.array(load.vel) + rope.cord.particle_mass * np.sum(rope.velocities, axis=0)


def angular_momentum(load, rope):
    own = np.linalg.solve(load.inverse_inertia(), load.spin) + np.cross(load.centre_of_mass, load.vel) * load.rigid.mass
    return own + rope.cord.particle_mass * np.cross(rope.points, rope.velocities).sum(axis=0)


def kinetic_energy(load, rope):
    turning = np.dot(load.spin, np.linalg.solve(load.inverse_inertia(), load.spin))
    moving = load.rigid.mass * load.vel.dot(load.vel) + rope.cord.particle_mass * np.square(rope.velocities).sum()
    return (turning + moving) / 2


TETRAHEDRON = "Hull([Vec3(0.5, 0, -0.2), Vec3(-0.3, 0.5, -0.3), Vec3(-0.3, -0.4, -0.3), Vec3(0, 0, 0.5)])"


@pytest.mark.parametrize("shape", ["Sphere(0.3)", "Capsule(0.2, 1)", "Box(Vec3(0.6, 0.5, 0.7))", TETRAHEDRON])
def test_momentum_is_kept_when_a_body_hits_a_free_rope(shape):
    room, rules = body_room(f"{shape}, mass=2", "damping=0, particle_mass=0.1", WEIGHTLESS)
    load = spawn(room, rules.Load(pos=Vec3(0.4, -1, 0.1), vel=Vec3(0, 5, 0)))
    rope = spawn(room, rules.Line().between(Vec3(-1.5, 0, 0), Vec3(1.5, 0, 0), points=20), lambda r: r.bind(load))
    linear, angular, energy = momentum(load, rope), angular_momentum(load, rope), kinetic_energy(load, rope)
    for _ in range(40):
        room.step()
        assert np.linalg.norm(momentum(load, rope) - linear) < 0.01 * np.linalg.norm(linear)
        assert np.linalg.norm(angular_momentum(load, rope) - angular) < 0.03 * np.linalg.norm(angular)
        assert kinetic_energy(load, rope) <= energy * 1.0001
    assert load.vel.y < 4.5
    assert load.spin.length() > 0.01


def test_the_body_gets_exactly_the_impulse_and_moment_that_contacts_report():
    room, rules = body_room("Box(Vec3(1, 1, 1)), mass=3", "damping=0, particle_mass=0.2", WEIGHTLESS)
    load = spawn(room, rules.Load(pos=Vec3(7, -0.54, 0), vel=Vec3(0, 2, 0)))
    rope = spawn(room, rules.Line().between(Vec3(7.2, 0, 0), Vec3(9, 0, 0), points=10), lambda r: r.bind(load))
    room.step()
    assert {each.collider for each in rope.contacts} == {load}
    impulse, moment = (np.sum([each[part] for each in rope.contacts], axis=0) for part in (3, 4))
    assert impulse[1] < -0.5
    assert (load.vel - Vec3(0, 2, 0)) * 3 == pytest.approx(impulse, abs=0.005)
    assert load.spin * 0.5 == pytest.approx(moment - np.cross(load.pos, impulse), abs=0.01)


def test_a_glancing_particle_and_a_box_share_the_blow_by_effective_inverse_mass():
    room, rules = body_room("Box(Vec3(1, 1, 1)), mass=3", "damping=0, particle_mass=2, friction=0", WEIGHTLESS)
    load = spawn(room, rules.Load(pos=Vec3(0, -0.531, 0), vel=Vec3(0, 0.5, 0)))
    rope = rules.Line().between(Vec3(0.4, 0, 0), Vec3(5, 0, 0), points=2, slack=2)
    spawn(room, rope, lambda rope: rope.bind(load))
    room.step()
    blow = 0.5 / (1 / 2 + 1 / 3 + 0.4**2 / 0.5)
    assert rope.velocities[0].y == pytest.approx(blow / 2, rel=0.01)
    assert load.vel.y == pytest.approx(0.5 - blow / 3, rel=0.01)
    assert load.spin.z == pytest.approx(-0.4 * blow / 0.5, rel=0.01)


def test_a_body_passes_through_a_rope_that_is_no_longer_bound_to_it():
    room, rules = body_room("Sphere(0.3)", more=WEIGHTLESS)
    load = spawn(room, rules.Load(pos=Vec3(0, -1, 0), vel=Vec3(0, 5, 0)))
    rope = spawn(room, rules.Line().between(Vec3(-1, 0, 0), Vec3(1, 0, 0), points=9), lambda r: r.bind(load))
    room.edit(lambda _: rope.unbind(load))
    room.step(15)
    assert (rope.bindings, load.vel.y) == ([], pytest.approx(5)) and load.pos.y > 1


def test_a_locked_axis_gives_no_way():
    room, rules = body_room('Sphere(0.3), lock="y", lock_spin="xyz"', "friction=0", WEIGHTLESS)
    load = spawn(room, rules.Load())
    rope = spawn(room, rules.Line().between(Vec3(-1, -0.5, 0), Vec3(1, -0.5, 0), points=9), lambda r: r.bind(load))
    for _ in range(30):
        room.edit(lambda _: [rope.push(point, Vec3(0, 0.5, 0)) for point in range(9)])
        room.step()
    assert load.pos.y == 0
    assert rope.point(4).y == pytest.approx(-0.33, abs=0.02)


@pytest.mark.parametrize("mass", [1, 20, 500])
def test_a_hanging_crate_rests_at_the_length_of_its_rope_which_bears_its_weight(mass):
    room, rules = body_room(f"Box(Vec3(1, 1, 1)), mass={mass}", "particle_mass=0.02")
    load, rope = hang(room, rules, Vec3(0, 0, -2.5), knot=Vec3(0, 0, 0.5))
    room.step(150)
    heights, tensions = zip(*[room.step() or (load.pos.z, rope.tension) for _ in range(30)], strict=True)
    assert heights == pytest.approx([-2.5] * 30, abs=0.012)
    assert np.ptp(heights) < 0.001
    assert load.vel.length() < 0.05
    assert rope.point(-1).distance(load.pos + Vec3(0, 0, 0.5)) < 0.001
    assert np.mean(tensions) == pytest.approx((mass + 9 * 0.02) * G, rel=0.02)


def test_a_ball_on_a_rope_is_a_pendulum():
    room, rules = body_room("Sphere(0.1), mass=10", "particle_mass=0.01, damping=0")
    load, _ = hang(room, rules, Vec3(math.sin(0.2), 0, -math.cos(0.2)) * 2)
    swings = [room.step() or load.pos.x for _ in range(400)]
    rises = [i + a / (a - b) for i, (a, b) in enumerate(pairwise(swings)) if a < 0 <= b]
    assert np.diff(rises).mean() / 30 == pytest.approx(2 * math.pi * math.sqrt(2 / G), rel=0.02)
    assert 0.35 < max(swings[-90:]) <= 2.01 * math.sin(0.2)


@pytest.mark.parametrize("ticks", [600, pytest.param(10_000, marks=pytest.mark.long)])
def test_a_tumbling_crate_on_a_rope_gains_no_energy(ticks):
    room, rules = body_room("Box(Vec3(0.6, 0.6, 0.6)), mass=10", "damping=0")
    load, rope = hang(room, rules, Vec3(1.5, 0.3, 0), knot=Vec3(0.3, 0.3, 0.3))

    def energy():
        return kinetic_energy(load, rope) + G * (10 * load.pos.z + 0.05 * sum(point.z for point in rope.points))

    energies = np.array([energy()] + [room.step(5) or energy() for _ in range(ticks // 5)])
    assert (energies - np.minimum.accumulate(energies)).max() < 0.02 * 10 * G * 2


def test_ropes_that_share_a_body_share_its_weight():
    room, rules = body_room("Box(Vec3(2, 0.5, 0.5)), mass=30", "particle_mass=0.01")
    load = spawn(room, rules.Load(pos=Vec3(0, 0, -2)))
    ropes = [
        spawn(room, rules.Line().between(Vec3(x, 0, 0), Vec3(x, 0, -1.75), points=6), anchored(0)) for x in (-1, 0.5)
    ]
    room.edit(lambda _: [rope.tie(-1, load, Vec3(rope.point(0).x, 0, 0.25)) for rope in ropes])
    room.step(120)
    assert [rope.tension for rope in ropes] == pytest.approx([10 * G, 20 * G], rel=0.02)


def test_a_rope_over_a_pulley_is_atwoods_machine():
    more = "class Light(RigidBody): rigid = Rigid(Sphere(0.1), mass=1)"
    room, rules = body_room("Sphere(0.1), mass=2", "damping=0, friction=0, particle_mass=0.01, substeps=128", more)
    heavy, light = spawn(room, rules.Load(pos=Vec3(0.53, 0, -3))), spawn(room, rules.Light(pos=Vec3(-0.53, 0, -3)))
    arc = [Vec3(math.cos(math.pi * n / 6), 0, math.sin(math.pi * n / 6)) * 0.55 for n in range(7)]
    down = [Vec3(0.53, 0, -n * 0.3) for n in range(1, 11)]
    rope = spawn(room, rules.Line().through([*down[::-1], *arc, *(Vec3(-x, y, z) for x, y, z in down)]))
    room.edit(lambda _: [rope.tie(0, heavy), rope.tie(-1, light), rope.set_collider("wheel", rules.Sphere(0.5))])
    room.step(24)
    assert (light.vel.z - heavy.vel.z) / 2 == pytest.approx(0.8 * G * 1 / (3 + 0.27), rel=0.1)


def test_a_rope_tears_under_too_heavy_a_crate_and_a_despawned_one_lets_go():
    room, rules = body_room("Sphere(0.2), mass=50", "tear_at=400")
    load, rope = hang(room, rules, Vec3(0, 0, -2))
    gone, other = hang(room, rules, Vec3(0, 0, 2))
    room.edit(lambda yard: yard.despawn(gone))
    room.step(45)
    assert len(rope.torn) == 1
    assert load.pos.z < -8
    assert other.torn == []


def test_a_body_that_the_rules_put_elsewhere_is_not_flung():
    room, rules = body_room("Sphere(0.3), mass=2", "", WEIGHTLESS)
    load = spawn(room, rules.Load(pos=Vec3(0, -1, 0)))
    rope = rules.Line().between(Vec3(-1, 0, 0), Vec3(1, 0, 0))
    spawn(room, rope, anchored(0, -1), lambda rope: rope.bind(load))
    room.step(2)
    room.edit(lambda _: setattr(load, "pos", Vec3(0, 1, 0)))
    room.step(2)
    assert (load.pos, load.vel) == (Vec3(0, 1, 0), Vec3())


def test_a_failed_step_or_an_undone_handler_leaves_bodies_unpushed():
    room, rules = body_room("Sphere(0.3), mass=2", "", WEIGHTLESS, strict=False)
    load = spawn(room, rules.Load(pos=Vec3(0, -0.35, 0), vel=Vec3(0, 1, 0)))
    rope = spawn(room, rules.Line().between(Vec3(-1, 0, 0), Vec3(1, 0, 0)), lambda rope: rope.bind(load))
    spawn(room, rules.Line().between(Vec3(), Vec3(1, 0, 0)), lambda rope: rope.push(0, Vec3(1e300, 0, 0)))
    room.step()
    assert [fault.code for fault in room.faults] == ["soft_diverged"]
    assert load.vel == Vec3(0, 1, 0)
    pushed = []
    assert fault_codes(room, lambda _: [rope.step(1 / 30), pushed.append(load.vel.y), 1 / 0]) == ["rules_error"]
    assert pushed[0] < load.vel.y == 1


def test_triggers_cannot_be_bound_and_only_dynamic_bodies_tied():
    more = 'class Wall(RigidBody): rigid = Rigid(Sphere(1), motion="static")'
    room, rules = body_room("Sphere(1), trigger=True", "", more, strict=False)
    trigger, wall = spawn(room, rules.Load()), spawn(room, rules.Wall())
    rope = spawn(room, rules.Line().between(Vec3(), Vec3(1, 0, 0)))
    assert fault_codes(room, lambda _: rope.bind(trigger)) == ["body_is_trigger"]
    assert fault_codes(room, lambda _: rope.tie(0, wall)) == ["not_dynamic"]
    assert fault_codes(room, lambda _: rope.bind(wall)) == []


def test_a_restored_room_with_ties_and_bindings_goes_on_bit_for_bit():
    def trace(restoring):
        room, rules = body_room("Box(Vec3(0.6, 0.6, 0.6)), mass=5", hz=20)
        load, _ = hang(room, rules, Vec3(1.5, 0.3, 0), knot=Vec3(0.3, 0.3, 0.3))
        rope = rules.Line().between(Vec3(0, -2, -2.3), Vec3(0, 2, -2.3))
        spawn(room, rope, anchored(0, -1), lambda rope: rope.bind(load))
        hashes, touches = [], 0
        for _ in range(8):
            save = room.save()
            if restoring:
                room.restore(save)
            touches += sum(room.step() or len(room.state.entity(rope.id).contacts) for _ in range(4))
            hashes.append(room.hash)
        assert touches
        return hashes

    assert trace(True) == trace(False)


def test_a_rope_lies_on_a_collider_at_its_present_size():
    room = yard("""
        from tickroom.physics.soft import Cord, Rope

        class Line(Rope):
            cord = Cord(radius=0.03)
        class Table(Entity):
            collider = Collider(Box(Vec3(4, 4, 4)), scale="scale")
            scale: Vec3 = Vec3(1, 1, 0.5)
    """)
    table = spawn(room, room.rules.Table(pos=Vec3(0, 0, 20)))
    rope = spawn(room, room.rules.Line().between(Vec3(-1, 0, 21.5), Vec3(1, 0, 21.5)), lambda rope: rope.bind(table))
    room.step(30)
    assert rope.point(0).z == pytest.approx(21.03, abs=0.01)
    room.edit(lambda _: setattr(table, "scale", Vec3()))
    room.step(30)
    assert rope.point(0).z < 19
