import math
import random
import subprocess
import sys

import numpy as np
import pytest

from support.courses import GAIT, distances
from support.scenes import EVERYTHING, Scene, block, floor, terrain
from tickroom.errors import BuildError, TickroomError
from tickroom.kernel.types import Memory
from tickroom.physics.scenery import build_world
from tickroom.physics.shapes import HITBOX, LEVEL, SOLID, UPRIGHT, Box, Capsule, Collider, Quat, Sphere, turn
from tickroom.physics.world import ZERO, Filter
from tickroom.vec import Vec3

X, DOWN = Vec3(1.0, 0.0, 0.0), Vec3(0.0, 0.0, -1.0)
CUBE = Box(Vec3(1.0, 1.0, 1.0))


@pytest.fixture(params=[True, False], ids=["wasm", "cpython"])
def scene(request):
    shapes = [
        {"shape": "box", "size": [2, 2, 2], "at": [10, 0, 1], "heading": math.pi / 4},
        {"shape": "sphere", "radius": 1, "at": [0, 10, 1]},
        {"shape": "capsule", "radius": 0.5, "height": 4, "at": [0, -10, 2], "layer": 256},
    ]
    scene = Scene(floor(), shapes, colliders=2, wasm=request.param)
    scene.set_colliders([(9, CUBE, Vec3(6, 0, 1)), (7, Sphere(0.5), Vec3(3, 0, 1), UPRIGHT, HITBOX)])
    return scene


def test_a_ray_reports_where_and_what(scene):
    hit = scene.ray(Vec3(0.0, 0.0, 1.0), X * 3.0, 20.0, EVERYTHING)
    assert (*hit.point, *hit.normal, hit.distance, hit.fraction) == pytest.approx((2.5, 0, 1, -1, 0, 0, 2.5, 0.125))
    assert hit.entity == 7


def test_a_miss_is_false_and_goes_all_the_way(scene):
    hit = scene.ray(Vec3(0.0, 0.0, 1.0), X, 2.0, EVERYTHING)
    assert not hit
    assert (hit.point, hit.distance, hit.fraction) == ((2, 0, 1), 2, 1)
    assert not scene.ray(Vec3(0.0, 0.0, 1.0), ZERO, 2.0, EVERYTHING)


def test_layers_and_exclusions(scene):
    def first(only):
        hit = scene.ray(Vec3(0.0, 0.0, 1.0), X, 20.0, only)
        return (hit.entity, round(hit.distance, 3)) if hit else None

    assert first(Filter(SOLID)) == first(EVERYTHING._replace(skip=7)) == (9, 5.5)
    assert first(Filter(LEVEL)) == first(EVERYTHING._replace(skip=7, skip_too=9)) == (0, 8.586)
    assert first(Filter(256)) is first(Filter(0)) is None
    scene.world.colliders[1].ignored = True
    assert first(EVERYTHING) == (9, 5.5)


def test_static_shapes(scene):
    assert scene.ray(Vec3(0.0, 10.0, 9.0), DOWN, 20.0, Filter(LEVEL)).distance == pytest.approx(7)
    assert scene.ray(Vec3(0.0, -10.0, 9.0), DOWN, 20.0, Filter(256)).distance == pytest.approx(5)
    assert scene.ray(Vec3(0.0, -10.0, 9.0), DOWN, 20.0, Filter(LEVEL)).distance == 9


def test_a_cast_is_turned_by_its_rotation(scene):
    start, rod = Vec3(-5.0, 0.0, 5.0), Capsule(0.25, 3.0)
    assert scene.cast(rod, start, DOWN * 9.0, UPRIGHT, EVERYTHING).distance == pytest.approx(3.5)
    assert scene.cast(rod, start, DOWN * 9.0, turn(math.pi / 2, X), EVERYTHING).distance == pytest.approx(4.75)
    assert scene.cast(CUBE, start, DOWN * 9.0, turn(math.pi / 4, X), EVERYTHING).distance == pytest.approx(5 - 0.5**0.5)


@pytest.mark.parametrize("shape", [CUBE, Sphere(0.5)])
@pytest.mark.parametrize("sunk", [0.0, 0.002])
@pytest.mark.parametrize("top", [Vec3(0.0, 0.0, 0.0), Vec3(6.0, 0.0, 1.5)], ids=["mesh", "collider"])
def test_a_resting_shape_can_slide_and_rise_but_not_sink(scene, shape, sunk, top):
    at = top + Vec3(0.0, 0.0, 0.5 - sunk)
    assert not scene.cast(shape, at, X, UPRIGHT, EVERYTHING)
    assert not scene.cast(shape, at, -DOWN, UPRIGHT, EVERYTHING)
    hit = scene.cast(shape, at, DOWN, UPRIGHT, EVERYTHING)
    assert (hit.hit, hit.distance, *hit.normal) == pytest.approx((True, 0, 0, 0, 1), abs=1e-6)
    assert scene.overlap(shape, at, UPRIGHT, EVERYTHING).hit == (sunk > 0)


@pytest.mark.parametrize("direction", [X, -X, DOWN])
def test_what_starts_inside_hits_at_once(scene, direction):
    for hit in (
        scene.ray(Vec3(6.2, 0.0, 1.0), direction, 5.0, EVERYTHING),
        scene.cast(Sphere(0.1), Vec3(6.2, 0.0, 1.0), direction, UPRIGHT, EVERYTHING),
    ):
        assert (hit.hit, hit.distance, hit.entity) == (True, 0, 9)


def test_overlaps_come_in_id_order_and_the_deepest_wins(scene):
    arguments = (Box(Vec3(3.0, 1.0, 2.2)), Vec3(4.3, 0.0, 1.0), UPRIGHT, EVERYTHING)
    found = [scene.overlap_found(index) for index in range(scene.overlap_all(*arguments))]
    assert [(hit.entity, round(hit.distance, 6)) for hit in found] == [(0, -0.1), (7, -0.7), (9, -0.3)]
    assert scene.overlap(*arguments) == found[1]


@pytest.mark.parametrize(
    ("ask", "code"),
    [
        (lambda scene: scene.ray(Vec3(math.nan), X, 1.0, EVERYTHING), "invalid_query"),
        (lambda scene: scene.ray(ZERO, X, -1.0, EVERYTHING), "invalid_query"),
        (lambda scene: scene.ray(ZERO, X, math.inf, EVERYTHING), "invalid_query"),
        (lambda scene: scene.cast(CUBE, ZERO, X * 1e9, UPRIGHT, EVERYTHING), "invalid_query"),
        (lambda scene: scene.overlap(CUBE, ZERO, Quat(w=0.0), EVERYTHING), "invalid_rotation"),
        (lambda scene: scene.overlap(CUBE._replace(radius=-1.0), ZERO, UPRIGHT, EVERYTHING), "invalid_shape"),
        (lambda scene: scene.sweep(ZERO, ZERO, X, GAIT._replace(height=0.5), EVERYTHING), "invalid_shape"),
        (lambda scene: scene.sweep(ZERO, ZERO, X, GAIT._replace(max_slope=45.0), EVERYTHING), "invalid_query"),
        (lambda scene: scene.set_collider_count(3), "too_many_colliders"),
        (lambda scene: Sphere(0), "invalid_shape"),
        (lambda scene: Box(Vec3(1, 1, math.nan)), "invalid_shape"),
        (lambda scene: Collider("capsule"), "invalid_shape"),
        (lambda scene: Collider(CUBE, layer=0), "invalid_layer"),
    ],
)
def test_nonsense_is_refused_by_code(scene, ask, code):
    with pytest.raises(TickroomError) as refusal:
        ask(scene)
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("vertices", "indices", "shapes", "words"),
    [
        ([(0, 0, math.nan)], [], [], "not finite"),
        ([(0, 0, 0)], [(0, 0, 1)], [], "does not have"),
        (None, None, [{"shape": "cone"}], "Static shape 1: 'cone' is not box"),
        (None, None, [{"shape": "sphere"}], "needs 'radius'"),
        (None, None, [{"shape": "box", "size": [1, 1]}], "three numbers"),
        (None, None, [{"shape": "capsule", "radius": 1, "height": 1}], "twice the radius"),
    ],
)
def test_a_bad_level_is_a_build_error(vertices, indices, shapes, words):
    with pytest.raises(BuildError, match=words):
        build_world(Memory(2**20), vertices, indices, shapes, 0)


def test_an_empty_world_and_one_of_zero_area_triangles_have_nothing_to_hit():
    for triangles in ([], [[(0, 0, 0)] * 3, [(-1, 0, 0), (0, 0, 0), (1, 0, 0)]]):
        assert not Scene(triangles).cast(CUBE, -DOWN * 2.0, DOWN * 4.0, UPRIGHT, EVERYTHING)


def test_no_ray_slips_between_triangles():
    scene, eye = Scene(terrain(12)), Vec3(0.1, 0.2, 9.0)
    edges = (scene.triangles + np.roll(scene.triangles, 1, axis=1)) / 2
    for target in np.vstack([scene.triangles, edges]).reshape(-1, 3):
        if max(abs(target[:2])) < 3:
            assert scene.ray(eye, Vec3(*target) - eye, 20.0, EVERYTHING).point == pytest.approx(target, abs=1e-6)


@pytest.mark.parametrize("origin", [0.0, 1e6])
def test_the_hierarchy_finds_what_brute_force_finds(origin):
    chance = np.random.default_rng(1)
    sizes = 10 ** chance.uniform(-2, 1, (1500, 1, 1))
    triangles = chance.uniform(-9, 9, (1500, 1, 3)) + chance.normal(size=(1500, 3, 3)) * sizes
    triangles = np.vstack([triangles, [triangles[0]] * 40])
    scene, points = Scene(triangles + origin), chance.uniform(-10, 10, (150, 3))
    for point, nearest in zip(points, distances(points, triangles), strict=True):
        hit = scene.overlap(Sphere(nearest + 0.01), Vec3(*point + origin), UPRIGHT, EVERYTHING)
        assert hit.distance == pytest.approx(-0.01, abs=1e-5)


def test_a_level_takes_little_memory():
    triangles = terrain(100)
    assert Scene(triangles).memory.used - Scene().memory.used < 40 * len(triangles)


def crowd(chance, count):
    """Colliders on a lattice, so that many queries meet several at exactly the same moment."""
    shapes = [CUBE, Sphere(0.5), Capsule(0.5, 1.0)]
    spots = [Vec3(*(float(chance.randint(-4, 4)) for _ in "xy"), 0.5) for _ in range(count)]
    return [(entity, chance.choice(shapes), spot) for entity, spot in enumerate(spots, 1)]


def ask_everything(scene, chance):
    at = Vec3(chance.randint(-10, 10) / 2, chance.randint(-10, 10) / 2, chance.choice([0.5, 0.676, 1.7]))
    motion = Vec3(chance.randint(-2, 2) / 8, chance.randint(-2, 2) / 8, chance.choice([0.0, -0.25]))
    rotation = chance.choice([UPRIGHT, turn(1.0, Vec3(1.0, 2.0, 3.0))])
    return [
        lambda: scene.sweep(at, motion, motion, GAIT, EVERYTHING),
        lambda: scene.ray(at, motion, 0.4, EVERYTHING),
        lambda: scene.cast(CUBE, at, motion, rotation, EVERYTHING),
        lambda: scene.cast(Capsule(0.2, 1.0), at, motion * 20.0, rotation, EVERYTHING),
        lambda: scene.overlap(Sphere(0.6), at, rotation, EVERYTHING),
    ]


def answers(rows, count, *, wasm=True, cache=True):
    scene = Scene(
        np.vstack([terrain(24) * (1, 1, 0.2), block((1, 1, 0), (3, 3, 0.25))]), colliders=len(rows), wasm=wasm
    )
    scene.set_colliders(rows)
    if not cache:
        scene.world.nearby.links = scene.memory.structs(scene.world.nearby.links.cls, 0)
    chance = random.Random(2)
    return [repr(ask()) for _ in range(count) for ask in ask_everything(scene, chance)]


def test_results_depend_on_neither_row_order_nor_the_cache_nor_the_runtime():
    rows = crowd(random.Random(1), 40)
    expected = answers(rows, 600)
    assert answers(random.Random(3).sample(rows, len(rows)), 600) == expected
    assert answers(rows, 600, cache=False) == expected
    assert answers(rows, 30, wasm=False) == expected[:150]


def test_prices_grow_with_the_query_the_level_and_the_crowd():
    bare, detailed, crowded = Scene(floor()), Scene(terrain(100)), Scene(floor(), colliders=300)
    crowded.set_colliders(crowd(random.Random(1), 300))
    for price in (
        lambda scene: scene.ray_price(50.0),
        lambda scene: scene.cast_price(CUBE, X),
        lambda scene: scene.overlap_price(CUBE),
        lambda scene: scene.sweep_price(X, GAIT),
    ):
        assert 0 < price(bare) < min(price(detailed), price(crowded))
    assert detailed.overlap_price(Sphere(20.0)) > 50 * detailed.overlap_price(Sphere(0.5))
    assert detailed.overlap_price(Sphere(2_000.0)) == detailed.overlap_price(Sphere(90_000.0))
    assert detailed.cast_price(CUBE, X * 30.0) > detailed.cast_price(CUBE, X)


def test_turns_compose_and_undo():
    both = turn(math.pi / 2) * turn(math.pi / 2, X)
    assert both.rotate(Vec3(1, 2, 3)) == pytest.approx((3, 1, 2))
    assert both.inverse().rotate(Vec3(3, 1, 2)) == pytest.approx((1, 2, 3))


def test_shapes_import_nothing_heavy():
    program = "import sys, tickroom.physics.shapes; sys.exit(bool({'numpy', 'wasmtime'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
