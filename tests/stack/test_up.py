"""`tickroom up`, run as on a rented server."""

import asyncio
import contextlib
import json
import shutil

import aiohttp
import psutil
import pytest
import redis

from support.live import LiveStack
from support.servers import wait_until
from support.stacks import http, read_each, tickroom
from support.witness import LEDGER, until, witnesses
from tickroom.client import join


def edited_ledger(folder, step):
    game = shutil.copytree(LEDGER, folder, dirs_exist_ok=True)
    (game / "rules.py").write_text((LEDGER / "rules.py").read_text().replace("total += 1", f"total += {step}"))
    return game


def listening(stack):
    sockets = [each for found in read_each(stack.family(), "net_connections") for each in found]
    return {each.laddr for each in sockets if each.status in (psutil.CONN_LISTEN, psutil.CONN_NONE)}


async def test_a_match_over_https_outlives_each_part_and_then_all_of_them(tmp_path, monkeypatch):
    with LiveStack(tmp_path, LEDGER) as stack:
        stack.be_trusted(monkeypatch)
        assert f"{stack.public_url}/play/ledger" in stack.output and stack.operator_token not in stack.output
        assert {ip for ip, _ in listening(stack)} <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
        (caddy,) = stack.family("caddy")
        assert {each.laddr.port for each in caddy.net_connections() if each.status == psutil.CONN_LISTEN} == {
            stack.https_port,
            stack.http_port,
        }
        with redis.Redis.from_url(json.loads((stack.data / "stack.json").read_text())["redis_url"]) as client:
            assert client.config_get("appendfsync") == {"appendfsync": "always"}

        async with aiohttp.ClientSession() as session:
            for path, status in (("/console", 200), ("/metrics", 404), ("//metrics", 404), ("/%6detrics", 404)):
                assert (await session.get(stack.public_url + path)).status == status, path
            moved = await session.get(f"http://localhost:{stack.http_port}/play/ledger", allow_redirects=False)
            assert moved.headers["Location"].startswith("https://localhost")

        async with witnesses(stack.public_url, "ledger", ["match"]) as (player,):
            assert await player.seat.command("pay") == 1
            later = edited_ledger(tmp_path / "later", 10)
            await asyncio.to_thread(stack.from_elsewhere, "deploy", later, "--live", "--no-check")
            assert await player.seat.command("pay") == 11
            player.assert_unbroken()

            gateways = [each for each in stack.family() if any("serve" in its for its in read_each([each], "cmdline"))]
            for part in (caddy, *gateways):
                with contextlib.suppress(psutil.NoSuchProcess):  # a gateway's shell ends with it
                    part.kill()
            await until(lambda: player.seat.reconnects and player.seat.status == "live", "the seat to resume", 120)
            assert await player.seat.command("pay") == 21
            await until(lambda: list((stack.data / "exports").glob("*.tickroom")), "the first export")
            await asyncio.to_thread(stack.crash)
            await player.seat.disconnect()

        await asyncio.to_thread(stack.start)
        async with join(stack.public_url, "ledger", room="match", token=player.seat.token) as again:
            assert (again.room, again.account) == (player.seat.room, player.seat.account)
            assert await again.command("pay") == 31
            assert "ledger stays on the build that was last deployed" in stack.output
            assert await asyncio.to_thread(stack.interrupt) == 0
            await again.disconnect()
        assert stack.family() == []
        assert "Saved 1 room." in stack.output and "Traceback" not in stack.output
        assert len(list((stack.data / "exports").iterdir())) == 1
        assert "ticket=" not in (stack.data / "logs/caddy.log").read_text()
        assert "This warden leads" in (stack.data / "logs/tickroom.log").read_text()

        refused = tickroom("dev", "--data", stack.data, "--port", 0)
        assert refused.returncode == 1 and "belongs to `tickroom up`" in refused.stderr


@pytest.mark.long
@pytest.mark.timeout(900)
async def test_without_a_domain_it_serves_a_proxy_follows_its_folder_and_can_be_restored(tmp_path):
    game = edited_ledger(tmp_path / "game", 1)
    with LiveStack(tmp_path, game, "--export-every", "1s", "--keep-exports", 2, https=False) as stack:
        assert not stack.family("caddy")
        token = http("POST", f"{stack.url}/v1/guests", {})[2]["token"]
        proxied = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "play.example", "Authorization": f"Bearer {token}"}
        async with aiohttp.ClientSession(headers=proxied) as session:
            granted = await session.post(f"http://127.0.0.1:{stack.port + 1}/v1/games/ledger/join", json={})
            assert (await granted.json())["url"].startswith("wss://play.example/")
        async with join(stack.url, "ledger", room="first") as seat:
            assert await seat.command("pay") == 1
        assert "first" in tickroom("rooms", cwd=tmp_path).stdout  # with no settings, in the stack's folder
        assert "ledger" in tickroom("loadtest", "another-game", cwd=tmp_path).stderr  # it lists this stack's games

        stack.process.kill()  # the supervisor alone: its children still hold the ports for a moment
        stack.process.wait()
        edited_ledger(game, 5)
        stack.start()
        async with join(stack.url, "ledger", room="second") as seat:
            assert await seat.command("pay") == 5
        assert stack.interrupt() == 0

        (game / "rules.py").write_text("half an edit")
        stack.start()
        assert "was not deployed" in stack.output
        wait_until(lambda: stack.output.count("Exported all data") >= 3, "exports")
        assert stack.interrupt() == 0
    exports = sorted((stack.data / "exports").glob("*.tickroom"))
    assert 2 <= len(exports) <= 3  # it may have stopped between an export and its pruning

    (tmp_path / "new").mkdir()
    with LiveStack(tmp_path / "new", https=False) as restored:
        assert restored.run("import", exports[-1]).returncode == 0
        async with join(restored.url, "ledger", room="second") as seat:
            assert await seat.command("pay") == 10
