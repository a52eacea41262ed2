"""Assets, collection, and the commands."""

import asyncio
import hashlib
import json

from aiohttp import web

from support.games import make_build, write_game
from support.gateways import OPERATOR, open_front
from support.mint import ADDED, CENTS, FIRST, mint, mint_toml
from support.pages import play
from support.servers import free_port
from tickroom.starters import starter_folder
from tickroom_actors.cluster.cluster import Node
from tickroom_actors.store import releases
from tickroom_actors.store.builds import COLLECTING, PIN
from tickroom_actors.store.collecting import collect
from tickroom_actors.store.hosts import probe_of
from tickroom_actors.warden.pool import Member, Pool, Survey

OPEN_GROUND = """
id = "arena"
shapes = [{shape = "box", size = [1000, 1000, 2], at = [0, 0, -1]}]
spots = {"spawn.1" = [0, 0, 0.7], "coin.1" = [0, 20, 0.7]}
"""


def with_asset(note, asset=b"sound"):
    return make_build(f"{FIRST}# {note}", mint_toml(), {"assets/a b.ogg": asset})


async def unpin(store):
    for key in await store.redis.scan(f"{PIN}*"):
        await store.redis.call("DEL", key)


async def test_an_asset_has_one_address_in_every_build_and_rules_have_none(studio):
    addresses = set()
    for build in (with_asset("one"), with_asset("two")):
        await studio.deploy(build)
        async with studio.front.http.get(f"{studio.front.url}/v1/builds/{build.id}/files/assets/a b.ogg") as reply:
            assert (await reply.read(), reply.content_type) == (b"sound", "audio/ogg")
            assert "immutable" in reply.headers["Cache-Control"]
            addresses.add(reply.url.path)
    assert addresses == {f"/v1/assets/{hashlib.sha256(b'sound').hexdigest()}/a b.ogg"}
    rules = build.manifest["files"]["rules.py"]["sha256"]
    for hidden in (rules, "nonsense"):
        assert (await studio.front.get(f"/v1/assets/{hidden}/rules.py")).error == (404, "file_not_found")


async def test_only_builds_that_nothing_uses_are_collected(studio, monkeypatch):
    monkeypatch.setattr(releases, "MAX_EARLIER", 1)
    store, slept, unused = studio.store, mint(), with_asset("unused", b"only here")
    await studio.deploy(slept)
    bob = await studio.play("hall", earn=1)
    await studio.put_to_sleep(bob)
    await studio.deploy(unused)
    await studio.deploy(mint(ADDED))
    await studio.deploy(mint(CENTS, 2), live=True)
    assert await collect(store) == []  # all are fresh
    await unpin(store)
    assert await collect(store) == [unused.id]
    assert not await store.redis.scan(f"*{hashlib.sha256(b'only here').hexdigest()}*")
    assert (await studio.play("hall", token=bob.token)).latest.me.cents == 100
    assert await collect(store) == []  # the save from before the migration still needs its build
    assert (await store.builds.load(slept.id)).files == slept.files
    gone = await studio.front.post("/v1/games/mint/deploys", OPERATOR, json={"build": unused.id})
    assert gone.error == (404, "build_not_found")

    await store.redis.call("SET", COLLECTING, 1)
    uploading = asyncio.create_task(store.builds.put(unused))
    assert not (await asyncio.wait([uploading], timeout=0.1))[0]
    await store.redis.call("DEL", COLLECTING)
    await uploading


def test_the_pool_keeps_the_spare_that_a_deploy_has_warmed_and_starts_one_on_a_node_that_it_asks_about():
    nodes = [Node("a" * 16, "a", 2, 2), Node("c" * 16, "c", 1, 2)]
    members = {"aaaaaaaa-1": Member("a", "", True), "aaaaaaaa-2": Member("a", "next", True)}
    plan = Pool(1).plan(Survey(nodes, set(members), members, [], ["next", probe_of("c")]), 0)
    assert (plan.retire, [start.node for start in plan.start]) == ([], ["c" * 16])


async def test_the_commands_check_deploy_refuse_and_roll_back(studio, tmp_path):
    await studio.deploy(mint())
    ann = await studio.play("<hall>", earn=1)

    def game(name, rules):
        return write_game(tmp_path / name, rules, mint_toml(tick_hz=20))

    failing = FIRST.replace("randrange(1000)", "randrange(len(self.level.spots('vein')))")
    faulty = await studio.run("deploy", game("faulty", failing))
    assert "warning: No level has the group 'vein'" in faulty.stderr
    assert faulty.returncode == 1 and "[check_failed]" in faulty.stderr and "Uploading" not in faulty.stderr
    refused = await studio.run("deploy", game("renamed", FIRST.replace("minted", "struck")), "--live", "--no-check")
    assert refused.returncode == 1 and f"room {ann.room} ('<hall>'): Mint.minted" in refused.stdout
    done = await studio.run("deploy", game("added", ADDED), "--live", "--no-check")
    assert done.returncode == 0 and "rooms moved: 1" in done.stdout and "Uploading" in done.stderr
    back = json.loads((await studio.run("rollback", "mint", "--json")).stdout)
    assert (back["build"], back["moved"], await ann.command("earn")) == (mint().id, 1, 2)


async def test_a_page_takes_a_new_kernel_from_another_origin_without_a_reload(studio, chromium, redis_url):
    def arena(speed, view=""):
        rules = (starter_folder("arena") / "rules.py").read_text().replace("* Tuning.speed", f"* {speed}")
        return make_build("", OPEN_GROUND, {"rules.py": rules, "view.js": f"export default () => {{}}; {view}"})

    async def pull_through(request):
        async with front.http.get(front.url + request.path, headers={"Origin": request.headers["Origin"]}) as reply:
            pulled.append(request.match_info["name"])
            passed = {name: reply.headers[name] for name in ("Content-Type", "Access-Control-Allow-Origin")}
            return web.Response(body=await reply.read(), headers=passed)

    pulled, port, app = [], free_port(), web.Application()
    app.router.add_get("/v1/assets/{hash}/{name}", pull_through)
    cache = web.AppRunner(app, shutdown_timeout=0.1)
    await cache.setup()
    await web.TCPSite(cache, "127.0.0.1", port).start()
    await studio.deploy(arena(2.0))
    async with open_front(redis_url, asset_url=f"http://127.0.0.1:{port}") as front:
        tab = await play(chromium, front.url, "arena")
        await tab.read("window.marked = true")
        for speed in (2.0, 7.0):
            await studio.deploy(build := arena(speed), live=True)
            await tab.until(f"room.game.build === '{build.id}' && room.stats.predicting && me.grounded")
            await tab.read("room.send({x: 1})")
            await tab.until(f"room.draw().me.vel.x === {speed} && me.vel.x === {speed} && room.stats.predicting")
            await tab.read("room.send({x: 0})")
            await tab.until("me.vel.x === 0")
        assert await tab.read("window.marked") and not tab.errors
        assert pulled.count("kernel.wasm") == 2

        seat = await tab.read("room.seat")
        async with tab.page.expect_navigation():
            await studio.deploy(arena(7.0, "// another view"), live=True)
        await tab.until(f"room.status === 'live' && room.seat === {seat} && !window.marked")
    await cache.cleanup()


TWO_HALLS = """
class Guest(Player):
    @command
    def travel(self) -> None:
        self.room.transfer(self, Destination("yard"))

class Hall(Room):
    def on_join(self, seat: Seat) -> Guest:
        return Guest()
"""
WASHING = """
    def tick(self) -> None:
        if not self.all(Line):
            self.spawn(Line().between(Vec3(2, 0, 1), Vec3(4, 0, 1))).anchor(0)

from tickroom.physics.soft import Cord, Rope

class Line(Rope):
    cord = Cord()
"""


async def test_a_page_draws_the_ropes_that_a_deploy_or_a_portal_brings_without_a_reload(studio, chromium):
    toml = 'id = "halls"\n[kinds.hall]\nclass = "Hall"\n[kinds.yard]\nclass = "Hall"\n'
    is_drawn = "room.snapshot.entities.some(({ id }) => viewer.scene.getObjectByName(`soft:${id}`))"
    await studio.deploy(make_build(TWO_HALLS, toml))
    tab = await play(chromium, studio.front.url, "halls")
    await tab.until("viewer && (window.unbroken = true)")
    await studio.deploy(make_build(TWO_HALLS + WASHING, toml), live=True)
    await tab.until(is_drawn)
    await tab.read("room.command('travel').catch(() => {})")
    await tab.until(f"room.game.kind === 'yard' && {is_drawn}")
    assert (await tab.read("window.unbroken"), tab.errors) == (True, [])
