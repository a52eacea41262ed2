"""What a sweep means for velocity, ground and other bodies."""

import math
import random

import numpy as np
import pytest

from support.courses import GAIT, STANDING_Z, Course
from support.scenes import Scene, block, floor, quad, standing, wall
from tickroom.level import bake
from tickroom.physics.shapes import BLOCKING, HITBOX, UPRIGHT, Box, Capsule, turn
from tickroom.physics.world import ZERO, Filter
from tickroom.vec import Vec3

Z = STANDING_Z + 0.001
WALLS = Filter(BLOCKING)
START = Vec3(0.0, 0.0, Z)


def sweep(scene, pos, vel, seconds=1.0, only=WALLS):
    return scene.sweep(pos, vel, vel * seconds, GAIT, only)


def test_a_wall_takes_only_the_velocity_that_goes_into_it():
    swept = sweep(Scene(floor() + wall((2, 9), (2, -9))), START, Vec3(4.0, 3.0, -1.0))
    assert (*swept.pos, *swept.vel, swept.grounded) == pytest.approx((1.649, 3, Z, 0, 3, 0, True))
    assert (swept.hit.hit, *swept.hit.normal, swept.hit.point.x) == pytest.approx((True, -1, 0, 0, 2))


def test_a_landing_is_a_hit_and_walking_on_is_not():
    scene = Scene(floor())
    for drop in (1.0, 0.001):
        swept = sweep(scene, START + Vec3(z=drop), Vec3(1.0, 0.0, -2.0))
        assert (*swept.pos, *swept.vel, swept.grounded) == pytest.approx((1, 0, Z, 1, 0, 0, True))
        assert swept.hit.hit == (drop == 1.0)


def test_a_ceiling_ends_a_jump():
    swept = sweep(Scene(floor() + floor(z=2)), START, Vec3(1.0, 0.0, 5.0))
    assert (*swept.pos, *swept.vel, swept.grounded) == pytest.approx((1, 0, 2 - Z, 1, 0, 0, False))


def test_pushing_at_an_overhang_does_not_hurl_it_down():
    body = Course(floor() + quad((1, -5, 0), (-2, 0, 10), (0, 10, 0)), (-1, 0, 6))
    assert body.walk(5, 0, 0.4)[:, 6].min() == pytest.approx(-12, abs=0.01)


@pytest.mark.parametrize(("drop", "snap", "stays"), [(0.25, 0.3, True), (1.0, 0.3, False), (0.25, 0.0, False)])
def test_it_keeps_to_the_ground_over_small_drops_only(drop, snap, stays):
    body = Course(floor(z=-drop) + block((-2, -2, -1), (1, 2, 0)), START, GAIT._replace(snap=snap, step_height=snap))
    assert body.walk(5, 0, 1)[:, 5].all() == stays
    assert body.pos.z == pytest.approx(Z - drop, abs=0.001)


def test_it_cannot_hang_from_a_high_ledge_by_its_side():
    body = Course(floor() + block((0.3, -2, 0), (3, 2, 2)), (0, 0, 3))
    body.walk(0, 0, 1.5)
    assert body.pos.z == pytest.approx(Z, abs=0.001)


@pytest.mark.parametrize(("limit", "climbs"), [(29, False), (31, True)])
def test_the_slope_limit_is_the_games_to_set(limit, climbs):
    slope = quad((1, -5, 0), (10 * math.cos(math.pi / 6), 0, 5), (0, 10, 0))
    body = Course(floor() + slope, START, GAIT._replace(max_slope=math.radians(limit)))
    body.walk(5, 0, 1)
    assert (body.pos.z > Z + 0.01) == climbs


def test_it_steps_over_a_low_sheet_and_up_a_short_steep_bank():
    bank = quad((3, -5, 0), (0.15, 0, 0.28), (0, 10, 0)) + quad((3.15, -5, 0.28), (9, 0, 0), (0, 10, 0))
    body = Course(floor() + wall((1, 5), (1, -5), height=0.25) + bank, START)
    body.walk(5, 0, 1.5)
    assert body.pos.z == pytest.approx(Z + 0.28, abs=0.002)


def test_solid_entities_block_and_hitboxes_do_not():
    scene = Scene(floor(), colliders=3)
    capsule = Capsule(0.35, 1.35)
    scene.set_colliders(
        [(1, capsule, START), (2, capsule, Vec3(2, 0, Z), UPRIGHT, HITBOX), (3, capsule, Vec3(4, 0, Z))]
    )
    swept = sweep(scene, START, Vec3(9.0), only=Filter(BLOCKING, 1))
    assert (swept.pos.x, swept.hit.entity) == (pytest.approx(3.299), 3)
    assert sweep(scene, START, Vec3(9.0), only=Filter(BLOCKING | HITBOX, 1)).hit.entity == 2


def test_it_stands_on_an_entity_and_falls_when_that_moves_away():
    scene, deck = Scene(colliders=1), Box(Vec3(4.0, 4.0, 1.0))
    scene.set_colliders([(5, deck, Vec3(0, 0, -0.5), turn(0.7))])
    assert sweep(scene, START, Vec3(z=-0.01))[::2] == (START, True, 5)
    scene.set_colliders([(5, deck, Vec3(9, 0, -0.5))])
    assert not sweep(scene, START, Vec3(z=-0.01)).grounded


def test_it_walks_over_static_boxes_and_out_of_one():
    shapes = [{"shape": "box", "size": [2, 9, 1], "at": [x, 0, -0.5]} for x in range(-2, 9, 2)]
    scene = Scene(shapes=[*shapes, {"shape": "box", "size": [3, 3, 6], "at": [-1, 0, 3]}])
    body = standing(START)
    for _ in range(20):
        body = scene.run_tick(body, Vec3(5.0), GAIT, 15, scene.trail)
    assert body.pos == pytest.approx((5.851, 0, Z), abs=0.003)


def test_a_crushing_entity_never_pushes_it_through_a_wall():
    scene, body = Scene(floor() + wall((1, 9), (1, -9)), colliders=1), standing(START)
    for tick in range(30):
        scene.set_colliders([(2, Box(Vec3(4.0, 9.0, 9.0)), Vec3(-2.5 + tick / 20, 0, 0))])
        body = scene.run_tick(body, ZERO, GAIT, 15, scene.trail)
        assert body.pos.x < 0.654
    assert body.pos.x > 0.6


@pytest.mark.parametrize(("apart", "speed"), [(0.0, 0.0), (0.3, 0.0), (1.9, 5.0), (2.05, 5.0)])
def test_two_solid_bodies_come_to_rest_against_each_other(apart, speed):
    """As in a room, each sees the other where it stood when the tick began."""
    scene, spots, history = Scene(floor(), colliders=2), {1: START, 2: START + Vec3(apart)}, []
    for _ in range(20):
        scene.set_colliders([(entity, Capsule(0.35, 1.35), pos) for entity, pos in spots.items()])
        for entity, vel in ((1, Vec3(speed)), (2, Vec3(-speed))):
            for _ in range(15):
                spots[entity] = sweep(scene, spots[entity], vel, 1 / 300, Filter(BLOCKING, entity)).pos
        history.append(list(spots.values()))
    assert history[-1] == history[-2] == history[-10]
    assert spots[1].distance(spots[2]) == pytest.approx(0.7, abs=0.008)


def roam(triangles, seed, ticks, wasm):
    body, chance, trails = Course(triangles, (0, 0, 1), wasm=wasm), random.Random(seed), []
    for _ in range(ticks // 10):
        angle, jump = chance.uniform(0, math.tau), chance.choice([0, 0, 10])
        trails.append(body.walk(5 * math.cos(angle), 5 * math.sin(angle), 0.5, jump))
    return np.vstack(trails)


@pytest.mark.parametrize("ticks", [10, pytest.param(40, marks=pytest.mark.long)])
def test_roaming_a_real_level_gives_the_same_bits_in_cpython(shared, ticks):
    level = bake(shared / "gltf/collision-world.glb")
    triangles = level.vertices[level.indices]
    trails = [roam(triangles, seed, 200, wasm=True) for seed in range(4)]
    assert roam(triangles, 0, ticks, wasm=False).tobytes() == trails[0][: 15 * ticks].tobytes()


def test_stairs_give_the_same_bits_in_cpython():
    steps = [t for i in range(4) for t in block((0.5 + 0.3 * i, -2, 0), (9, 2, 0.2 + 0.2 * i))]
    trails = [Course(floor() + steps, (0, 0, 0.4), wasm=wasm).walk(5, 1, 0.4) for wasm in (True, False)]
    assert trails[0].tobytes() == trails[1].tobytes()
    assert trails[0][-1, 2] > 1
