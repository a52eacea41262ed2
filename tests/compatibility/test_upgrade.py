"""A real stack of 0.1.0 is played, and killed with its journals unsaved. Today's release then takes over its data.

Every expected value is one that 0.1.0 reported before the kill.
"""

import asyncio
import contextlib
import io
import json
import re
import shutil
import signal
from types import SimpleNamespace

import psutil
import pytest
import pytest_asyncio
import redis

from compatibility.first_release import STARTERS, FirstPlayers, FirstRelease
from support.gateways import open_front
from support.hosts import LocalHosts
from support.pages import new_tab, play
from support.servers import RedisServer, free_port, wait_until
from support.stacks import OPERATOR_TOKEN, DevStack, Fleet, http, tickroom
from tickroom_actors.store import keys

pytestmark = [pytest.mark.long, pytest.mark.timeout(1200), pytest.mark.asyncio(loop_scope="module")]

# No round may end by its clock while the stack is down.
TUNED = {"round_s": "3600.0", "run_s": "3600.0", "answer_s": "3600.0", "questions": "1"}
LEAST_UNSAVED = {"arena": 5, "playground": 5, "town": 5, "quiz": 1}  # journal entries
MOVING = {"playground"}  # its bodies, ropes and animations never rest

# Joins, and returns once the server has agreed with a move or answered a command.
PLAY = """async ([game, name]) => {
    const room = await (await import("/static/client.js")).join(location.origin, game, { room: name, storage: null });
    const warnings = [];
    room.on("warning", ({ message }) => warnings.push(message));
    const until = async (holds) => {
        for (const end = Date.now() + 60000; !holds(); await new Promise((go) => setTimeout(go, 20))) {
            if (Date.now() > end) throw new Error(`${game} never had ${holds}: ${warnings}`);
        }
    };
    if (game === "quiz") {
        await room.command("start");
        await until(() => room.snapshot.room.choices.length === 4);
    } else {
        await until(() => room.stats.predicting);
        const { x } = room.snapshot.me.pos;
        room.send({ x: -1 });
        await until(() => Math.max(room.draw().me.pos.x, room.snapshot.me.pos.x) < x - 0.5);
    }
    await room.leave();
    return { warnings, isOld: !("watch" in room) };
}"""


def ask(url, method, path, body=None, token=OPERATOR_TOKEN):
    status, _, reply = http(method, f"{url}/v1/{path}", body, token)
    assert status == 200, (path, reply)
    return reply


def run(url, *arguments, **variables):
    done = tickroom(*arguments, "--json", TICKROOM_URL=url, TICKROOM_OPERATOR_TOKEN=OPERATOR_TOKEN, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def my_rooms(url, player):
    return [each["room"] for each in ask(url, "GET", "account/rooms", token=player["token"])["rooms"]]


def has_all_of(now, then):
    """A later release may add keys."""
    if isinstance(then, dict):
        return all(key in now and has_all_of(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(has_all_of, now, then))
    return now == then


def are_unsaved(client, seen):
    return all(client.llen(keys.room(each["room"])[1]) >= LEAST_UNSAVED[each["game"]] for each in seen.values())


def kill_unsaved(stack, players):
    """Freezes all but Redis until that catches every room between two saves. Returns what the players last saw."""
    with redis.Redis.from_url(stack.redis_url) as client:

        def is_caught():
            players.ask("stir")
            seen, frozen = players.ask("look"), stack.family("^(?!redis|valkey)")
            signal_each(frozen, psutil.Process.suspend)
            if are_unsaved(client, seen):
                return True
            signal_each(frozen, psutil.Process.resume)
            return False

        wait_until(is_caught, "every journal to have a tail", 120)
        wait_until(lambda: not client.info("persistence")["aof_buffer_length"], "Redis to write its file")
    stack.crash()
    return players.ask("look")


def signal_each(processes, action):
    for each in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            action(each)


def record(url, release, folder, seen, bob):
    """What 0.1.0 says of its own data, through its routes and its commands."""
    wait_until(lambda: ask(url, "GET", "games/quiz/results")["results"], "the quiz's result")
    ask(url, "POST", f"rooms/{bob['room']}/sleep", {})
    ask(url, "PUT", f"games/arena/bans/{'c' * 32}", {"reason": "<é>"})
    paths = [f"games/arena/accounts/{bob['account']}", "games/arena/bans", "games/quiz/results"]
    replies = {path: ask(url, "GET", path) for path in paths}
    replies[f"rooms/{bob['room']}"] = {"contents": ask(url, "GET", f"rooms/{bob['room']}")["contents"]}
    rooms = {each["game"]: each["room"] for each in seen.values()}.values()
    replays = {
        room: run(url, "replay", room, "--save", folder / f"{room}.replay", **release.variables) for room in rooms
    }
    return replies, replays


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    pytest.importorskip("pybullet")
    first = FirstRelease(tmp_path_factory.mktemp("release"))
    for settings in (starter / "game.toml" for starter in first.starters):
        text = settings.read_text()
        for name, value in TUNED.items():
            text = re.sub(rf"^{name} = .*", f"{name} = {value}", text, flags=re.M)
        settings.write_text("replay_days = 30\n" + text)
    return first


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def killed(release, module_chromium, tmp_path_factory):
    """The dead stack's data, and its facts. Its players and one tab are still trying to reconnect."""
    folder = tmp_path_factory.mktemp("killed")
    with DevStack(folder, *release.starters, **release.variables) as stack, FirstPlayers(release, stack.url) as players:
        bob = players.ask("begin", OPERATOR_TOKEN)
        replies, replays = record(stack.url, release, folder, players.ask("look"), bob)
        tab = await play(module_chromium, stack.url, "town", private=1)
        await tab.until("viewer && room.stats.predicting")
        players.ask("stir")
        run(stack.url, "export", folder / "export.tickroom", **release.variables)
        exported = players.ask("look")
        seen = kill_unsaved(stack, players)
        shutil.copytree(stack.data, folder / "copy", ignore=shutil.ignore_patterns("ray"))
        facts = {"seen": seen, "exported": exported, "bob": bob, "replies": replies, "replays": replays}
        (folder / "facts.json").write_text(json.dumps(facts))  # to read after a failure
        yield SimpleNamespace(folder=folder, url=stack.url, players=players, tab=tab, **facts)


def assert_nothing_is_lost(url, killed):
    for path, then in killed.replies.items():
        now = ask(url, "GET", path)
        assert has_all_of(now, then), (now, then)
    bob = killed.bob
    assert ask(url, "GET", f"games/arena/accounts/{bob['account']}")["character"] == {"purse": bob["me"]["purse"]}
    assert [room for room in ask(url, "GET", "rooms?limit=500")["rooms"] if room["state"] == "aside"] == []


def assert_as_last_seen(now, then, dropped=()):
    for name, was in then.items():
        seen = now[name]
        assert (seen["room"], seen["account"], seen["me"]["id"]) == (was["room"], was["account"], was["me"]["id"])
        assert [(e["id"], e["kind"]) for e in seen["entities"]] == [(e["id"], e["kind"]) for e in was["entities"]]
        if was["game"] not in MOVING:
            state = {key: value for key, value in was["state"].items() if key not in dropped}
            assert has_all_of([seen["me"], seen["state"]], [was["me"], state]), (seen, was)


def assert_it_plays_to_the_end(url, players, then):
    players.ask("finish")
    now = players.ask("look")
    assert now["cy"]["me"]["wins"] == then["cy"]["me"]["wins"] + 1 == 2
    assert (now["fay"]["room"], now["fay"]["me"]["bag"]) == (then["eve"]["room"], then["fay"]["me"]["bag"])
    wait_until(lambda: len(ask(url, "GET", "games/quiz/results")["results"]) > 1, "the second result")
    scores = [each["data"]["by_account"] for each in ask(url, "GET", "games/quiz/results")["results"]]
    assert scores == [{then["cy"]["account"]: 1, then["dee"]["account"]: 0}] * 2
    for each in then.values():
        assert ask(url, "GET", f"rooms/{each['room']}/errors")["items"] == []


async def assert_the_old_browser_client_plays(browser, release, url, room):
    tab = await new_tab(browser)
    await tab.page.route("**/static/client.js", lambda route: route.fulfill(path=release.web / "client.js"))
    await tab.page.goto(f"{url}/healthz")
    for game in STARTERS:
        told = await tab.page.evaluate(PLAY, [game, None if game == "town" else room])
        assert told == {"warnings": [], "isOld": True}, game
    assert tab.errors == []
    await tab.page.close()


async def test_the_first_release_died_with_every_journal_unsaved(killed, tmp_path):
    assert {each["game"] for each in killed.seen.values()} == set(STARTERS)
    assert killed.seen["ann"]["me"]["purse"] and killed.seen["cy"]["state"]["phase"] == "asking"
    shutil.copytree(killed.folder / "copy/redis", tmp_path / "redis")
    with RedisServer(tmp_path / "redis", "--appendonly", "yes") as server:
        assert are_unsaved(server.client, killed.seen)


async def test_its_rooms_play_on_with_their_builds_and_their_clients(killed, release, module_chromium):
    """The stack is given another game, so that it deploys nothing over 0.1.0's builds."""
    players, seen, tab = killed.players, killed.seen, killed.tab
    was = await tab.read("[room.id, room.seat, room.snapshot.generation, me.pos]")
    with DevStack(killed.folder, "cards", "--port", killed.url.rpartition(":")[2]) as stack:
        players.ask("wait_for_new_owners", seen)
        now = players.ask("look")
        assert_as_last_seen(now, seen)
        assert all(
            now[name]["build"] == each["build"] and now[name]["tick"] >= each["tick"] for name, each in seen.items()
        )
        assert_nothing_is_lost(stack.url, killed)
        players.ask("move")
        for each in seen.values():  # 0.1.0 kept no list of an account's rooms
            wait_until(lambda each=each: my_rooms(stack.url, each) == [each["room"]], "the seat to be listed")

        await tab.until(f"room.status === 'live' && room.snapshot.generation > {was[2]} && room.stats.predicting")
        assert await tab.read("[room.id, room.seat, me.pos]") == [*was[:2], was[3]]
        await tab.page.keyboard.down("KeyS")
        await tab.until(f"Math.hypot(me.pos.x - {was[3]['x']}, me.pos.y - {was[3]['y']}) > 0.5")
        await tab.page.reload()  # onto today's client, which reads what 0.1.0's left in the tab
        await tab.until("room.status === 'live' && 'watch' in room")
        assert (await tab.read("[room.id, room.seat]"), tab.errors) == (was[:2], [])
        await tab.page.close()
        await assert_the_old_browser_client_plays(module_chromium, release, stack.url, "on-old-builds")

        for room, then in killed.replays.items():
            told = run(stack.url, "replay", room)
            last_seen = max([each["tick"] for each in seen.values() if each["room"] == room] + [then["last_tick"]])
            assert (told["first_tick"], told["breaks"], told["faults"]) == (then["first_tick"], 0, [])
            assert told["last_tick"] >= last_seen and told["hashes"] >= then["hashes"]

        for folder in release.starters:
            run(stack.url, "deploy", folder, "--live", "--no-check")
        players.ask("move")
        assert all(each["build"] != seen[name]["build"] for name, each in players.ask("look").items())
        assert_it_plays_to_the_end(stack.url, players, seen)
        players.ask("come_back", {"bob": killed.bob})
        assert players.ask("look")["bob"]["me"]["purse"] == killed.bob["me"]["purse"]
        await assert_the_old_browser_client_plays(module_chromium, release, stack.url, "on-new-builds")


async def test_its_rooms_move_to_todays_starters(killed, release, module_chromium, tmp_path):
    """`tickroom dev` deploys them as it starts, over rooms that nobody has recovered yet."""
    shutil.copytree(killed.folder / "copy", tmp_path / ".tickroom")
    with DevStack(tmp_path, *STARTERS) as stack, FirstPlayers(release, stack.url) as players:
        assert "afresh" not in stack.output
        players.ask("come_back", killed.seen)
        now = players.ask("look")
        assert all(each["build"] != killed.seen[name]["build"] for name, each in now.items())
        assert_as_last_seen(now, killed.seen, dropped=["winner"])  # a field that today's arena lacks
        players.ask("move")
        assert_it_plays_to_the_end(stack.url, players, killed.seen)
        await assert_the_old_browser_client_plays(module_chromium, release, stack.url, "on-todays-starters")


async def test_the_first_release_refuses_data_that_todays_has_run_on(release, tmp_path):
    with DevStack(tmp_path, "quiz") as stack:
        stack.process.send_signal(signal.SIGINT)
        stack.process.wait(60)
    done = tickroom("dev", "quiz", "--port", free_port(), "--data", tmp_path / ".tickroom", **release.variables)
    assert done.returncode == 1 and "The data in Redis has format 2" in done.stderr, done.stdout + done.stderr


async def test_its_export_imports_and_plays_on(killed, release, redis_url, module_chromium):
    secret = (killed.folder / "copy/secrets/secret").read_text().strip()
    settings = {"secret": secret, "operator_token": OPERATOR_TOKEN}
    async with LocalHosts(redis_url, spares=3), open_front(redis_url, **settings) as front:
        file = io.BytesIO((killed.folder / "export.tickroom").read_bytes())
        assert (await front.post("/v1/import", OPERATOR_TOKEN, data=file)).status == 200

        def play_on():
            with FirstPlayers(release, front.url) as players:
                players.ask("come_back", killed.exported)
                assert_as_last_seen(players.ask("look"), killed.exported)
                assert_nothing_is_lost(front.url, killed)
                players.ask("move")
                assert_it_plays_to_the_end(front.url, players, killed.exported)

        await asyncio.to_thread(play_on)
        for game in STARTERS:  # today's page runs 0.1.0's views
            tab = await play(module_chromium, front.url, game)
            await (
                tab.page.get_by_role("button", name="Start").wait_for()
                if game == "quiz"
                else tab.until("viewer && room.stats.predicting")
            )
            assert tab.errors == []
            await tab.page.close()


async def test_its_replay_files_verify(killed):
    for room, then in killed.replays.items():
        assert has_all_of(run(killed.url, "replay", killed.folder / f"{room}.replay"), then) and then["hashes"] > 1


async def test_a_fleet_is_upgraded_in_the_order_of_the_first_manual(release, tmp_path):
    """Nodes and wardens come first, so 0.1.0's gateway runs beside today's rooms, which it cannot reach."""

    def start_rooms():
        fleet.add_node("head", 10, head=True).until_said("has places for")
        fleet.add_warden("warden", spares=3).until_said("This warden leads.")

    def stop(*names):
        for name in names:
            fleet.services[name].process.send_signal(signal.SIGTERM)
            assert fleet.services[name].process.wait(120) == 0, fleet.services[name].output
            fleet.services[name].close()

    def steps_of(player):
        return int(fleet.redis.client.hget(keys.room(player["room"])[0], "seq"))

    with Fleet(tmp_path, **release.variables) as fleet:
        fleet.add_gateway("gateway").until_said("The gateway is running")
        start_rooms()
        url = fleet.url
        for folder in release.starters:
            run(url, "deploy", folder, "--no-check", **release.variables)
        with FirstPlayers(release, url) as players:
            players.ask("begin", OPERATOR_TOKEN)
            players.ask("stir")
            stop("warden", "head")
            seen = players.ask("look")
            past_grace = steps_of(seen["ann"]) + 35 * 20  # arena has 30 s, at 20 Hz
            del fleet.variables["PYTHONPATH"]
            start_rooms()
            wait_until(lambda: steps_of(seen["ann"]) > past_grace, "today's node to run the arena for a while", 180)
            stop("gateway")
            fleet.add_gateway("gateway", url.rpartition(":")[2]).until_said("The gateway is running")
            players.ask("wait_for_new_owners", seen)
            assert_as_last_seen(players.ask("look"), seen)
            players.ask("move")
            assert_it_plays_to_the_end(url, players, seen)
