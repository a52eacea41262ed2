"""Ropes against closed-form physics."""

import math
from itertools import pairwise

import numpy as np
import pytest

from support.soft import anchored, soft_room, spawn
from tickroom import Box, Capsule, Sphere, Vec3, turn
from tickroom.physics.soft import Plane

G = 9.81


def rope_room(cord, toml="", files=None):
    room, rules = soft_room(f"class Line(Rope): cord = Cord({cord})", toml, files)
    return room, rules.Line


def root(function, low, high):
    for _ in range(80):
        middle = (low + high) / 2
        low, high = (middle, high) if function(middle) * function(low) > 0 else (low, middle)
    return low


def period(samples, seconds):
    """From the first upward crossing of zero to the last."""
    rises = [i + a / (a - b) for i, (a, b) in enumerate(pairwise(samples)) if a < 0 <= b]
    return (rises[-1] - rises[0]) / (len(rises) - 1) * seconds


def energy(rope, mass):
    return mass * sum(v.dot(v) / 2 + G * p.z for p, v in zip(rope.points, rope.velocities, strict=True))


@pytest.mark.parametrize("slack", [1.1, 1.5])
def test_a_hanging_rope_is_a_catenary(slack):
    room, line = rope_room("damping=2")
    rope = spawn(room, line().between(Vec3(-2, 0, 0), Vec3(2, 0, 0), points=21, slack=slack), anchored(0, -1))
    room.step(300)
    half = 2 * slack
    a = root(lambda a: a * math.sinh(2 / a) - half, 0.1, 100)
    along = np.linspace(-half, half, 21)
    curve = np.stack([a * np.arcsinh(along / a), 0 * along, np.hypot(a, along) - math.hypot(a, half)], axis=1)
    sag = -curve[10, 2]
    assert np.linalg.norm(np.array(rope.points) - curve, axis=1).max() < 0.01 * sag
    weight_per_m = 0.05 * G / (2 * half / 20)
    assert rope.tension == pytest.approx(weight_per_m * math.hypot(a, half * 19 / 20), rel=0.01)


def test_a_pendulum_keeps_its_period():
    room, line = rope_room("damping=0")
    rope = spawn(room, line().between(Vec3(), Vec3(2 * math.sin(0.1), 0, -2 * math.cos(0.1)), points=2), anchored(0))
    swings = [room.step() or rope.point(-1).x for _ in range(450)]
    assert period(swings, 1 / 30) == pytest.approx(2 * math.pi * math.sqrt(2 / G), rel=0.005)
    assert max(swings[-90:]) > 0.19


def test_a_hanging_chain_swings_at_its_bessel_period():
    room, line = rope_room("damping=0")
    rope = spawn(room, line().between(Vec3(), Vec3(0.1, 0, -2), points=41), anchored(0))
    swings = [room.step() or sum(point.x for point in rope.points) for _ in range(450)]
    length = 2 + 0.05 / 2  # the last particle stands for half a link beyond it too
    assert period(swings, 1 / 30) == pytest.approx(4 * math.pi / 2.40483 * math.sqrt(length / G), rel=0.02)


def test_an_undamped_rope_gains_no_energy_in_ten_thousand_ticks():
    room, line = rope_room("damping=0, friction=0, substeps=8")
    rope = spawn(
        room,
        line().between(Vec3(), Vec3(2, 0.3, 0), points=8),
        anchored(0),
        lambda rope: rope.set_collider("ball", Sphere(0.3), Vec3(0, 0.1, -1.2)),
        lambda rope: rope.set_collider("floor", Plane(), Vec3(0, 0, -1.9)),
    )
    energies = [energy(rope, 0.05)] + [room.step(10) or energy(rope, 0.05) for _ in range(1000)]
    released = energies[0] - energies[-1]
    assert released > 1
    assert (energies - np.minimum.accumulate(energies)).max() < 0.001 * released


def test_compliance_is_hookes_law():
    room, line = rope_room("stretch=0.02, particle_mass=1, damping=5")
    rope = spawn(room, line().between(Vec3(), Vec3(0, 0, -1), points=2), anchored(0))
    room.step(200)
    assert rope.point(1).z == pytest.approx(-1 - 0.02 * G, abs=0.003)


def test_forces_last_one_step_and_add_up():
    room, line = rope_room("gravity=0, damping=0, particle_mass=0.5")
    rope = spawn(room, line().between(Vec3(), Vec3(1, 0, 0), points=5))
    room.edit(lambda _: [rope.push(0, Vec3(0, 3, 0)), rope.push(0, Vec3(0, 3, 0)), rope.push(-1, Vec3(9, 0, 0))])
    room.step(20)
    assert np.sum(rope.velocities, axis=0) * 0.5 == pytest.approx([9 / 30, 6 / 30, 0])


def test_a_released_point_keeps_the_velocity_of_its_anchor():
    room, line = rope_room("gravity=0, damping=0")
    rope = spawn(room, line().between(Vec3(), Vec3(1, 0, 0), points=2, slack=50))
    room.edit(lambda _: rope.anchor(0, Vec3(0, 0.1, 0)))
    room.step()
    assert rope.point(0) == Vec3(0, 0.1, 0)
    room.edit(lambda _: rope.release(0))
    room.step(9)
    assert rope.point(0).y == pytest.approx(1.0)


@pytest.mark.parametrize(("friction", "slides"), [(0.2, True), (0.5, False)])
def test_friction_on_a_slope_is_coulombs(friction, slides):
    angle = 0.4
    room, line = rope_room(f"damping=0, friction={friction}")
    normal = Vec3(math.sin(angle), 0, math.cos(angle))
    start = normal * 0.03
    rope = line().between(start, start + Vec3(0, 1, 0), points=4)
    spawn(room, rope, lambda rope: rope.set_collider("slope", Plane(normal)))
    room.step(30)
    expected = G * (math.sin(angle) - friction * math.cos(angle)) if slides else 0
    assert rope.velocities[0].length() == pytest.approx(expected, rel=0.01, abs=1e-6)


def test_contacts_report_the_weight_of_a_rope_at_rest_and_its_moment():
    room, line = rope_room("")
    rope = spawn(
        room,
        line().between(Vec3(1, 2, 0.5), Vec3(3, 2, 0.5), points=5),
        lambda rope: rope.set_collider("floor", Plane()),
    )
    room.step(60)
    assert [(each.particle, each.collider) for each in rope.contacts] == [(point, "floor") for point in range(5)]
    for contact, point in zip(rope.contacts, rope.points, strict=True):
        weight = Vec3(0, 0, -0.05 * G / 30)
        assert point.z == pytest.approx(0.03)
        assert contact.impulse == pytest.approx(weight, rel=1e-3, abs=1e-9)
        assert contact.moment == pytest.approx(point.cross(weight), rel=1e-3, abs=1e-9)
        assert 0 < contact.penetration < 1e-4


@pytest.mark.parametrize("bar", [Capsule(0.02, 4), Sphere(0.05)])
def test_a_thin_collider_does_not_slip_between_points(bar):
    room, line = rope_room("damping=1, friction=1")
    rope = spawn(
        room,
        line().between(Vec3(-1.5, 0, 0.2), Vec3(1.5, 0, 0.2), points=6),
        lambda rope: rope.set_collider("bar", bar, rotation=turn(math.pi / 2, Vec3(1, 0, 0))),
    )
    room.step(200)
    assert rope.point(2).z + rope.point(3).z == pytest.approx(2 * (bar.radius + 0.03), abs=0.01)
    assert sum(each.impulse.z for each in rope.contacts) == pytest.approx(-6 * 0.05 * G / 30, rel=0.05)


@pytest.mark.parametrize("shape", [Sphere(0.3), Capsule(0.2, 1), Box(Vec3(1, 0.05, 1))])
def test_a_fast_collider_sweeps_a_rope_along(shape):
    room, line = rope_room("gravity=0")
    rope = line().between(Vec3(-0.5, 0, 0), Vec3(0.5, 0, 0), points=11)
    spawn(room, rope, lambda rope: rope.set_collider("bat", shape, Vec3(0, -0.5, 0)))
    room.step()
    room.edit(lambda _: rope.set_collider("bat", shape, Vec3(0, 0.5, 0)))
    room.step()
    assert rope.point(5).y > 0.5


def test_what_starts_inside_a_collider_is_not_thrown_out():
    room, line = rope_room("gravity=0, damping=0")
    rope = line().between(Vec3(0, 0, -1), Vec3(1, 0, -1), points=4)
    spawn(room, rope, lambda rope: rope.set_collider("floor", Plane()))
    room.step()
    assert [point.z for point in rope.points] == pytest.approx([0.03] * 4)
    assert max(each.length() for each in rope.velocities) < 1e-9


def test_a_rope_tears_once_at_the_link_that_bears_most():
    room, rules = soft_room("""
        class Line(Rope):
            cord = Cord(particle_mass=1, damping=20, tear_at=50)
            tears: list[int] = []
            def on_tear(self, room, link): self.tears.append(link)
    """)
    holds, breaks = (
        spawn(room, rules.Line().between(Vec3(), Vec3(0, 0, -3), points=points), anchored(0)) for points in (5, 7)
    )
    room.step(90)
    assert (holds.torn, holds.tension) == ([], pytest.approx(4 * G, rel=0.02))
    assert breaks.torn == breaks.tears == [0]
    assert breaks.point(1).z < -1.5


FLOOR = """
    [[shapes]]
    shape = "box"
    size = [20, 20, 0.02]
    at = [0, 0, -0.01]
"""


def test_a_fast_rope_lands_on_a_thin_floor_of_the_level():
    room, line = rope_room("substeps=4, damping=0", FLOOR)
    rope = spawn(room, line().between(Vec3(0, 0, 60), Vec3(2, 0, 61), points=8))
    room.step(200)
    assert [point.z for point in rope.points] == pytest.approx([0.03] * 8)
    assert {each.collider for each in rope.contacts} == {None}


def test_a_rope_that_is_dragged_about_a_mesh_never_crosses_it(shared):
    level = {"level.glb": (shared / "gltf/collision-world.glb").read_bytes()}
    room, line = rope_room("", 'level = "level.glb"', level)
    rope = spawn(room, line().between(Vec3(0, 0, 3), Vec3(3, 0, 3), points=12))
    random, touched = np.random.default_rng(1), 0

    def crossings(yard, before):
        return [a for a, b in zip(before, rope.points, strict=True) if yard.ray(a, b - a, a.distance(b)).hit]

    rope_step = 1 / 720
    room.edit(lambda _: setattr(rope, "automatic", False))
    for turn_number in range(400):
        if turn_number % 50 == 0:
            force = Vec3(*random.uniform(-1, 1, 2) * 400, -300)
        before = rope.points
        room.edit(lambda _, force=force: [rope.push(0, force), rope.step(rope_step * 4)])
        assert room.edit(lambda yard, before=before: crossings(yard, before)) == []
        assert not room.edit(lambda yard: any(yard.overlap(Sphere(0.02), at) for at in rope.points))
        touched += bool(rope.contacts)
    assert touched > 200
