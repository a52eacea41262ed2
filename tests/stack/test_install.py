"""What a user installs runs arena, far from this checkout."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.stacks import DevStack, http
from support.witness import witnesses

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]
PINS = ["--constraint", ROOT / "constraints.txt"]


def run(*command, cwd=None):
    return subprocess.run(
        [str(each) for each in command], cwd=cwd, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


async def assert_runs_arena(environment, folder):
    folder.mkdir()
    with DevStack(folder, command=[str(environment / "bin/tickroom")]) as stack:
        status, _, page = http("GET", f"{stack.url}/play/arena")
        linked = re.findall(r'(?:src|href)="([^"]+)"', page.decode())
        assert status == 200 and any(each.endswith(".js") for each in linked)
        for path in linked:
            assert path.startswith(("/", "data:")) and not path.startswith("//"), f"{path} comes from elsewhere"
            assert path.startswith("data:") or http("GET", stack.url + path)[0] == 200
        async with witnesses(stack.url, "arena", ["installed"]) as (player,):
            start = player.latest.me.pos
            player.seat.send(x=1.0)
            await player.ticks(20)
            assert player.latest.me.pos.x != start.x


async def test_the_wheel_holds_all_that_arena_needs(tmp_path):
    source = tmp_path / "source"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    run(*UV, "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, source)
    shutil.rmtree(source)
    (wheel,) = tmp_path.glob("*.whl")
    roots = {name.partition("/")[0].partition("-")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert roots == {"tickroom", "tickroom_actors", "tickroom_gateway", "tickroom_cli"}

    run(*UV, "venv", "--python", sys.executable, tmp_path / "venv")
    run(*UV, "pip", "install", "--python", tmp_path / "venv/bin/python", *PINS, wheel)
    await assert_runs_arena(tmp_path / "venv", tmp_path / "elsewhere")


@pytest.mark.long
@pytest.mark.timeout(900)
async def test_pip_installs_the_last_commit_from_a_git_url(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--quiet", f"git+{ROOT.as_uri()}")
    await assert_runs_arena(tmp_path / "venv", tmp_path / "elsewhere")
