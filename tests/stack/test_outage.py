"""Our own outage, on real processes and in Chromium."""

import asyncio

import pytest

from support.games import write_game
from support.gateways import OPERATOR, eventually, front_at
from support.pages import play
from support.stacks import DevStack
from support.witness import LEDGER

pytestmark = pytest.mark.long

GRACE_S = 8
WHO = "[room.account, room.id, room.code, me.id]"


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outage")
    toml = f'id = "ledger"\nseats = 2\ngrace_s = {GRACE_S}\nreserve_s = {GRACE_S}\nempty_s = 0\ntick_hz = 5\n'
    files = {"rules.py": (LEDGER / "rules.py").read_text(), "view.js": "export default () => {};"}
    with DevStack(folder, write_game(folder / "game", "", toml, files)) as stack:
        yield stack


@pytest.mark.parametrize("ending", ["interrupt", "crash"])
async def test_matches_outlive_a_stop_of_the_whole_stack_that_is_longer_than_their_grace(own_stack, chromium, ending):
    stack = own_stack
    tabs = [await play(chromium, stack.url, "ledger", **query) for query in ({"private": 1}, {})]
    assert [await tab.read("room.command('pay')") for tab in tabs] == [1, 1]
    before = [await tab.read(WHO) for tab in tabs]
    (_, private, code, _), (_, public, _, _) = before
    async with front_at(stack.url) as front:
        expected = await front.guest()
        assert (
            await front.post(f"/v1/rooms/{public}/reservations", OPERATOR, json={"seats": {expected["account"]: {}}})
        ).ok == {}

    await asyncio.to_thread(getattr(stack, ending))
    for tab in tabs:
        await tab.until("room.status === 'reconnecting'")
    await asyncio.sleep(GRACE_S)
    await asyncio.to_thread(stack.start)

    async with front_at(stack.url) as front:
        assert (await front.join(game="ledger", id=public)).error == (409, "room_full")
        assert (await front.join(expected["token"], "ledger", id=public)).ok["room"] == public
        for tab, who in zip(tabs, before, strict=True):
            await tab.until("room.status !== 'reconnecting'")
            assert await tab.read("room.command('pay')") == 2
            await tab.until("me.paid === 2")
            assert (await tab.read(WHO), tab.errors) == (who, [])
        friend = await play(chromium, stack.url, "ledger", code=code, name="Bo")
        assert await friend.read("Promise.all([room.id, room.command('pay')])") == [private, 3]
        for room in (private, public):
            assert (await front.post(f"/v1/rooms/{room}/end", OPERATOR)).ok


async def test_a_private_room_keeps_its_code_and_its_score_while_its_host_is_away(own_stack, chromium):
    host = await play(chromium, own_stack.url, "ledger", private=1)
    assert await host.read("room.command('pay')") == 1
    account, room, code, _ = await host.read(WHO)
    await host.page.goto("about:blank")
    await eventually(lambda: own_stack.room(room)["state"] == "asleep", "the grace to end and the room to sleep", 60)

    friend = await play(chromium, own_stack.url, "ledger", code=code, name="Bo")
    assert await friend.read("Promise.all([room.id, room.command('pay')])") == [room, 2]
    await host.page.go_back()
    await host.until("room.status === 'live'")
    assert await host.read("[room.account, room.id, room.code, me.paid]") == [account, room, code, 1]
