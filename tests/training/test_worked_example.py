"""Arena's policy, from RLlib to a live room with a person in it."""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from support.looks import DRAW_SELDOM
from support.pages import play
from support.stacks import DevStack, Service, environment
from tickroom.agents import Network
from tickroom.starters import starter_folder
from tickroom.training import gym_env

ARENA = starter_folder("arena")
SCRIPTS = Path(__file__).parents[2] / "scripts"
AGENT = "room.snapshot.entities.find((each) => each.bot)"


def run(script, *arguments):
    command = [sys.executable, SCRIPTS / script, ARENA, *arguments]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=1200)
    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout)
    return done.stdout


def times_random(policy, *arguments):
    trained, at_random, _ = map(json.loads, run("score_policy.py", policy, *arguments).splitlines())
    return trained["score"] / at_random["score"]


def test_a_network_draws_only_what_the_mask_allows(tmp_path):
    Network([(np.eye(3), np.zeros(3)), (np.eye(3), np.array([50.0, 0.0, 0.0]))]).save(tmp_path / "net")
    network, seen = Network.load(tmp_path / "net", seed=0), np.zeros(3)
    assert {network(seen) for _ in range(50)} == {0}
    assert {network({"observation": seen, "action_mask": np.array([0, 1, 1])}) for _ in range(50)} == {1, 2}


def test_the_starters_policy_still_understands_its_observations():
    env, policy = gym_env(ARENA, max_steps=100), Network.load(ARENA / "policy.npz", seed=0)
    observation, ended = env.reset(seed=0)[0], []
    while not any(ended):
        observation, _, *ended, _ = env.step(policy(observation))
    assert env.view().me.score >= 6  # it averages 12, and a random policy under 1


@pytest.mark.long
def test_the_starters_policy_scores_three_times_a_random_one():
    assert times_random(ARENA / "policy.npz", "--episodes", "20") >= 3


def test_only_the_extra_rllib_brings_torch_and_a_policy_plays_without_any_extra():
    project = tomllib.loads((SCRIPTS.parent / "pyproject.toml").read_text())["project"]
    wanted = {"server": project["dependencies"], **project["optional-dependencies"]}
    assert [name for name, each in wanted.items() if re.search("torch|rllib", str(each))] == ["rllib"]
    program = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "ray", "gymnasium", "pettingzoo"]))  # importing one now fails
from tickroom.agents import Network
print(Network.load({str(ARENA / "policy.npz")!r})([0.0] * 19))
"""
    assert int(subprocess.check_output([sys.executable, "-c", program])) in range(16)


@pytest.mark.long
@pytest.mark.timeout(1800)
@pytest.mark.skipif(not find_spec("torch"), reason="needs the extra `rllib`")
def test_rllib_trains_a_policy_that_scores_three_times_a_random_one(tmp_path):
    run("train_with_rllib.py", tmp_path / "policy.npz")
    assert times_random(tmp_path / "policy.npz") >= 3


@pytest.mark.long
async def test_the_starters_policy_plays_a_person_in_chromium_through_a_kill(chromium, tmp_path):
    folder = shutil.copytree(ARENA, tmp_path / "arena")
    (folder / "game.toml").write_text("agents = 2\n" + (ARENA / "game.toml").read_text().replace("agents = 0", ""))
    with DevStack(tmp_path, folder) as stack:
        agents = Service(tmp_path / "agents.log", "agents", folder, "--policy", folder / "policy.npz").start()
        try:
            await asyncio.to_thread(agents.until_said, "Waiting for rooms")
            ann = await play(chromium, stack.url, "arena", name="Ann")
            await ann.until("viewer && me")
            await ann.read(DRAW_SELDOM)
            await ann.until(f"{AGENT}?.score >= 1")
            (room,), agent = stack.rooms(), await ann.read(f"{AGENT}.id")
            os.kill(room["pid"], signal.SIGKILL)
            await ann.until(f"room.snapshot.generation > {room['generation']}")
            await ann.until(f"{AGENT}.score >= {await ann.read(f'{AGENT}.score') + 2}")
            assert await ann.read(f"{AGENT}.id") == agent
            await ann.page.screenshot(path=tmp_path / "arena.png")
            assert agents.interrupt() == 0, agents.output
            await ann.until(f"!{AGENT}")
        finally:
            agents.close()
