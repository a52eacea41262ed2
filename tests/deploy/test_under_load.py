"""Live deploys and rollbacks on real actors, under bots that play arena."""

import asyncio
import shutil

import pytest

from support.gateways import eventually
from support.stacks import DevStack, http
from support.witness import assert_coins_conserved, chase_coins, meanwhile, until, witnesses
from tickroom.bundle.builder import build_game
from tickroom.starters import starter_folder
from tickroom_actors.store import Store

ROOMS, SEATS, MOVES = 2, 16, 20

MIGRATIONS = """
from tickroom import Saved

def migrate(saved: Saved) -> None:
    if "purse" in saved.fields:
        saved.fields["wallet"] = saved.fields.pop("purse")

def migrate_back(saved: Saved) -> None:
    if "wallet" in saved.fields:
        saved.fields["purse"] = saved.fields.pop("wallet")
"""
FAULTY = MIGRATIONS.replace('pop("purse")', 'pop("pruse")')


def roomy_arena(folder, version):
    """With more seats and slower ticks, so that the bots and their rooms fit on a small machine."""
    settings = shutil.copytree(starter_folder("arena"), folder) / "game.toml"
    text = settings.read_text().replace("seats = 8", f"seats = {SEATS}").replace("tick_hz = 20", "tick_hz = 10")
    settings.write_text(text.replace("version = 2", f"version = {version}"))
    return folder


def next_build(folder, number, migrations=MIGRATIONS):
    """It has a kernel of its own, and another name for the character's one field."""
    rules = roomy_arena(folder / f"next-{number}", 2) / "rules.py"
    text = rules.read_text().replace("purse", "wallet").replace("* Tuning.speed", f"* {5 + number / 100}")
    rules.write_text(text + migrations)
    return build_game(rules.parent)


def coins_of(runner):
    return runner.wallet if "wallet" in runner else runner.purse


async def operate(stack, action, plan):
    """Returns the deploy once it has ended."""

    async def ask(method, path, body=None):
        url = f"{stack.url}/v1/games/arena/{path}"
        status, _, answer = await asyncio.to_thread(http, method, url, body, stack.operator_token)
        assert status < 300, answer
        return answer

    async def ended():
        await asyncio.sleep(0.1)
        deploy = (await ask("GET", "deploys"))["deploy"]
        return deploy["state"] != "running" and deploy

    await ask("POST", action, plan)
    return await eventually(ended, "the deploy to end", 180)


@pytest.mark.long
@pytest.mark.timeout(900)
async def test_32_bots_play_through_20_live_deploys_and_rollbacks_and_a_bad_migration(tmp_path):
    async def move_everyone(action, **plan):
        deploy = await operate(stack, action, plan)
        assert (deploy["state"], deploy["moved"], deploy["refused"]) == ("done", ROOMS, 0), deploy
        await until(lambda: {each.seat.game["build"] for each in players} == {deploy["build"]}, "the new build")
        await asyncio.gather(*(each.ticks(3) for each in players))
        print(f"Moved to {deploy['build']}, by tick {players[0].latest.tick}", flush=True)

    async def placements():
        rooms = await asyncio.to_thread(stack.rooms)
        return {room["id"]: (room["build"], room["generation"], room["pid"]) for room in rooms}

    good, bad = [next_build(tmp_path, number) for number in range(MOVES // 2)], next_build(tmp_path, MOVES, FAULTY)
    with DevStack(tmp_path, roomy_arena(tmp_path / "first", 1)) as stack:
        store = await Store.open(stack.redis_url)
        for build in (*good, bad):
            await store.builds.put(build)
        await store.close()

        names = [f"match-{number // SEATS}" for number in range(ROOMS * SEATS)]
        async with witnesses(stack.url, "arena", names) as players:
            async with meanwhile(*(chase_coins(each.seat, seed) for seed, each in enumerate(players))):
                for build in good:
                    await move_everyone("deploys", build=build.id, live=True)
                    assert all("wallet" in each.latest.me for each in players)
                    await move_everyone("rollback")
                    assert all("purse" in each.latest.me for each in players)

                before = await placements()
                refused = await operate(stack, "deploys", {"build": bad.id, "live": True})
                assert refused["error"]["code"] == "deploy_refused"
                assert {each["room"] for each in refused["refusals"] if "pruse" in each["message"]} == set(before)
                await asyncio.gather(*(each.ticks(3) for each in players))
                assert await placements() == before

            for player in players:
                player.assert_unbroken()
                assert player.latest.generation >= player.shown[0].generation + MOVES
            for first in range(0, len(players), SEATS):
                assert_coins_conserved(players[first : first + SEATS], coins_of)
