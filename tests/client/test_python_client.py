"""`tickroom.client` on the real stack."""

import asyncio

import pytest
from aiohttp import test_utils, web

from support.lines import Line
from support.servers import free_port
from tickroom import TickroomError
from tickroom.client import RequestError, join


async def until(seat, condition):
    async with asyncio.timeout(30):
        while not condition(snap := await seat.snapshot()):
            pass
    return snap


def players(snap):
    return [each for each in snap.entities if each.kind == "Runner"]


async def test_players_move_talk_and_leave_while_a_spectator_watches(stack):
    async with (
        join(stack.url, "arena", room="python-plays", options={"name": "Ann"}) as ann,
        join(stack.url, "arena", room="python-plays", spectate=True) as eve,
    ):
        start = await ann.snapshot()
        assert (await ann.snapshot()).tick > start.tick
        assert (start.me.name, start.me.purse, eve.room, eve.latest.me) == ("Ann", 0, ann.room, None)
        ann.send(x=1.0, jump=True)
        watched = await until(eve, lambda snap: snap.entity(start.me.id).pos.x > start.me.pos.x + 0.5)
        assert "purse" not in watched.entity(start.me.id)
        assert await ann.command("say", text="<hello>") is None
        assert (await eve.event("Said")).data.text == "<hello>"
        with pytest.raises(TickroomError, match="no command 'shout'"):
            await ann.command("shout")
        with pytest.raises(TickroomError, match="no control named 'z'"):
            ann.send(z=1.0)
        async with join(stack.url, "arena", room="python-plays"):
            await until(ann, lambda snap: len(players(snap)) == 2)
        await until(ann, lambda snap: len(players(snap)) == 1)
        assert ann.ping_ms > 0
    with pytest.raises(TickroomError) as closed:
        await ann.snapshot()
    assert closed.value.code == "left"


async def test_a_seat_resumes_through_another_gateway_with_its_command_and_its_events(stack):
    async with (
        Line(stack.url) as first,
        join([f"http://127.0.0.1:{free_port()}", first.url, stack.url], "arena", room="python-resumes") as ann,
        join(stack.url, "arena", room="python-resumes") as bob,
    ):
        body = ann.latest.me.id
        first.stall("down", 60)
        command = asyncio.create_task(ann.command("say", text="once"))
        await bob.event("Said")
        await bob.command("say", text="meanwhile")
        await first.close()
        assert await command is None
        assert [(await ann.event("Said")).data.text for _ in range(2)] == ["once", "meanwhile"]
        assert (ann.status, ann.reconnects, (await ann.snapshot()).me.id) == ("live", 1, body)


async def test_a_seat_closes_with_a_code_when_no_gateway_comes_back(stack):
    async with Line(stack.url) as line, join(line.url, "quiz", private=True, resume_s=0.2) as ann:
        await line.close()
        with pytest.raises(RequestError) as failure:
            await ann.command("start")
        assert (failure.value.code, ann.status) == ("gateway_unreachable", "closed")


async def test_a_turn_based_seat_waits_for_its_token_and_one_account_has_one_socket(stack):
    async with join(stack.url, "quiz", private=True) as first:
        assert (await first.snapshot()).room.phase == "lobby"
        await first.command("start")
        await first.disconnect()
    async with (
        join(stack.url, "quiz", code=first.code, token=first.token) as second,
        join(stack.url, "quiz", code=first.code, token=first.token) as third,
    ):
        assert (third.id, third.account, third.latest.room.phase) == (first.id, first.account, "asking")
        assert "secret" not in third.latest.room
        assert [each async for each in second.events()] == []
        assert second.reason.code == "superseded"


async def test_a_refused_join_names_its_cause(stack):
    for url, game, options, code in [
        (stack.url, "no-such-game", None, "game_not_found"),
        (stack.url, "quiz", {"colour": "red"}, "invalid_options"),
        (f"http://127.0.0.1:{free_port()}", "quiz", None, "gateway_unreachable"),
        ("localhost", "quiz", None, "invalid_url"),
    ]:
        with pytest.raises(TickroomError) as refusal:
            async with join(url, game, options=options):
                pass
        assert refusal.value.code == code


async def test_a_join_that_runs_out_of_time_keeps_the_last_cause():
    answers = [web.json_response({"error": {"code": "load_failed", "message": "Why."}}, status=503)]
    answers[0].headers["Retry-After"] = "0"

    async def answer(request):
        return answers.pop() if answers else await asyncio.Future()

    app = web.Application()
    app.router.add_post("/v1/games/game/join", answer)
    async with test_utils.TestServer(app) as server:
        with pytest.raises(RequestError) as refusal:
            async with join(str(server.make_url("")), "game", token="token", timeout_s=2):
                pass
    assert refusal.value.code == "load_failed"
