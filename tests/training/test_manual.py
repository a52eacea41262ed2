"""Does what the training guide tells a reader to do, and holds the reference to the public names."""

import asyncio
import json
import re
import runpy
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner

from support.gateways import OPERATOR, open_front
from support.hosts import LocalHosts
from support.manual import ROOT, write_files
from support.stacks import Service, environment, tickroom
from tickroom.bundle.builder import build_game
from tickroom.client import join
from tickroom_cli.main import main

GUIDE = "docs/guides/training.md"
PAGE = (ROOT / GUIDE).read_text("utf-8")
REFERENCE = (ROOT / "docs/reference/training.md").read_text("utf-8")


def typed(start):
    """The words of the guide's command that starts so."""
    (line,) = re.findall(rf"^{start}.*", PAGE, re.M)
    return shlex.split(line, comments=True)


def start_a_game():
    done = CliRunner().invoke(main, typed("tickroom new")[1:])
    assert done.exit_code == 0, done.output


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    start_a_game()
    assert write_files(GUIDE, tmp_path) == ["my-arena/agent.py", "policy.py", "play.py"]
    yield tmp_path
    sys.modules.pop("policy", None)


def test_the_guides_policy_collects_coins_and_its_episode_replays(readers_folder, capsys):
    runpy.run_path(typed("python play.py")[1])
    assert int(capsys.readouterr().out.removeprefix("Coins:")) >= 3
    done = tickroom(*[word for word in typed("tickroom replay")[1:] if word != "--view"])
    assert "hashes agree" in done.stdout, done.stdout + done.stderr


@pytest.mark.long
async def test_the_guides_agents_join_the_reader(readers_folder, redis_url, monkeypatch):
    """A gateway in this process stands for `tickroom dev`."""
    settings = readers_folder / "my-arena/game.toml"
    settings.write_text(settings.read_text().replace("agents = 0", re.search(r"```toml\n(.*)", PAGE)[1]))
    async with LocalHosts(redis_url, spares=1) as hosts, open_front(redis_url) as front:
        await hosts.store.builds.publish(build_game(settings.parent))
        reach = {"TICKROOM_URL": front.url, "TICKROOM_OPERATOR_TOKEN": OPERATOR}
        agents = Service(readers_folder / "agents.log", *typed("tickroom agents")[1:], **reach).start()
        try:
            async with join(front.url, "my-arena") as me, asyncio.timeout(120):
                while True:
                    scores = [each.score for each in (await me.snapshot()).entities if "bot" in each and each.bot]
                    if len(scores) == 3 and sum(scores) >= 3:
                        break
        finally:
            agents.close()


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.skipif(not find_spec("torch"), reason="needs the extra `rllib`")
def test_the_guides_scripts_train_and_score_its_agent(readers_folder):
    def script(name, *more):
        _, path, *arguments = typed(f"python scripts/{name}")
        command = [sys.executable, ROOT / path, *arguments, *more]
        return subprocess.check_output(command, env=environment(), text=True)

    script("train_with_rllib", "--seconds", "30")
    trained, at_random, _ = map(json.loads, script("score_policy", "--episodes", "10").splitlines())
    assert trained["score"] > at_random["score"]


def test_the_references_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    start_a_game()
    playing, agent, _, learning = re.findall(r"^```python\n(.*?)^```", REFERENCE, re.S | re.M)
    Path("my-arena/agent.py").write_text(agent)
    exec(playing.replace("max_steps=100", "max_steps=5"), {})
    Path("episode.zip").rename("match.zip")
    capsys.readouterr()
    exec(learning, {})
    assert len(capsys.readouterr().out.splitlines()) == 4 * 5


def test_the_reference_has_every_pinned_name():
    pinned = (ROOT / "tests/compatibility/pinned/python.txt").read_text()
    lines = re.findall(
        r"^(?:tickroom\.(?:agents|training)\.|an environment(?:'s settings)?|agent\.py)(.*)", pinned, re.M
    )
    names = set(re.findall(r"\w+", " ".join(lines))) - {"self", "cls", "settings", "close", "metadata", "render_mode"}
    assert len(names) > 40
    assert names - set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", REFERENCE)))) == set()
