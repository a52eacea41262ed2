"""Queries meet bodies as they are turned. The oracle for a hull is the planes of its faces, found by brute force."""

import itertools
import random
from math import inf, pi, sqrt

import numpy as np
import pytest
from pytest import approx

from support.bodies import spawn, yard
from tickroom import Box, Capsule, Sphere, Vec3, turn
from tickroom.physics.rigid import Hull, Rigid

chance = random.Random(1)
CLOUD = [Vec3(*(chance.uniform(-1, 1) for _ in range(3))) + Vec3(1.5, 0, 0) for _ in range(20)]
RULES = f"""
class Rock(RigidBody):
    rigid = Rigid(Hull({CLOUD!r}), motion="static")
class Crate(RigidBody):
    rigid = Rigid(Box(Vec3(1, 1, 1)))
class Zone(RigidBody):
    rigid = Rigid(Sphere(1), trigger=True)
"""
HIGH = Vec3(0, 0, 50)
DOWN = Vec3(0, 0, -1)


def planes_of(points):
    for a, b, c in itertools.permutations(points, 3):
        normal = (b - a).cross(c - a).normalized()
        if a < b and a < c and all(normal.dot(each - a) < 1e-9 for each in points):
            yield normal, normal.dot(a)


def entry(planes, origin, direction):
    enter, leave = 0.0, inf
    for normal, offset in planes:
        reach = (offset - normal.dot(origin)) / normal.dot(direction)
        enter, leave = (max(enter, reach), leave) if normal.dot(direction) < 0 else (enter, min(leave, reach))
    return enter if enter <= leave else None


@pytest.mark.parametrize("debug", [False, True])
def test_rays_meet_a_turned_hull_at_its_faces(debug):
    room, chance = yard(RULES, debug=debug), random.Random(2)
    rock = spawn(room, "Rock", pos=HIGH, rotation=turn(1.0, Vec3(1, 2, 3)))
    corners = [rock.pos + rock.rotation.normalized().rotate(each) for each in CLOUD]
    planes, hits = list(planes_of(corners)), 0
    for _ in range(60):
        direction = Vec3(*(chance.gauss() for _ in range(3))).normalized()
        origin = chance.choice(corners) + Vec3(*(chance.gauss(0, 0.3) for _ in range(3))) - direction * 6
        hit, expected = room.edit(lambda state: state.ray(origin, direction, 12)), entry(planes, origin, direction)  # noqa: B023
        assert (hit.distance if hit else None) == approx(expected, abs=1e-4)
        hits += bool(hit)
    assert 15 < hits < 55


def test_an_overlap_with_a_hull_is_as_deep_as_its_nearest_face():
    room = yard(RULES)
    spawn(room, "Rock", pos=HIGH)
    inside = Vec3(1.5, 0.1, 0)
    depth = min(offset - normal.dot(inside) for normal, offset in planes_of(CLOUD))
    assert room.edit(lambda state: state.overlap(Sphere(0.1), HIGH + inside)).distance == approx(-depth - 0.1)
    assert not room.edit(lambda state: state.overlap(Box(Vec3(0.5, 0.5, 0.5)), HIGH))


def test_a_query_meets_a_body_as_the_solver_or_the_handler_has_just_turned_it():
    room = yard(RULES)
    crate = spawn(room, "Crate", pos=HIGH, spin=Vec3(pi / 4 * 3, 0, 0))
    room.step(10)

    def heights(state):
        tumbled = state.ray(crate.pos + Vec3(0, 0, 5), DOWN, 9).point.z - crate.pos.z
        crate.rotation = turn(0)
        return tumbled, state.ray(crate.pos + Vec3(0, 0, 5), DOWN, 9).point.z - crate.pos.z

    assert room.edit(heights) == approx((sqrt(0.5), 0.5), abs=0.01)


def test_a_trigger_is_met_by_queries_but_stops_no_player():
    room = yard(RULES)
    zone, ann = spawn(room, "Zone", pos=Vec3(2, 0, 0.7)), room.join("ann")
    assert room.edit(lambda state: state.ray(Vec3(2, 0, 5), DOWN, 9)).entity == zone.id
    ann.send(x=1.0)
    room.wait(1)
    assert ann.player.pos.x == approx(3, abs=0.01)


def test_a_hull_keeps_only_its_corners_and_has_the_inertia_of_the_box_that_it_is():
    corners = [Vec3(x + 3, y, z) for x in (-1, 1) for y in (-0.5, 0.5) for z in (-2, 2)]
    rigid = Rigid(Hull([Vec3(3, 0, 0), *corners, Vec3(4, 0, 0)]), mass=12)
    assert (sorted(rigid.shape.points), len(rigid.shape._planes)) == (sorted(corners), 6)
    assert (*rigid._centre, *rigid._inertia) == approx((3, 0, 0, 1 + 16, 4 + 16, 4 + 1))


def test_a_capsules_inertia_is_that_of_points_scattered_through_it():
    points = np.random.default_rng(0).uniform([-0.5, -0.5, -1.5], [0.5, 0.5, 1.5], (200_000, 3))
    x, y, z = points[np.linalg.norm(points - np.clip(points, [0, 0, -1], [0, 0, 1]), axis=1) <= 0.5].T
    expected = (y * y + z * z).mean(), (x * x + z * z).mean(), (x * x + y * y).mean()
    assert Rigid(Capsule(0.5, 3))._inertia == approx(expected, rel=0.01)
