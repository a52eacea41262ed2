"""The client as a studio gets it: a tarball, installed by npm into the example site, on the real stack."""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import tarfile
from importlib.resources import files
from pathlib import Path

import pytest
from click.testing import CliRunner

from support.grids import dig_by_clicking
from support.node_client import WEB
from support.pages import new_tab
from support.servers import free_port
from support.stacks import Service
from support.witness import until
from tickroom.client import join
from tickroom.starters import starter_folder
from tickroom_cli.main import main
from tickroom_cli.npm_package import Package

EXAMPLE = WEB / "examples/cards"
NOT_SOURCE = shutil.ignore_patterns("node_modules", "vendor", "dist", ".tickroom")
PROBES = Path(__file__).with_name("probes")
NODE = ["node", "--experimental-websocket", "--no-warnings"]


def tickroom(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)))
    assert done.exit_code == 0, done.output
    return done.output


def run(*command, cwd, **variables):
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def site(stack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / "my site"
    shutil.copytree(EXAMPLE, folder, ignore=NOT_SOURCE)
    shutil.copytree(PROBES, folder, dirs_exist_ok=True)
    tickroom("pack", "--out", folder / "vendor/tickroom.tgz")
    run("npm", "ci", "--include=dev", "--prefer-offline", cwd=folder)
    stack.deploy(folder / "game")
    return folder


@pytest.fixture
def vite(stack, site):
    """Starts `vite` or `vite preview` on an origin of its own, and returns its address."""
    running = []

    def start(*arguments):
        port, command = free_port(), ["node", "node_modules/vite/bin/vite.js"]
        arguments = [*arguments, "--host", "127.0.0.1", "--port", port]
        running.append(Service(site / "vite.log", *arguments, command=command, VITE_TICKROOM_URL=stack.url).start())
        running[-1].until_said("Local")
        return f"http://127.0.0.1:{port}"

    yield start
    for each in running:
        each.close()


def test_the_tarball_is_the_same_each_time_and_holds_no_page(tmp_path):
    first = Path(json.loads(tickroom("pack", "--out", tmp_path, "--json"))["path"])
    tickroom("pack", "--out", tmp_path / "again.tgz")
    assert first.read_bytes() == (tmp_path / "again.tgz").read_bytes()
    with tarfile.open(first) as tar:
        names, described = set(tar.getnames()), json.load(tar.extractfile("package/package.json"))
    assert first.name == f"tickroom-{described['version']}.tgz"
    targets = [each.values() if isinstance(each, dict) else [each] for each in described["exports"].values()]
    assert {path.replace("./", "package/", 1) for paths in targets for path in paths} <= names
    assert "package/LICENSE" in names and not names & {"package/console.js", "package/play.html"}
    assert "dependencies" not in described and described["peerDependenciesMeta"]["react"] == {"optional": True}


def test_web_files_that_were_built_before_there_was_a_package_are_refused(tmp_path, monkeypatch):
    (tmp_path / "web").mkdir()
    (tmp_path / "web/package.json").write_text('{"name": "tickroom", "version": "0.1.0"}')
    monkeypatch.setattr("tickroom_cli.npm_package.files", lambda _: tmp_path)
    done = CliRunner().invoke(main, ["pack", "--out", str(tmp_path)])
    assert done.exit_code == 1 and "make run" in done.output


def test_it_imports_on_a_server_that_has_no_react(tmp_path):
    for _ in range(2):
        tickroom("pack", "--out", tmp_path, "--install")
    script = """
        const [{ join }, { createViewer }] = await Promise.all([import("tickroom"), import("tickroom/viewer")]);
        delete globalThis.WebSocket;
        console.log(typeof createViewer, await join("http://127.0.0.1:9", "quiz").catch((error) => error.code));
    """
    assert run("node", "--input-type=module", "-e", script, cwd=tmp_path) == "function no_websocket\n"


@pytest.mark.parametrize("folder", ["", "standalone"], ids=["served", "packed"])
def test_ranking_loads_and_throws_the_clients_own_errors(folder):
    script = """
        import { TickroomError } from "./client.js";
        import { leaderboard } from "./ranking.js";
        await leaderboard([], "cards", "wins").catch((why) => console.log(why instanceof TickroomError, why.code));
    """
    built = files("tickroom_gateway") / "web" / folder
    assert run("node", "--input-type=module", "-e", script, cwd=built) == "true invalid_url\n"


def test_the_hooks_share_the_clients_record_of_how_dicts_are_ordered():
    """With a copy of their own, a selection would not change when a dict is put in another order."""
    hooks = Package.bundled().contents["standalone/react.js"].decode()
    assert re.search(r'import\{orderedEntries[^}]*\}from"./client.js"', hooks) and "WeakMap" not in hooks


@pytest.mark.parametrize(("condition", "marked"), [("browser", False), ("react-server", True)])
def test_only_server_components_get_the_directive_that_bundlers_warn_of(condition, marked):
    script = 'console.log(fs.readFileSync(require.resolve("tickroom/react"), "utf8"))'
    hooks = run(
        "node", "--conditions", condition, "--input-type=commonjs", "-e", script, cwd=files("tickroom_gateway") / "web"
    )
    assert "useJoin" in hooks and hooks.startswith('"use client"') == marked


def test_the_examples_types_are_up_to_date():
    tickroom("types", EXAMPLE / "game", "--out", EXAMPLE / "src/game.ts", "--check")
    tickroom("types", starter_folder("dig"), "--out", WEB / "examples/dig/src/game.ts", "--check")


@pytest.mark.long
async def test_the_phaser_example_is_built_and_digs(stack, chromium, tmp_path):
    folder = shutil.copytree(WEB / "examples/dig", tmp_path / "site", ignore=NOT_SOURCE)
    tickroom("pack", "--out", folder / "vendor/tickroom.tgz")
    run("npm", "ci", "--include=dev", "--prefer-offline", cwd=folder)
    run("npm", "run", "build", cwd=folder, VITE_TICKROOM_URL=stack.url)
    port, command = free_port(), ["node", "node_modules/vite/bin/vite.js"]
    server = Service(folder / "vite.log", "preview", "--host", "127.0.0.1", "--port", port, command=command).start()
    try:
        server.until_said("Local")
        tab = await new_tab(chromium, viewport={"width": 800, "height": 500})
        await tab.page.goto(f"http://127.0.0.1:{port}/?mine=phaser")
        await dig_by_clicking(tab.page, 800, 500)
        await tab.page.screenshot(path=tmp_path / "phaser.png")
        assert tab.errors == []
    finally:
        server.close()


async def test_the_example_is_built_and_played(stack, site, vite, chromium):
    assert not (site / "node_modules/tickroom").is_symlink()
    run("npm", "run", "build", cwd=site, VITE_TICKROOM_URL=stack.url)
    url, tabs = vite("preview"), [await new_tab(chromium) for _ in range(2)]
    for tab in tabs:
        await tab.page.goto(f"{url}/?table=built")
        await tab.page.get_by_text("(you)").wait_for()
    await tabs[0].page.get_by_text("Deal").click()
    for left in range(5, 0, -1):
        for tab in tabs:
            await tab.page.locator(".players li", has_text="(you)").get_by_text(f"Cards {left}").wait_for()
            await tab.page.locator(".hand .card:enabled").first.click()
    for tab in tabs:
        await tab.page.get_by_text("Deal").wait_for()
        await tab.page.get_by_text("took the trick with").wait_for()
        tricks = [int(text.split()[-1]) for text in await tab.page.locator(".players li").all_inner_texts()]
        assert (len(tricks), sum(tricks), tab.errors) == (2, 5, [])


async def test_the_hooks_under_strict_mode(stack, vite, chromium):
    tab = await new_tab(chromium)
    page = tab.page

    async def soon(condition):
        await page.wait_for_function(f"window.probe && ({condition})")

    sockets = []
    page.on("websocket", lambda socket: sockets.append(socket.url))

    def joins():
        return sum("/v1/games/" in url for url in sockets)

    await page.goto(f"{vite()}/hooks.html")
    await page.evaluate("probe.show({ room: 'strict' })")
    await soon("probe.joined.status === 'live' && probe.draws.names")
    assert await page.evaluate("probe.mounts") == 2  # so StrictMode is at work
    assert joins() == 1

    async with join(stack.url, "high-card", room="strict") as bob:
        await soon("document.querySelector('#names').textContent === 'Player 1,Player 2'")
        await bob.command("deal")
        await soon("document.querySelector('#cards').textContent === '5'")
        await until(lambda: bob.latest.me.cards, "a hand")

        # None of these changes the names or the hand. After the failover, every object is a new one.
        draws = await page.evaluate("probe.draws")
        await bob.command("play", card=bob.latest.me.cards[0])
        os.kill(stack.room(bob.room)["pid"], signal.SIGKILL)
        await soon("probe.joined.room.snapshot.generation > 1 && probe.joined.status === 'live'")
        assert await page.evaluate("probe.draws") == draws

        await page.evaluate("probe.joined.room.command('play', { card: probe.joined.room.snapshot.me.cards[0] })")
        await soon("document.querySelector('#cards').textContent === '4' && probe.tricks")
        after = await page.evaluate("probe.draws")
        assert (after["names"], await page.evaluate("probe.tricks")) == (draws["names"], 1)
        assert after["cards"] > draws["cards"]

        # Options that are only equal, or name no other seat, join nothing.
        await page.evaluate("probe.show({ room: 'strict', keepSeat: true })")
        await page.evaluate("probe.show(null)")
        await until(lambda: not bob.latest.entities[0].connected, "the page to disconnect")
        await page.evaluate("probe.show({ room: 'strict' })")
        await soon("probe.joined.room?.snapshot.me.cards.length === 4")
        assert joins() == 2

        # Other options for the same room: the old seat has gone before the new one is asked for.
        await page.evaluate("probe.show({ room: 'strict', options: { name: 'Ann' } })")
        await soon("document.querySelector('#names')?.textContent === 'Player 2,Ann'")
        assert await page.evaluate("probe.joined.status") == "live"
        await page.evaluate("probe.unmount()")
        await until(lambda: len(bob.latest.entities) == 1, "the page to leave")

    await page.evaluate("probe.show({ room: 'strict', options: { nonsense: 1 } })")
    await soon("probe.joined.status === 'failed' && probe.joined.error.code === 'invalid_options'")
    await page.evaluate("probe.show({ room: 'strict' })")
    await soon("probe.joined.status === 'live'")
    await page.evaluate("probe.joined.room.leave()")
    await soon("probe.joined.status === 'closed'")
    await page.evaluate("probe.joined.retry()")
    await soon("probe.joined.status === 'live'")
    assert tab.errors == []


async def test_node_renders_the_hooks_and_follows_a_seat_through_a_portal(stack, site, chromium):
    """It names `chromium` to share the worker, and so the installed site, of the tests above."""
    printed = json.loads(await asyncio.to_thread(run, *NODE, "server.mjs", stack.url, cwd=site))
    assert printed["html"] == "<p>joining</p>" and printed["requests"] == 0
    assert printed["accounts"][0] != printed["accounts"][1]
    assert printed["log"] == ["+Portal town", "-Portal town", "+Portal dungeon", "-Portal dungeon"]


async def test_a_python_seat_is_watched_through_a_kill_and_a_portal(stack):
    log = []
    async with join(stack.url, "town", private=True) as seat:

        def add(portal):
            kind = seat.game["kind"]
            log.append(f"+{kind}")
            portal.on_remove(lambda: log.append(f"-{kind}"))

        seat.watch().entities("Portal").on_add(add)
        os.kill(stack.room(seat.room)["pid"], signal.SIGKILL)
        await until(lambda: seat.latest.generation > 1, "the failover")
        assert log == ["+town"]
        await seat.command("travel")
        await until(lambda: len(log) == 3, "the dungeon")
    assert log == ["+town", "-town", "+dungeon", "-dungeon"]
