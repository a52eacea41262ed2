"""Release 0.1.0 itself, taken from git. It runs on today's dependencies, whose pins include all of its own."""

import compileall
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.node_client import WEB
from support.stacks import environment

COMMIT = "c559740"
ROOT = Path(__file__).parents[2]
PACKAGES = ("platform", "actors", "gateway", "infra")
STARTERS = ("arena", "playground", "quiz", "town")


def from_git(*arguments):
    """A git command's output. Without 0.1.0's commit, it skips the test."""
    try:
        subprocess.run(["git", "cat-file", "-e", f"{COMMIT}^{{commit}}"], cwd=ROOT, check=True, capture_output=True)
    except (FileNotFoundError, subprocess.CalledProcessError):
        pytest.skip(f"needs the git history, to take release 0.1.0 ({COMMIT}) from")
    return subprocess.run(["git", *arguments], cwd=ROOT, check=True, capture_output=True).stdout


class FirstRelease:
    """Unpacks it, and builds its browser client. A process with `variables` runs it in place of today's code."""

    def __init__(self, folder):
        subprocess.run(["tar", "x"], cwd=folder, input=from_git("archive", COMMIT, *PACKAGES), check=True)
        compileall.compile_dir(folder, quiet=2)
        metadata = folder / "platform/tickroom-0.1.0.dist-info/METADATA"  # saves and exports name their writer
        metadata.parent.mkdir()
        metadata.write_text("Metadata-Version: 2.1\nName: tickroom\nVersion: 0.1.0\n")
        (folder / "platform/web/node_modules").symlink_to(WEB / "node_modules")
        subprocess.run(["node", "build.mjs"], cwd=folder / "platform/web", check=True)
        self.folder = folder
        self.web = folder / "gateway/tickroom_gateway/web"
        self.starters = [folder / "platform/tickroom/starters" / name for name in STARTERS]
        self.variables = {"PYTHONPATH": os.pathsep.join(str(folder / each) for each in PACKAGES)}


class FirstPlayers:
    """Runs first_players.py on 0.1.0. `ask("look")` calls that method of its `Players`."""

    def __init__(self, release, url):
        command = [sys.executable, Path(__file__).with_name("first_players.py"), url]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen(command, env=environment(**release.variables), text=True, **pipes)
        assert Path(self.ask("source")).is_relative_to(release.folder)

    def ask(self, method, *arguments):
        print(json.dumps([method, *arguments]), file=self._process.stdin, flush=True)
        reply = self._process.stdout.readline()
        assert reply, f"0.1.0's players failed to {method}: see stderr"
        return json.loads(reply)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()
