from pathlib import Path

from tickroom import Vec3
from tickroom.testing import LocalRoom

GAME = Path(__file__).parent


def test_a_crate_pushed_into_the_bay_scores():
    room = LocalRoom(GAME)
    ann = room.join("ann")

    ann.send(x=1.0)
    room.step_until(lambda: ann.player.score == 1, ticks=150)


def test_the_ferry_takes_a_runner_up_to_the_tower():
    room = LocalRoom(GAME)
    ann = room.join("ann")
    (ferry,) = room.state.all(room.rules.Ferry)
    room.edit(lambda _: setattr(ann.player, "pos", ferry.pos + Vec3(0.0, 0.0, 0.8)))

    room.wait(6)

    assert ann.player.grounded
    assert ann.player.pos.distance(room.state.level.spot("landing")) < 0.8


def test_a_restored_room_goes_on_just_the_same():
    room = LocalRoom(GAME)
    room.join("ann").send(x=1.0, y=-0.2)
    room.step(30)
    saved = room.save()

    room.step(40)
    expected = room.hash
    room.restore(saved)
    room.step(40)

    assert room.hash == expected
