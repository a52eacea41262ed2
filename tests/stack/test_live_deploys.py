"""What players have earned goes through real `tickroom deploy --live` and `tickroom rollback` commands."""

import asyncio
import json

import pytest

from support.games import write_game
from support.gateways import OPERATOR, front_at
from support.mint import ADDED, FIRST, KEPT, RENAMED, UNKEPT, mint_toml
from support.witness import until
from tickroom.client import join

pytestmark = pytest.mark.long

RESPAWNING = """
class Hero(Player["Field"]):
    lives: int = 1

    @command
    def die(self, seconds: float) -> None:
        self.lives = 0
        self.room.after(seconds, self.room.respawn, self)

class Field(Room):
    def on_join(self, seat: Seat) -> Hero:
        return Hero()

    def respawn(self, victim: Hero) -> None:
        victim.lives += 1
"""
RENAMING = """
def migrate(saved: Saved) -> None:
    if saved.kind == "timer":
        saved.fields["arguments"]["fallen"] = saved.fields["arguments"].pop("victim")
"""
RESPAWN_S = 30  # longer than two deploys take on a busy machine


@pytest.fixture
def run(stack):
    async def run(*arguments):
        return json.loads((await asyncio.to_thread(stack.run, *arguments, "--json")).stdout)

    return run


@pytest.fixture
def deploy(run, tmp_path):
    def deploy(game, rules, *flags, version=1):
        return run("deploy", write_game(tmp_path, rules, mint_toml(version, id=game)), "--no-check", *flags)

    return deploy


async def test_seated_players_keep_what_they_earn_and_are_paid_after_a_first_character_field(stack, deploy):
    await deploy("first-field", UNKEPT)
    async with join(stack.url, "first-field", room="hall") as ann, front_at(stack.url) as front:
        assert await ann.command("earn") == 1
        assert (await deploy("first-field", KEPT, "--live"))["moved"] == 1
        assert await ann.command("earn") == 2
        home = f"/v1/games/first-field/accounts/{ann.account}"
        payment = {"id": "order-1", "name": "pay", "arguments": {"amount": 100}}
        assert (await front.post(f"{home}/commands", OPERATOR, json=payment)).ok["value"] == 102
        async with join(stack.url, "first-field", room="hall", token=ann.token) as reloaded:
            assert await reloaded.command("earn") == 103
        async with join(stack.url, "first-field", room="elsewhere", token=ann.token) as later:
            assert later.latest.me.purse == 103


async def test_a_timer_whose_parameter_is_renamed_refuses_the_deploy_until_it_is_migrated(stack, deploy):
    await deploy("respawning", RESPAWNING)
    async with join(stack.url, "respawning", room="field") as seat:
        await seat.command("die", seconds=RESPAWN_S)
        renamed = RESPAWNING.replace("victim", "fallen")
        refused = await deploy("respawning", renamed, "--live")
        assert (refused["state"], refused["moved"]) == ("failed", 0)
        assert "A timer for Field.respawn" in refused["refusals"][0]["message"]

        moved = await deploy("respawning", renamed + RENAMING, "--live", version=2)
        await until(lambda: seat.game["build"] == moved["build"], "the new build")
        assert seat.latest.me.lives == 0
        await until(lambda: seat.latest.me.lives == 1, "the player to respawn")


async def test_a_save_from_a_withdrawn_build_loses_no_field_to_a_later_deploy(stack, deploy, run):
    await deploy("withdrawn", FIRST)
    await deploy("withdrawn", ADDED)
    async with join(stack.url, "withdrawn", room="hall") as seat:
        await seat.command("earn")
    await until(lambda: stack.room(seat.room)["state"] == "asleep", "the room to sleep")
    assert (await run("rollback", "withdrawn"))["sleeping"] == 1

    refused = await deploy("withdrawn", RENAMED, "--live")
    assert refused["state"] == "failed"
    assert "Mint.minted: the field is gone" in refused["refusals"][0]["message"]
    mended = await deploy("withdrawn", FIRST + "# mended", "--live")
    async with join(stack.url, "withdrawn", room="hall") as seat:
        assert (seat.game["build"], seat.latest.room.minted) == (mended["build"], 1)
