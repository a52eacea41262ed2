"""Authoritative cloth, against physics and geometry."""

import math

import numpy as np
import pytest

from support.soft import soft_room, spawn
from tickroom import Capsule, Sphere, Vec3
from tickroom.physics.soft import read_outline

G = 9.81


def cloth_room(fabric):
    return soft_room(f"""
        class Sheet(Cloth): fabric = Fabric({fabric})
        class Wearer(Entity): ...
    """)


def grid(cloth):
    return np.array(cloth.points).reshape(cloth.fabric.rows, cloth.fabric.cols, 3)


def test_it_hangs_from_its_top_row_where_its_entity_is():
    room, rules = cloth_room("cols=16, rows=16, width=2, height=1.5")
    sheet = spawn(room, rules.Sheet(pos=Vec3(5, 0, 3), heading=math.pi / 2))
    at_rest = grid(sheet)
    assert at_rest[0, 0] == pytest.approx([6, 0, 3])
    assert np.abs(np.array(read_outline(sheet.outline).points) - sheet.points).max() <= 1 / 512
    room.step(90)
    assert (grid(sheet)[0] == at_rest[0]).all()
    assert np.abs(grid(sheet) - at_rest).max() < 0.02 * 1.5
    assert sheet.normal(7, 7) == pytest.approx((0, 1, 0), abs=1e-6)
    assert sheet.sample(0.5, 0.5) == pytest.approx(grid(sheet)[7:9, 7:9].mean(axis=(0, 1)))
    assert sheet.sample(1, 1) == pytest.approx(sheet.point(-1, -1))


@pytest.mark.parametrize("factor", [0.0, 0.5])
def test_unpinned_it_falls_by_its_gravity_factor(factor):
    room, rules = cloth_room(f"cols=3, rows=3, pins=[], damping=0, drag=0, gravity={factor}")
    sheet = spawn(room, rules.Sheet())
    room.step(30)
    assert sheet.velocities == [pytest.approx((0, 0, -G * factor), abs=1e-6)] * 9


def test_falling_flat_it_reaches_the_terminal_speed_of_its_drag():
    flat = "[Vec3(col, row, 0) for row in range(3) for col in range(3)]"
    room, rules = cloth_room(f"cols=3, rows=3, pins=[], rest={flat}, damping=0, drag=0.5, substeps=32")
    sheet = spawn(room, rules.Sheet())
    room.step(90)
    assert sheet.velocities[4].z == pytest.approx(-math.sqrt(G / 0.5), rel=0.01)


def test_wind_lifts_it_until_drag_balances_its_weight():
    room, rules = cloth_room("cols=2, rows=2, damping=1, drag=1, substeps=32")
    sheet = spawn(room, rules.Sheet(wind=Vec3(3, 0, 0)))
    room.step(400)
    low = sheet.sample(0.5, 1)
    assert math.tan(math.atan2(low.x, -low.z)) == pytest.approx(1 * 3**2 / G, rel=0.01)


def test_flutter_ripples_it_only_in_moving_air():
    def waviness(wind):
        room, rules = cloth_room("cols=8, rows=8, flutter=1")
        sheet = spawn(room, rules.Sheet(wind=wind))
        room.step(60)
        return np.ptp(grid(sheet)[..., 0])

    assert waviness(Vec3()) < 0.001
    assert 0.05 < waviness(Vec3(0, 4, 0)) < 1


def test_stretch_compliance_is_hookes_law():
    room, rules = cloth_room("cols=2, rows=2, vertex_mass=1, stretch=0.01, shear=1e6, damping=5")
    sheet = spawn(room, rules.Sheet())
    room.step(150)
    assert sheet.point(0, 1).z == pytest.approx(-1 - 0.01 * G, abs=0.001)


def test_shear_compliance_lets_a_flag_droop():
    def droop(shear):
        room, rules = cloth_room(f"cols=4, rows=4, pins=[(0, row) for row in range(4)], damping=5, shear={shear}")
        flag = spawn(room, rules.Sheet())
        room.step(90)
        return -flag.point(-1, 0).z

    assert droop(0) < 0.02 < 0.5 < droop(1000)


def test_bend_compliance_lets_a_shelf_droop():
    def droop(bend):
        flat = "[Vec3(0.1 * row, 0.1 * col, 0) for row in range(4) for col in range(2)]"
        pins = "[(0, 0), (1, 0), (0, 1), (1, 1)]"
        room, rules = cloth_room(f"cols=2, rows=4, rest={flat}, pins={pins}, damping=5, substeps=32, bend={bend}")
        shelf = spawn(room, rules.Sheet())
        room.step(90)
        return -shelf.point(0, -1).z

    assert droop(0) < 0.05 < 0.18 < droop(1000)


def test_pins_are_driven_in_position_and_velocity_and_can_be_moved_or_freed():
    room, rules = cloth_room("cols=3, rows=3")
    sheet = spawn(room, rules.Sheet())
    room.step()
    room.edit(lambda _: [setattr(sheet, "pos", Vec3(0.1, 0, 0)), sheet.unpin(1, 0), sheet.pin(0, -1, Vec3(0, 0, -1))])
    room.step()
    assert (sheet.point(0, 0), sheet.point(0, 2)) == (Vec3(0.1, -0.5, 0), Vec3(0, 0, -1))
    assert sheet.velocities[0] == pytest.approx((3, 0, 0))
    assert sheet.point(1, 0).x < 0.1


def test_it_drapes_over_a_sphere():
    flat = "[Vec3(0.1 * col - 0.75, 0.1 * row - 0.75, 0.6) for row in range(16) for col in range(16)]"
    room, rules = cloth_room(f"cols=16, rows=16, rest={flat}, pins=[], friction=1, damping=2, drag=0")
    sheet = spawn(room, rules.Sheet(), lambda sheet: sheet.set_collider("ball", Sphere(0.5)))
    room.step(90)
    assert np.linalg.norm(sheet.points, axis=1).min() == pytest.approx(0.52, abs=1e-3)
    assert sheet.point(0, 0).z < 0
    assert sum(each.impulse.z for each in sheet.contacts) == pytest.approx(-256 * 0.005 * G / 30, rel=0.02)
    room.edit(lambda _: sheet.remove_collider("ball"))
    room.step(30)
    assert max(point.z for point in sheet.points) < -0.5


BODY = Capsule(0.3, 1.7)


def caped():
    room, rules = cloth_room("cols=8, rows=10, width=0.5, height=1.0, radius=0.03")
    wearer = spawn(room, rules.Wearer())
    cape = spawn(
        room,
        rules.Sheet(),
        lambda cape: cape.attach(wearer, Vec3(-0.34, 0, 0.5)),
        lambda cape: cape.set_collider("body", BODY, on=wearer),
    )
    return room, wearer, cape


def walk(room, wearer, vel, turning=0.0):
    def move(_):
        wearer.pos += vel / 30
        wearer.heading += turning / 30

    room.edit(move)
    room.step()


def clearance(cape, wearer):
    """Of the cape's whole surface, not only of its vertices."""
    points = grid(cape) - wearer.pos
    shares = np.linspace(0, 1, 5)[:, None, None, None]
    rows = points[:-1] * shares + points[1:] * (1 - shares)
    surface = (rows[None, :, :, :-1] * shares[..., None] + rows[None, :, :, 1:] * (1 - shares[..., None])).reshape(
        -1, 3
    )
    surface[:, 2] -= surface[:, 2].clip(-BODY.half.z, BODY.half.z)
    return np.linalg.norm(surface, axis=1).min() - BODY.radius


def test_a_cape_never_passes_through_its_running_wearer():
    room, wearer, cape = caped()
    random, least = np.random.default_rng(7), math.inf
    legs = [(Vec3(8, 0, 0), 0), (Vec3(), 0), (Vec3(-8, 0, 0), 0), (Vec3(0, 0, -8), 0), (Vec3(), 12)]
    legs += [(Vec3(*random.uniform(-6, 6, 3)), random.uniform(-10, 10)) for _ in range(15)]
    for vel, turning in legs:
        for _ in range(20):
            walk(room, wearer, vel, turning)
            least = min(least, clearance(cape, wearer))
    assert 0 < least < 0.03


def test_a_cape_does_not_freeze_after_standing_still():
    room, wearer, cape = caped()
    room.step(900)
    assert max(each.length() for each in cape.velocities) < 1e-3
    hanging = cape.sample(0.5, 1)
    for _ in range(20):
        walk(room, wearer, Vec3(6, 0, 0))
    streaming = cape.sample(0.5, 1) - wearer.pos
    assert streaming.z > hanging.z + 0.3
    assert streaming.x < hanging.x - 0.5


def test_a_cape_is_teleported_with_its_wearer_and_falls_when_that_is_gone():
    room, wearer, cape = caped()
    room.step(60)
    before = grid(cape)
    walk(room, wearer, Vec3(3000, 0, 0))
    assert np.abs(grid(cape) - before - (100, 0, 0)).max() < 0.01
    assert cape.pos.distance(wearer.pos) < 2
    room.edit(lambda yard: yard.despawn(wearer))
    room.step(60)
    assert grid(cape)[..., 2].max() < -1
    assert np.abs(grid(cape)[..., 0] - 100).max() < 10
