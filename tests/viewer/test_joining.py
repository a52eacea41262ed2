"""How players find their friends' rooms, and what they are told when they cannot."""

import pytest
from playwright.async_api import expect

from support.gateways import open_front
from support.hosts import LocalHosts
from support.looks import PHONE, look_over
from support.pages import new_tab, play
from tickroom.bundle.builder import build_game
from tickroom.client import join
from tickroom.starters import starter_folder

FINDER = "Code, link or room name"
TWO_SEATS = ("seats = 12", "seats = 2")


def card(tab):
    return tab.page.locator("#notices .card")


async def test_a_friend_is_invited_on_a_phone_and_asked_for_a_name(chromium, site):
    await site.serve("quiz", ('title = "Quiz"', 'title = "The long-titled Friday evening quiz"'))
    ann, bob = await play(chromium, site.url, "quiz", PHONE, private=1, name="Ann"), await new_tab(chromium, **PHONE)
    await ann.page.get_by_role("button", name="Invite").tap()
    await expect(card(ann)).to_contain_text(await ann.read("room.code"))
    for shown in ann.page.locator("#bar .place"), ann.page.get_by_label("Link to this room"):
        assert await shown.evaluate("(it) => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight")
    await look_over(ann.page, "invite")
    link = await ann.page.get_by_label("Link to this room").input_value()
    await ann.page.keyboard.press("Escape")
    await expect(card(ann)).to_have_count(0)

    await bob.page.goto(f"{link}.")
    await bob.page.get_by_label("Your name").fill("Bob")
    await look_over(bob.page, "name")
    await bob.page.keyboard.press("Enter")
    await ann.until("String(room.snapshot.entities.map((each) => each.name)) === 'Ann,Bob'")
    await bob.page.reload()
    await bob.until("me.name === 'Bob'")
    assert (await card(bob).count(), ann.errors, bob.errors) == (0, [], [])


@pytest.mark.long
async def test_a_name_that_is_given_later_is_offered_for_the_seat(chromium, site):
    await site.serve("quiz")
    ann, bob = await play(chromium, site.url, "quiz", room="late", name="Ann"), await new_tab(chromium)
    await ann.page.get_by_role("button", name="Invite").click()
    link = await ann.page.get_by_label("Link to this room").input_value()
    await bob.page.goto(f"{link}).")
    await bob.page.get_by_role("button", name="Join").click()
    await bob.until("me.name === 'Player 2'")

    await bob.page.goto(site.url)
    await bob.page.get_by_label("Your name").fill("Bob")
    await bob.page.goto(link)
    await bob.page.get_by_role("button", name="Join again").click()
    await ann.until("String(room.snapshot.entities.map((each) => each.name)) === 'Ann,Bob'")


async def test_one_field_takes_a_code_a_link_or_a_name(chromium, site):
    await site.serve("quiz")
    tab = await new_tab(chromium, **PHONE)

    async def follow(text, told):
        await tab.page.goto(site.url)
        await tab.page.get_by_label("Your name").fill("Bob")
        await tab.page.get_by_label(FINDER).fill(text)
        await expect(tab.page.locator(".finder p")).to_contain_text(told)
        await tab.page.keyboard.press("Enter")
        await tab.page.wait_for_url("**/play/**")
        await tab.until("me")
        return await tab.read("room.id")

    async with join(site.url, "quiz", private=True) as ann, join(site.url, "quiz", room="Friday Night") as cy:
        assert await follow(f" {ann.code[:3].lower()}-{ann.code[3:]}", "private room") == ann.room
        assert await follow(f"Come to https://elsewhere.example/play/quiz?code={ann.code}!", "link") == ann.room
        assert await follow("friday  night", "Joins the public room “Friday Night”") == cy.room
        await follow("Sunday Lunch", "Creates the public room “sunday lunch”")
        await tab.page.get_by_role("button", name="Leave").tap()
        await expect(tab.page.locator(".rooms li")).to_have_text(["Friday Night1/12WatchJoin"])
        assert {room["name"] for room in (await site.get("rooms"))["rooms"]} == {None, "Friday Night", "sunday lunch"}

    for text, told in [("K7Q2M0", "private room"), ("https://a.example/", "does not lead"), ("x" * 129, "at most")]:
        await tab.page.get_by_label(FINDER).fill(text)
        await expect(tab.page.locator(".finder p")).to_contain_text(told)
    await tab.page.get_by_label(FINDER).fill("Book club")
    await expect(tab.page.locator(".finder button")).to_have_text("Create")
    await look_over(tab.page, "home-phone")


async def test_the_home_page_puts_a_games_default_kind_first(chromium, site):
    for starter in ("quiz", "town"):
        await site.serve(starter)
    tab = await new_tab(chromium, viewport={"width": 1000, "height": 560})
    await tab.page.goto(site.url)
    await expect(tab.page.locator(".start")).to_have_text(["Play", "Play town", "Play dungeon"])
    await tab.page.get_by_label(FINDER).last.fill("No such place")
    await expect(tab.page.locator(".finder p").last).to_contain_text("No room is named")
    await look_over(tab.page, "home")


async def test_each_refusal_and_ending_has_a_way_on(chromium, site):
    await site.serve("quiz", TWO_SEATS)
    tab = await new_tab(chromium, **PHONE)
    page = tab.page
    async with join(site.url, "quiz", private=True) as ann, join(site.url, "quiz", code=ann.code) as bob:
        await page.goto(f"{site.url}/play/quiz?id=not an id&name=Cy")
        await expect(card(tab).locator("h2")).to_have_text("This link does not work")
        assert "^" not in await card(tab).inner_text()

        await page.goto(f"{site.url}/play/quiz?code=222222&name=Cy")
        await expect(page.get_by_label(FINDER)).to_have_value("222222")
        await look_over(page, "wrong-code")
        await page.get_by_label(FINDER).fill(ann.code)
        await page.keyboard.press("Enter")
        await expect(card(tab).locator("h2")).to_have_text("This room is full")
        assert "free seats" not in await card(tab).inner_text()
        await look_over(page, "full")

        await page.get_by_role("link", name="Watch").tap()
        await expect(page.locator("#bar")).to_contain_text(f"Watching · Code {ann.code}")
        await look_over(page, "watching")
        await site.post(f"rooms/{ann.room}/kick", seat=await tab.read("room.seat"))
        await page.get_by_role("button", name="Watch again").tap()
        await bob.leave()
        await page.get_by_role("button", name="Join").tap()
        await expect(page.locator(".players .me")).to_contain_text("Cy")

        await site.post(f"rooms/{ann.room}/end")
        await expect(card(tab).get_by_role("link")).to_have_text(
            ["New private room", "Play in a public room", "All games"]
        )
        await page.get_by_role("link", name="New private room").tap()
        await expect(page.locator(".players .me")).to_contain_text("Cy")
        assert await tab.read("room.code") not in (None, ann.code)
    assert tab.errors == []


async def test_a_full_cluster_is_told_of_while_the_page_keeps_trying(chromium, redis_url):
    async with LocalHosts(redis_url, spares=0) as hosts, open_front(redis_url) as front:
        await hosts.store.builds.publish(build_game(starter_folder("quiz")))
        tab = await new_tab(chromium, **PHONE)
        await tab.page.goto(f"{front.url}/play/quiz?name=Ann")
        await expect(tab.page.locator("#notices")).to_have_text("The game is busy. Still trying to join…")
        await look_over(tab.page, "busy")
        hosts.spares = 1
        await tab.until("me")
        await expect(tab.page.locator("#notices")).to_be_empty()


async def test_a_link_to_quick_play_survives_a_full_stop(chromium, site):
    await site.serve("quiz")
    tab = await new_tab(chromium)
    await tab.page.goto(f"{site.url}/play/quiz.")
    await tab.until("me")


async def test_an_operators_seat_offers_nothing_that_it_cannot_do(chromium, site):
    await site.serve("quiz")
    tab = await new_tab(chromium)
    async with join(site.url, "quiz", private=True) as ann:
        await tab.page.goto(site.url + (await site.post(f"rooms/{ann.room}/spectate"))["path"])
        await expect(tab.page.locator("#bar button")).to_have_text(["Leave"])
        await site.post(f"rooms/{ann.room}/kick", seat=await tab.read("room.seat"))
        await expect(card(tab).locator("a, button")).to_have_text(["All games"])
