"""The geometry that breaks movers. Every walk also asserts no crossing, bounded penetration and no speed gain."""

import math
import random
from functools import partial

import numpy as np
import pytest

from support.courses import GAIT, MAX_PENETRATION_M, STANDING_Z, Course
from support.scenes import block, floor, quad, wall
from tickroom.physics.walker import MAX_SLOPE, Gait

FAR = {"origin": (40_000.3, -70_000.7, 5_000.1), "heading": 0.4}
Z = STANDING_Z + 0.001


@pytest.fixture(
    params=[{}, FAR, {"substeps": 1, "heading": 2.2, "origin": (900.1, 700.2, 0.3)}], ids=["near", "far", "20hz"]
)
def course(request):
    return partial(Course, **request.param)


def ramp(degrees, length=20):
    angle = math.radians(degrees)
    return quad((1, -10, 0), (length * math.cos(angle), 0, length * math.sin(angle)), (0, 20, 0), (4, 3))


def stairs(rise=0.2, run=0.3, count=8):
    return [t for i in range(count) for t in block((1 + i * run, -2, 0), (12, 2, (i + 1) * rise))]


@pytest.mark.parametrize("cuts", [(1, 1), (40, 1)], ids=["whole", "tiled"])
@pytest.mark.parametrize("degrees", [1, 10, 89, 91, 179])
def test_a_crease_of_two_walls_holds_it_and_lets_it_go(course, degrees, cuts):
    half = math.radians(degrees / 2)
    deepest = GAIT.radius / math.sin(half)
    x, y = -(deepest + 12) * math.cos(half), (deepest + 12) * math.sin(half)
    walls = wall((x, y), (0, 0), cuts=cuts) + wall((0, 0), (x, -y), cuts=cuts)
    body = course(floor(80) + walls, (-deepest - 3, 0.01, Z))
    body.assert_still(5, 0, settle=1.5)
    assert body.penetration(body.pos) > -0.002
    assert body.pos.x == pytest.approx(-deepest, abs=0.004 / math.sin(half))
    body.assert_still()
    body.walk(5, 0.5, 1.5, jump=10)
    body.walk(-5, 0, 1)
    assert body.pos.x < -deepest - 4


@pytest.mark.parametrize("degrees", [1, 10, 89, 91, 179])
def test_a_crease_underfoot_bears_it_and_lets_it_go(course, degrees):
    half = math.radians(degrees / 2)
    lowest = GAIT.radius / math.sin(half) + GAIT.height / 2 - GAIT.radius
    y, z = (lowest + 9) * math.sin(half), (lowest + 9) * math.cos(half)
    trough = quad((-20, 0, 0), (40, 0, 0), (0, y, z)) + quad((-20, 0, 0), (0, -y, z), (40, 0, 0))
    body = course(trough, (0, 0.005, lowest + 1))
    body.assert_still(settle=1.5)
    assert body.pos.z == pytest.approx(lowest, abs=0.01 / math.sin(half))
    rest = body.pos
    assert body.walk(0, 0, 0.3, jump=10)[:, 2].max() > rest.z + 1
    body.walk(5, 0, 2)
    assert body.pos.x > 9


def test_a_corner_of_three_slanted_planes(course):
    rim = [(6 * math.cos(a), 6 * math.sin(a), 9) for a in (0, 2.1, 4.2)]
    body = course([[(0, 0, 0), rim[i], rim[i - 2]] for i in range(3)], (0.4, 0.2, 3))
    body.assert_still(settle=2)
    assert math.hypot(body.pos.x, body.pos.y) < 0.02
    body.assert_still(3, 1)
    assert body.walk(0, 0, 0.3, jump=10)[:, 2].max() > 2


def test_a_corner_of_floor_and_two_walls(course):
    body = course(floor() + wall((2, 5), (2, -5)) + wall((-5, 2), (5, 2)), (0, 0, Z))
    body.assert_still(4, 3)
    assert body.pos == pytest.approx((1.65, 1.65, STANDING_Z), abs=0.003)
    body.walk(-3, -4, 1)
    assert body.pos == pytest.approx((-1.35, -2.35, STANDING_Z), abs=0.02)


@pytest.mark.parametrize("sides", [4, 7, 24])
def test_a_funnel_catches_it_and_it_can_jump_out(course, sides):
    rim = [(1.2 * math.cos(a), 1.2 * math.sin(a), 2) for a in np.linspace(0, math.tau, sides + 1)]
    body = course([[(0, 0, 0), rim[i], rim[i + 1]] for i in range(sides)], (0.3, 0.1, 3))
    body.assert_still(settle=2)
    assert math.hypot(body.pos.x, body.pos.y) < 0.02
    body.walk(0, 0, 0.2, jump=12)
    body.walk(5, 0, 0.5)
    assert body.pos.x > 2


@pytest.mark.parametrize("degrees", [3, 10, 45, 80])
def test_an_acute_overhang(course, degrees):
    angle = math.radians(degrees)
    stop = (GAIT.radius + (GAIT.height - GAIT.radius) * math.cos(angle)) / math.sin(angle)
    roof = quad((0, -20, 0), (-40 * math.cos(angle), 0, 40 * math.sin(angle)), (0, 40, 0))
    body = course(floor(50) + roof, (-stop - 2, 0, Z))
    body.assert_still(5, 0)
    assert body.pos.x == pytest.approx(-stop, abs=0.005 / math.sin(angle))
    body.walk(4, 3, 1)
    assert body.pos.y == pytest.approx(3, abs=0.05)
    body.walk(5, 0, 0.5, jump=10)
    body.walk(-5, 0, 1)
    assert body.pos.x < -stop - 4


def tiles_with_t_junctions():
    return [t for i in range(24) for t in quad((i / 2 - 6, -6, 0), (0.5, 0, 0), (0, 12, 0), (1, 5 + i % 4 * 3))]


def tiles_of_blocks():
    return [t for i in range(-3, 3) for j in range(-3, 3) for t in block((2 * i, 2 * j, -1), (2 * i + 2, 2 * j + 2, 0))]


def slivers():
    edges = np.cumsum([-6, *[1e-6, 1e-3, 0, 0.4] * 30])
    return [
        t
        for x, width in zip(edges, np.diff(edges), strict=False)
        for t in quad((x, -60, 0), (width, 0, 0), (0, 120, 0))
    ]


@pytest.mark.parametrize("ground", [tiles_with_t_junctions, tiles_of_blocks, slivers])
def test_seams_in_a_floor_are_not_felt(course, ground):
    body = course(ground(), (-4, -3, Z))
    trail = body.walk(4, 3, 2)
    assert trail[:, 5].all()
    assert np.ptp(trail[:, 2]) < 0.001
    assert body.pos == pytest.approx((4, 3, Z), abs=0.006)
    body.assert_still()


def test_seams_in_a_wall_are_not_felt(course):
    body = course(floor() + [t for i in range(-1, 20) for t in block((i, 0.36, 0), (i + 1, 1, 3))], (0, 0, Z))
    trail = body.walk(4, 3, 4)
    assert body.pos.x == pytest.approx(16, abs=0.02)
    assert np.ptp(trail[len(trail) // 4 :, 1]) < 0.003


@pytest.mark.parametrize("aside", [0, 0.004, -0.1])
@pytest.mark.parametrize("lean", [0, 1])
def test_a_corridor_of_exactly_its_width(course, aside, lean):
    sides = [t for i in range(6) for y in (0.35, -1.35) for t in block((1 + i, y, 0), (2 + i, y + 1, 3))]
    body = course(floor() + sides, (0, aside, Z))
    body.walk(5, 0, 0.6)
    body.walk(4, lean, 0.5)
    assert body.pos.x > 4.3
    body.assert_still(settle=0.2)
    body.walk(-5, -lean, 1.2, jump=10)
    assert body.pos.x < 0


@pytest.mark.parametrize("speed", [50, 1_000, 100_000])
@pytest.mark.parametrize("facing", [1, -1])
def test_a_thin_wall_at_top_speed(course, speed, facing):
    body = course(floor() + wall((3, 5 * facing), (3, -5 * facing)), (0, 0, Z))
    body.walk(speed, 0, 0.2)
    assert body.pos.x == pytest.approx(2.65, abs=0.003)
    body.walk(-5, 0, 0.2)
    assert body.pos.x < 1.7


def test_a_thin_floor_stops_a_long_fall(course):
    body = course(floor(), (0, 0, 500))
    body.assert_still(settle=6.5)
    assert body.pos.z == pytest.approx(Z, abs=0.001)


@pytest.mark.parametrize("degrees", [5, 30, math.degrees(MAX_SLOPE) - 0.2])
def test_a_slope_within_the_limit_is_ground(course, degrees):
    body = course(floor() + ramp(degrees), (0, 0, Z))
    assert body.walk(5, 0, 2)[:, 5].all()
    assert body.pos.z > 8.5 * math.sin(math.radians(degrees))
    assert body.pos.y == pytest.approx(0, abs=0.01)
    body.assert_still(settle=0.05)
    rest = body.pos
    body.walk(0, 5, 1)
    assert body.pos == pytest.approx((rest.x, rest.y + 5, rest.z), abs=0.01)
    assert body.walk(-5, 0, 2.5)[:, 5].all()
    assert body.pos.z == pytest.approx(Z, abs=0.002)


@pytest.mark.parametrize("degrees", [math.degrees(MAX_SLOPE) + 0.2, 60, 85])
def test_a_slope_beyond_the_limit_is_a_wall_that_sheds_it(course, degrees):
    body = course(floor() + ramp(degrees), (0, 0, Z))
    body.assert_still(5, 0)
    trail = body.walk(4, 3, 1)
    assert trail[:, 5].all()
    assert trail[:, 2].max() < Z + 0.005
    assert body.pos.y == pytest.approx(3, abs=0.03)
    body.put((1 + 4 / math.tan(math.radians(degrees)) - 0.3, 0, 6))
    trail = body.walk(1, 0, 1.5)
    assert not trail[trail[:, 2] > Z + 0.01, 5].any()
    assert body.pos.z == pytest.approx(Z, abs=0.003)


@pytest.mark.parametrize("gait", [GAIT, Gait(0.15, 1.35), Gait(0.35, 1.35, step_height=0.5), Gait(0.6, 1.35)])
@pytest.mark.parametrize("over", [-0.005, 0.005])
@pytest.mark.parametrize("run", [(5, 0), (1, 2)])
def test_a_step_on_either_side_of_the_limit(course, gait, over, run):
    height = gait.step_height + over
    body = course(floor() + block((1, -20, 0), (20, 20, height)), (0, 0, Z), gait)
    assert body.walk(*run, 2)[:, 5].all()
    assert body.pos.z == pytest.approx(Z + height if over < 0 else Z, abs=0.003)
    assert (body.pos.x > 1) == (over < 0)
    body.assert_still(settle=0.05)


@pytest.mark.parametrize(("rise", "run"), [(0.17, 0.28), (0.2, 0.2), (0.29, 0.4)])
@pytest.mark.parametrize("lean", [0, 3], ids=["alone", "along a wall"])
def test_stairs_up_and_down_without_leaving_the_ground(course, rise, run, lean):
    body = course(floor() + stairs(rise, run) + wall((-20, 1), (20, 1), height=6), (0, 0, Z))
    assert body.walk(4, lean, 0.55)[:, 5].all()
    body.assert_still(settle=0.05)
    assert body.walk(4, lean, 1.5)[:, 5].all()
    assert body.pos.z == pytest.approx(Z + 8 * rise, abs=0.003)
    assert body.walk(-4, lean, 2.5)[:, 5].all()
    assert body.pos.z == pytest.approx(Z, abs=0.003)


def test_stairs_under_a_low_ceiling_stop_it_and_let_it_back(course):
    body = course(floor() + stairs() + floor(z=2.05), (0, 0, Z))
    body.assert_still(5, 0)
    assert 0.55 < body.pos.z - STANDING_Z < 0.703
    body.walk(-5, 0, 1)
    assert body.pos.x < -1


def test_a_step_with_just_enough_headroom(course):
    body = course(floor() + block((1, -5, 0), (20, 5, 0.25)) + floor(z=1.62), (0, 0, Z))
    body.walk(5, 0, 1)
    assert body.pos.x > 4


@pytest.mark.parametrize(
    ("obstacle", "start"),
    [
        (wall((0, 5), (0, -5)), (0, 0, Z)),
        (wall((0, 5), (0, -5)), (-0.2, 0, Z)),
        (block((-0.05, -5, 0), (0.05, 5, 3)), (0, 0, Z)),
        (block((-0.25, -5, 0), (0.25, 5, 3)), (-0.1, 0, Z)),
        (block((-0.2, -5, 0), (3, 5, 3)), (0, 0, Z)),
        (block((0, 0, 0), (3, 5, 3)), (0.1, 0.15, Z)),
        (wall((0.1, 5), (0.1, -5)) + wall((-5, 0.1), (5, 0.1)), (0, 0, 0.5)),
        ([], (0, 0, 0)),
        ([], (0, 0, -0.2)),
    ],
    ids=["in a sheet", "against it", "thin", "thick", "solid", "its corner", "a corner", "in the floor", "under it"],
)
def test_a_spawn_inside_a_wall_comes_out(course, obstacle, start):
    body = course(floor() + obstacle, start)
    body.tick((0, 0, 0))
    assert body.penetration(body.pos) <= MAX_PENETRATION_M
    assert body.pos.distance(type(body.pos)(*start)) < 1
    assert (body.body.vel.x, body.body.vel.y) == (0, 0)
    body.assert_still()
    body.walk(-5 if body.pos.x < 0 else 5, 0, 1)
    assert abs(body.pos.x) > 4


def test_a_spawn_with_no_room_stays_still_and_can_walk_out(course):
    body = course(
        floor() + wall((-3, 0.3), (3, 0.3), cuts=(9, 2)) + wall((3, -0.3), (-3, -0.3), cuts=(7, 3)), (0, 0.03, Z)
    )
    for _ in range(10):
        body.tick((0, 0, 0))
    rest = body.body[:3]
    body.tick((0, 0, 0))
    assert body.body[:3] == rest
    assert abs(body.pos.y) < 0.002
    for _ in range(20):
        body.tick((5, 0, 0))
    assert body.pos.x > 4


def wander(course, seed):
    chance = random.Random(seed)
    rubble = []
    for _ in range(25):
        centre = np.array((chance.uniform(-4, 4), chance.uniform(-4, 4), chance.uniform(0, 1)))
        rubble.append([centre + [chance.uniform(-1.2, 1.2) for _ in "xyz"] for _ in "abc"])
    body = course(block((-4, -4, 0), (4, 4, 6)) + rubble, (0, 0, 4))
    for _ in range(12):
        angle = chance.uniform(0, math.tau)
        body.walk(5 * math.cos(angle), 5 * math.sin(angle), 0.5, jump=chance.choice([0, 0, 8]))
    body.assert_still(settle=3)


@pytest.mark.parametrize("seed", range(4))
def test_wandering_through_rubble(course, seed):
    wander(course, seed)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(4, 200))
def test_wandering_through_much_rubble(course, seed):
    wander(course, seed)
