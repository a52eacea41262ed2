"""In Chromium, a player gets back to their character and their seat, and each tab is another player."""

import asyncio
import json
import time
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from support.games import write_game
from support.gateways import OPERATOR, RULES, eventually
from support.pages import Tab
from support.proxies import MISHAPS, SOCKET_CUTS
from tickroom_gateway.auth import identity, signing

WHO = "[room.account, room.id, room.seat, me?.purse]"
STALL_AFTER_THE_FIRST_LOCK_REQUEST = """{
    const request = navigator.locks.request.bind(navigator.locks);
    navigator.locks.request = (...all) => {
        const answer = request(...all);
        for (const end = performance.now() + 700; !window.stalled && performance.now() < end; );
        window.stalled = true;
        return answer;
    };
}"""
TOKEN_LIFE_S = 20  # enough for a page to load and join on a busy machine

also_on_a_fleet = pytest.mark.parametrize(
    "front", ["in process", pytest.param("fleet", marks=pytest.mark.long)], indirect=True
)


@pytest.fixture
async def context(chromium):
    context, errors = await chromium.new_context(bypass_csp=True), []
    context.on("weberror", lambda error: errors.append(error.error))
    yield context
    assert errors == []


async def seated(tab):
    await eventually(lambda: tab.read("Boolean(room || document.querySelector('.card'))"), "a seat", 60)
    assert await tab.page.locator(".card").all_inner_texts() == []
    return tab


async def play(context, front, fragment="", game="table", **query):
    tab = Tab(await context.new_page())
    await tab.page.goto(f"{front.url}/play/{game}?{urlencode(query)}#{fragment}")
    return await seated(tab)


async def reload(tab):
    await tab.page.reload()
    return await seated(tab)


async def earn(tab):
    """Returns who the tab is, once its purse shows the coin."""
    purse = await tab.read("room.command('earn')")
    await tab.until(f"me.purse === {purse}")
    return await tab.read(WHO)


async def duplicate(tab):
    """A window that a page opens starts with a copy of its `sessionStorage`, as a duplicated tab does."""
    async with tab.page.context.expect_page() as opening:
        await tab.page.evaluate("void window.open(location.href)")
    return await seated(Tab(await opening.value))


async def own_page(context, front):
    """A page on the gateway's origin that has not joined anything."""
    tab = Tab(await context.new_page())
    await tab.page.goto(f"{front.url}/healthz")
    return tab


async def join(tab, urls, options="{}"):
    """Calls `join` as a studio's page would. Returns the code of its error, if any."""
    return await tab.page.evaluate(
        f"""import("/static/client.js")
            .then((client) => client.join({json.dumps(urls)}, "table", {options}))
            .then((room) => void (window.tickroom = {{ room }}), (error) => error.code ?? String(error))"""
    )


@also_on_a_fleet
async def test_a_slow_device_keeps_its_guest_and_its_seat_through_reloads(context, front):
    tab = await play(context, front)
    who = await earn(tab)
    devtools = await context.new_cdp_session(tab.page)
    await devtools.send("Emulation.setCPUThrottlingRate", {"rate": 6})
    for _ in range(5):
        assert await (await reload(tab)).read(WHO) == who
    await devtools.send("Emulation.setCPUThrottlingRate", {"rate": 1})

    await tab.page.add_init_script(STALL_AFTER_THE_FIRST_LOCK_REQUEST)
    assert await (await reload(tab)).read(f"[window.stalled, {WHO}]") == [True, who]


@pytest.mark.long
async def test_a_page_takes_over_from_one_that_has_gone_and_not_yet_let_go(context, front):
    tab = await play(context, front)
    who = await earn(tab)
    await tab.read("dispatchEvent(new PageTransitionEvent('pagehide'))")
    assert await (await duplicate(tab)).read(WHO) == who


@also_on_a_fleet
async def test_guests_find_their_characters_after_the_browser_was_closed(open_profile, front):
    async with await open_profile() as context:
        first, second = await play(context, front), await play(context, front)
        await earn(first)
        before = [await earn(first), await earn(second)]
    for room in await front.rooms():
        assert (await front.post(f"/v1/rooms/{room['id']}/end", OPERATOR)).ok
    async with await open_profile() as context:
        tabs = [await play(context, front), await play(context, front)]
        assert [await tab.read("[room.account, me.purse]") for tab in tabs] == [[before[0][0], 2], [before[1][0], 1]]


@also_on_a_fleet
async def test_each_tab_is_another_player_and_stays_that_one(context, front):
    first = await reload(await play(context, front, room="tabs"))
    tabs = [first, await play(context, front, room="tabs"), await duplicate(first)]
    who = [await earn(tab) for tab in tabs]
    assert len({account for account, *_ in who}) == 3
    assert [await (await reload(tab)).read(WHO) for tab in tabs] == who

    await first.page.close()
    await eventually(lambda: tabs[1].read("navigator.locks.query().then(({held}) => held.length === 2)"), "its lock")
    assert await (await reload(tabs[1])).read(WHO) == who[1]
    assert await (await play(context, front, room="tabs")).read(WHO) == who[0]
    assert [await tab.read("room.status") for tab in tabs[1:]] == ["live", "live"]


@pytest.mark.long
async def test_watching_or_playing_another_game_does_not_use_up_the_usual_guest(context, front):
    playing = await play(context, front, room="hall")
    others = [await play(context, front, room="hall", spectate=1), await play(context, front, game="other")]
    account, *_ = await earn(playing)
    assert [await tab.read("[room.account, room.status]") for tab in others] == [[account, "live"]] * 2


@pytest.mark.parametrize("area", ["sessionStorage", pytest.param("localStorage", marks=pytest.mark.long)])
async def test_a_guest_that_0_1_0_stored_is_found_renewed_and_kept(context, front, old_guest, area):
    account, token = old_guest(days=300)
    grant = (await front.join(token, private=True)).ok
    seat = {"room": grant["room"], "seat": grant["seat"], "code": grant["code"], "eventCursor": 0}
    tab = await own_page(context, front)
    await tab.page.evaluate(
        f"""([site, token, seat]) => {{
            sessionStorage.setItem("tickroom:tab", "tickroom:tab:" + crypto.randomUUID());
            {area}.setItem(`tickroom:client:guest:${{site}}`, JSON.stringify(token));
            sessionStorage.setItem(`tickroom:client:seat:${{site}}:table`, JSON.stringify(seat));
        }}""",
        [front.url, token, seat],
    )
    await tab.page.reload()
    assert await join(tab, front.url, "{private: true}") is None
    assert await tab.read(WHO) == [account, grant["room"], grant["seat"], 0]
    renewed = await tab.read("room.token")
    assert renewed != token

    await tab.page.goto("about:blank")
    assert await (await play(context, front)).read("[room.account, room.token]") == [account, renewed]


@pytest.mark.long
async def test_a_guest_is_deleted_only_when_it_has_expired(context, front, proxy, old_guest):
    async def account_of_a_new_tab(urls):
        tab = await own_page(context, front)
        outcome = await join(tab, urls) or await tab.read("room.account")
        await tab.page.goto(f"{front.url}/healthz")
        await eventually(lambda: tab.read("navigator.locks.query().then(({held}) => !held.length)"), "its lock")
        return outcome

    account = await account_of_a_new_tab(proxy.url)
    proxy.faults = ["html 401"] * 3
    assert await account_of_a_new_tab(proxy.url) == "bad_response"

    signer = front.gateway.identities._guests
    right_key, signer._key = signer._key, b"the key of a gateway with another secret"
    stand_in = await account_of_a_new_tab(proxy.url)
    assert account != stand_in == await account_of_a_new_tab(proxy.url)
    signer._key = right_key
    assert await account_of_a_new_tab([front.url, proxy.url]) == account

    tab, (gone, expired) = await own_page(context, front), old_guest(days=366)
    await tab.page.evaluate("localStorage.clear()")
    await tab.page.evaluate(f"sessionStorage.setItem('tickroom:client:guest:{front.url}', JSON.stringify('{expired}'))")
    assert await join(tab, front.url) is None
    assert await tab.read(f"[room.account === '{gone}', localStorage.length]") == [False, 1]


@pytest.mark.parametrize(
    "obstacle",
    [
        "delete Navigator.prototype.locks",
        "Object.defineProperty(window, 'localStorage', { get() { throw new DOMException('', 'SecurityError'); } })",
    ],
    ids=["plain http", "blocked storage"],
)
@pytest.mark.long
async def test_a_tab_keeps_its_own_guest_where_the_browser_keeps_none(context, front, obstacle):
    await context.add_init_script(obstacle)
    first, second = await play(context, front), await play(context, front)
    who = await earn(first)
    assert await second.read("room.account") != who[0]
    assert await (await reload(first)).read(WHO) == who


@pytest.mark.long
@pytest.mark.parametrize("front", ["fleet"], indirect=True)
@pytest.mark.parametrize("query", [{}, {"private": 1}], ids=["any", "private"])
async def test_a_deploy_reloads_a_page_whose_players_token_has_expired(context, front, fleet, studio, tmp_path, query):
    async def is_refused():
        return (await front.get("/v1/account", token)).error == (401, "token_expired")

    token = studio.token("ada", hours=(TOKEN_LIFE_S - identity.CLOCK_SKEW_S) / 3600)
    tab = await play(context, front, f"token={token}", **query)
    who, code = await earn(tab), await tab.read("room.code")
    await eventually(is_refused, "the token to expire")

    view = {"view.js": "export default () => void (window.hasNewView = true);"}
    async with tab.page.expect_event("load"):
        await asyncio.to_thread(fleet.deploy, write_game(tmp_path, RULES, 'id = "table"\ntick_hz = 0', view), "--live")
    await tab.until("window.hasNewView")
    assert await tab.read(f"[{WHO}, room.code]") == [who, code]
    who = await earn(tab)
    assert await (await reload(tab)).read(f"[{WHO}, room.code]") == [who, code]

    await tab.read("room.leave()")
    await tab.page.reload()
    await tab.page.locator(".card", has_text="expired").wait_for()


@pytest.mark.long
async def test_a_reload_resumes_only_the_same_player_and_request(context, front, studio):
    tab = await own_page(context, front)

    async def come_back(token, room="hall"):
        await tab.page.reload()
        return await join(tab, front.url, f"{{ token: {token}, room: '{room}' }}") or await tab.read(WHO)

    ada, bob = (f"async () => '{studio.token(name)}'" for name in ("ada", "bob"))
    failing = "() => Promise.reject(new Error('The sign-in server is down.'))"
    assert [await come_back(each) for each in (failing, "() => null")] == ["token_failed"] * 2
    as_ada = await come_back(ada)
    assert await come_back(failing) == await come_back(f"() => '{studio.token('ada', hours=-1)}'") == as_ada
    as_bob = await come_back(bob)
    assert as_bob[0] != as_ada[0]
    elsewhere = await come_back(bob, "cellar")
    assert elsewhere[0] == as_bob[0] and elsewhere[1] != as_bob[1]

    await tab.page.goto("about:blank")  # the seat is lost while the page is away
    assert (await front.post(f"/v1/rooms/{elsewhere[1]}/end", OPERATOR)).ok
    await tab.page.go_back()
    assert (await come_back(bob, "cellar"))[1] not in (elsewhere[1], as_bob[1])


@also_on_a_fleet
async def test_only_a_gateway_can_close_a_seat(context, front, proxy, studio):
    tab, options = await own_page(context, front), f"{{ token: '{studio.token('ada')}' }}"
    for earned, fault in enumerate(MISHAPS, 1):
        assert await join(tab, proxy.url, options) is None  # afresh, or each wait would be twice the last
        proxy.faults = [fault]
        await proxy.line.cut()
        await eventually(lambda: not proxy.faults, "the resume")
        assert await tab.read("room.command('earn').catch((error) => error.code)") == earned, fault

    options = f"{{ token: '{studio.token('ada', hours=-1)}' }}"
    for fault, code in [("html 404", "bad_response"), ("cut", "connection_lost"), ("no socket", "connection_lost")]:
        proxy.faults = [fault] * 3
        await tab.page.reload()
        assert await join(tab, proxy.url, options) == code
    proxy.faults = ["cut"]
    await tab.page.reload()
    assert await join(tab, proxy.url, options) is None
    assert await tab.read("me.purse") == len(MISHAPS)


@also_on_a_fleet
async def test_a_join_goes_on_to_the_next_gateway(context, front, proxy, studio):
    tab = await own_page(context, front)
    for fault in ["503", "no socket", *MISHAPS]:
        proxy.faults, proxy.asked = [fault] * 10, []
        assert await join(tab, [proxy.url, front.url], f"{{ token: '{studio.token('ada')}' }}") is None, fault
        assert proxy.asked == ["join"]
    for faults in (["503", "html 404"], ["html 404", "503"]):
        proxy.faults = faults
        assert await join(tab, [proxy.url, proxy.url]) == "store_unavailable"


async def test_a_guest_is_renewed_and_stored_by_a_reconnection_and_by_a_reload(context, front, proxy, monkeypatch):
    def let_pass(days):
        monkeypatch.setattr(signing, "time", SimpleNamespace(time=lambda: time.time() + days * 86_400))

    tab = await own_page(context, front)
    assert await join(tab, proxy.url) is None
    first = await tab.read("room.token")
    let_pass(2)
    await proxy.line.cut()
    await tab.until(f"room.token !== '{first}' && room.status === 'live'")
    second = await tab.read("room.token")
    assert second in await tab.read("JSON.stringify(localStorage)")
    let_pass(4)
    await tab.page.reload()
    assert await join(tab, proxy.url) is None
    third = await tab.read("room.token")
    assert third != second
    assert third in await tab.read("JSON.stringify(localStorage)")
    assert proxy.asked == ["guests", "join", "resume", "resume"]


async def test_the_games_refusal_steers_nothing_whatever_its_code(context, front, proxy):
    tab, urls = await own_page(context, front), [proxy.url, proxy.url]
    assert await join(tab, urls) is None
    await tab.read("room.leave()")
    guests = await tab.read("JSON.stringify(localStorage)")
    for code in ("token_expired", "invalid_token", "account_linked", "seat_gone", "bad_response", "connection_lost"):
        proxy.asked.clear()
        assert await join(tab, urls, f"{{options: {{name: 'no {code}'}}}}") == code
        assert (proxy.asked, await tab.read("JSON.stringify(localStorage)")) == (["join"], guests)


async def test_a_join_on_the_socket_is_refused_or_goes_on_to_the_next_gateway(context, front, socket_proxy, studio):
    tab, token = await own_page(context, front), f"token: '{studio.token('ada')}'"
    urls = [socket_proxy.url] * 2
    for code in ("seat_gone", "connection_lost", "store_unavailable"):
        assert await join(tab, urls, f"{{{token}, options: {{name: 'no {code}'}}}}") == code
    assert socket_proxy.asked == ["socket"] * 3

    socket_proxy.faults, socket_proxy.asked = ["503"] * 2, []
    assert await join(tab, socket_proxy.url, f"{{{token}}}") == "store_unavailable"  # its wait is too long
    assert await join(tab, urls, f"{{{token}}}") is None
    assert (await tab.read("room.command('earn')"), socket_proxy.asked) == (1, ["socket"] * 3)


async def test_a_join_whose_socket_fails_ends_with_one_seat(context, front, socket_proxy, studio):
    tab, rooms = await own_page(context, front), set()
    for fault in [*SOCKET_CUTS, "not json"]:
        socket_proxy.faults, socket_proxy.asked = [fault], []
        assert await join(tab, socket_proxy.url, f"{{token: '{studio.token(fault)}', private: true}}") is None, fault
        assert socket_proxy.asked == ["socket", "socket" if fault == "cut after joined" else "join"]
        assert await tab.read("Promise.all([room.command('earn'), room.snapshot.entities.length])") == [1, 1]
        rooms.add(await tab.read("room.id"))
        assert {room["id"] for room in await front.rooms()} == rooms


async def test_the_play_page_shows_the_games_words_whatever_its_code_and_its_own_for_ours(context, front):
    tab = Tab(await context.new_page())

    async def card_for(**query):
        await tab.page.goto(f"{front.url}/play/table?{urlencode(query)}")
        await tab.page.locator(".card").wait_for()
        return await tab.page.locator(".card").locator("h2, p").all_inner_texts()

    for code in ("build_failed", "gateway_unreachable", "token_expired", "cluster_full"):
        assert await card_for(name=f"no {code}") == ["You cannot join", "By the rules."], code
    for query in ({"option.unknown": 1}, {"queue": "unknown"}):
        assert (await card_for(**query))[0] == "This link does not work", query

    starting = {"error": {"code": "cluster_starting", "message": "It is still starting its actor."}}
    await tab.page.route_web_socket("**/socket", lambda socket: socket.close())
    await tab.page.route("**/join", lambda route: route.fulfill(status=503, json=starting))
    assert await card_for() == ["The game is busy", "No room could take you just now."]
