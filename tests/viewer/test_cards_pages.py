"""The starter cards in Chromium: from the home page through its queue to a game, "my games", boards and the console."""

import asyncio
import contextlib
import json

import pytest
from playwright.async_api import expect

from support.gateways import OPERATOR, eventually
from support.looks import PHONE, look_over
from support.pages import new_tab
from tickroom.client import join, leaderboard

MARKUP = "<img src=x onerror=a=1>"


async def has_waiting(site, count):
    return (await site.get("games/cards/queues"))["queues"][0]["waiting"] == count


@pytest.mark.long
async def test_a_match_that_is_slow_to_start_says_so_and_can_be_left(chromium, site):
    await site.serve("cards")
    page = (await new_tab(chromium, **PHONE)).page
    accepted = {"ticket": "any", "state": "accepted", "room": None}  # as while the cluster is full
    await page.route("**/wait", lambda route: route.fulfill(json=accepted), times=1)
    await page.goto(f"{site.url}/play/cards?queue=ranked")
    await page.get_by_text("a server has room").wait_for()
    await page.get_by_role("link", name="Cancel").click()
    await eventually(lambda: has_waiting(site, 0), "the ticket to go", 20)


async def test_a_ranked_game_from_the_home_page_to_the_console(chromium, site):
    await site.serve("cards")
    tab = await new_tab(chromium, **PHONE)
    page = tab.page
    await page.goto(site.url)
    await page.get_by_role("link", name="Find a match").click()
    await page.get_by_text("Finding a match").wait_for()
    await look_over(page, "cards-waiting")
    await eventually(lambda: has_waiting(site, 1), "the ticket")
    await page.get_by_role("link", name="Cancel").click()
    await eventually(lambda: has_waiting(site, 0), "the ticket to go", 20)  # sooner than it would be abandoned

    async with contextlib.AsyncExitStack() as stack:
        joining = stack.enter_async_context(join(site.url, "cards", queue="ranked", options={"name": MARKUP}))
        rival, _ = await asyncio.gather(joining, page.get_by_role("link", name="Find a match").click())
        await expect(page.locator("button.face")).to_have_count(7)
        await page.reload()
        await tab.until(f"room.id === '{rival.room}'")
        await rival.command("play_slowly")
        if rival.latest.room.turn == rival.latest.me.id:
            await rival.command("play", card=vars(rival.latest.me.hand[0]))
        await page.get_by_role("button", name="Agree to play over days").click()
        await expect(page.get_by_role("timer")).to_have_text("72 hours left")
        await look_over(page, "cards-table")

        await page.get_by_role("link", name="Come back later").click()
        await expect(page.get_by_role("region", name="My games")).to_contain_text("Your turn")
        await page.get_by_role("link", name="Open", exact=True).click()
        await page.locator("button.face:enabled").first.click()
        await expect(page.locator("button.face")).to_have_count(6)
        await page.get_by_role("button", name="Resign").click()
        await expect(page.locator(".middle h2")).to_have_text(f"{MARKUP} wins by resignation")
        await page.goto(site.url)
        await expect(page.get_by_role("region", name="My games")).to_contain_text("You lost")
        await expect(page.locator("details[open] li")).to_contain_text([f"1.{MARKUP}", "you"])
        await look_over(page, "cards-home")

    await page.set_viewport_size({"width": 1100, "height": 720})
    await page.goto(f"{site.url}/console#token={OPERATOR}")
    await page.get_by_role("link", name="Builds and errors").click()
    await expect(page.get_by_role("region", name="Queues")).to_contain_text("2 of 1")
    boards = page.get_by_role("region", name="Leaderboards")
    await expect(boards).to_contain_text(MARKUP)
    await look_over(page, "cards-console")
    await boards.get_by_role("button", name="Remove").first.click()
    await page.locator("dialog").get_by_role("button", name="Remove").click()
    await expect(boards).not_to_contain_text(MARKUP)
    assert (await leaderboard(site.url, "cards", "ranked"))["total"] == 1
    assert tab.errors == []


async def test_a_join_whose_match_is_cancelled_before_its_first_frame_waits_again(chromium, site):
    await site.serve("cards")
    tab, cut = await new_tab(chromium), []

    def cancel_the_first_match(socket):
        """The page gets its seat, and then the gateway's word that the match is off, with no frame between."""
        gateway = socket.connect_to_server()
        if cut:
            return

        def pass_on(message):
            if isinstance(message, str) and not cut:
                socket.send(message)
            elif not cut:
                cut.append(socket.url)
                error = {"code": "match_cancelled", "message": "Somebody did not turn up."}
                socket.send(json.dumps({"type": "error", "error": error, "retry": False}))

        gateway.on_message(pass_on)

    await tab.page.route_web_socket("**/socket*", cancel_the_first_match)
    await tab.page.goto(f"{site.url}/play/cards?queue=ranked")
    async with join(site.url, "cards", queue="ranked"):
        await eventually(lambda: cut, "the page's seat")
        await eventually(lambda: has_waiting(site, 1), "the page's second ticket")
    async with join(site.url, "cards", queue="ranked") as rival:
        await tab.until(f"room.id === '{rival.room}'")
    assert (await tab.page.evaluate("performance.getEntriesByType('navigation')[0].type"), tab.errors) == (
        "navigate",
        [],
    )
