import re
from pathlib import Path

import pytest

from support.bodies import FLOOR
from tickroom.testing import LocalRoom

PAGE = Path(__file__).parents[2] / "docs/reference/ropes-and-cloth.md"
GAME = """
from tickroom import Box, Player
from tickroom.physics.rigid import Rigid

class Crate(RigidBody):
    rigid = Rigid(Box(Vec3(1.0, 1.0, 1.0)), mass=20.0)

class Visitor(Player):
    pass

class Shed(Room):
    def on_create(self):
        hang(self, self.spawn(Crate(pos=Vec3(0.0, 0.0, 2.0))))

    def on_join(self, seat):
        return Visitor()
"""


def test_the_examples_rope_holds_a_crate_up(tmp_path):
    (tmp_path / "rules.py").write_text(re.search(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1] + GAME)
    (tmp_path / "game.toml").write_text('id = "shed"\nseats = 2' + FLOOR)
    room = LocalRoom(tmp_path)
    room.wait(2)
    assert room.state.all(room.rules.Crate)[0].pos.z == pytest.approx(2.0, abs=0.05)
