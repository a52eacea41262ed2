"""Queries meet bones, now and as a lagging player saw them."""

import random

import pytest

from support.animation import Stage, in_node, layout_of, viewer_job
from tickroom import HITBOX, LEVEL, SOLID, Box, Sphere, Vec3

ACTOR = """
collider = Collider(Capsule(0.35, 1.35))
animator = Animator(
    {
        "body": Region({"moving": Play(BlendTree("level", {0: "idle", 5: "run"}, smoothing=0.3))}),
        "arm": Region(
            {"free": Play(), "waving": Play("wave", loop=False, layer="arm", mask=Mask(include="arm.R"))},
            [Transition("free", "waving", on="wave"), Transition("waving", "free", on="wave")],
        ),
    },
    layers=["arm"],
    hitboxes={
        "head": Hitbox("head", Box(Vec3(0.3, 0.2, 0.3)), at=Vec3(0.0, 0.0, 0.15), rotation=turn(1.5707963267948966)),
        "hand": Hitbox("hand.R", Sphere(0.04)),
        "thigh": Limb("thigh.L", "shin.L", radius=0.08),
    },
)
"""
WALL = 'rewind_ms = 400\nshapes = [{ shape = "box", size = [1, 9, 9], at = [20, 0, 0] }]'
BACK = Vec3(-1.0, 0.0, 0.0)


@pytest.fixture
def stage():
    return Stage(ACTOR, toml=WALL)


def shoot(room, at, distance=10.0, layers=LEVEL | HITBOX, **options):
    return room.ray(at - BACK * (distance / 2), BACK, distance, layers=layers, **options)


def test_a_ray_meets_the_part_and_names_it(stage):
    room, actor = stage.state, stage.actor
    hit = shoot(room, Vec3(0.0, 0.0, 0.5))
    assert (hit.entity, hit.hitbox) == (actor.id, "head")
    assert (*hit.point, *hit.normal, hit.distance) == pytest.approx((0.1, 0, 0.5, 1, 0, 0, 4.9), abs=1e-5)
    knee = actor.bone("shin.L").pos + Vec3(0.0, 0.0, 0.1)
    assert shoot(room, knee).hitbox == "thigh" and shoot(room, knee).point.x == pytest.approx(0.08, abs=1e-5)
    assert not shoot(room, Vec3(0.0, 0.0, 0.1))  # inside its collider, but between its hitboxes


def test_layers_exclusions_and_nearer_things_count(stage):
    room, head = stage.state, Vec3(0.0, 0.0, 0.5)
    assert not shoot(room, head, layers=LEVEL) and not shoot(room, head, exclude=stage.actor)
    collider, wall = shoot(room, head, layers=SOLID | HITBOX), shoot(room, head, distance=60.0)
    assert (collider.entity, collider.hitbox, bool(wall), wall.entity, wall.hitbox) == (stage.actor.id, "", True, 0, "")


def test_casts_and_overlaps_meet_them_too(stage):
    room, hand = stage.state, stage.actor.bone("hand.R").pos
    cast = room.cast(Sphere(0.1), hand - BACK, BACK * 2.0, layers=HITBOX)
    assert (cast.hitbox, cast.distance) == ("hand", pytest.approx(0.86, abs=1e-5))
    overlap = room.overlap(Box(Vec3(0.1, 0.1, 0.1)), hand + BACK * 0.08, layers=HITBOX)
    assert (overlap.hitbox, overlap.distance) == ("hand", pytest.approx(-0.01, abs=1e-6))
    stage.edit(lambda room: room.spawn(type(room.actor)(pos=Vec3(1.0, 0.0, 0.0))))
    assert [each.entity for each in room.overlap_all(Sphere(3.0), Vec3(), layers=HITBOX)] == [1, 2]
    assert shoot(room, hand).entity == 2


def test_no_pose_takes_a_hitbox_beyond_the_reach_that_queries_assume(stage):
    rng, reach = random.Random(1), layout_of(stage.build)["rigs"]["Actor"]["reach"]
    stage.trigger("wave")
    for _ in range(40):
        stage.set(level=rng.uniform(0, 5), heading=rng.uniform(-3, 3))
        stage.step()
        hand = stage.actor.bone("hand.R").pos
        assert hand.length() + 0.04 < reach < 3.0
        assert stage.state.overlap(Sphere(0.001), hand, layers=HITBOX)


def test_only_characters_near_a_query_are_posed_and_paid_for(stage):
    def price(at):
        def ask(room):
            before = room._world.meter.left
            shoot(room, at)
            return before - room._world.meter.left

        return stage.edit(ask)

    assert price(Vec3(0.0, 0.0, 0.5)) > price(Vec3(0.0, 30.0, 0.5)) + 300


@pytest.mark.parametrize("lag_ticks", [3.0, 5.25])
def test_a_shot_is_judged_against_the_pose_that_its_shooter_saw(stage, lag_ticks):
    """The oracle is the viewer, given what a client has: the states on either side of the moment on its screen."""
    seat, rng = stage.join("shooter"), random.Random(2)
    seat.lag_ticks = lag_ticks
    sent, cases, rewound, now = {}, [], [], []

    def judge(room):
        with room.as_seen_by(seat.player):
            hand = room.actor.bone("hand.R").pos
            struck = room.overlap(Sphere(0.001), hand, layers=HITBOX)
        return hand, struck.hitbox, room.overlap(Sphere(0.001), hand, layers=HITBOX).hitbox

    for tick in range(1, 61):
        stage.set(level=rng.uniform(0, 5), pos=Vec3(0.0, tick / 64, 0.0))
        if rng.random() < 0.2:
            stage.trigger("wave")
        stage.step()
        sent[tick] = stage.state_for_viewer()
        if tick % 7 == 0:
            stage.restore(stage.save())
        if tick > 10:
            seen = tick - 1 - lag_ticks
            cases.append(sent[-int(-seen // 1)] | {"tick": seen, "pos": (0.0, seen / 64, 0.0)})
            hand, then, present = stage.edit(judge)
            rewound.append(hand), now.append(present)
            assert then == "hand"
    drawn = in_node("drawn", cases=cases, **viewer_job(stage.build))
    assert max(hand.distance(Vec3(*each["hand.R"]["pos"])) for hand, each in zip(rewound, drawn, strict=True)) < 1e-6
    assert now.count("hand") < 5 and len(stage.actor.animation_past) < 500
