"""The operator's commands, and what they say to bad input."""

import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from support.hosts import LocalHosts
from support.servers import free_port
from support.stacks import OPERATOR_TOKEN, tickroom
from support.witness import LEDGER, until
from tickroom.bundle.builder import build_game
from tickroom.client import join
from tickroom.starters import starter_folder
from tickroom_actors.cluster import ray_node
from tickroom_actors.cluster.priority import BACKGROUND_NICENESS
from tickroom_actors.cluster.ray_node import prune_logs
from tickroom_cli.stack import games

SECRETS = {"TICKROOM_SECRET": "s" * 32, "TICKROOM_OPERATOR_TOKEN": OPERATOR_TOKEN}


def error_code(done):
    assert done.returncode == 1, done.stderr
    return json.loads(done.stdout)["error"]["code"]


async def test_a_deploy_is_for_new_rooms_and_is_named_by_its_content(stack, tmp_path):
    game = shutil.copytree(LEDGER, tmp_path / "game")
    (game / "game.toml").write_text((game / "game.toml").read_text().replace("ledger", "deployed"))
    first = stack.deploy(game)
    assert stack.deploy(shutil.copytree(game, tmp_path / "copy"))["build"] == first["build"]
    async with join(stack.url, "deployed", room="old") as old:
        (game / "rules.py").write_text((game / "rules.py").read_text().replace("total += 1", "total += 5"))
        second = await asyncio.to_thread(stack.deploy, game)
        (game / "rules.py").write_text("class Broken(\n")
        assert error_code(await asyncio.to_thread(stack.run, "deploy", game, "--json")) == "build_failed"
        async with join(stack.url, "deployed", room="new") as new:
            assert (old.game["build"], new.game["build"]) == (first["build"], second["build"])
            assert (await old.command("pay"), await new.command("pay")) == (1, 5)


async def test_rooms_lists_a_room_and_recall_takes_its_player_home(stack):
    stack.deploy(LEDGER)
    async with join(stack.url, "ledger", room="listed") as seat:
        await seat.command("pay")
        (room,) = [each for each in json.loads(stack.run("rooms", "--json").stdout)["rooms"] if each["id"] == seat.room]
        assert (room["game"], room["state"], room["players"]) == ("ledger", "live", 1)
        assert [seat.room, "ledger", "listed", "live", "1"] in [
            line.split()[:5] for line in stack.run("rooms").stdout.splitlines()
        ]
        assert seat.room in stack.run("recall", "ledger", seat.account).stdout
        await until(lambda: seat.status == "closed", "the seat to go")
    assert json.loads(stack.run("recall", "ledger", seat.account, "--json").stdout)["room"] is None
    async with join(stack.url, "ledger", room="elsewhere", token=seat.token) as again:
        assert again.latest.me.paid == 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads a process's libraries from /proc")
@pytest.mark.parametrize(("game", "has_kernel"), [("ledger", False), ("quiz", False), ("arena", True)])
async def test_an_actor_loads_only_the_engines_that_its_game_needs(stack, game, has_kernel):
    stack.deploy(LEDGER)
    async with join(stack.url, game, room="engines") as seat:
        actor = psutil.Process(stack.room(seat.room)["pid"])
        libraries = Path(f"/proc/{actor.pid}/maps").read_text()
        assert "pybullet" not in libraries
        # The template maps wasmtime's library for all. Only a running engine has made code of its own.
        assert bool(re.search(r" r-xp 0+ 00:00 0 *$", libraries, re.MULTILINE)) == has_kernel
        assert actor.environ()["PYTHONHASHSEED"] == "0"
        ours, threads = psutil.Process().nice(), os.listdir(f"/proc/{actor.pid}/task")  # oldest first
        main, host = (os.getpriority(os.PRIO_PROCESS, int(each)) for each in threads[:2])
        assert (main, host) == (min(ours + BACKGROUND_NICENESS, 19), ours)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_node_keeps_ray_loaded_only_where_it_is_used(stack):
    (watcher,) = [each for each in psutil.Process(stack.process.pid).children() if ray_node.__name__ in each.cmdline()]
    assert not any("_raylet" in each.path for each in watcher.memory_maps())
    assert not stack.family("RuntimeEnvAgent")


def test_remote_commands_say_what_is_wrong(stack, tmp_path):
    nowhere = f"http://127.0.0.1:{free_port()}"

    def rooms(url, **variables):
        return tickroom("rooms", "--json", "--url", url, cwd=tmp_path, **variables)

    assert error_code(rooms(stack.url)) == "token_missing"
    assert error_code(rooms(stack.url, TICKROOM_OPERATOR_TOKEN="wrong")) in ("unauthorized", "invalid_token")
    assert error_code(rooms(stack.url, TICKROOM_OPERATOR_TOKEN="two\nlines")) == "invalid_token"
    assert error_code(rooms(nowhere, **SECRETS)) == "gateway_unreachable"
    assert error_code(stack.run("recall", "no-such-game", "someone", "--json")) == "game_not_found"
    assert rooms("127.0.0.1", **SECRETS).returncode == 2
    assert error_code(tickroom("rooms", "--json", "--url", nowhere, cwd=stack.data.parent)) == "token_missing"


@pytest.mark.parametrize(
    ("arguments", "unset"),
    [
        (["serve"], "TICKROOM_SECRET"),
        (["serve"], "TICKROOM_OPERATOR_TOKEN"),
        (["node", "--head"], "TICKROOM_SECRET"),
        (["warden", "--ray", "127.0.0.1:1"], "TICKROOM_SECRET"),
    ],
)
def test_production_commands_refuse_to_start_without_their_secrets(arguments, unset, redis_url, tmp_path):
    done = tickroom(*arguments, "--redis", redis_url, cwd=tmp_path, **{**SECRETS, unset: "short"})
    assert done.returncode == 1
    assert unset in done.stderr and "secret_missing" in done.stderr


def test_a_port_in_use_and_an_absent_redis_are_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = tickroom("dev", "--port", taken.getsockname()[1], cwd=tmp_path)
    assert done.returncode == 1 and "port_unavailable" in done.stderr
    done = tickroom("dev", "--port", 0, "--redis", f"redis://:hush@127.0.0.1:{free_port()}", cwd=tmp_path)
    assert done.returncode == 1 and "store_unavailable" in done.stderr
    assert "hush" not in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["nonsense"],
        ["dev", "no-such-game"],
        ["dev", "--latency", "-1"],
        ["serve"],
        ["node", "--redis", "redis://127.0.0.1:1"],
    ],
)
def test_misuse_exits_with_2(arguments, tmp_path):
    assert tickroom(*arguments, cwd=tmp_path).returncode == 2
    assert list(tmp_path.iterdir()) == []


def test_help_lists_every_command_without_loading_an_engine_or_ray():
    done = tickroom("--help", PYTHONPROFILEIMPORTTIME="1")
    for name in ("dev", "serve", "warden", "node", "new", "check", "bake", "deploy", "rooms", "recall", "drain"):
        assert f"\n  {name} " in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"ray", "wasmtime", "pybullet", "aiohttp"}


def test_a_node_keeps_the_logs_of_living_actors_and_only_the_newest_of_the_rest(tmp_path):
    ended = subprocess.Popen(["true"])
    ended.wait()
    names = ["raylet.out", f"worker-a-01-{os.getpid()}.err"]
    names += [f"python-core-worker-b_{ended.pid}.log", f"worker-b-01-{ended.pid}.err", f"worker-b-01-{ended.pid}.out"]
    for age, name in enumerate(names):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (age, age))
    prune_logs(tmp_path, keep=1)
    assert {each.name for each in tmp_path.iterdir()} == {*names[:2], names[-1]}


async def test_dev_sets_aside_only_the_games_that_lack_their_engine(redis_url, monkeypatch, tmp_path):
    monkeypatch.setattr(games, "find_spec", lambda name: None)
    folders = [starter_folder(name) for name in ("playground", "quiz")]
    served = games.Games(folders, tmp_path)
    served.builds = {folder: build_game(folder) for folder in folders}
    async with LocalHosts(redis_url) as hosts:
        await served.install(hosts.store)
        assert list(await hosts.store.builds.games()) == ["quiz"]
    assert list(served.obstacles) == ["playground"] and "tickroom[physics]" in served.obstacles["playground"]
