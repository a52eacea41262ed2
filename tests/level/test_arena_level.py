"""Arena's level, walked by arena's own runner."""

import math
import runpy
from pathlib import Path

import pytest

from tickroom import Vec3
from tickroom.bundle.builder import build_game
from tickroom.starters import starter_folder
from tickroom.testing import LocalRoom

ARENA = starter_folder("arena")
SCRIPT = Path(__file__).parents[2] / "scripts/make_arena_level.py"

# Places to run to. From one marked JUMP, the runner sets off with a jump.
JUMP = True
HALF_TOUR = [
    *[(7, -8), (9.5, -3), (9.5, 3), (7, 8), (13, 8.75, JUMP), (16, 8.75), (16, 9.6, JUMP), (16, 13.1, JUMP), (16, 16)],
    *[(16, 17), (9.3, 17, JUMP), (4, 17), (4, 14), (-9.9, 12, JUMP), (-11.3, 12, JUMP), (-13, 12), (-13, 15), (-7, 15)],
]
KEEP_TOUR = [(7, 0), (-7, 0), (-7, 12), (0, 12), (0, 2, JUMP), (0, 0), (0, -12), (0, -3)]


@pytest.fixture(scope="module")
def build():
    return build_game(ARENA)


def run_to(room, ann, x, y, jump_after=False):
    for _ in range(200):
        way = Vec3(x - ann.player.pos.x, y - ann.player.pos.y, 0.0)
        if way.length() < 0.05 and ann.player.grounded:
            return ann.send(x=0.0, y=0.0, jump=jump_after)
        way = (way * 4).limited(1.0)
        ann.send(x=way.x, y=way.y)
        room.step()
    pytest.fail(f"stuck at {ann.player.pos} on the way to {x, y}")


def test_the_script_writes_the_committed_level():
    script = runpy.run_path(str(SCRIPT))
    assert script["to_glb"](script["design"]()) == (ARENA / "level.glb").read_bytes()


def test_a_coin_lies_straight_ahead_of_each_spawn(build):
    room = LocalRoom(build)
    players = [room.join(f"player{number}") for number in range(8)]
    for each in players:
        each.send(x=math.cos(each.player.heading), y=math.sin(each.player.heading))
    room.step(12)
    assert [each.player.score for each in players] == [1] * 8


def test_one_runner_can_collect_every_coin(build):
    room = LocalRoom(build)
    ann = room.join("ann")
    for place in HALF_TOUR + [(-x, -y, *jump) for x, y, *jump in HALF_TOUR] + KEEP_TOUR:
        run_to(room, ann, *place)
    assert ann.player.pos.z > 3  # back up the stairs, without a jump
    assert ann.player.score == len(room.state.level.spots("coin")) >= 20


@pytest.mark.parametrize("way", [(1, 0), (0, 1), (1, 1)])
def test_nobody_jumps_out_from_the_highest_ledge(build, way):
    room = LocalRoom(build)
    ann = room.join("ann")
    ann.player.pos = Vec3(16.0, 17.0, 3.7)
    for _ in range(60):
        ann.send(x=float(way[0]), y=float(way[1]), jump=True)
        room.step()
        assert max(ann.player.pos.x, ann.player.pos.y) < 18
