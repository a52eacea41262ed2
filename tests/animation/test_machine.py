"""States, transitions and fades, and that none of it is lost in a save."""

import random

import pytest

from support.animation import HZ, Stage, actor_build, actor_rules, in_node, moved, viewer_job
from support.games import line_with
from tickroom import Vec3
from tickroom.animation.limits import MAX_FADING
from tickroom.animation.tape import Playing, read_tape, write_tape

ACTOR = """
animator = Animator(
    {
        "body": Region(
            {
                "moving": Play(BlendTree("level", {0: "idle", 2: "walk", 5: "run"}, smoothing=0.5), crossfade=0.3),
                "airborne": Play("jump", crossfade=0.3),
                "dazed": Play("idle", speed=0.5, crossfade=0.3),
            },
            [
                Transition("*", "dazed", on="hit"),
                Transition("dazed", "moving", after=0.5, unless="flag"),
                Transition("moving", "airborne", when="flag"),
                Transition("airborne", "moving", unless="flag"),
            ],
        ),
        "arm": Region(
            {"free": Play(), "waving": Play("wave", loop=False, layer="arm", mask=Mask(include="arm.R"))},
            [
                Transition("free", "waving", on="wave", unless="flag"),
                Transition("waving", "free", on="hit"),
                Transition("waving", "free", at_end=True),
            ],
        ),
    },
    layers=["arm"],
)
"""


def states(stage):
    return stage.actor.playing("body"), stage.actor.playing("arm")


def one_state(play):
    return Stage(f'animator = Animator({{"all": Region({{"only": {play}}})}})')


def test_regions_run_side_by_side_and_only_transitions_move_them():
    stage = Stage(ACTOR)
    assert states(stage) == ("moving", "free")
    assert stage.trigger("wave") and not stage.trigger("wave")
    stage.set(flag=True)
    assert states(stage) == ("moving", "waving")
    stage.step()
    assert states(stage) == ("airborne", "waving")
    assert stage.trigger("hit") and not stage.trigger("hit") and not stage.trigger("wave")
    stage.step(HZ)
    assert states(stage) == ("dazed", "free")
    stage.set(flag=False)
    stage.step()
    assert states(stage) == ("moving", "free")


@pytest.mark.parametrize(("trigger", "region", "seconds"), [("wave", "arm", 1.5), ("hit", "body", 0.5)])
def test_a_state_shows_for_all_of_its_time(trigger, region, seconds):
    stage = Stage(ACTOR)
    before = stage.actor.playing(region)
    stage.trigger(trigger)
    stage.wait(seconds)
    assert stage.actor.playing(region) != before
    stage.step()
    assert stage.actor.playing(region) == before


def test_loop_speed_and_weight_are_read():
    def pose_of(play, ticks):
        stage = one_state(play)
        stage.step(ticks)
        return stage.pose()

    walking = pose_of('Play("walk")', 4)  # 14 ticks long
    assert moved(walking, pose_of('Play("walk")', 18)) < 1e-6 < 0.05 < moved(walking, pose_of('Play("walk")', 8))
    assert moved(walking, pose_of('Play("walk", speed=2)', 2)) < 1e-6
    assert moved(walking, pose_of('Play("walk", speed=-1)', 10)) < 1e-6
    assert moved(pose_of('Play("walk", loop=False)', 18), pose_of('Play("walk", speed=0)', 3)) < 1e-6
    rest = pose_of("Play()", 4)
    assert pose_of('Play("walk", weight=0)', 4) == rest
    assert moved(rest, pose_of('Play("walk", weight=0.5)', 4)) == pytest.approx(moved(rest, walking) / 2, rel=0.1)


def test_at_rest_a_bone_is_where_the_entity_carries_it():
    stage = one_state("Play()")
    stage.set(pos=Vec3(10.0, 20.0, 3.0), heading=1.5707963267948966)
    hand = stage.actor.bone("hand.L")
    assert hand.pos == pytest.approx((10.0 - 0.23, 20.0, 3.0 - 0.675 + 0.575))
    assert hand.point(Vec3(1.0, 0.0, 0.0)) - hand.pos == pytest.approx((0.0, 1.0, 0.0))


def test_a_higher_layer_overrides_and_an_additive_pose_adds():
    def pose_of(top):
        regions = f'"low": Region({{"a": Play("run")}}), "top": Region({{"b": {top}}})'
        stage = Stage(f"animator = Animator({{{regions}}}, layers={['top'] if 'top' in top else []})")
        stage.step(3)
        return stage.pose()

    walking = one_state('Play("walk")')
    walking.step(3)
    assert moved(pose_of('Play("walk", layer="top")'), walking.pose()) == 0.0
    running = pose_of("Play()")
    assert moved(pose_of('Play("upright", layer="top", blend="additive")'), running) < 1e-9
    assert pose_of('Play("lean_left", layer="top", blend="additive")')["head"].pos.y > running["head"].pos.y + 0.05


def shake(stage, rng, rate=0.15):
    if rng.random() < 0.4:
        stage.set(level=rng.uniform(-1, 6))
    if rng.random() < rate:
        stage.set(flag=not stage.actor.flag)
    if rng.random() < rate:
        stage.trigger(rng.choice(["wave", "wave", "hit"]))
    stage.step()


def test_each_state_takes_up_the_pose_that_the_last_one_left():
    """What a viewer draws between two ticks comes from the later one's state, so there must be no seam."""
    stage, rng, poses, cases = Stage(ACTOR), random.Random(3), [], []
    stage.step()
    for _ in range(150):
        poses.append(stage.pose())
        shake(stage, rng)
        cases.append(stage.state_for_viewer(stage.state.ticks - 1))
    drawn = in_node("drawn", cases=cases, **viewer_job(stage.build))
    seams = [
        bone.pos.distance(Vec3(*after[name]["pos"]))
        for pose, after in zip(poses, drawn, strict=True)
        for name, bone in pose.items()
    ]
    assert max(seams) < 1e-5 and len({case["tape"] for case in cases}) > 50


def test_a_restored_room_goes_on_the_same_from_any_tick():
    live, restored = Stage(ACTOR), Stage(ACTOR)
    rngs = random.Random(4), random.Random(4)
    for _ in range(60):
        shake(live, rngs[0]), shake(restored, rngs[1])
        live.save()
        restored.restore(restored.save())
        assert live.hash == restored.hash and live.pose() == restored.pose()


def test_the_state_is_small_and_stands_still_while_clips_merely_play():
    stage = Stage(ACTOR)
    stage.set(level=3.0)
    stage.step(HZ)
    tape, pose = stage.actor.animation, stage.pose()
    stage.step(1003)
    assert stage.actor.animation == tape and len(tape) <= 16 and moved(pose, stage.pose()) > 0.01
    assert "animation_past" not in stage.snapshot()["entities"][0]


def test_smoothing_limits_how_fast_a_blend_moves():
    stage = Stage(ACTOR)
    stage.step()
    stage.set(level=1e9)
    changes = 0
    for _ in range(HZ):
        before = stage.actor.animation
        stage.step()
        changes += stage.actor.animation != before
    assert changes == HZ // 2


def test_a_machine_that_flaps_stays_bounded():
    stage, deepest = Stage(ACTOR), 0
    for _ in range(30):
        stage.set(flag=not stage.actor.flag)
        stage.step()
        stage.pose()
        deepest = max(deepest, sum(each.state < 3 for each in read_tape(stage.actor.animation)))
    assert deepest == MAX_FADING


def test_a_handler_that_fails_takes_its_trigger_back():
    stage = Stage(ACTOR, strict=False)
    stage.step()
    before = stage.actor.animation
    stage.edit(lambda room: room.actor.trigger("wave") / 0)
    assert stage.actor.animation == before and len(stage.faults) == 1


@pytest.mark.parametrize(
    ("ask", "code", "hint"),
    [
        (lambda actor: actor.trigger("wav"), "unknown_trigger", "'wave'"),
        (lambda actor: actor.playing("arms"), "unknown_region", "'arm'"),
        (lambda actor: actor.bone("hand"), "unknown_bone", "'hand.R' or 'hand.L'"),
        (lambda actor: setattr(actor, "animation", b"\x02"), "invalid_value", "trigger"),
        (lambda actor: setattr(actor, "animation", b"\x7e\x00"), "invalid_value", "trigger"),
        (lambda actor: setattr(actor, "animation", b"\x02\x00"), "invalid_value", "trigger"),
        (lambda actor: setattr(actor, "animation_past", b"x"), "invalid_value", "trigger"),
    ],
)
def test_mistakes_in_handlers_are_faults_that_name_the_cause(ask, code, hint):
    stage = Stage(ACTOR, strict=False)
    stage.edit(lambda room: ask(room.actor))
    stage.step()
    assert [(each.code, hint in each.message) for each in stage.faults] == [(code, True)]


@pytest.mark.parametrize(
    ("line", "code"),
    [("return 1 / 0", "rules_error"), ("while True: pass", "over_budget"), ("return float('nan')", "invalid_value")],
)
def test_a_property_that_fails_is_reported_and_the_clip_plays_on(line, code):
    body = (
        ACTOR.replace('"level"', '"pace"')
        + f"@property\ndef pace(self) -> float:\n    if self.level:\n        {line}\n    return 2.0"
    )
    stage = Stage(body, strict=False)
    stage.step()
    stage.set(level=1.0)
    pose = stage.pose()
    stage.step()
    (fault,) = stage.faults
    blamed = "def pace" if code == "invalid_value" else line
    assert (fault.code, fault.file, fault.line) == (code, "rules.py", line_with(actor_rules(body), blamed))
    assert moved(pose, stage.pose()) > 0.01


def test_bones_are_charged_to_the_budget():
    stage = Stage(ACTOR, toml="[budget]\nhandler = 5000", strict=False)
    stage.edit(lambda room: [room.actor.bone("head") for _ in range(10)])
    assert not stage.faults
    stage.edit(lambda room: [room.actor.bone("head") for _ in range(20)])
    assert [each.code for each in stage.faults] == ["over_budget"]


def test_a_deploy_keeps_states_by_name():
    stage = Stage(ACTOR)
    stage.set(level=3.0)
    stage.trigger("wave")
    stage.step(2)
    pose = stage.pose()
    reordered = ACTOR.replace('"moving": Play', '"new": Play("jump"), "moving": Play')
    stage.deploy(actor_build(reordered))
    assert states(stage) == ("moving", "waving") and stage.pose() == pose
    stage.deploy(actor_build(reordered.replace("waving", "greeting")))
    stage.step()
    assert states(stage) == ("moving", "free")


def test_tapes_round_trip():
    rng = random.Random(6)
    for _ in range(200):
        started = rng.getrandbits(rng.randrange(1, 40))
        tree = (True, started + rng.getrandbits(20), rng.getrandbits(20), rng.getrandbits(14), rng.getrandbits(14))
        shown = (Playing(rng.randrange(256), started), Playing(rng.randrange(256), started, *tree))
        assert read_tape(write_tape(shown)) == shown
