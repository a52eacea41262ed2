"""`tickroom dev`, started and stopped as its users do."""

import asyncio
import contextlib
import ipaddress
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import aiohttp
import psutil
import pytest
import redis

from support.servers import RedisServer, redis_program, wait_until
from support.stacks import TICKROOM, DevStack, environment, http, tickroom
from support.witness import LEDGER, Witness, chase_coins, meanwhile, until, witnesses
from tickroom.client import join
from tickroom.wire.messages import SUBPROTOCOL

REDIS = "(redis|valkey)-server"


def coins(entities):
    return sorted(each["id"] for each in entities if each["kind"] == "Coin")


async def test_ctrl_c_saves_every_room_and_a_restart_finds_them_as_they_were(tmp_path):
    with DevStack(tmp_path, "arena", LEDGER, TICKROOM_OPERATOR_TOKEN="") as stack:
        async with (
            witnesses(stack.url, "ledger", ["one", "two"]) as clerks,
            join(stack.url, "arena", room="hall") as seat,
        ):
            async with meanwhile(chase_coins(seat, 1)):
                await until(lambda: seat.latest.me.score > 0, "a coin")
            seat.send(x=0, y=0)
            await Witness(seat).ticks(20)
            for clerk in clerks:
                await clerk.seat.command("pay")
            assert "hall" in tickroom("rooms", cwd=tmp_path).stdout  # with no settings, in the stack's folder

            for name in (REDIS, "raylet", "RoomActor"):
                assert stack.family(name), name
            assert await asyncio.to_thread(stack.interrupt) == 0
            before, rooms = seat.latest, [seat.room, *(each.seat.room for each in clerks)]
            for each in (seat, *(clerk.seat for clerk in clerks)):
                await each.disconnect()
        assert stack.family() == []
        assert "Saved 3 rooms." in stack.output and "Traceback" not in stack.output

        stack.start()
        saved = [http("GET", f"{stack.url}/v1/rooms/{room}/snapshot")[2] for room in rooms]  # their checkpoints
        assert saved[0]["tick"] >= before.tick
        assert [each["room"]["total"] for each in saved[1:]] == [1, 1]
        async with join(stack.url, "arena", room="hall", token=seat.token) as again:
            after = again.latest
            assert (again.room, again.account) == (seat.room, seat.account)
            assert (after.me.score, after.me.purse) == (before.me.score, before.me.purse)
            assert coins(after.entities) == coins(before.entities)


async def test_a_stack_that_was_killed_leaves_nothing_and_loses_nothing(tmp_path, stack):
    with DevStack(tmp_path, LEDGER) as second:
        async with join(second.url, "ledger", room="kept") as seat:
            await seat.command("pay")
            assert seat.room not in [room["id"] for room in stack.rooms()]  # side by side, and apart

            refused = tickroom("dev", "--data", second.data, "--port", 0)
            assert refused.returncode == 1
            assert f"Process {second.process.pid} is using" in refused.stderr

            family = second.family()
            second.process.kill()
            second.process.wait()
            await seat.disconnect()
        second.start()  # at once, while the first one's children are still ending
        assert not set(family) & set(second.family())
        async with join(second.url, "ledger", room="kept", token=seat.token) as again:
            assert await again.command("pay") == 2

            (server,) = second.family(REDIS)
            server.kill()
            assert await again.command("pay") == 3


async def test_saving_a_file_rebuilds_the_game(tmp_path):
    game = shutil.copytree(LEDGER, tmp_path / "my game")
    rules, types = (game / "rules.py").read_text(), game / "game.ts"
    with RedisServer(tmp_path) as own, DevStack(tmp_path, game, "--redis", own.url, "--types", types) as stack:
        assert not (stack.data / "redis").exists()
        async with witnesses(stack.url, "ledger", ["desk"]) as (player,), page_notices(stack.url) as notices:
            assert await player.seat.command("pay") == 1
            build = player.seat.game["build"]

            (game / "rules.py").write_text(rules.replace("return Clerk()", "return Clerk("))
            await until(lambda: notices and notices[-1], "the error to reach the page")
            assert re.search(r"rules.py:\d+", notices[-1]) and notices[-1] in stack.output
            assert await player.seat.command("pay") == 2

            changed = rules.replace("self.room.total += 1", "self.room.total += 10; print('paid'); self.room.log('ok')")
            (game / "rules.py").write_text(changed)
            await until(lambda: player.seat.game["build"] != build and notices[-1] is None, "the new build")
            assert await player.seat.command("pay") == 12
            await until(lambda: all(each in stack.output for each in ("carry on", "paid\n", "'ok'\n")), "its output")
            player.assert_unbroken()

            (game / "rules.py").write_text(
                rules.replace("stamp: float = 0.0", "stamp: float = 0.0\n    extra: int = 7")
            )
            await until(lambda: "extra" in str(player.seat.game["schema"]), "the added field")
            assert (player.seat.latest.room.total, player.seat.latest.room.extra) == (12, 7)
            await until(lambda: "readonly extra: number" in types.read_text(), "its type")
            player.assert_unbroken()

            (game / "rules.py").write_text(
                rules.replace("stamp: float = 0.0", "stamp: float = 0.0\n    other: int = 7")
            )
            await until(lambda: "start afresh" in stack.output, "word of the field that is gone")
        async with join(stack.url, "ledger", room="desk") as seat:
            assert (seat.latest.room.total, seat.latest.room.other) == (0, 7)
        assert await asyncio.to_thread(stack.interrupt) == 0
        assert own.client.ping()
        assert "Rebuilt ledger.\n" not in stack.output  # as it would be if writing the types led to a build


@contextlib.asynccontextmanager
async def page_notices(url):
    """The build errors that a page's socket is sent."""
    token = http("POST", f"{url}/v1/guests", {})[2]["token"]
    grant = http("POST", f"{url}/v1/games/ledger/join", {"room": "desk"}, token)[2]
    notices = []

    async def listen(socket):
        async for message in socket:
            if message.type == aiohttp.WSMsgType.TEXT and message.json()["type"] == "build":
                notices.append(message.json()["error"])

    async with (
        aiohttp.ClientSession() as session,
        session.ws_connect(grant["url"], protocols=[SUBPROTOCOL]) as socket,
        meanwhile(listen(socket)),
    ):
        yield notices


async def test_the_stack_binds_and_connects_to_loopback_only(tmp_path, strace):
    trace = tmp_path / "trace"
    calls = "trace=connect,bind,sendto,sendmmsg,execve"
    command = [strace, "-f", "-qq", "--seccomp-bpf", "-s", "200", "-e", calls, "-e", "signal=none", "-o", str(trace)]
    with DevStack(tmp_path, "arena", command=[*command, *TICKROOM]) as stack:
        async with witnesses(stack.url, "arena", ["traced"]) as (player,):
            await player.ticks(20)
        assert http("GET", f"{stack.url}/play/arena")[0] == 200
        (dev,) = psutil.Process(stack.process.pid).children()
        dev.send_signal(signal.SIGINT)
        assert stack.process.wait(90) == 0
    lines = trace.read_text(errors="replace").splitlines()
    for program in ("redis-server|valkey-server", "gcs_server", "raylet", "default_worker"):
        assert any(re.search(f"execve.*({program})", line) for line in lines), f"{program} was not traced"
    addressed = [(found, line) for line in lines if (found := re.search(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', line))]
    assert len(addressed) > 20
    assert [line for found, line in addressed if not is_loopback(found[1]) or "htons(53)" in line] == []


@pytest.mark.long
def test_host_opens_the_gateway_alone_to_a_phone_on_the_network(tmp_path):
    apart = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    chromium = shutil.which("chromium")
    if not (chromium and shutil.which("ip")) or subprocess.run([*apart, "true"], capture_output=True).returncode:
        pytest.skip("needs Chromium, iproute2 and network namespaces")
    redis_program()  # there is no way out to fetch it
    script = Path(__file__).with_name("shared_dev.py")
    command = [*apart, sys.executable, script, tmp_path, chromium]
    done = subprocess.run(command, env=environment(PYTHONPATH=str(script.parents[1])), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("host_header", ["Host", "X-Forwarded-Host"])
async def test_behind_a_tunnel_a_join_gives_wss(stack, host_header):
    """Some tunnels pass their own name on as the host, and some put it in a header of its own."""
    tunnel = {host_header: "game.tunnel.example", "X-Forwarded-Proto": "https", "Origin": "https://game.tunnel.example"}
    async with aiohttp.ClientSession(stack.url, headers=tunnel, raise_for_status=True) as session:
        guest = await (await session.post("/v1/guests", json={})).json()
        signed = {"Authorization": f"Bearer {guest['token']}"}
        grant = await (await session.post("/v1/games/quiz/join", json={"room": "tunnel"}, headers=signed)).json()
        page = await session.get("/play/quiz")
    assert grant["url"].startswith("wss://game.tunnel.example/")
    assert "wss://game.tunnel.example" in page.headers["Content-Security-Policy"]


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_ctrl_c_while_it_starts_leaves_nothing(tmp_path):
    stack = DevStack(tmp_path, LEDGER)
    with contextlib.closing(stack.launch()):
        wait_until(lambda: stack.family("gcs_server"), "Ray to be starting")
        assert stack.interrupt() == 0
        assert stack.family() == []
        assert "Traceback" not in stack.output


def test_a_game_that_does_not_build_stops_the_start_and_names_its_line(tmp_path):
    game = shutil.copytree(LEDGER, tmp_path / "game")
    (game / "rules.py").write_text("\nimport nothing_of_this_name\n")
    stack = DevStack(tmp_path, game)
    with contextlib.closing(stack.launch()):
        assert stack.process.wait(90) == 1
        assert "rules.py:2" in stack.output and "Traceback" not in stack.output
        assert stack.family() == []


def test_the_stack_marks_its_data_so_that_an_older_release_refuses_it(stack):
    with redis.Redis.from_url(stack.redis_url) as client:
        assert wait_until(lambda: client.get("tr:format"), "the mark") == b"2"


def test_the_embedded_redis_is_private_and_append_only(stack):
    with redis.Redis.from_url(stack.redis_url) as client:
        assert client.config_get("appendonly", "bind") == {"appendonly": "yes", "bind": "127.0.0.1"}
    with (
        redis.Redis.from_url(re.sub("//.*@", "//", stack.redis_url)) as stranger,
        pytest.raises(redis.AuthenticationError),
    ):
        stranger.ping()
    assert stack.data.stat().st_mode & 0o077 == 0
