"""Load tests of the real stack. Each ends when its users have done their job, or is told to, and not on a clock."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.loadtests import JWT, RED, Run, counts, deploy, frozen, notices, own_gateway, rooms_of, run, until_playing
from support.servers import wait_until
from support.stacks import environment, http

LOCUSTFILE = Path(__file__).parents[2] / "loadtests/locustfile.py"


@pytest.fixture(scope="module")
def counter(stack):
    deploy(stack, "load-counter")
    return "load-counter"


@pytest.fixture(scope="module")
def strict_gateway(stack, tmp_path_factory):
    with own_gateway(
        stack, tmp_path_factory.mktemp("strict"), **JWT, TICKROOM_LIMIT_SOCKETS_PER_ADDRESS="2"
    ) as gateway:
        yield gateway


def refusals(gateway):
    lines = http("GET", f"{gateway.url}/metrics")[2].decode().splitlines()
    return sum(float(line.split()[-1]) for line in lines if "requests_total" in line and 'status="429"' in line)


def test_each_kind_of_user_does_its_job(stack, tmp_path):
    build = deploy(stack, "load-all")
    users = ["--players", 2, "--spectators", 1, "--recallers", 1, "--storm", 3, "--storm-every", 1]
    pace = ["--deploy-every", 0.2, "--stay", 0.8, "--drops", 1, "--commands", 10, "--rounds", 1]
    options = [*users, *pace, *RED, "--room", "all", "--html", tmp_path / "report.html", "--max", "ack.p50=60000"]
    summary = run(stack.url, "load-all", *options, TICKROOM_OPERATOR_TOKEN=stack.operator_token)

    assert summary["ok"] and summary["errors"] == [] and set(notices(summary)) <= {"generator_limit"}
    done = {key: figures["count"] for key, figures in summary["measures"].items()}
    least = {"guest": 7, "join": 3, "resume": 2, "storm": 3, "spectate": 1, "recall": 1, "deploy": 1, "rollback": 1}
    assert all(done[key] >= count for key, count in (least | {"ack": 1, "gap": 1, "command": 1}).items()), done
    assert done["guest"] == 7 and summary["bytes_down"] > 0 and summary["bytes_up"] > 0

    in_room = counts(stack, "load-all", "all")
    assert 0 <= in_room["joins"] - done["join"] - done["storm"] <= 6  # the end may have cut some short
    assert in_room["returns"] >= 2 and in_room["pokes"] and in_room["moved"]
    (room,) = rooms_of(stack, "load-all")
    assert room["generation"] >= 3 and room["build"] == build  # there, and back
    deploys = http("GET", f"{stack.url}/v1/games/load-all/deploys", token=stack.operator_token)[2]
    assert (deploys["current"], deploys["earlier"]) == (build, [])
    report = (tmp_path / "report.html").read_text()
    assert "load-all met its thresholds" in report and "input to acknowledgement" in report


def test_plain_locust_plays_a_turn_based_game_and_exits_1_on_a_missed_threshold(stack, tmp_path):
    command = [sys.executable, "-m", "locust", "-f", LOCUSTFILE, "--headless", "--host", stack.url]
    command += ["--game", "quiz", "--room", "locusts", "--players", "1", "--commands", "20", "--drops", "0"]
    command += ["--max", "bytes_up=0", "--max", "join.max=60000", "--run-time", "120"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment(), stderr=subprocess.PIPE, text=True) as locust:
        try:
            wait_until(lambda: counts(stack, "quiz", "locusts").get("right") is not None, "a question to be answered")
        finally:
            locust.terminate()
        said = locust.communicate(timeout=120)[1]
    assert locust.returncode == 1 and "quiz missed its thresholds: bytes_up." in said, said
    assert "met: " in said.partition("join.max")[2] and "command to reply" in said and "frame gap" not in said
    wait_until(lambda: not any(room["players"] for room in stack.rooms() if room["name"] == "locusts"), "seats to go")


def test_a_stalled_server_misses_a_threshold_and_the_generator_is_not_blamed(stack, strict_gateway, counter):
    options = ["--players", 1, "--drops", 0, "--commands", 20, "--lag-limit", 1500, "--max", "gap.max=1500"]
    with Run(strict_gateway.url, counter, *options, *RED, "--room", "server", "--sign", **JWT) as running:
        until_playing(stack, counter, "server")
        with frozen(strict_gateway.process.pid):
            time.sleep(2)
        summary = running.interrupt()
    assert not summary["ok"] and summary["thresholds"][-1]["value"] > 1500
    assert set(notices(summary)) == {"interrupted"}


def test_a_stalled_generator_says_that_it_was_the_limit(stack, counter):
    with Run(stack.url, counter, "--players", 1, "--commands", 20, *RED, "--room", "generator") as running:
        until_playing(stack, counter, "generator")
        with frozen(running.locusts()[0].pid):
            time.sleep(0.8)
        summary = running.interrupt()
    assert "generator_limit" in notices(summary) and summary["measures"]["lag"]["max"] > 700


def test_signed_in_users_over_the_gateways_limit_are_told_what_to_set(stack, strict_gateway):
    deploy(stack, "load-members", "guests = false")
    options = ["--players", 4, "--stay", 600, "--room", "members", *RED]
    with Run(strict_gateway.url, "load-members", *options, "--sign", **JWT) as running:
        wait_until(lambda: refusals(strict_gateway), "a socket to be refused")
        until_playing(stack, "load-members", "members")
        summary = running.interrupt()
    assert counts(stack, "load-members", "members")["issuer"] == JWT["TICKROOM_JWT_ISSUER"]
    assert not summary["ok"] and {each["code"] for each in summary["errors"]} == {"too_many_sockets"}
    assert "TICKROOM_LIMIT_SOCKETS_PER_ADDRESS=" in notices(summary)["gateway_limit"]
    assert "--sign" in run(stack.url, "load-members")["error"]["message"]
