import re
import shutil
from pathlib import Path

from support.bodies import FLOOR
from tickroom.starters import starter_folder
from tickroom.testing import LocalRoom

PAGE = Path(__file__).parents[2] / "docs/reference/animation.md"


def test_the_examples_runner_lands_runs_and_waves(tmp_path):
    (tmp_path / "rules.py").write_text(re.search(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1])
    (tmp_path / "game.toml").write_text('id = "yard"\nseats = 2' + FLOOR)
    shutil.copytree(starter_folder("playground") / "assets", tmp_path / "assets")
    room = LocalRoom(tmp_path)
    ann = room.join("ann")
    room.wait(1)
    ann.send(x=1, wave=True)
    room.step(2)
    assert (ann.player.playing("legs"), ann.player.playing("arm"), ann.player.speed) == ("moving", "waving", 5)
