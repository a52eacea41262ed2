"""Does what the guides tell a reader to do. tests/viewer/test_guide_pages.py plays their views."""

import asyncio
import re
import runpy
import shlex
import subprocess
import sys

import pytest
from click.testing import CliRunner

from support.gateways import OPERATOR, open_front
from support.hosts import LocalHosts
from support.manual import ROOT, write_files
from tickroom.bundle.builder import build_game
from tickroom.client import join
from tickroom.testing import LocalRoom
from tickroom_cli.main import main


def test_the_game_of_the_readme_plays(tmp_path):
    assert write_files("README.md", tmp_path) == ["game.toml", "rules.py"]
    room = LocalRoom(tmp_path)
    ann, bo = room.join("ann"), room.join("bo")
    ann.send(x=1.0 if bo.player.pos.x > ann.player.pos.x else -1.0)
    room.step_until(lambda: ann.player.grounded and ann.player.score and bo.player.score)
    assert abs(ann.player.pos.x - bo.player.pos.x) <= 1


def test_the_first_game_passes_its_test_the_testing_guides_the_check_and_mypy(tmp_path):
    assert write_files("docs/guides/first-game.md", tmp_path) == ["game.toml", "rules.py", "test_game.py"]
    assert write_files("docs/guides/testing.md", tmp_path) == ["test_seats.py"]
    for program in (["pytest", "-q"], ["tickroom_cli", "check", "--ticks", "60"], ["mypy", "--strict", "rules.py"]):
        done = subprocess.run([sys.executable, "-m", *program], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("guide", "count"), [("card-game", 3), ("tile-game", 1)])
def test_a_guides_game_passes_its_own_tests(tmp_path, guide, count):
    write_files(f"docs/guides/{guide}.md", tmp_path)
    tests = [each for name, each in runpy.run_path(str(tmp_path / "test_game.py")).items() if name.startswith("test_")]
    assert len(tests) == count
    for test in tests:
        test()


@pytest.mark.long
@pytest.mark.parametrize("guide", ["card-game", "tile-game"])
def test_a_guides_game_passes_the_check_and_mypy(tmp_path, guide):
    write_files(f"docs/guides/{guide}.md", tmp_path)
    for program in (["tickroom_cli", "check"], ["mypy", "--strict", "rules.py"]):
        done = subprocess.run([sys.executable, "-m", *program], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


async def test_going_live(redis_url, tmp_path, monkeypatch):
    """A gateway in this process stands for the server. `dev`, `drill` and `up` itself have tests of their own."""
    page = (ROOT / "docs/guides/going-live.md").read_text("utf-8")
    typed = [shlex.split(line) for line in re.findall(r"^tickroom ([^|\n]*)", page, re.M)]
    commands = {words[0]: words for words in typed}
    assert " ".join(commands) == "new dev check drill up deploy rollback status rooms game export"
    monkeypatch.chdir(tmp_path)

    async def run(name, *more):
        monkeypatch.setattr(sys, "argv", ["tickroom", *commands[name]])
        done = await asyncio.to_thread(CliRunner().invoke, main, [*commands[name], *more])
        assert done.exit_code == 0, done.output
        return done.output

    await run("new")
    assert "up --domain play.example.com my-game\n" in await run("up")
    async with LocalHosts(redis_url, spares=3), open_front(redis_url) as front:
        monkeypatch.setenv("TICKROOM_URL", front.url)
        monkeypatch.setenv("TICKROOM_OPERATOR_TOKEN", OPERATOR)
        first = build_game(tmp_path / "my-game")
        assert (await front.request("POST", "/v1/builds", OPERATOR, data=first.to_bytes())).ok["build"] == first.id

        async def build_of_the_room():
            (room,) = (await front.request("GET", "/v1/rooms", OPERATOR)).ok["rooms"]
            return room["build"]

        async with join(front.url, "my-game", private=True) as seat:
            rules = tmp_path / "my-game/rules.py"
            rules.write_text(rules.read_text("utf-8") + "\nEDITED = True\n", "utf-8")
            await run("deploy", "--no-check")
            assert await build_of_the_room() != first.id
            await run("rollback")
            assert await build_of_the_room() == first.id
            assert seat.status != "closed" and seat.reconnects == 0
            assert "my-game" in await run("status")
            assert seat.room in await run("rooms")
            await run("game")
            await run("export")
    assert (tmp_path / "backup.tickroom").read_bytes().startswith(b"tickroom export")
