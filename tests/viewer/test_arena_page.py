"""Arena in Chromium, on the real stack, played as a person would."""

import gzip
import math
import urllib.request
from functools import partial

import pytest

from support.gateways import eventually
from support.looks import DRAW_SELDOM
from support.pages import WAIT_MS, play
from tickroom.client import join

HOSTILE = "<img src=x onerror=a()>"
PHONE = {"viewport": {"width": 320, "height": 480}, "has_touch": True, "is_mobile": True}
OTHER = "room.snapshot.entities.find((each) => each.kind === 'Runner' && each.id !== me.id)"
COUNT_FIRES = """((send) => {
    window.fires = 0;
    room.send = (values) => { fires += Boolean(values.fire); send(values); };
})(room.send.bind(room))"""


async def enter(chromium, stack, room, context=None, **query):
    tab = await play(chromium, stack.url, "arena", context, room=room, **query)
    await tab.until("document.querySelector('.round')?.textContent && (!me || (me.grounded && room.stats.predicting))")
    await tab.read(DRAW_SELDOM)
    return tab


async def watch_height(tab, who="me"):
    """A jump is over too soon to be polled for."""
    await tab.read(f"window.peak = 0, room.on('snapshot', (now) => peak = Math.max(peak, now.entity({who}.id).pos.z))")


async def jump_is_seen(jumper, watcher):
    """The client drops a press while the room is silent or the page frozen, so a person would press again."""
    await jumper.page.keyboard.press("Space")
    await watcher.until(f"room.snapshot.tick >= {await watcher.read('room.snapshot.tick') + 20}")
    return await watcher.read("peak > 2")


async def test_two_tabs_walk_jump_collect_and_chat(chromium, stack):
    ann = await enter(chromium, stack, "two-tabs", name="Ann")
    # The second spawn faces the first. From there, a key let go three seconds late would take the other's only coin.
    async with join(stack.url, "arena", room="two-tabs"):
        other = await enter(chromium, stack, "two-tabs", name=HOSTILE)
    for tab in (ann, other):
        await tab.until("room.snapshot.entities.filter((each) => each.kind === 'Runner').length === 2")
    assert abs(await ann.read(f"me.pos.x - {OTHER}.pos.x")) > 10

    ahead = await ann.read("viewer.orbit.yaw")
    await ann.read(f"viewer.orbit.yaw = Math.atan2({OTHER}.pos.y - me.pos.y, {OTHER}.pos.x - me.pos.x)")
    await ann.page.locator(".tr-name").wait_for()
    assert await ann.page.locator(".tr-name").all_inner_texts() == [HOSTILE]
    await ann.read(f"viewer.orbit.yaw = {ahead}")

    for tab, watcher in ((ann, other), (other, ann)):
        await tab.page.keyboard.down("w")
        await watcher.until(f"{OTHER}.score >= 1")
        await tab.page.keyboard.up("w")
        await watch_height(watcher, OTHER)
        await eventually(partial(jump_is_seen, tab, watcher), "a jump", WAIT_MS / 1000)
        await watcher.until(f"viewer.figure({OTHER}.id).position.distanceTo({OTHER}.pos) < 0.01")

    assert await other.page.get_by_label("Chat").get_attribute("placeholder") == "Chat (Enter)"
    await other.page.keyboard.press("Enter")
    await other.page.keyboard.type("<b>w</b>\n")
    await ann.page.locator(".chat p", has_text=f"{HOSTILE}<b>w</b>").wait_for()
    scores = await ann.read("[...document.querySelectorAll('.tr-scores li')].map((row) => row.textContent)")
    assert sorted(scores) == [HOSTILE + str(await ann.read(f"{OTHER}.score")), f"Ann{await ann.read('me.score')}"]
    assert await ann.page.locator("#root img, .chat p b").count() == 0
    await ann.until(r"/^\d+ ms$/.test(document.querySelector('.ping').textContent)")
    assert ann.errors == other.errors == []


async def test_a_shot_at_the_crosshair_hits_and_is_drawn_once(chromium, stack):
    ann = await enter(chromium, stack, "crosshair")
    other = await enter(chromium, stack, "crosshair")
    await other.read("viewer.dispose()")
    await ann.until(f"viewer.figure({OTHER}.id)")
    await ann.read(
        f"""window.tracers = 0, viewer.scene.addEventListener('childadded', () => tracers++),
        viewer.orbit.yaw = Math.atan2({OTHER}.pos.y - me.pos.y, {OTHER}.pos.x - me.pos.x),
        viewer.orbit.pitch = -Math.atan2(viewer.orbit.height, viewer.figure({OTHER}.id).position.distanceTo(me.pos)),
        room.on('event', (event) => window.shot = event), 0"""
    )
    await ann.page.keyboard.press("f")
    await ann.until("window.shot")
    assert await ann.read(f"[shot.predicted, shot.data.victim === {OTHER}.id, tracers]") == [True, True, 1]

    drawn = "['fence-collision', 'walls'].map((name) => viewer.scene.getObjectByName(name).layers.isEnabled(0))"
    assert await ann.read(drawn) == [False, True]
    fence, roof = "{x: 0, y: 0, z: 8}, {x: 1, y: 0, z: 0}", "{x: 19.5, y: 19.5, z: 20}, {x: 0, y: 0, z: -1}"
    assert await ann.read(f"[viewer.ray({fence}, 99).point.x, viewer.ray({roof}, 99).point.z]") == pytest.approx(
        [18, 6]
    )


async def test_a_reload_returns_to_the_same_seat_within_the_size_limit(chromium, stack):
    tab = await enter(chromium, stack, "reload")
    await tab.page.keyboard.down("ArrowUp")
    await tab.until("me.score >= 1")
    await tab.page.keyboard.up("ArrowUp")
    before = await tab.read("[room.id, room.seat, me.id]")
    await tab.page.reload()
    await tab.until("viewer && me.score >= 1")
    assert await tab.read("[room.id, room.seat, me.id]") == before

    assert all(url.startswith(stack.url) for url in tab.fetched)
    code = {url for url in tab.fetched if "/static/" in url or url.endswith((".js", ".wasm"))}
    assert {"viewer.js", "client.js", "view.js"} <= {url.rpartition("/")[2] for url in code}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert sum(len(gzip.compress(direct.open(url).read(), 6)) for url in code) <= 500_000


async def test_touch(chromium, stack):
    tab = await enter(chromium, stack, "touch", PHONE)
    screen = await tab.page.context.new_cdp_session(tab.page)

    async def touch(kind, *points):
        await screen.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in points]}
        )

    await touch("touchStart", (80, 400))
    await touch("touchMove", (80, 330))
    await tab.until("me.score >= 1")
    await touch("touchEnd")
    await tab.until("me.vel.x === 0 && me.vel.y === 0")
    await watch_height(tab)
    await tab.page.get_by_role("button", name="jump").tap()
    await tab.until("peak > 2")
    heading = await tab.read("me.heading")
    await touch("touchStart", (200, 250))
    await touch("touchMove", (300, 250))
    await tab.until(f"Math.abs(me.heading - {heading - 0.6}) < 0.01")
    assert await tab.read("me.loaded_at") == 0  # no touch was taken for a click


async def test_gamepad_and_mouse(whole_chromium, stack):
    async def click_has_shot():
        await tab.page.mouse.click(240, 160)
        return await tab.read("me.loaded_at > 0")

    tab = await enter(whole_chromium, stack, "gamepad")
    # Chromium has no way to plug one in, so the browser's own list is what is replaced.
    await tab.read("window.pad = { axes: [0.1, -1, 0, 0], buttons: [] }, navigator.getGamepads = () => [null, pad], 0")
    await tab.until("me.score >= 1")
    await tab.read("pad.axes = [0.1, 0.05, 0, 0]")
    await tab.until("me.vel.x === 0 && me.vel.y === 0")
    await watch_height(tab)
    await tab.read("pad.buttons = [{ pressed: true }]")
    await tab.until("peak > 2 && me.grounded")

    await tab.read(COUNT_FIRES)
    await tab.page.mouse.click(240, 160)
    await tab.until("document.pointerLockElement")
    assert await tab.read("fires") == 0  # the click that captures the mouse is no shot
    await tab.page.mouse.click(240, 160)
    assert await tab.read("fires") == 1
    # Each click is a press, but the client drops a press while the room is silent or the page frozen, as under load.
    await eventually(click_has_shot, "a shot", WAIT_MS / 1000)
    yaw = await tab.read("viewer.orbit.yaw")
    await tab.page.mouse.move(340, 160)
    await tab.until(f"Math.abs(viewer.orbit.yaw - {yaw}) > 0.1 && Math.cos(me.heading - viewer.orbit.yaw) > 0.9999")

    await tab.page.keyboard.down("d")
    await tab.until("Math.hypot(me.vel.x, me.vel.y) > 4.9")
    vel, heading = await tab.read("[me.vel, me.heading]")
    assert math.sin(math.atan2(vel["y"], vel["x"]) - heading) == pytest.approx(-1, abs=0.01)
    await tab.read("dispatchEvent(new Event('blur'))")
    await tab.until("me.vel.x === 0 && me.vel.y === 0")
