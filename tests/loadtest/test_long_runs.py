"""Workers, the web UI, the installed wheel, and runs in which something goes wrong."""

import asyncio
import json
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from playwright.async_api import expect

from support.loadtests import COUNTER, RED, Run, counts, deploy, notices, rooms_of, run, until_playing
from support.servers import free_port, wait_until
from support.stacks import Service, http, is_alive

pytestmark = pytest.mark.long

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]


@pytest.fixture(scope="module")
def counter(stack):
    deploy(stack, "long-counter")
    return "long-counter"


def listening(processes):
    return {each.laddr.ip for process in processes for each in process.net_connections() if each.status == "LISTEN"}


def test_a_local_and_a_remote_worker_share_the_users_and_the_tokens(stack, counter, tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_text("\n".join(http("POST", f"{stack.url}/v1/guests")[2]["token"] for _ in range(8)))
    shared = ["--master-port", free_port(), "--tokens", tokens]
    worker = Service(
        tmp_path / "worker.log", "loadtest", "--worker-of", "127.0.0.1", "--url", stack.url, *shared
    ).start()
    options = ["--workers", 1, "--remote-workers", 1, "--players", 8, "--stay", 600, "--room", "shared", *RED]
    try:
        with Run(stack.url, counter, *options, *shared) as running:
            wait_until(lambda: counts(stack, counter, "shared").get("pokes", 0) > 40, "all to play", 120)
            assert listening(running.locusts()) == {"127.0.0.1"}
            summary = running.interrupt()
        assert worker.process.wait(60) == 0, worker.output
    finally:
        worker.close()
    assert summary["ok"] and len(summary["generators"]) == 2 and "guest" not in summary["measures"]
    assert summary["measures"]["join"]["count"] == counts(stack, counter, "shared")["joins"] == 8
    wait_until(lambda: not any(room["players"] for room in rooms_of(stack, counter)), "the seats to be given up", 20)


def test_a_distributed_run_ends_on_time_and_undoes_its_deploy(stack):
    build = deploy(stack, "long-deployed")
    options = ["--workers", 2, "--players", 2, "--storm", 4, "--storm-every", 2, "--deploy-every", 6, "--time", 10]
    summary = run(stack.url, "long-deployed", *options, *RED, TICKROOM_OPERATOR_TOKEN=stack.operator_token)
    assert summary["ok"] and "interrupted" not in notices(summary), summary
    assert summary["measures"]["storm"]["count"] >= 4 and summary["measures"]["rollback"]["count"] == 1
    assert {room["build"] for room in rooms_of(stack, "long-deployed") if room["state"] == "live"} <= {build}
    assert http("GET", f"{stack.url}/v1/games/long-deployed/deploys", token=stack.operator_token)[2]["current"] == build


def test_a_lost_worker_fails_the_run(stack, counter):
    with Run(stack.url, counter, "--workers", 2, "--players", 2, "--room", "lost", *RED) as running:
        until_playing(stack, counter, "lost")
        running.locusts()[0].kill()
        assert "lost 1 of its workers" in notices(running.interrupt())["run_failed"]


def test_the_load_stops_when_the_command_is_killed(stack, counter):
    with Run(stack.url, counter, "--workers", 1, "--players", 1, "--room", "killed", *RED) as running:
        until_playing(stack, counter, "killed")
        family = psutil.Process(running.process.pid).children(recursive=True)
    wait_until(lambda: not any(map(is_alive, family)), "locust to end")


def test_rules_that_fail_are_failures_and_rules_that_refuse_are_not(stack, counter):
    options = ["--players", 1, "--stay", 4, "--commands", 20, "--rounds", 1, "--options", '{"colour": "broken"}']
    summary = run(stack.url, counter, *options, "--room", "broken")
    assert [(each["measure"], each["code"]) for each in summary["errors"]] == [("command", "rules_failed")]
    assert summary["measures"]["command"]["count"] > 0


def test_a_join_that_can_never_work_ends_the_run_with_advice(stack, counter):
    summary = run(stack.url, counter, "--players", 2, "--room", "optionless", "--time", 3600)
    assert "colour" in notices(summary)["run_failed"] and "--options" in notices(summary)["invalid_options"]


def test_players_go_on_playing_through_a_portal(stack):
    leaving = 'self.room.transfer(self, Destination("main", name=f"room-{self.room.random.randrange(2)}", options=RED))'
    deploy(stack, "long-portals", rules=COUNTER.replace('raise Refuse("no")', leaving) + 'RED = {"colour": "red"}')
    summary = run(stack.url, "long-portals", "--players", 2, "--stay", 12, "--commands", 4, "--rounds", 1, *RED)
    assert summary["ok"], json.dumps(summary)
    assert any(counts(stack, "long-portals", name).get("moved") for name in ("room-0", "room-1"))


async def test_the_web_ui_and_the_report_show_the_verdict(stack, counter, chromium, tmp_path):
    port, report = free_port(), tmp_path / "report.html"
    options = ["--web", "--web-port", port, "--html", report, "--max", "gap.p50=1", "--room", "web", *RED]
    page, fetched = await chromium.new_page(), []
    page.on("request", lambda request: fetched.append(request.url))
    with Run(stack.url, counter, "--players", 2, "--stay", 4, "--rounds", 1, *options) as running:
        await asyncio.to_thread(until_playing, stack, counter, "web")
        assert listening(running.locusts()) == {"127.0.0.1"}
        await page.goto(f"http://127.0.0.1:{port}")
        await expect(page.get_by_text("input to acknowledgement")).to_be_visible(timeout=60_000)
        await page.get_by_role("tab", name="Verdict").click()
        await expect(page.get_by_text("missed its thresholds: gap.p50")).to_be_visible(timeout=60_000)
        await expect(page.get_by_text("stopped", exact=True)).to_be_visible(timeout=60_000)
        assert not (await asyncio.to_thread(running.interrupt))["ok"]
    await page.goto(report.as_uri())
    await expect(page.get_by_text("missed its thresholds: gap.p50")).to_be_visible()
    await expect(page.get_by_text("frame gap").first).to_be_visible()
    assert all(url.startswith((f"http://127.0.0.1:{port}", "file:", "data:")) for url in fetched), fetched


@pytest.mark.timeout(900)
def test_the_installed_wheel_asks_for_its_extra_and_then_runs(stack, tmp_path):
    listed = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listed, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / "source" / name)
    subprocess.check_call([*UV, "build", "--wheel", "--python", sys.executable, "-o", tmp_path, tmp_path / "source"])
    shutil.rmtree(tmp_path / "source")
    subprocess.check_call([*UV, "venv", "--python", sys.executable, tmp_path / "venv"])
    install = [*UV, "pip", "install", "--python", tmp_path / "venv/bin/python", "-c", ROOT / "constraints.txt"]
    (wheel,) = tmp_path.glob("*.whl")
    installed = {"command": [tmp_path / "venv/bin/tickroom"], "cwd": tmp_path}

    subprocess.check_call([*install, wheel])
    assert run(stack.url, "arena", **installed)["error"]["code"] == "extra_missing"
    subprocess.check_call([*install, f"{wheel}[loadtest]"])
    summary = run(stack.url, "arena", "--players", 2, "--stay", 3, "--rounds", 1, "--room", "wheel", **installed)
    assert summary["ok"] and summary["measures"]["ack"]["count"]
