"""Ray as its operators set it up: with a token file of its own, with no place for rooms, and under KubeRay."""

import secrets
import subprocess
import sys

import pytest

from support.servers import free_port
from support.stacks import Fleet, environment, tickroom

NO_PLACES = "No node of the Ray cluster has the resource 'room'"
WITH_A_RUNTIME_ENVIRONMENT = """
import os, sys
from pathlib import Path
from tickroom_actors.cluster.ray_settings import import_ray
ray = import_ray(Path("home").absolute(), "s" * 32)
ray.init(sys.argv[1], logging_level="error")
print(ray.get(ray.remote(runtime_env={"env_vars": {"MARK": "set"}})(lambda: os.environ["MARK"]).remote(), timeout=90))
"""


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_the_agent_for_runtime_environments_starts_when_one_is_first_needed(tmp_path):
    with Fleet(tmp_path, TICKROOM_SECRET="s" * 32) as fleet:
        fleet.add_node("head", 2, head=True)
        head = fleet.services["head"].until_said("has places for")
        assert not head.family("RuntimeEnvAgent")
        command = [sys.executable, "-c", WITH_A_RUNTIME_ENVIRONMENT, f"127.0.0.1:{fleet.ray_port}"]
        done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True, timeout=150)
        assert done.stdout.split()[-1:] == ["set"], done.stderr
        assert head.family("RuntimeEnvAgent")


@pytest.mark.long
def test_rays_own_token_file_is_found_a_lack_of_places_is_named_and_a_head_can_end_with_ray(tmp_path):
    (token := tmp_path / "home/.ray/auth_token").parent.mkdir(parents=True)
    token.write_text(secrets.token_hex(32))
    with Fleet(tmp_path, RAY_AUTH_MODE="token", HOME=str(tmp_path / "home")) as fleet:
        flags = ["--head", "--port", fleet.ray_port, "--rooms", 0, "--data", tmp_path / "head", "--no-restart"]
        head = fleet._add("head", "node", *flags).until_said("has places for")
        warden = fleet.add_warden("warden").until_said(NO_PLACES)
        assert warden.output.count(NO_PLACES) == 1

        (gcs,) = head.family("gcs_server")
        gcs.kill()
        assert head.process.wait(90) == 1
        assert "Ray has ended" in head.output and "Traceback" not in head.output


def test_a_node_names_a_redis_that_it_cannot_use(tmp_path):
    keys = {"TICKROOM_SECRET": "s" * 32, "TICKROOM_REDIS_URL": "redis://127.0.0.1:1/?wait_for_replicas=x"}
    done = tickroom("node", "--head", "--port", free_port(), cwd=tmp_path, **keys)
    assert done.returncode == 1 and "[invalid_redis_url]" in done.stderr


def test_a_missing_token_is_named(tmp_path, redis_url):
    keys = {"TICKROOM_SECRET": "s" * 32, "TICKROOM_REDIS_URL": redis_url}
    done = tickroom("node", "--head", "--port", free_port(), cwd=tmp_path, RAY_AUTH_MODE="token", **keys)
    assert done.returncode == 1 and "RAY_AUTH_MODE is set, but Ray has no token" in done.stderr
