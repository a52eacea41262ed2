"""The playground's ropes and cloth, in a room that has nothing else."""

import pytest

from support.soft import PLAYGROUND, soft_room
from tickroom import Vec3

pytest.importorskip("pybullet")


def test_the_net_catches_the_ball_each_time_and_the_crate_stays_on_its_rope():
    files = {"soft_things.py": (PLAYGROUND / "soft_things.py").read_bytes()}
    room, rules = soft_room("import soft_things\nVisitor.collider = Collider(Capsule(0.35, 1.35))", files=files)
    things = rules.soft_things
    room.edit(things.add_soft_things)
    (ball,), (crate,), (banner,) = map(room.state.all, (things.NetBall, things.HangingCrate, things.Banner))
    visitor = room.join("ann").player
    room.edit(lambda _: setattr(visitor, "pos", things.BANNER_GATE_AT + Vec3(-0.3, 0, 0.7)))
    hook, heights, brushed = things.CRATE_GATE_AT + Vec3(0, 0, 3.5), [], False
    for _ in range(410):
        room.step()
        heights.append(ball.pos.z)
        brushed |= any(each.collider is visitor for each in banner.contacts)
        assert crate.pos.distance(hook) < 2.7
    assert min(heights) > 2
    assert max(heights[205:215]) > 5
    assert ball.pos.distance(things.NET_AT) < 0.7
    assert ball.vel.length() < 0.3
    assert brushed
