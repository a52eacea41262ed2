"""The console, in Chromium."""

import os
import re
from pathlib import Path

import pytest
from playwright.async_api import expect

from support.gateways import OPERATOR
from support.operating import READER, closing_of
from support.pages import WAIT_MS, new_tab
from tickroom.errors import TickroomError

MARKUP = "<img src=x onerror=a=1>"
A_LINE = re.compile("M.*L")

expect.set_options(timeout=WAIT_MS)


class Console:
    def __init__(self, tab):
        self.tab, self.page = tab, tab.page

    def panel(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    async def act(self, panel, label, done=True, **fields):
        await self.panel(panel).get_by_role("button", name=label, exact=True).first.click()
        for name, value in fields.items():
            field = self.page.locator(f"dialog [name={name}]")
            if isinstance(value, Path):
                await field.set_input_files(value)
            else:
                await (field.check() if value is True else field.fill(value))
        await self.page.locator("dialog").get_by_role("button", name=label).click()
        if done:
            await expect(self.page.locator("dialog")).to_have_count(0)

    async def photograph(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            await self.page.screenshot(path=f"{folder}/console-{name}.png", full_page=True)


@pytest.fixture
async def console(chromium):
    opened = Console(await new_tab(chromium, viewport={"width": 1280, "height": 720}))
    yield opened
    assert opened.tab.errors == []


async def test_an_operator_watches_a_room_and_acts_on_it(operator, hosts, console):
    page = console.page
    await operator.deploy(tick_hz=10)
    await page.goto(f"{operator.url}/console#token={OPERATOR}")
    await expect(console.panel("Rooms")).to_contain_text("There are no such rooms.")
    assert OPERATOR not in page.url + await page.evaluate("JSON.stringify([localStorage, sessionStorage])")

    async with operator.join(room=MARKUP, options={"name": MARKUP}) as seat:
        await seat.command("say", text=MARKUP)
        with pytest.raises(TickroomError):
            await seat.command("fail", text=MARKUP)
        await expect(console.panel("Rooms")).to_contain_text(MARKUP)
        await console.act("Nodes", "Drain")
        await expect(console.panel("Nodes")).to_contain_text("draining")
        await console.act("Games and builds", "Close", reason="Lunch.")
        assert (await operator.front.join(game="mine")).error == (409, "game_closed")
        await console.act("Games and builds", "Open")
        await expect(page.locator("figure", has_text="Players")).to_contain_text("seated 1")
        await console.photograph("overview")

        await page.get_by_role("link", name=seat.room).click()
        for panel in ("Room", "Seats", "Errors", "Log", "State"):
            await expect(console.panel(panel)).to_contain_text(MARKUP)
        assert await page.locator("main img").count() == 0
        await expect(console.panel("State")).to_contain_text('"vein": 42')
        await expect(page.locator("figure", has_text="Tick time").locator("path").last).to_have_attribute("d", A_LINE)
        await hosts.drain(seat.room)
        await expect(console.panel("Generations")).to_contain_text("moved")
        await console.act("Room", "Tune", wage="4")
        assert await seat.command("earn") == 4
        await console.photograph("room")

        async with page.context.expect_page() as opening:
            await console.act("Room", "Spectate")
        watching = await opening.value
        await expect(watching.locator("#root")).to_have_text("Dug: 4")
        assert await watching.evaluate("opener") is None
        await console.act("Room", "Message", text=MARKUP)
        await expect(watching.locator("#notices")).to_contain_text(MARKUP)
        await watching.close()

        await console.act("Room", "Sleep", done=False)
        await expect(page.locator("dialog")).to_contain_text("keep the room awake")
        await console.photograph("refusal")
        await page.get_by_role("button", name="Cancel").click()
        await console.act("Seats", "Ban", reason=MARKUP)
        assert (await closing_of(seat)).code == "account_banned"

    await console.act("Room", "Sleep", force=True)
    await console.act("Room", "Wake")
    await console.act("Room", "Delete")
    await expect(console.panel("Rooms")).to_contain_text("There are no such rooms.")
    await page.get_by_role("link", name="Bans").click()
    await expect(console.panel("Bans of mine")).to_contain_text(MARKUP)
    await console.act("Bans of mine", "Lift")
    await page.get_by_role("link", name="Audit trail").click()
    await expect(console.panel("Audit trail").locator("tbody tr").first).to_contain_text("unban")
    await console.photograph("audit")


@pytest.mark.long
async def test_seats_are_freed_and_rooms_resumed_released_and_ended(operator, hosts, console):
    async def visit(room):
        await console.page.goto(f"{operator.url}/console#/rooms/{room}")
        await expect(console.panel("Room")).to_contain_text(room)

    async def state_of(room):
        return (await operator.get(f"rooms/{room}"))["state"]

    await console.page.goto(f"{operator.url}/console#token={OPERATOR}")
    async with operator.join(room="pit") as kicked, operator.join(room="pit") as recalled:
        await visit(kicked.room)
        await console.act("Seats", "Kick", reason="Out.")
        assert (await closing_of(kicked)).message == "Out."
        await expect(console.panel("Seats")).not_to_contain_text(kicked.account)
        await console.act("Seats", "Recall")
        assert (await operator.store.homes.get("mine", recalled.account)).room is None

    for name, action in [("shaft", "Release characters"), ("pit", "Resume")]:
        room = (await operator.front.join(game="mine", room=name)).ok["room"]
        await operator.post(f"rooms/{room}/tune", tunables={"wage": 7})
        await operator.set_aside(hosts, room)
        await visit(room)
        await console.act("Room", action)
        assert (await state_of(room) == "ended") == (action != "Resume")
    await console.act("Room", "End")
    assert await state_of(room) == "ended"


async def test_data_is_exported_imported_and_expired(operator, redis_server, console, tmp_path):
    page, seat = console.page, await operator.sleeping_room("pit", "earn")
    await page.goto(f"{operator.url}/console#token={OPERATOR}")
    async with page.expect_download() as downloading:
        await console.act("Cluster", "Export")
    await (await downloading.value).save_as(tmp_path / "all.tickroom")
    redis_server.client.flushall()
    await console.act("Cluster", "Import", file=tmp_path / "all.tickroom")
    await expect(console.panel("Rooms")).to_contain_text(seat.room)

    await console.act("Games and builds", "Expire", days="0")
    await expect(page.locator("#done")).to_have_text("1 room would expire.")
    await console.act("Games and builds", "Expire", days="0", real=True)
    await expect(page.locator("#done")).to_have_text("1 room expired.")
    assert (await operator.get("rooms"))["rooms"] == []


async def test_the_console_needs_a_token_respects_its_scope_and_says_when_it_is_stale(operator, console):
    page = console.page
    response = await page.goto(f"{operator.url}/console")
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
    assert (await operator.front.get("/static/console.html")).status == 404
    for token, shown in (("wrong", "that is not one"), (READER, "Games and builds")):
        await page.get_by_label("Operator's token").fill(token)
        await page.get_by_role("button", name="Sign in").click()
        await expect(page.locator("body")).to_contain_text(shown)
    await console.act("Games and builds", "Close", done=False)
    await expect(page.locator("dialog")).to_contain_text("lacks the scope")
    await operator.front.stop()
    await expect(page.locator("#trouble")).to_contain_text("stale")
